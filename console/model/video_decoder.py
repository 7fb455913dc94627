"""Pictures from a log's videos, decoded beside the window so that a seek never holds it up."""

import math
import queue
import threading
from collections.abc import Iterator, Sequence

import av
import numpy as np
from numpy.typing import NDArray

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.logs.joint_log import Clip

_AHEAD_SECONDS = 1.0
_UNREADABLE = phrase("the video cannot be read")
Pixels = NDArray[np.uint8]


class VideoDecoder:
    """``pictures`` has, for each camera, the newest one that was asked for, or why there is none."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self.pictures: dict[str, Pixels | Phrase] = {}
        self._clips = clips
        self._asked = math.nan
        self._wanted: queue.SimpleQueue[float | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="video", daemon=True)
        self._thread.start()

    def show(self, time: float) -> None:
        if time != self._asked:
            self._asked = time
            self._wanted.put(time)

    def close(self) -> None:
        self._wanted.put(None)
        self._thread.join()

    def _work(self) -> None:
        try:
            self._decode()
        finally:  # or the last picture would stay, whatever the time
            self.pictures = dict.fromkeys((clip.camera for clip in self._clips), _UNREADABLE)

    def _decode(self) -> None:
        files: dict[str, _VideoFile] = {}
        while (time := self._wanted.get()) is not None:
            if not self._wanted.empty():
                continue
            pictures: dict[str, Pixels | Phrase] = dict.fromkeys(
                (clip.camera for clip in self._clips), phrase("no video")
            )
            running = {each.camera: each for each in self._clips if each.start - 1e-3 <= time <= each.end + 0.1}
            for clip in running.values():
                try:
                    if clip.camera not in files or files[clip.camera].path != clip.path:
                        if clip.camera in files:
                            files.pop(clip.camera).close()
                        files[clip.camera] = _VideoFile(clip.path)
                    pictures[clip.camera] = files[clip.camera].at(clip.offset + min(time, clip.end) - clip.start)
                except (av.FFmpegError, OSError, IndexError, ValueError):
                    pictures[clip.camera] = _UNREADABLE
            self.pictures = pictures
        for each in files.values():
            each.close()


class _VideoFile:
    def __init__(self, path: str) -> None:
        # Named as MP4, or a playlist in its place could send the decoder to other files or hosts.
        self.path = path
        self._file = av.open(f"file:{path}", format="mp4")
        self._stream = self._file.streams.video[0]
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._shown: av.VideoFrame | None = None
        self._next: av.VideoFrame | None = None

    def at(self, time: float) -> Pixels:
        time += 1e-3
        if self._shown is None or not 0 <= time - self._shown.time < _AHEAD_SECONDS:
            self._file.seek(int(time / (self._stream.time_base or 1)), stream=self._stream)
            self._frames = self._file.decode(self._stream)
            self._shown = next(self._frames, None)
            self._next = next(self._frames, None)
        while self._next is not None and self._next.time <= time:
            self._shown = self._next
            self._next = next(self._frames, None)
        if self._shown is None:
            raise ValueError("it has no pictures")
        return np.ascontiguousarray(self._shown.to_ndarray(format="rgb24"), np.uint8)

    def close(self) -> None:
        self._file.close()
