"""One camera's pictures by time, in temporary files."""

import bisect
import io
import math
import weakref
from array import array
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from twindeck.twin.history.spill import HISTORY_SECONDS, LIVE_SHARE, live_room, spill_file
from twindeck.twin.settings import budget_bytes

_FILE_BYTES = 256 * 1024 * 1024
_FILES_IN_THE_SHARE = 16


@dataclass
class _PictureFile:
    file: io.FileIO
    size: int  # which it may fill
    times: "array[float]" = field(default_factory=lambda: array("d"))
    ends: "array[int]" = field(default_factory=lambda: array("q", [0]))


class ImageStore:
    """The newest picture is always there, even on a full disk.

    One of a live camera keeps only so many ``files`` of up to 256 MiB, and fewer if the disk budget has no room.
    """

    def __init__(self, files: int | None = None) -> None:
        self.newest: tuple[float, bytes] = math.nan, b""
        self._most_files = files
        self._files: deque[_PictureFile] = deque()
        weakref.finalize(self, _close_all, self._files)

    def append(self, time: float, jpeg: bytes) -> None:
        self.newest = time, jpeg
        with suppress(OSError):
            if not self._files or self._files[-1].ends[-1] + len(jpeg) > self._files[-1].size:
                self._begin_file(len(jpeg))
            if not self._files:
                return
            last = self._files[-1]
            last.file.seek(last.ends[-1])
            if last.file.write(jpeg) == len(jpeg):
                last.times.append(time)
                last.ends.append(last.ends[-1] + len(jpeg))

    def at(self, time: float) -> tuple[float, bytes]:
        """The newest that was taken by then, and when that was."""
        if time >= self.newest[0]:
            return self.newest
        for each in reversed(self._files):
            if index := bisect.bisect(each.times, time + 1e-6):
                each.file.seek(each.ends[index - 1])
                return each.times[index - 1], each.file.read(each.ends[index] - each.ends[index - 1])
        return math.nan, b""

    def _begin_file(self, least: int) -> None:
        """A live one has its whole size at once, which claims that room."""
        files = self._files
        if self._most_files is None:
            files.append(_PictureFile(spill_file(live=False), max(_FILE_BYTES, least)))
            return
        size = max(int(min(_FILE_BYTES, LIVE_SHARE * budget_bytes() / _FILES_IN_THE_SHARE)), least)
        while files and (len(files) >= self._most_files or self._is_outdated(files[0]) or live_room() < size):
            files.popleft().file.close()
        if live_room() >= size:
            files.append(_PictureFile(spill_file(live=True), size))
            files[-1].file.truncate(size)

    def _is_outdated(self, pictures: _PictureFile) -> bool:
        return not pictures.times or pictures.times[-1] < self.newest[0] - HISTORY_SECONDS


def _close_all(files: deque[_PictureFile]) -> None:
    for each in files:
        each.file.close()
