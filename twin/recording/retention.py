"""The recordings folder: new parts, and the disk budget.

The budget covers all that twindeck writes unasked, and the recordings get what the rest leaves of it.
Only files in the ledger are ever removed. A recorder enters its own, and holds a lock on each while it writes it.
"""

import math
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import filelock

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.twin.history.spill import LIVE_SHARE, live_bytes
from twindeck.twin.logs.parts import labels_of, part_number
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.settings import budget_bytes
from twindeck.twin.storage import file_name, home, recordings_folder

PART_SECONDS = 600.0
PART_BYTES = 256 * 1024**2
LARGE_ASSET_BYTES = 32 * 1024**2
_LEDGER = ".recorded"
_NEVER_REMOVED = ("incidents/*", "logbooks/*/*", "cells/*/audit.jsonl")
_NEVER_REMOVED_SHARE = 0.5
"""Of the budget. What they take beyond it comes on top, or they would leave no recording at all."""
_SPARE_SHARE = 0.05
_CHECKED_SHARE = 0.01
"""A part grows by so much of the budget from one check to the next."""


class Retention:
    """The parts of one recording."""

    def __init__(self, robot: str, recording: str = "") -> None:
        """The ``recording`` of that id goes on, if it has been begun."""
        self.id = recording or secrets.token_hex(8)
        self._count = max(self._numbers(), default=0)
        self._stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{file_name(robot)}_{self.id[:4]}"
        self._lock: filelock.BaseFileLock | None = None
        self._assets = 0
        self._check_at = math.inf
        self.warning = NOTHING

    def next_part(self, labels: Mapping[str, str], assets: int = 0) -> tuple[Path, Recorder]:
        """It is to begin with so many bytes of ``assets``."""
        self.release()
        ledger = recordings_folder() / _LEDGER
        ledger.mkdir(parents=True, exist_ok=True)
        self._assets = assets
        self.make_room(0, other_files_grew=True)
        path = recordings_folder() / f"{self._stem}_{self._count + 1:04d}.mcap"
        self._lock = filelock.FileLock(ledger / f"{path.name}.lock", thread_local=False)
        self._lock.acquire()
        (ledger / path.name).write_text(self.id)
        recorder = Recorder(path, {**labels, "recording": self.id, "part": str(self._count + 1)})
        self._count += 1
        return path, recorder

    def make_room(self, written: int, *, other_files_grew: bool) -> None:
        """For the rest of the newest part, which has so many bytes ``written``."""
        if other_files_grew or written > self._check_at:
            self._check_at = written + _CHECKED_SHARE * budget_bytes()
            self.warning = keep_to_budget(max(self._assets + stream_bytes(self._assets) - written, 0))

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


def stream_bytes(assets: int) -> float:
    """How much a part takes beside its assets. Each has a copy of those, so large ones make for larger parts."""
    return min(max(PART_BYTES, least_stream_bytes(assets)), budget_bytes() / 4)


def least_stream_bytes(assets: int) -> int:
    """Before which a part does not end by its age."""
    return assets if assets > LARGE_ASSET_BYTES else 0


def keep_to_budget(coming: float = 0) -> Phrase:
    """Leaves room for so many more bytes, where the budget is large enough for that. Returns a warning, if any."""
    budget = budget_bytes()
    if math.isinf(budget):
        return NOTHING
    kept = sum(_sizes(path for pattern in _NEVER_REMOVED for path in home().glob(pattern)).values())
    most_kept = _NEVER_REMOVED_SHARE * budget
    live_share = LIVE_SHARE * budget
    live = live_bytes()
    live_soon = min(live + live_share / 2, live_share) if live else 0
    _remove_oldest((1 - _SPARE_SHARE) * budget - min(kept, most_kept) - live_soon - coming)
    if kept <= most_kept:
        return NOTHING
    return phrase(
        "Incidents and logbooks take %1 GB, over half of the disk budget: raise it, or move incidents out of %2",
        f"{kept / 1e9:.3g}",
        home() / "incidents",
    )


def _sizes(paths: Iterable[Path]) -> dict[Path, int]:
    sizes = {}
    for path in paths:
        with suppress(FileNotFoundError):  # another process is tidying too
            sizes[path] = path.stat().st_size
    return sizes


def _remove_oldest(allowed: float) -> None:
    sizes = _sizes(recorded())
    excess = sum(sizes.values()) - allowed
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
