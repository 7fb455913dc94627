"""One camera's pictures by time, in temporary files."""

import bisect
import math
import tempfile
import weakref
from array import array
from collections import deque
from contextlib import suppress
from typing import IO

from twindeck.twin.storage import scratch_folder

_FILE_BYTES = 256 * 1024 * 1024


class ImageStore:
    """With ``files``, only so many of 256 MiB are kept. The newest picture is always there, even on a full disk."""

    def __init__(self, files: int | None = None) -> None:
        self.newest: tuple[float, bytes] = math.nan, b""
        self._files: deque[tuple[IO[bytes], array[float], array[int]]] = deque(maxlen=files)

    def append(self, time: float, jpeg: bytes) -> None:
        self.newest = time, jpeg
        with suppress(OSError):
            if not self._files or self._files[-1][2][-1] > _FILE_BYTES:
                if len(self._files) == self._files.maxlen:
                    self._files[0][0].close()
                made = tempfile.TemporaryFile(buffering=0, dir=scratch_folder())  # noqa: SIM115
                self._files.append((made, array("d"), array("q", [0])))
                weakref.finalize(self, self._files[-1][0].close)
            file, times, ends = self._files[-1]
            file.seek(ends[-1])
            if file.write(jpeg) == len(jpeg):
                times.append(time)
                ends.append(ends[-1] + len(jpeg))

    def at(self, time: float) -> tuple[float, bytes]:
        """The newest that was taken by then, and when that was."""
        if time >= self.newest[0]:
            return self.newest
        for file, times, ends in reversed(self._files):
            if index := bisect.bisect(times, time + 1e-6):
                file.seek(ends[index - 1])
                return times[index - 1], file.read(ends[index] - ends[index - 1])
        return math.nan, b""
