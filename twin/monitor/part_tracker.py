"""Where to draw the part, given only a noisy camera whose images arrive late."""

import math
from collections import deque

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.policy.conventions import quarter_turn

_STALE_SECONDS = 0.5
_IN_HAND = 0.03  # m from the tool point
_NOISE = 0.012  # a bigger change is real, and is shown at once


class PartTracker:
    """A gripped part is drawn relative to the tool, or it would trail behind the gripper by the camera's delay."""

    def __init__(self) -> None:
        self._tool: deque[tuple[float, Floats]] = deque(maxlen=50)
        self._pose = self._offset = np.full(4, np.nan)
        self._seen = -math.inf

    def see(self, captured: float, percept: Percept) -> None:
        pose = np.array([*percept.position, percept.yaw])
        self._pose, self._seen = _smoothed(self._pose, pose), captured
        if self._tool:
            self._offset = _smoothed(self._offset, pose - min(self._tool, key=lambda each: abs(each[0] - captured))[1])

    def locate(self, time: float, tool: Floats, tool_yaw: float, gripping: bool) -> Floats:
        """x, y, z and yaw. NaN when the camera has gone quiet."""
        self._tool.append((time, np.append(tool, tool_yaw)))
        if time - self._seen > _STALE_SECONDS:
            return np.full(4, np.nan)
        return self._tool[-1][1] + self._offset if gripping and math.hypot(*self._offset[:3]) < _IN_HAND else self._pose


def _smoothed(old: Floats, new: Floats) -> Floats:
    change = new - old
    if not math.hypot(*change[:3]) < _NOISE:
        return new
    change[3] = quarter_turn(change[3])
    return old + 0.2 * change
