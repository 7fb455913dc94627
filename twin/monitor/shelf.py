"""The recordings folder: new parts, and the disk budget.

Only files in the ledger are ever removed. A recorder enters its own, and holds a lock on each while it writes it.
"""

import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import filelock

from twindeck.twin.logs.batch import Batch
from twindeck.twin.logs.mcap_file import McapFile
from twindeck.twin.logs.parts import labels_of
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.settings import Settings
from twindeck.twin.storage import file_name, recordings_folder

PART_SECONDS, PART_BYTES = 600.0, 256 * 1024**2
_LEDGER = ".recorded"


class Shelf:
    """The parts of one recording."""

    def __init__(self, robot: str) -> None:
        self._id, self._count = secrets.token_hex(8), 0
        self._stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{file_name(robot)}_{self._id[:4]}"
        self._path: Path | None = None
        self._lock: filelock.BaseFileLock | None = None

    def next_part(self, labels: Mapping[str, str]) -> tuple[Path, Recorder]:
        self.release()
        (ledger := recordings_folder() / _LEDGER).mkdir(parents=True, exist_ok=True)
        keep_to_budget()
        path = recordings_folder() / f"{self._stem}_{self._count + 1:04d}.mcap"
        self._lock = filelock.FileLock(ledger / f"{path.name}.lock", thread_local=False)
        self._lock.acquire()
        (ledger / path.name).write_text(self._id)
        recorder = Recorder(path, {**labels, "recording": self._id, "part": str(self._count + 1)})
        self._count, self._path = self._count + 1, path
        return path, recorder

    def discard_if_empty(self) -> None:
        """Or a full disk would gain one more useless part at each attempt."""
        with suppress(OSError):
            if self._path is not None and not _has_samples(self._path):
                self._path.unlink()
                self._count, self._path = self._count - 1, None

    def release(self) -> None:
        if self._lock is not None:
            self._lock.release()
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
        self._lock = None


def _has_samples(path: Path) -> bool:
    with path.open("rb") as file:
        return any(isinstance(each, Batch) for each in McapFile(file))


def recorded() -> list[Path]:
    """The files that count towards the budget, oldest first."""
    found = []
    for entry in (recordings_folder() / _LEDGER).glob("*.mcap"):
        path = recordings_folder() / entry.name
        with suppress(OSError, UnicodeDecodeError):
            if not path.is_symlink() and labels_of(path).get("recording") == entry.read_text(encoding="utf-8"):
                found.append((path.stat().st_mtime, path))
    return [path for _, path in sorted(found)]


def keep_to_budget() -> None:
    """Leaves room for one more part, where the budget is large enough for that."""
    budget, sizes = Settings.read().budget * 1e9, {}
    for path in recorded():
        with suppress(FileNotFoundError):  # another console is tidying too
            sizes[path] = path.stat().st_size
    excess = sum(sizes.values()) + min(PART_BYTES, budget / 4) - budget
    for path, size in sizes.items():
        if excess <= 0:
            return
        entry = path.parent / _LEDGER / path.name
        with suppress(filelock.Timeout):
            with filelock.FileLock(f"{entry}.lock", blocking=False):
                path.unlink(missing_ok=True)
            for each in (entry, Path(f"{entry}.lock")):
                each.unlink(missing_ok=True)
            excess -= size
