"""Where a view's scenery has changed for good, as against where the robot's shadow falls."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.diagnosis.pictures.photo import Plane, patches_of

_DARK = 12.0  # levels, added before a ratio is taken
_BRIGHTER = 0.25  # these three are logarithms of ratios
_BEYOND_SHADOW = 0.85
_COLOURED = 0.13
_FOLLOW_SECONDS = 60.0
_SAME_POSE = 0.005  # rad or m
_REMEMBERED = 75
_FEWEST_CELLS = 6


@dataclass(frozen=True)
class Difference:
    """Of each cell from what is expected there. Between ``clear`` and ``changed`` it is neither."""

    ratios: Plane  # (rows, columns, 3), as logarithms
    clear: Mask
    changed: Mask
    solid: Mask  # changed as no shadow would


class Background:
    """A ``sparse`` one is seen only now and then, and never from quite the same place.

    A change counts once it has lasted, if the cell was clear when the robot last stood as it does now. One that is no
    shadow also counts if it stays while the robot moves, in a cell that had stayed clear while the robot moved.
    """

    def __init__(self, shape: tuple[int, ...], *, sparse: bool) -> None:
        self._sparse = sparse
        self._looks = 2 if sparse else 4
        self._drift: Plane = np.zeros((*shape, 3), np.float32)
        self._run = np.zeros(shape, int)
        self._run_in_motion = np.zeros(shape, int)
        self._clear_in_motion = np.zeros(shape, int)
        self._history: deque[tuple[Floats, Mask]] = deque(maxlen=_REMEMBERED)
        self._time = -math.inf
        self.new = np.zeros(shape, bool)
        self.solid = np.zeros(shape, bool)
        """Of those that are new."""

    @property
    def proven(self) -> Mask:
        """The cells that are known to show scenery, and no part or shadow of the robot."""
        return self._clear_in_motion >= self._looks - 1

    @proven.setter
    def proven(self, cells: Mask) -> None:
        self._clear_in_motion = cells * self._looks

    @property
    def mislearned(self) -> Mask:
        return (self._run > 2 * self._looks) & ~self.proven & ~self.new

    def difference(self, cells: Plane, healthy: Plane, gain: Floats, visible: Mask) -> Difference:
        expected = np.minimum(healthy * np.exp(self._drift) * gain.astype(np.float32), 255)
        if self._sparse:
            around = np.ones((3, 3), np.uint8)
            expected = np.clip(cells, cv2.erode(expected, around), cv2.dilate(expected, around))
        ratios = np.log((cells + _DARK) / (expected + _DARK))
        red, green, blue = ratios.transpose(2, 0, 1)
        mean = (red + green + blue) / 3
        level = np.abs(mean)
        # A shadow is lit by other lamps, or by the sky, and so has a little colour of its own.
        colour = np.sqrt(((red - mean) ** 2 + (green - mean) ** 2 + (blue - mean) ** 2) / 2) / (
            _COLOURED + 0.15 * level
        )
        share = np.maximum(level / _BRIGHTER, colour)
        solid = visible & ((colour > 1) | (level > _BEYOND_SHADOW))
        return Difference(ratios, visible & (share < 0.5), visible & (share > 1), solid)

    def follow(self, time: float, difference: Difference, visible: Mask, joints: Floats, *, moving: bool) -> None:
        changed = difference.changed
        unchanged = visible & ~changed
        self._run = np.where(unchanged, 0, self._run + changed)
        self._run_in_motion = np.where(unchanged, 0, self._run_in_motion + (difference.solid & moving))
        self._clear_in_motion += difference.clear & moving
        lasting = changed & (self._run >= self._looks)
        self.new &= ~difference.clear
        if lasting.sum() >= _FEWEST_CELLS:
            alike = [clear for then, clear in self._history if np.abs(then - joints).max() < _SAME_POSE]
            stayed = self.proven & (self._run_in_motion >= max(self._looks - 1, 2))
            for patch in patches_of(lasting & np.any([stayed, *alike], axis=0), _FEWEST_CELLS):
                self.new |= patch
        self.solid = self.new & np.where(visible, difference.solid, self.solid)
        if not moving:  # or a late picture may be of another pose
            self._history.append((joints, difference.clear))
        rate = min(time - self._time, 2.0) / _FOLLOW_SECONDS
        self._time = time
        self._drift += difference.ratios * (rate * (visible & ~self.new)).astype(np.float32)[..., None]

    def patches(self) -> list[Mask]:
        return patches_of(self.new, _FEWEST_CELLS)

    def forget(self, cells: Mask) -> None:
        for counts in (self._drift, self._run, self._run_in_motion, self._clear_in_motion):
            counts[cells] = 0
        for _, clear in self._history:
            clear[cells] = False
