"""How late a camera on the robot stamps its pictures. Until that is known, its own motion looks like a loose mount."""

from statistics import median

import cv2
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.pictures.alignment import STILL, Alignment
from twindeck.twin.diagnosis.pictures.healthy_view import HealthyView
from twindeck.twin.diagnosis.pictures.mount import Sighting

MOST_LAG = 0.5  # s
_TRIAL = 0.005  # s
_TELLING = 30.0  # pixels a second
_SAMPLES = 7
_CLOSE = 0.002  # s
_MOST_ROUNDS = 5


class StampLag:
    """Each round takes the median of what a few pictures say is left, until that is next to nothing."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.settled = False
        self._left: list[float] = []
        self._rounds = 0

    def learn(self, view: HealthyView, sighting: Sighting, alignment: Alignment) -> bool:
        """Returns whether it has changed, so that the poses of all earlier pictures are wrong."""
        project = view.mount.project
        points = view.features.points
        expected = project(points, sighting.pose, STILL)[0]
        flow = project(points, sighting.pose, alignment.motion)[0] - expected
        carried = _earlier(view.pose, view.twist) @ np.linalg.inv(view.pose)
        late = project(points @ carried[:3, :3].T + carried[:3, 3], _earlier(sighting.pose, sighting.twist), STILL)[0]
        shown = ((expected >= 0) & (expected < view.mount.size)).all(axis=1)
        slope = (late - expected)[shown] / _TRIAL
        power = float(np.square(slope).sum())
        if power > _TELLING**2 * len(slope):
            self._left.append(float((flow[shown] * slope).sum()) / power)
        if len(self._left) < _SAMPLES:
            return False
        left = median(self._left)
        self._left = []
        self._rounds += 1
        self.settled = abs(left) < _CLOSE or self._rounds > _MOST_ROUNDS
        if not self.settled:
            self.seconds = min(max(self.seconds + left, -MOST_LAG), MOST_LAG)
        return not self.settled


def _earlier(pose: Floats, twist: Floats) -> Floats:
    earlier = pose.copy()
    earlier[:3, 3] -= _TRIAL * twist[:3]
    earlier[:3, :3] = cv2.Rodrigues(-_TRIAL * twist[3:])[0] @ pose[:3, :3]
    return earlier
