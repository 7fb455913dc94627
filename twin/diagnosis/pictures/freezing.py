"""Tells a picture that has frozen from a scene that stands still."""

import numpy as np

from twindeck.twin.diagnosis.pictures.mount import Sighting
from twindeck.twin.diagnosis.pictures.photo import by_cell

_NOISY_SHARE = 0.6  # of the cells, which differ from one picture to the next
_NOISY_LOOKS = 5
_MOVED_CELLS = 24
_MOVED_POSE = 0.01  # m, or rad


class FreezeWatch:
    """The same picture again is frozen if the camera's have always had noise, or if the robot has moved in view."""

    def __init__(self) -> None:
        self._first: Sighting | None = None
        """Of those that are alike."""
        self._noisy = 0
        self.outdated = False
        """Whether the picture shows the robot where it no longer is."""

    def since(self, sighting: Sighting) -> float | None:
        """When it froze."""
        first = self._first
        photo = sighting.photo
        self.outdated = False
        if first is None:
            self._first = sighting
            return None
        carried = float(np.abs(sighting.pose - first.pose).max())
        if photo.is_blank or not np.array_equal(first.photo.pixels, photo.pixels):
            if carried < _MOVED_POSE / 10 and not photo.is_blank:
                differing = np.mean(by_cell(np.abs(photo.grey - first.photo.grey)) > 0)
                self._noisy = self._noisy + 1 if differing > _NOISY_SHARE else 0
            self._first = sighting
            return None
        self.outdated = carried > _MOVED_POSE or int(np.sum(sighting.robot != first.robot)) >= _MOVED_CELLS
        if self.outdated or self._noisy >= _NOISY_LOOKS:
            return first.time
        self._noisy = 0
        return None
