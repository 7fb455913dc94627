"""The temporary files of a store. Those of all the live views on this computer share a part of the disk budget."""

import io
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from twindeck.twin.settings import budget_bytes
from twindeck.twin.storage import is_recorded, mark_recorded, scratch_folder

HISTORY_SECONDS = 13 * 3600.0
"""How far back a live view reaches: the longest shift, and an hour."""
LIVE_SHARE = 0.2
_SUFFIX = ".live"


class _LiveFile(io.FileIO):
    """It has a name, so that other processes can count it, and a mark that ends with this process."""

    def __init__(self) -> None:
        self._path = scratch_folder() / f"twindeck-{secrets.token_hex(8)}{_SUFFIX}"
        super().__init__(self._path, "x+", opener=lambda path, flags: os.open(path, flags, 0o600))
        mark_recorded(self)

    def close(self) -> None:
        super().close()
        with suppress(OSError):
            self._path.unlink()


def spill_file(*, live: bool) -> io.FileIO:
    """It is gone once it is closed."""
    return _LiveFile() if live else tempfile.TemporaryFile(buffering=0, dir=scratch_folder())


def live_bytes() -> int:
    """What the live views take now. The files of a process that was killed are removed."""
    return sum(map(_size_in_use, scratch_folder().glob(f"twindeck-*{_SUFFIX}")))


def live_room() -> float:
    """How much more they may take. It is negative after the budget has been lowered."""
    return LIVE_SHARE * budget_bytes() - live_bytes()


def _size_in_use(path: Path) -> int:
    size = 0
    with suppress(OSError):
        size = path.stat().st_size
        if size and not is_recorded(path):  # an empty one may be about to get its mark
            path.unlink()
            return 0
    return size
