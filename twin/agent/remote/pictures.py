"""The pictures that a policy server is given, with their history."""

import math
import statistics
from bisect import bisect_left
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twindeck.comms.events import Code
from twindeck.comms.policy_frames import PolicyError
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.policy.manifest import Served

Pictures = Mapping[str, tuple[float, Image.Image]]
"""The newest of each camera, with when it was taken."""

MAX_KEPT_MIB = 512
"""Of pictures, in all histories."""
MAX_SENT_MIB = 32
"""Of pictures, in one request."""
_OLDEST_PICTURE = 1.0
_PACE_SAMPLES = 9
_SLOWEST_PACE = 1.5
_Value = TypeVar("_Value")


def video_input(camera: str) -> str:
    """Its name among a policy's inputs."""
    return f"camera {camera}"


def check_picture_sizes(sizes: Mapping[str, tuple[int, int]], served: Served, rate: float) -> None:
    pixels = sum(width * height for width, height in sizes.values())
    # Pillow keeps four bytes for a pixel, and three are sent.
    kept = 4 * pixels * _picture_history(served, rate).most / 2**20
    sent = 3 * pixels * len(served.picture_steps) / 2**20
    for size, most, place in ((kept, MAX_KEPT_MIB, "history"), (sent, MAX_SENT_MIB, "request")):
        if size > most:
            raise PolicyError(
                f"its {place} takes {size:.0f} MiB of pictures, and the limit is {most}: lower the cameras' size"
            )


class History(Generic[_Value]):
    """Values in time, at most one in each ``spacing`` seconds, and as far back as ``ages`` need.

    The first value stands for all that came before it, as after a reset of GR00T's ``MultiStepWrapper``.
    """

    def __init__(self, ages: Sequence[float], spacing: float) -> None:
        self._ages, self._spacing = ages, spacing
        self._kept: deque[tuple[float, _Value]] = deque()
        self.most = math.ceil(max(ages) / spacing) + 2
        """How many values it can come to hold."""

    def __len__(self) -> int:
        return len(self._kept)

    def add(self, time: float, value: _Value) -> None:
        kept = self._kept
        if len(kept) > 1 and kept[-1][0] // self._spacing == time // self._spacing:
            kept.pop()
        kept.append((time, value))
        while len(kept) > 1 and kept[1][0] <= time - max(self._ages):
            kept.popleft()

    def values(self) -> list[_Value]:
        """The nearest to each age, counted back from the newest."""
        kept = list(self._kept)
        found = []
        for age in self._ages:
            moment = kept[-1][0] - age
            after = bisect_left(kept, moment, key=itemgetter(0))
            before = max(after - 1, 0)
            found.append(kept[before if moment - kept[before][0] < kept[after][0] - moment else after][1])
        return found


def _picture_history(served: Served, rate: float) -> History[Image.Image]:
    return History([-step / rate for step in served.picture_steps], 0.5 / rate)


class _Video:
    """One camera's history."""

    def __init__(self, name: str, served: Served, rate: float) -> None:
        self._name = name
        self.history = _picture_history(served, rate)
        gaps = (later - earlier for earlier, later in pairwise(served.picture_steps))
        self._closest = min(gaps, default=math.inf) / rate
        self._size: tuple[int, int] | None = None
        self._taken = -math.inf
        self._intervals: deque[float] = deque(maxlen=_PACE_SAMPLES)

    def add(self, taken: float, picture: Image.Image) -> None:
        if taken <= self._taken:
            return
        if self._size is not None:
            if picture.size != self._size:
                raise DrivingFault(Code.PICTURE_SIZE_CHANGED(self._name))
            self._check_pace(taken - self._taken)
        self._taken, self._size = taken, picture.size
        self.history.add(taken, picture)

    def _check_pace(self, interval: float) -> None:
        """A camera that is slower than the history's steps would fill several with one picture."""
        self._intervals.append(interval)
        usual = statistics.median(self._intervals)
        if len(self._intervals) == _PACE_SAMPLES and usual > _SLOWEST_PACE * self._closest:
            raise DrivingFault(Code.CAMERA_TOO_SLOW(self._name, f"{1 / usual:.3g}", f"{1 / self._closest:.3g}"))


class CameraHistories:
    """Those of one stretch of driving. Nothing taken before ``seen_after`` is in them."""

    def __init__(self, served: Served, rate: float, seen_after: float) -> None:
        self._served = served
        self._rate = rate
        self._seen_after = seen_after
        self._videos = {name: _Video(name, served, rate) for name in served.cameras}

    def record(self, now: float, pictures: Pictures) -> bool:
        """Whether every camera had one. If not, nothing is recorded."""
        newest = {name: _fresh(pictures, name, now) for name in self._videos}
        if any(taken < self._seen_after for taken, _ in newest.values()):
            return False
        check_picture_sizes({name: picture.size for name, (_, picture) in newest.items()}, self._served, self._rate)
        for name, (taken, picture) in newest.items():
            self._videos[name].add(taken, picture)
        return True

    def inputs(self) -> dict[str, NDArray[Any]]:
        """Each is (time, height, width, 3), with the oldest first."""
        return {
            video_input(name): np.array([np.asarray(picture) for picture in video.history.values()])
            for name, video in self._videos.items()
        }


def _fresh(pictures: Pictures, name: str, now: float) -> tuple[float, Image.Image]:
    newest = pictures.get(name)
    if newest is None or now - newest[0] > _OLDEST_PICTURE:
        raise DrivingFault(Code.NO_PICTURE(name))
    return newest
