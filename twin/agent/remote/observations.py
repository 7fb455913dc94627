"""What a policy server is given: states and pictures with their history, and the instruction."""

import math
import statistics
from bisect import bisect_left
from collections import deque
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twindeck.comms.events import Code
from twindeck.comms.groot import PolicyError
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.remote.modalities import Modalities, Modality, step_gaps, usable_key
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.policy.observer import Observer
from twindeck.twin.policy.units import JointKey

Pictures = Mapping[str, tuple[float, Image.Image]]
"""The newest of each camera, with when it was taken."""

MAX_HISTORY_SECONDS, MAX_HISTORY_STEPS = 10.0, 64
MAX_KEPT_MIB, MAX_SENT_MIB = 512, 32
"""Of pictures: in all histories, and in one request."""
_OLDEST_PICTURE = 1.0
_STATE_SPACING = 0.005
_PACE_SAMPLES, _SLOWEST_PACE = 9, 1.5
_Value = TypeVar("_Value")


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


class _Video:
    """One camera's history."""

    def __init__(self, name: str, modality: Modality, rate: float) -> None:
        self._name = name
        self.history: History[Image.Image] = History(_ages(modality, rate), 0.5 / rate)
        self._closest = min(step_gaps(modality), default=math.inf) / rate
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

    def frames(self) -> NDArray[np.uint8]:
        return np.array([[np.asarray(picture) for picture in self.history.values()]])

    def _check_pace(self, interval: float) -> None:
        """A camera that is slower than the history's steps would fill several with one picture."""
        self._intervals.append(interval)
        usual = statistics.median(self._intervals)
        if len(self._intervals) == _PACE_SAMPLES and usual > _SLOWEST_PACE * self._closest:
            raise DrivingFault(Code.CAMERA_TOO_SLOW(self._name, f"{1 / usual:.3g}", f"{1 / self._closest:.3g}"))


class Observations:
    """Those of one stretch of driving. Nothing seen before ``seen_after`` is in them."""

    def __init__(
        self,
        modalities: Modalities,
        keys: Mapping[str, JointKey],
        observer: Observer | None,
        rate: float,
        seen_after: float,
    ) -> None:
        self._modalities, self._seen_after = modalities, seen_after
        names = modalities.state.modality_keys
        self._observer = observer if "features" in names and "features" not in keys else None
        self._keys = {
            name: usable_key(keys, "state", name) for name in names if name != "features" or self._observer is None
        }
        self._states: dict[str, History[Floats]] = {
            name: History(_ages(modalities.state, rate), _STATE_SPACING) for name in names
        }
        self._videos = {name: _Video(name, modalities.video, rate) for name in modalities.video.modality_keys}

    def record(self, reading: Reading, command: Floats, pictures: Pictures) -> bool:
        """Whether there was all that the policy takes. If not, nothing is recorded."""
        newest = {name: _fresh(pictures, name, reading.time) for name in self._videos}
        if any(taken < self._seen_after for taken, _ in newest.values()):
            return False
        states = {name: key.state(reading.position) for name, key in self._keys.items()}
        if self._observer is not None:
            if reading.percept is None or reading.percept.captured < self._seen_after:
                return False
            states["features"] = self._observer.observe(
                reading.position, reading.velocity, reading.effort, command, reading.percept, np.zeros(0), 0.0
            )["features"]
        self._check_size(newest)
        for name, (taken, picture) in newest.items():
            self._videos[name].add(taken, picture)
        for name, values in states.items():
            self._states[name].add(reading.time, values)
        return True

    def newest(self, instruction: str) -> dict[str, Mapping[str, object]]:
        """Each array is (batch, time, ...), with the oldest step first."""
        language = self._modalities.language
        return {
            "video": {name: video.frames() for name, video in self._videos.items()},
            "state": {name: np.array([history.values()], np.float32) for name, history in self._states.items()},
            "language": {name: [[instruction] * len(language.delta_indices)] for name in language.modality_keys},
        }

    def _check_size(self, newest: Pictures) -> None:
        pixels = {name: picture.width * picture.height for name, (_, picture) in newest.items()}
        # Pillow keeps four bytes for a pixel, and three are sent.
        kept = sum(4 * count * self._videos[name].history.most for name, count in pixels.items()) / 2**20
        sent = 3 * sum(pixels.values()) * len(self._modalities.video.delta_indices) / 2**20
        for size, most, place in ((kept, MAX_KEPT_MIB, "history"), (sent, MAX_SENT_MIB, "request")):
            if size > most:
                raise PolicyError(
                    f"its {place} takes {size:.0f} MiB of pictures, and the limit is {most}: lower the cameras' size"
                )


def _ages(modality: Modality, rate: float) -> list[float]:
    """In seconds, with the oldest first."""
    steps = modality.delta_indices
    if len(steps) > MAX_HISTORY_STEPS:
        raise PolicyError(f"it asks for {len(steps)} steps of history, and the limit is {MAX_HISTORY_STEPS}")
    if max(steps) > 0:
        raise PolicyError("it asks for an observation from the future")
    if (oldest := -min(steps) / rate) > MAX_HISTORY_SECONDS:
        raise PolicyError(f"it asks for {oldest:g} s of history, and the limit is {MAX_HISTORY_SECONDS:g} s")
    return [-step / rate for step in steps]


def _fresh(pictures: Pictures, name: str, now: float) -> tuple[float, Image.Image]:
    newest = pictures.get(name)
    if newest is None or now - newest[0] > _OLDEST_PICTURE:
        raise DrivingFault(Code.NO_PICTURE(name))
    return newest
