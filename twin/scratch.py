"""Temporary folders in the data folder, which not even a process that is killed leaves behind for long."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

import filelock

from twindeck.twin.storage import scratch_folder

_PREFIX = "twindeck-scratch-"


class TemporaryFolder:
    """A lock beside it shows that it is in use. Making one removes those whose process has gone."""

    def __init__(self) -> None:
        scratch = scratch_folder()
        for other in scratch.glob(f"{_PREFIX}*/"):
            with suppress(OSError):  # it is in use
                _remove(other, _locked(other))
        self.path = scratch / f"{_PREFIX}{secrets.token_hex(8)}"
        self._lock = _locked(self.path)
        self.path.mkdir(mode=0o700)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        _remove(self.path, self._lock)


def _locked(folder: Path) -> filelock.BaseFileLock:
    lock = filelock.FileLock(f"{folder}.lock", thread_local=False)
    lock.acquire(blocking=False)
    return lock


def _remove(folder: Path, lock: filelock.BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
