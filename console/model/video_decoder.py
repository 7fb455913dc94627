"""Pictures from a log's videos or from its bag, decoded beside the window so that a seek never holds it up."""

import math
import queue
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing

import av

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.errors import InputError
from twindeck.twin.importers.bag_pictures import BagPictures
from twindeck.twin.importers.pixels import Pixels, UnknownEncoding, of_frame
from twindeck.twin.logs.joint_log import Clip
from twindeck.twin.logs.picture_index import BagCameras

_AHEAD_SECONDS = 1.0
_UNREADABLE = phrase("the video cannot be read")
_Wanted = tuple[float, tuple[str, ...]]


class VideoDecoder:
    """``pictures`` has, for each camera, the newest one that was asked for, or why there is none.

    ``ages`` has how old a bag's were at ``time``, which they were asked for.
    """

    def __init__(self, clips: Sequence[Clip], bag: BagCameras | None = None) -> None:
        self.pictures: dict[str, Pixels | Phrase] = {}
        self.ages: dict[str, float] = {}
        self.time = math.nan
        self._clips = clips
        self._filmed = tuple(dict.fromkeys(clip.camera for clip in clips))
        self._bag = bag or BagCameras()
        self._asked: object = None
        self._files: dict[str, _VideoFile] = {}
        self._wanted: queue.SimpleQueue[_Wanted | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="video", daemon=True)
        self._thread.start()

    @property
    def cameras(self) -> tuple[str, ...]:
        return (*self._filmed, *self._bag.topics)

    def show(self, time: float, cameras: Sequence[str] | None = None) -> None:
        """Of these cameras, or of all."""
        wanted = time, self.cameras if cameras is None else tuple(cameras)
        if (wanted, self._bag.pieces) != self._asked:
            self._asked = wanted, self._bag.pieces
            self._wanted.put(wanted)

    def close(self) -> None:
        self._wanted.put(None)
        self._thread.join()

    def _work(self) -> None:
        try:
            with closing(BagPictures(self._bag)) as bag:
                while (wanted := self._wanted.get()) is not None:
                    if self._wanted.empty():
                        self._decode(bag, *wanted)
        finally:  # or the last picture would stay, whatever the time
            self.pictures = dict.fromkeys(self.cameras, _UNREADABLE)
            for each in self._files.values():
                each.close()

    def _decode(self, bag: BagPictures, time: float, cameras: Sequence[str]) -> None:
        pictures: dict[str, Pixels | Phrase] = {}
        ages = {}
        for camera in cameras:
            try:
                if camera in self._filmed:
                    pictures[camera] = self._from_clip(camera, time)
                elif found := bag.at(camera, time):
                    taken, pictures[camera] = found
                    ages[camera] = time - taken
                else:
                    pictures[camera] = phrase("no picture")
            except UnknownEncoding as error:
                pictures[camera] = phrase("the encoding %1 cannot be shown", str(error)[:40])
            except (av.FFmpegError, OSError, LookupError, ValueError, InputError):
                pictures[camera] = _UNREADABLE if camera in self._filmed else phrase("the picture cannot be read")
        self.ages = ages
        self.pictures = pictures
        self.time = time

    def _from_clip(self, camera: str, time: float) -> Pixels | Phrase:
        running = [
            each for each in self._clips if each.camera == camera and each.start - 1e-3 <= time <= each.end + 0.1
        ]
        if not running:
            return phrase("no video")
        clip = running[-1]
        if clip.array:
            from twindeck.twin.importers.array_video import array_frame  # h5py is slow to load

            return array_frame(clip, time)
        if camera in self._files and self._files[camera].path != clip.path:
            self._files.pop(camera).close()
        if camera not in self._files:
            self._files[camera] = _VideoFile(clip.path)
        return self._files[camera].at(clip.offset + min(time, clip.end) - clip.start)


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
        return of_frame(self._shown)

    def close(self) -> None:
        self._file.close()
