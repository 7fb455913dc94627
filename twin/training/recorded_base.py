"""Where a moving base was when each of a recording's pictures was taken."""

import bisect
from collections import deque
from operator import itemgetter
from pathlib import Path

import numpy as np

from twindeck.comms.messages import BasePose
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import advanced

_FURTHEST = 0.1  # s from a picture


class RecordedBase:
    """It keeps the last ``seconds``. An estimated pose drifts, and so does not count."""

    def __init__(self, arm: Arm, seconds: float) -> None:
        self._needed = arm.floating
        self._seconds = seconds
        self._poses: deque[tuple[float, BasePose]] = deque()

    def hear(self, time: float, pose: BasePose) -> None:
        """``time`` is on the timeline."""
        if self._needed and not pose.estimated and any(pose.orientation):
            self._poses.append((time, pose))
            while self._poses[0][0] < time - self._seconds:
                self._poses.popleft()

    def at(self, time: float) -> Floats | None:
        after = bisect.bisect_right(self._poses, time, key=itemgetter(0))
        if not after:
            return None
        then, pose = self._poses[after - 1]
        return advanced(np.array(pose.state), time - then) if time - then <= _FURTHEST else None

    def covers(self, time: float) -> bool:
        return not self._needed or self.at(time) is not None

    def require(self, path: Path) -> None:
        if self._needed and not self._poses:
            raise InputError(f"{path} has no measured pose of the base, so the twin cannot show what its cameras saw")
