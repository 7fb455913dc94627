"""The light in a camera's pictures, against what it was lately and against what it was at first."""

import math
from typing import NamedTuple

import numpy as np

from twindeck.twin.arrays import Floats, median_of
from twindeck.twin.diagnosis.pictures.alignment import Alignment
from twindeck.twin.diagnosis.pictures.photo import CELL, Photo, at, by_cell, in_all_colours, windowed

_AXES = np.array([[1 / 3, 1 / 3, 1 / 3], [0.5, 0, -0.5], [-0.5, 1, -0.5]])
"""From the logarithms of the gains of red, green and blue to those of the level, the warmth and the tint."""
_TO_COLOURS = np.linalg.inv(_AXES)
_SUDDEN = np.array([0.18, 0.07, 0.1])
_IN_ALL = np.array([0.7, 0.25, 0.3])
_FOLLOW_SECONDS = 60.0
_FORGOTTEN_SECONDS = 900.0
_USABLE = 6, 250  # levels
_FEWEST_CELLS = 10
_ALIKE = 0.2
_SHOWS = 0.5  # of the view's detail
_LEAST_SHOWING = 0.02


class LightChange(NamedTuple):
    parts: Floats  # the logarithms of the level, the warmth and the tint
    shares: Floats  # of their limits
    slow: bool


def gain_of(healthy: Photo, alignment: Alignment) -> Floats | None:
    """Of red, green and blue. It is of the cells that agree with the features that were found, or still show detail."""
    cells = alignment.warped.photo.cells
    darkest, brightest = _USABLE
    usable = in_all_colours((healthy.cells > darkest) & (np.maximum(cells, healthy.cells) < brightest))
    usable &= alignment.warped.visible
    ratios = np.log((cells + 0.5) / (healthy.cells + 0.5))
    if alignment.holds:
        at_features = at(ratios[..., 1], alignment.sought[alignment.found], CELL)
        usable &= np.abs(ratios[..., 1] - np.sort(at_features)[(len(at_features) - 1) // 2]) < _ALIKE
    else:
        old, new = (each.detail.astype(np.float32) - 128 for each in (healthy, alignment.warped.photo))
        showing = usable & (by_cell(windowed(old * new)) > _SHOWS * by_cell(windowed(old * old)))
        usable = showing if showing.mean() > _LEAST_SHOWING else usable
    chosen = np.flatnonzero(usable)
    if len(chosen) < _FEWEST_CELLS:
        return None
    return np.asarray(np.exp(median_of(ratios.reshape(-1, 3).take(chosen[::3], axis=0))), float)


class Lighting:
    """Gains are against the healthy view, so daylight may drift a long way before that is news."""

    def __init__(self) -> None:
        self.usual = np.zeros(3)
        """The logarithms of the level, the warmth and the tint."""
        self.time = -math.inf
        self._exposure = math.nan

    @property
    def gain(self) -> Floats:
        return np.asarray(np.exp(_TO_COLOURS.dot(self.usual)))

    def change(self, time: float, gain: Floats, level: float | None, limit: float) -> LightChange:
        """``level`` is the whole picture's. A camera's own exposure holds that while the robot comes and goes."""
        now = _AXES @ np.log(gain)
        if time - self.time > _FORGOTTEN_SECONDS:
            self.usual = now
            self._exposure = math.nan
        sudden = now - self.usual
        shares = np.abs(sudden) / (_SUDDEN * limit)
        exposure = math.log(level + 0.5) if level is not None else math.nan
        if not math.isnan(self._exposure):
            shares[0] = min(shares[0], 1.5 * abs(exposure - self._exposure) / _SUDDEN[0])
        else:
            self._exposure = exposure - sudden[0]
        if shares.max() < 1:
            rate = min(time - self.time, 2.0) / _FOLLOW_SECONDS
            self.usual = self.usual + rate * sudden
            self._exposure += rate * (exposure - self._exposure)
        self.time = time
        slow = np.abs(now) / (_IN_ALL * limit)
        if shares.max() >= min(slow.max(), 1):
            return LightChange(sudden, shares, slow=False)
        return LightChange(now, slow, slow=True)

    def suddenness(self, gain: Floats) -> float:
        """As a share of the limit."""
        return float((np.abs(_AXES @ np.log(gain) - self.usual) / _SUDDEN).max())
