"""What an agent remembers across restarts: its audit log, its stop latch and its policy history."""

import hashlib
import itertools
import os
import queue
import threading
from collections import deque
from pathlib import Path
from typing import Literal

import filelock
import msgspec

from twindeck.comms.messages import AuditEntry, Mode
from twindeck.twin.agent import audit
from twindeck.twin.errors import InputError
from twindeck.twin.storage import file_name, replacing

REMEMBERED_ENTRIES = 100_000
PAGE = 50


class Memory(msgspec.Struct, frozen=True):
    mode: Mode
    reason: str
    history: tuple[str, ...]
    calibrations: tuple[str, ...] = ()  # those sent to the robot, oldest first
    policies: tuple[str, ...] = ()  # likewise, the hashes of the bundles that were sent
    probation: bool = False
    scenarios: tuple[str, ...] = ()  # those that a gate must have run
    format: Literal[1] = 1


class CellInUse(InputError):
    pass


class Journal:
    """Keeps nothing beyond this run. Entries are chained at once, and handed out by ``settled``."""

    memory: Memory | None = None
    unwritten = 0
    """Entries that the disk has refused so far."""

    def __init__(self) -> None:
        self._entries: deque[AuditEntry] = deque(maxlen=REMEMBERED_ENTRIES)
        self._settled: deque[AuditEntry] = deque()
        self._last: AuditEntry | None = None
        self._kept: dict[str, bytes] = {}
        self.identity = ""
        """The hash of the first entry."""

    def append(self, entry: AuditEntry, memory: Memory) -> None:
        self._last = audit.chained(entry, self._last)
        self.identity = self.identity or self._last.hash
        self._store(self._last, memory)

    def settled(self) -> list[AuditEntry]:
        """The entries that have become safe to show since the last call."""
        entries = [self._settled.popleft() for _ in range(len(self._settled))]
        self._entries.extend(entries)
        return entries

    def page(self, start: int | None) -> tuple[AuditEntry, ...]:
        count = len(self._entries)
        first = count - PAGE if start is None or not count else start - self._entries[0].number
        return tuple(self._entries[index] for index in range(max(first, 0), min(max(first, 0) + PAGE, count)))

    def keep(self, name: str, data: bytes) -> None:
        """A calibration or a bundle, under its hash. It is whole on the disk before any memory names it."""
        self._kept[name] = data

    def kept(self, name: str) -> bytes:
        return self._kept[name]

    def close(self) -> None:
        pass

    def _store(self, entry: AuditEntry, memory: Memory) -> None:
        self._settled.append(entry)


class DiskJournal(Journal):
    """Writes on a thread of its own. An entry settles once it is on disk, so no console sees one that a crash undoes.

    If the disk refuses, the entry settles all the same, so that the consoles' recordings have it, and is tried again.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._log, self._state = folder / "audit.jsonl", folder / "state.json"
        self._lock = filelock.FileLock(folder / "lock")
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise CellInUse(f"another agent is already running the cell in {folder}") from None
        self._recall()
        self._queue: queue.SimpleQueue[tuple[AuditEntry, Memory] | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_all, name="journal", daemon=True)
        self._writer.start()

    def keep(self, name: str, data: bytes) -> None:
        with replacing(self._log.with_name(file_name(name))) as draft:
            draft.write_bytes(data)

    def kept(self, name: str) -> bytes:
        data = (path := self._log.with_name(file_name(name))).read_bytes()
        if hashlib.sha256(data).hexdigest() != name:
            raise InputError(f"{path} is damaged: it does not match its hash")
        return data

    def close(self) -> None:
        self._queue.put(None)
        self._writer.join(5.0)
        self._lock.release()

    def _store(self, entry: AuditEntry, memory: Memory) -> None:
        self._queue.put((entry, memory))

    def _recall(self) -> None:
        self._log.touch()
        self._entries.extend(audit.read_entries(self._log))
        if self._entries:
            self._last, self.identity = self._entries[-1], next(audit.read_entries(self._log)).hash
        with self._log.open("rb+") as file:
            self._size = sum(len(line) for line in itertools.takewhile(lambda line: line.endswith(b"\n"), file))
            file.seek(self._size)
            if self._last is not None and (line := audit.to_line(self._last))[:-1] == file.read():
                self._size += len(line)  # whole but for its line end
                file.write(b"\n")
        if self._state.exists():
            try:
                self.memory = msgspec.json.decode(self._state.read_bytes(), type=Memory)
            except ValueError as error:
                raise InputError(f"{self._state} is damaged, so the stop latch is unknown: {error}") from error

    def _write_all(self) -> None:
        backlog: deque[AuditEntry] = deque(maxlen=REMEMBERED_ENTRIES)
        while (job := self._queue.get()) is not None:
            entry, memory = job
            backlog.append(entry)
            try:
                self._write(backlog, memory)
                backlog.clear()
            except OSError:
                pass
            self.unwritten = len(backlog)
            self._settled.append(entry)

    def _write(self, entries: deque[AuditEntry], memory: Memory) -> None:
        if memory != self.memory:
            with replacing(self._state) as draft:
                draft.write_bytes(msgspec.json.encode(memory))
            self.memory = memory
        with self._log.open("rb+") as file:
            file.seek(self._size)
            file.write(b"".join(audit.to_line(entry) for entry in entries))
            file.truncate()  # whatever an earlier, torn write left behind
            file.flush()
            os.fsync(file.fileno())
            self._size = file.tell()
