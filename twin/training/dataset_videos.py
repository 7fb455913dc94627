"""A dataset's videos: one for each camera, with a frame for each row, as LeRobot version 3 lays them out."""

import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from twindeck.comms.messages import Picture
from twindeck.twin.cameras.jpeg import decoded
from twindeck.twin.errors import InputError
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import Size

VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FILES_IN_A_CHUNK = 1000
FILE_MEGABYTES = 200
_FILE_SECONDS = 600  # LeRobot seeks by float32 times, which must stay within its tolerance of 0.1 ms
_PIXEL_FORMAT = "yuv420p"
_OPTIONS = {"crf": "20", "g": "4", "bf": "0", "preset": "veryfast"}  # training seeks for every frame
_LEVELS = np.arange(256) / 255
_JITTER = 1e-3  # s


def video_size(text: str) -> Size:
    match = re.fullmatch(r"(\d{2,4})[x×*,](\d{2,4})", text.lower().replace(" ", ""))
    sides = [int(side) for side in match.groups()] if match else [0]
    if not all(16 <= side <= 4096 and side % 2 == 0 for side in sides):
        raise InputError(f"{text!r} is not a video's size: give two even numbers from 16 to 4096, such as 320x240")
    return sides[0], sides[1]


def aligned(pictures: Sequence[Picture], times: Sequence[float], oldest: float) -> list[Picture]:
    """The newest that was taken by each time, or else the first. Empty if one is further than ``oldest`` from it."""
    if not pictures:
        return []
    pictures = sorted(pictures, key=lambda each: each.time)
    stamps = np.array([each.time for each in pictures])
    chosen = np.maximum(np.searchsorted(stamps, np.add(times, _JITTER), "right") - 1, 0)
    return [] if np.abs(stamps[chosen] - times).max() > oldest else [pictures[index] for index in chosen]


class DatasetVideo:
    """Its ``size`` is by default that of the first picture, and is even."""

    def __init__(self, folder: Path, camera: str, fps: int, size: Size | None) -> None:
        self.key = f"observation.images.{camera}"
        self.listing: list[dict[str, float]] = []
        """For each episode, where it is."""
        self._folder = folder
        self._fps = fps
        self._size = size
        self._file: av.container.OutputContainer | None = None
        self._files = 0
        self._written = 0
        self._bytes = 0
        self._frames = 0
        self._counts = np.zeros((3, 256), np.int64)

    def add_episode(self, pictures: Sequence[Picture]) -> None:
        if self._bytes > FILE_MEGABYTES * 1e6 or self._written + len(pictures) > _FILE_SECONDS * self._fps:
            self.close()
        pixels = self._pixels(pictures[0])
        file = self._file or self._open(pixels)
        began = self._written
        for index, picture in enumerate(pictures):
            if not index or picture is not pictures[index - 1]:
                pixels = self._pixels(picture)
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format=_PIXEL_FORMAT)
                counts = [np.bincount(pixels[::2, ::2, channel].ravel(), minlength=256) for channel in range(3)]
            self._counts += counts
            frame.pts = self._written
            frame.time_base = Fraction(1, self._fps)
            self._written += 1
            for packet in file.streams.video[0].encode(frame):
                self._bytes += packet.size
                file.mux(packet)
        self._frames += len(pictures)
        chunk, number = divmod(self._files - 1, FILES_IN_A_CHUNK)
        span = {"from_timestamp": began / self._fps, "to_timestamp": self._written / self._fps}
        about = {"chunk_index": chunk, "file_index": number, **span}
        self.listing.append({f"videos/{self.key}/{name}": value for name, value in about.items()})

    def close(self) -> None:
        file = self._file
        self._file = None
        self._written = 0
        self._bytes = 0
        if file is not None:
            with file:
                file.mux(file.streams.video[0].encode())

    @property
    def feature(self) -> dict[str, object]:
        width, height = self._size or (0, 0)
        video = {"height": height, "width": width, "codec": "h264", "pix_fmt": _PIXEL_FORMAT, "fps": self._fps}
        info = {f"video.{name}": value for name, value in (video | {"channels": 3, "is_depth_map": False}).items()}
        shape = {"shape": [height, width, 3], "names": ["height", "width", "channels"]}
        return {"dtype": "video", **shape, "info": info | {"has_audio": False}}

    def statistics(self, percentiles: Sequence[int]) -> dict[str, object]:
        """For each channel, from 0 to 1, and each in the shape (3, 1, 1)."""
        shares = self._counts / self._counts.sum(axis=1, keepdims=True)
        mean = shares @ _LEVELS
        found = {
            "min": _LEVELS[(shares > 0).argmax(axis=1)],
            "max": _LEVELS[255 - (shares[:, ::-1] > 0).argmax(axis=1)],
            "mean": mean,
            "std": np.sqrt((shares * (_LEVELS - mean[:, None]) ** 2).sum(axis=1)),
        }
        for percent in percentiles:
            found[f"q{percent:02d}"] = _LEVELS[(shares.cumsum(axis=1) >= percent / 100).argmax(axis=1)]
        return {name: values.reshape(3, 1, 1).tolist() for name, values in found.items()} | {"count": [self._frames]}

    def _pixels(self, picture: Picture) -> Pixels:
        try:
            image = decoded(picture.jpeg)
        except (OSError, ValueError) as error:
            raise InputError(f"the picture of {picture.camera} at {picture.time:.2f} s is damaged") from error
        self._size = self._size or (max(image.width // 2 * 2, 2), max(image.height // 2 * 2, 2))
        return resized(np.asarray(image), self._size)

    def _open(self, first: Pixels) -> "av.container.OutputContainer":
        chunk, number = divmod(self._files, FILES_IN_A_CHUNK)
        path = self._folder / VIDEO_PATH.format(video_key=self.key, chunk_index=chunk, file_index=number)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._files += 1
        self._file = av.open(path.absolute(), "w")
        stream = self._file.add_stream("h264", self._fps, _OPTIONS)
        stream.height, stream.width, _ = first.shape
        stream.pix_fmt = _PIXEL_FORMAT
        return self._file
