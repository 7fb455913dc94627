"""Residuals smoothed over 40 ms, with the size that each may have on a healthy robot."""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.spec.calibration import Noise

_SMOOTHING_SECONDS = 0.04
_RINGING_SECONDS = 0.15
CORRELATION_SECONDS = 0.08
"""Smoothed residuals this far apart count as separate measurements."""


@dataclass(slots=True)
class Smoothed:
    """As ``Residual``. ``inertial`` and ``hidden`` are recent peaks: an arm rings after a jolt, and gears wind up."""

    time: float
    span: float
    error: Floats
    friction: Floats
    per_kilogram: Floats
    per_moment: Floats
    inertial: Floats
    hidden: Floats
    levers: Floats
    signatures: Floats  # (1 + joints, joints): the residual of one kilogram, then of doubling each joint's friction


class Smoother:
    def __init__(self) -> None:
        self._time = -math.inf

    def add(self, residual: Residual) -> Smoothed:
        signed = np.concatenate([residual.error[None], residual.friction[None], residual.per_load])
        peaks = np.abs((residual.inertial, residual.hidden))
        if residual.time - residual.span > self._time + 1e-3:
            # One block alone is noisy, so after a gap the error starts from nothing.
            self._signed = np.vstack([0 * signed[0], signed[1:]])
            self._peaks = peaks
            self._alone = np.eye(len(residual.error) + 1, len(residual.error), -1)
        self._time = residual.time
        self._signed = now = signed + math.exp(-residual.span / _SMOOTHING_SECONDS) * (self._signed - signed)
        self._peaks = peaks = np.maximum(peaks, math.exp(-residual.span / _RINGING_SECONDS) * self._peaks)
        signatures = self._alone * now[1]
        signatures[0] = now[2]
        return Smoothed(
            residual.time,
            residual.span,
            now[0],
            now[1],
            now[2],
            now[3:],
            peaks[0],
            peaks[1],
            residual.levers,
            signatures,
        )


@dataclass(slots=True)
class Unexplained:
    """What is left of a row's error once the known changes are taken out."""

    row: Smoothed
    error: Floats
    spread: Floats  # one standard deviation while the joint slides
    hidden: Floats

    def sigmas(self, less: Floats | float = 0.0) -> Floats:
        """The error, with ``less`` taken off, beyond what stiction could hold."""
        error = self.error - less
        return np.asarray((error - np.minimum(np.maximum(error, -self.hidden), self.hidden)) / self.spread)

    def loose_spread(self, seconds: float = 0.0) -> Floats:
        """With stiction taken as noise. It stays the same throughout a rest, so each of these ``seconds`` says less."""
        return np.hypot(self.spread, self.hidden * (math.sqrt(1 + seconds / CORRELATION_SECONDS) / 2))


class Spread:
    def __init__(self, noise: Noise) -> None:
        self._floor, self._friction, self._inertia = np.square([noise.floor, noise.friction_share, noise.inertia_share])

    def around(self, row: Smoothed, error: Floats, friction: Floats | float = 1.0) -> Unexplained:
        """``friction`` is how many times the calibrated friction each joint is known to have."""
        variance = self._floor + self._friction * (friction * row.friction) ** 2 + self._inertia * row.inertial**2
        return Unexplained(row, error, np.sqrt(variance), friction * row.hidden)
