"""What an agent keeps across restarts: its audit log, its state, and the files that it was sent."""

import bisect
import hashlib
import math
import os
import queue
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import filelock
from msgspec.structs import replace

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import AuditEntry
from twindeck.comms.phrases import Phrase
from twindeck.twin.agent import audit
from twindeck.twin.agent.state_file import Memory, State, StateFile, boot_id
from twindeck.twin.errors import InputError
from twindeck.twin.storage import file_name, replacing

REMEMBERED_ENTRIES = 100_000
PAGE = 50
_RETRY_SECONDS = 1.0
_CLOSING_SECONDS = 5.0
_STALLED_SECONDS = 3.0


class CellInUse(InputError):
    pass


class Journal:
    """Keeps nothing beyond this run. Entries are chained at once, and handed out by ``settled``."""

    memory: Memory | None = None
    """As the last run left it."""
    doubt: Event | None = None
    """Why the memory cannot be trusted."""
    unwritten = 0
    """Entries that the disk has refused so far."""

    def __init__(self) -> None:
        self._entries: deque[AuditEntry] = deque(maxlen=REMEMBERED_ENTRIES)
        self._settled: deque[AuditEntry] = deque()
        self._count, self._last_hash = 0, ""
        self._kept: dict[str, bytes] = {}
        self.key: audit.SigningKey | None = None
        self.identity = ""
        """The hash of the first entry."""

    @property
    def trouble(self) -> Event | None:
        """What the disk is refusing now, and what that means."""
        return None

    def append(self, entry: AuditEntry, memory: Memory) -> None:
        entry = audit.chained(entry, self._count, self._last_hash)
        if self.key is not None:
            entry = self.key.signed(entry)
        self._count, self._last_hash = entry.number + 1, entry.hash
        self.identity = self.identity or entry.hash
        self._store(entry, memory)

    def remember(self, memory: Memory) -> None:
        """For a change that is not worth an entry."""

    def settled(self) -> list[AuditEntry]:
        """The entries that have become safe to show since the last call."""
        entries = [self._settled.popleft() for _ in range(len(self._settled))]
        self._entries.extend(entries)
        return entries

    def page(self, start: int | None) -> tuple[AuditEntry, ...]:
        entries = self._entries
        newest_page = max(len(entries) - PAGE, 0)
        first = newest_page if start is None else bisect.bisect_left(entries, start, key=lambda entry: entry.number)
        return tuple(entries[index] for index in range(first, min(first + PAGE, len(entries))))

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
    The state says how many entries there should be, so those that never reach the disk leave a hole in the numbers.
    """

    def __init__(self, folder: Path, *, threaded: bool = True) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(folder / "lock")
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise CellInUse(f"another agent is already running the cell in {folder}") from None
        self._log, self._file = folder / "audit.jsonl", StateFile(folder)
        self._backlog: deque[AuditEntry] = deque(maxlen=REMEMBERED_ENTRIES)
        self._newest: State | None = None
        self._refused: Event | None = None
        self._busy_since = math.inf
        self._recall()
        self._queue: queue.SimpleQueue[tuple[AuditEntry | None, State] | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_all, name="journal", daemon=True) if threaded else None
        if self._writer is not None:
            self._writer.start()

    @property
    def trouble(self) -> Event | None:
        if time.monotonic() - self._busy_since > _STALLED_SECONDS:
            return Code.DISK_STALLED()
        return self._refused

    def remember(self, memory: Memory) -> None:
        self._store(None, memory)

    def keep(self, name: str, data: bytes) -> None:
        with replacing(self._log.with_name(file_name(name))) as draft:
            draft.write_bytes(data)

    def kept(self, name: str) -> bytes:
        data = (path := self._log.with_name(file_name(name))).read_bytes()
        if hashlib.sha256(data).hexdigest() != name:
            raise InputError(f"{path} is damaged: it does not match its hash")
        return data

    def close(self) -> None:
        if self._writer is None:
            self._shut_down()
        else:
            self._queue.put(None)
            self._writer.join(_CLOSING_SECONDS)
        self._lock.release()

    def _store(self, entry: AuditEntry | None, memory: Memory) -> None:
        state = State(memory, self._count, self._last_hash, boot_id(), self.key.public if self.key else "")
        if self._writer is None:
            self._write(entry, state)
        else:
            self._queue.put((entry, state))

    def _recall(self) -> None:
        """A line that is no entry is passed over, so that the robot can start. ``audit`` reports it."""
        self._log.touch()
        self._size = 0
        with self._log.open("rb") as file:
            for line in audit.lines_of(file):
                entry = audit.from_line(line)
                if entry is not None:
                    self._entries.append(entry)
                    self._count, self._last_hash = entry.number + 1, entry.hash
                    self.identity = self.identity or entry.hash
                if line.endswith(b"\n"):
                    self._size = file.tell()
                elif entry is not None:  # whole but for its line end
                    self._backlog.append(entry)
        state, self.doubt = self._file.state, self._file.doubt
        self.memory = state.memory if state else None
        if state is not None and state.entries >= self._count:
            self._count, self._last_hash = state.entries, state.last_hash

    def _write_all(self) -> None:
        try:
            while True:
                with suppress(queue.Empty):
                    if (job := self._queue.get(timeout=_RETRY_SECONDS if self._refused else None)) is None:
                        break
                    self._write(*job)
                    continue
                if self._newest is not None:
                    self._write(None, self._newest)
            self._shut_down()
        except BaseException:
            self._file.spoil()
            raise

    def _shut_down(self) -> None:
        if (state := self._newest) is not None:
            self._write(None, replace(state, running_on=""))

    def _write(self, entry: AuditEntry | None, state: State) -> None:
        self._newest = state
        self._busy_since = time.monotonic()
        trouble = None
        if entry is not None:
            self._backlog.append(entry)
        try:
            self._file.store(state)
        except OSError as error:
            trouble = Code.STATE_REFUSED(Phrase(str(error.strerror)))
        try:
            self._write_backlog()
        except OSError as error:
            trouble = trouble or Code.AUDIT_LOG_REFUSED(Phrase(str(error.strerror)))
        self._refused = trouble
        self.unwritten = len(self._backlog)
        self._busy_since = math.inf
        if entry is not None:
            self._settled.append(entry)

    def _write_backlog(self) -> None:
        if not self._backlog:
            return
        with self._log.open("rb+") as file:
            file.seek(self._size)
            file.write(b"".join(map(audit.to_line, self._backlog)))
            file.truncate()  # whatever an earlier, torn write left behind
            file.flush()
            os.fsync(file.fileno())
            self._size = file.tell()
        self._backlog.clear()
