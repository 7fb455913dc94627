"""Where to draw the part, given only a noisy camera whose images arrive late."""

import bisect
import math
from collections import deque
from operator import add, itemgetter, sub

from twindeck.comms.messages import Percept
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.physics.rotations import quarter_turn

_STALE_SECONDS = 0.5
_IN_HAND = 0.03  # m from the tool point
_NOISE = 0.012  # a bigger change is real, and is shown at once
Pose = tuple[float, ...]
"""x, y, z and yaw."""
_NOWHERE: Pose = (math.nan,) * 4


class PartTracker:
    """A gripped part is drawn relative to the tool, or it would trail behind the gripper by the camera's delay."""

    def __init__(self) -> None:
        self._tool: deque[tuple[float, Pose]] = deque(maxlen=50)
        self._pose = self._offset = _NOWHERE
        self._seen = -math.inf

    def see(self, captured: float, percept: Percept) -> None:
        pose = (*percept.position, percept.yaw)
        self._pose = _smoothed(self._pose, pose)
        self._seen = captured
        if self._tool:
            nearest = bisect.bisect(self._tool, captured - BLOCK_SECONDS / 2, key=itemgetter(0))
            tool = self._tool[min(nearest, len(self._tool) - 1)][1]
            self._offset = _smoothed(self._offset, tuple(map(sub, pose, tool)))

    def locate(self, time: float, tool: Pose, gripping: bool) -> Pose:
        """NaN when the camera has gone quiet."""
        self._tool.append((time, tool))
        if time - self._seen > _STALE_SECONDS:
            return _NOWHERE
        in_hand = gripping and math.hypot(*self._offset[:3]) < _IN_HAND
        return tuple(map(add, tool, self._offset)) if in_hand else self._pose


def _smoothed(old: Pose, new: Pose) -> Pose:
    *shift, turn = map(sub, new, old)
    if not math.hypot(*shift) < _NOISE:
        return new
    return tuple(before + 0.2 * change for before, change in zip(old, (*shift, quarter_turn(turn)), strict=True))
