"""What an agent must know after a restart, in two files whose room is reserved, so that a full disk cannot refuse it.

The files take turns, so a write that is cut short spoils only one. Each is a line of JSON, its SHA-256, and padding.
"""

import hashlib
import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import Mode, OpenAlarm
from twindeck.comms.requests import Deploy
from twindeck.comms.staged_release import StagedRelease

RESERVED_BYTES = 256 * 1024


class ProbationRecord(Struct, frozen=True):
    """Of a version that has neither passed its probation nor failed it."""

    version: str
    successes: int = 0
    failures: int = 0
    excused: int = 0


class Memory(Struct, frozen=True):
    mode: Mode
    reason: str
    history: tuple[str, ...]
    calibrations: tuple[str, ...] = ()  # those sent to the robot, oldest first
    policies: tuple[str, ...] = ()  # likewise, the hashes of the bundles that were sent
    probations: tuple[ProbationRecord, ...] = ()
    scenarios: tuple[str, ...] = ()  # those that a gate must have run
    event: Event | None = None  # what ``reason`` was made from
    served: dict[str, str] = {}  # the hash of each served version that was deployed on a pass
    failed_probation: dict[str, Event] = {}
    alarms: tuple[OpenAlarm, ...] = ()
    speed: float = 1.0  # as the operator has set it
    good_parts: int = 0
    bad_parts: int = 0
    release: StagedRelease | None = None
    release_order: Deploy | None = None  # with the pass or the override on which that began


class State(Struct, frozen=True):
    memory: Memory
    entries: int = 0  # how many the audit log should have
    last_hash: str = ""  # of the last of them
    running_on: str = ""  # which start of the computer the agent runs on; empty once it has shut down
    signer: str = ""  # the public key with which the last of them is signed
    serial: int = 0
    format: Literal[2] = 2


class _FirstFormat(Memory, frozen=True):
    probation: bool = False
    format: Literal[1] = 1


class StateFile:
    """``state`` is the newest whole one. ``doubt`` says why something later may be missing from it."""

    def __init__(self, folder: Path) -> None:
        self._paths, self._first_format = (folder / "state.0", folder / "state.1"), folder / "state.json"
        found = [state for path in self._paths if (state := _read(path))]
        self.state = max(found, key=lambda state: state.serial, default=None)
        damaged = len(found) < len(self._paths) and any(path.exists() for path in self._paths)
        if self.state is None and self._first_format.exists():
            self.state = _migrated(self._first_format)
            damaged = damaged or self.state is None
        went_down = self.state is not None and self.state.running_on not in ("", boot_id())
        self.doubt: Event | None = None
        if damaged:
            self.doubt = Code.STATE_NOT_STORED()
        elif went_down:
            self.doubt = Code.COMPUTER_WENT_DOWN()
        self._serial = self.state.serial if self.state else 0
        self._both_whole = len(found) == len(self._paths)

    def store(self, state: State) -> None:
        """If this raises, what it leaves behind makes the next start a doubtful one."""
        try:
            for _ in range(1 if self._both_whole else len(self._paths)):
                _write(self._next_path(), msgspec.structs.replace(state, serial=self._serial + 1))
                self._serial += 1
            self._both_whole = True
            self._first_format.unlink(missing_ok=True)
        except OSError:
            self.spoil()
            raise

    def spoil(self) -> None:
        """Emptying a file, or deleting it, needs no room on the disk. The newest whole state stays."""
        with suppress(OSError):
            try:
                self._next_path().write_bytes(b"")
            except OSError:
                self._next_path().unlink()

    def _next_path(self) -> Path:
        return self._paths[(self._serial + 1) % len(self._paths)]


@cache
def boot_id() -> str:
    """Where the system does not tell, every run counts as another start of the computer."""
    path = Path("/proc/sys/kernel/random/boot_id")
    return path.read_text().strip() if path.exists() else secrets.token_hex(16)


def _write(path: Path, state: State) -> None:
    line = msgspec.json.encode(state)
    data = b"%s\n%s\n" % (line, hashlib.sha256(line).hexdigest().encode())
    path.touch()
    with path.open("rb+") as file:
        reserved = os.fstat(file.fileno()).st_size >= RESERVED_BYTES
        file.write(data if reserved else data.ljust(RESERVED_BYTES))
        file.flush()
        os.fsync(file.fileno())


def _read(path: Path) -> State | None:
    try:
        line, digest, _ = path.read_bytes().split(b"\n", 2)
        whole = hashlib.sha256(line).hexdigest().encode() == digest
        return msgspec.json.decode(line, type=State) if whole else None
    except (OSError, ValueError):
        return None


def _migrated(path: Path) -> State | None:
    try:
        old = msgspec.json.decode(path.read_bytes(), type=_FirstFormat)
    except (OSError, ValueError, RecursionError):
        return None
    probations = tuple(map(ProbationRecord, old.history[-1:])) if old.probation else ()
    person = old.reason.removeprefix("stopped by ")  # it has its reason in English alone
    event = Code.STOPPED_BY(person) if person != old.reason else None
    return State(Memory(old.mode, old.reason, old.history, old.calibrations, old.policies, probations, event=event))
