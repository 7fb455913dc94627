"""Whether a set of tool poses can determine a camera's pose, and which motion is still missing.

A shift of the camera along some direction of the tool shows only as far as that direction swings from view to view.
With M the mean of the tool's rotation matrices, its RMS swing is √(dᵀ (I - MᵀM) d).
"""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.calibration.camera.poses import angle_between

FEWEST_VIEWS = 5
ADVISED_VIEWS = 12
_LEAST_SWING = math.radians(2)
_ADVISED_SWING = math.radians(10)
_ADVISED_TRAVEL = 0.03  # m, RMS


def are_near(poses: Floats, pose: Floats, angle: float, distance: float) -> Mask:
    distances = np.linalg.norm(poses[:, :3, 3] - pose[:3, 3], axis=1)
    return np.asarray((angle_between(poses, pose) < angle) & (distances < distance))


def repeats(poses: Floats) -> Indices:
    """For each pose, the first that is the same."""
    return np.array([are_near(poses, pose, math.radians(0.1), 0.0005).argmax() for pose in poses], np.intp)


@dataclass(frozen=True)
class Diversity:
    count: int
    swings: Floats  # of three directions of the tool, the least first
    steadiest: Floats  # the first of those, in the base
    travel: float

    @classmethod
    def of(cls, poses: Floats) -> "Diversity":
        """From at least one pose of the tool in the base."""
        mean = poses[:, :3, :3].mean(axis=0)
        directions, lengths, _ = np.linalg.svd(mean)
        travel = math.sqrt(poses[:, :3, 3].var(axis=0).sum())
        return cls(len(set(repeats(poses))), np.sqrt((1 - lengths**2).clip(0)), directions[:, 0], travel)

    @property
    def obstacle(self) -> Phrase:
        """Why the poses cannot determine the answer, if they cannot."""
        if self.count < FEWEST_VIEWS:
            return phrase(
                "there are too few different poses: %1, where %2 are needed and %3 advised",
                self.count,
                FEWEST_VIEWS,
                ADVISED_VIEWS,
            )
        if self.swings[2] < _LEAST_SWING:
            return phrase("the tool hardly turns between the poses: add some that are turned by 20° about two axes")
        if self.swings[0] < _LEAST_SWING:
            return phrase(
                "the tool turns about one axis only, so the camera's place along it is open: "
                "add poses that are turned by 20° about the base's %1 and %2",
                *self._other_axes,
            )
        return NOTHING

    @property
    def advice(self) -> Phrase:
        """What would help most. Nothing, once there is enough."""
        if self.swings[2] < _ADVISED_SWING:
            return phrase("Turn the tool by about 20° each way, about x, y and z")
        if self.swings[0] < _ADVISED_SWING:
            return phrase("Turn the tool by about 20° each way about %1 and %2", *self._other_axes)
        if self.travel < _ADVISED_TRAVEL:
            return phrase("Move nearer and farther, and bring the board into the picture's corners")
        if self.count < ADVISED_VIEWS:
            return phrase("Add views from new sides: %1 more", ADVISED_VIEWS - self.count)
        return NOTHING

    @property
    def _other_axes(self) -> list[str]:
        return [name for index, name in enumerate("xyz") if index != np.abs(self.steadiest).argmax()]
