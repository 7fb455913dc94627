"""The recordings folder: new parts, and the disk budget.

Only files in the ledger are ever removed. A recorder enters its own, and holds a lock on each while it writes it.
"""

import math
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import filelock

from twindeck.twin.logs.parts import labels_of, part_number
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.settings import Settings
from twindeck.twin.storage import file_name, recordings_folder

PART_SECONDS = 600.0
PART_BYTES = 256 * 1024**2
LARGE_ASSET_BYTES = 32 * 1024**2
_LEDGER = ".recorded"


class Retention:
    """The parts of one recording."""

    def __init__(self, robot: str, recording: str = "") -> None:
        """The ``recording`` of that id goes on, if it has been begun."""
        self.id = recording or secrets.token_hex(8)
        self._count = max(self._numbers(), default=0)
        self._stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{file_name(robot)}_{self.id[:4]}"
        self._lock: filelock.BaseFileLock | None = None

    def next_part(self, labels: Mapping[str, str], assets: int = 0) -> tuple[Path, Recorder]:
        """It is to begin with so many bytes of ``assets``."""
        self.release()
        ledger = recordings_folder() / _LEDGER
        ledger.mkdir(parents=True, exist_ok=True)
        keep_to_budget(assets)
        path = recordings_folder() / f"{self._stem}_{self._count + 1:04d}.mcap"
        self._lock = filelock.FileLock(ledger / f"{path.name}.lock", thread_local=False)
        self._lock.acquire()
        (ledger / path.name).write_text(self.id)
        recorder = Recorder(path, {**labels, "recording": self.id, "part": str(self._count + 1)})
        self._count += 1
        return path, recorder

    def _numbers(self) -> Iterator[int]:
        for path in recordings_folder().glob(f"*_{self.id[:4]}_*.mcap"):
            with suppress(OSError):
                if (labels := labels_of(path)).get("recording") == self.id:
                    yield part_number(labels)

    def take_back(self) -> None:
        """The newest part has come to nothing, so the next one gets its number."""
        self._count -= 1

    def release(self) -> None:
        if self._lock is not None:
            self._lock.release()
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()
        self._lock = None


def recorded() -> list[Path]:
    """The files that count towards the budget, oldest first."""
    found = []
    for entry in (recordings_folder() / _LEDGER).glob("*.mcap"):
        path = recordings_folder() / entry.name
        with suppress(OSError, UnicodeDecodeError):
            if not path.is_symlink() and labels_of(path).get("recording") == entry.read_text(encoding="utf-8"):
                found.append((path.stat().st_mtime, path))
    return [path for _, path in sorted(found)]


def budget_bytes() -> float:
    """Unlimited while the user's own is not known."""
    budget = Settings.read().budget
    return math.inf if budget is None else budget * 1e9


def stream_bytes(assets: int) -> float:
    """How much a part takes beside its assets. Each has a copy of those, so large ones make for larger parts."""
    return min(max(PART_BYTES, least_stream_bytes(assets)), budget_bytes() / 4)


def least_stream_bytes(assets: int) -> int:
    """Before which a part does not end by its age."""
    return assets if assets > LARGE_ASSET_BYTES else 0


def keep_to_budget(assets: int = 0) -> None:
    """Leaves room for one more part, where the budget is large enough for that."""
    budget = budget_bytes()
    sizes = {}
    for path in recorded():
        with suppress(FileNotFoundError):  # another console is tidying too
            sizes[path] = path.stat().st_size
    excess = sum(sizes.values()) + assets + stream_bytes(assets) - budget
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
