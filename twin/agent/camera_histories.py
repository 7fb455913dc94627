"""The pictures that a policy is given, with their history."""

import math
import statistics
from bisect import bisect_left
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Generic, Protocol, TypeVar

from twindeck.comms.events import Code
from twindeck.comms.policy_frames import PolicyError
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.policy.picture_inputs import video_input


class CameraPicture(Protocol):
    """RGB, which ``numpy.asarray`` turns into pixels."""

    @property
    def size(self) -> tuple[int, int]: ...


_Stamped = tuple[float, CameraPicture]
Pictures = Mapping[str, _Stamped]
"""The newest of each camera, with when it was taken."""

MAX_KEPT_MIB = 512
"""Of pictures, in all histories."""
MAX_SENT_MIB = 32
"""Of pictures, in one request."""
_OLDEST_PICTURE = 1.0
_PACE_SAMPLES = 9
_SLOWEST_PACE = 1.5
_Value = TypeVar("_Value")


def check_picture_sizes(sizes: Mapping[str, tuple[int, int]], manifest: Manifest) -> None:
    kept = sent = 0.0
    for camera, steps in manifest.picture_steps.items():
        # Pillow keeps four bytes for a pixel, and three are passed on.
        kept += 4 * math.prod(sizes[camera]) * _picture_history(steps, manifest.rate).most / 2**20
        sent += 3 * math.prod(sizes[camera]) * len(steps) / 2**20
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


def _picture_history(steps: Sequence[int], rate: float) -> History[_Stamped]:
    return History([-step / rate for step in steps], 0.5 / rate)


class _Video:
    """One camera's history."""

    def __init__(self, name: str, steps: Sequence[int], rate: float) -> None:
        self._name = name
        self.history = _picture_history(steps, rate)
        gaps = (later - earlier for earlier, later in pairwise(steps))
        self._closest = min(gaps, default=math.inf) / rate
        self._size: tuple[int, int] | None = None
        self._taken = -math.inf
        self._intervals: deque[float] = deque(maxlen=_PACE_SAMPLES)

    def add(self, taken: float, picture: CameraPicture) -> None:
        if taken <= self._taken:
            return
        if self._size is not None:
            if picture.size != self._size:
                raise DrivingFault(Code.PICTURE_SIZE_CHANGED(self._name))
            self._check_pace(taken - self._taken)
        self._taken, self._size = taken, picture.size
        self.history.add(taken, (taken, picture))

    def _check_pace(self, interval: float) -> None:
        """A camera that is slower than the history's steps would fill several with one picture."""
        self._intervals.append(interval)
        usual = statistics.median(self._intervals)
        if len(self._intervals) == _PACE_SAMPLES and usual > _SLOWEST_PACE * self._closest:
            raise DrivingFault(Code.CAMERA_TOO_SLOW(self._name, f"{1 / usual:.3g}", f"{1 / self._closest:.3g}"))


class CameraHistories:
    """Those of one stretch of driving. Nothing taken before ``seen_after`` is in them."""

    def __init__(self, manifest: Manifest, rate: float, seen_after: float) -> None:
        self._manifest = manifest
        self._seen_after = seen_after
        self._videos = {name: _Video(name, steps, rate) for name, steps in manifest.picture_steps.items()}
        self._checked = False

    def record(self, now: float, pictures: Pictures) -> bool:
        """Whether every camera had one. If not, nothing is recorded."""
        newest = {name: _fresh(pictures, name, now) for name in self._videos}
        if any(taken < self._seen_after for taken, _ in newest.values()):
            return False
        if not self._checked:
            check_picture_sizes({name: picture.size for name, (_, picture) in newest.items()}, self._manifest)
            self._checked = True
        for name, (taken, picture) in newest.items():
            self._videos[name].add(taken, picture)
        return True

    def inputs(self) -> tuple[dict[str, list[CameraPicture]], dict[str, list[float]]]:
        """With when each picture was taken, by camera. Nothing is copied."""
        chosen = {name: video.history.values() for name, video in self._videos.items()}
        pictures = {video_input(name): [picture for _, picture in each] for name, each in chosen.items()}
        return pictures, {name: [taken for taken, _ in each] for name, each in chosen.items()}


def _fresh(pictures: Pictures, name: str, now: float) -> _Stamped:
    newest = pictures.get(name)
    if newest is None or now - newest[0] > _OLDEST_PICTURE:
        raise DrivingFault(Code.NO_PICTURE(name))
    return newest
