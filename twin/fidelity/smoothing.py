"""Residuals smoothed over 40 ms, with the size that each may have on a healthy robot.

A residual comes from the change in speed over its block, so smoothed it is the output of a momentum observer.
"""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.spec.calibration import Noise

SMOOTHING_SECONDS = 0.04
_PEAK_SECONDS = np.array([[0.15], [0.15], [0.07], [0.15], [0.07]])
"""In which the peaks of a smoothed row fade."""
_FOLLOWING_SECONDS = 0.06
"""Speeds are measured at the motors. Behind their gears, the links take about this long to follow a change."""
CORRELATION_SECONDS = 0.08
"""Smoothed residuals this far apart count as separate measurements."""
_HALTING_SPIKE = 1.3
"""A drive that stops its joint dead answers with a spike of several times the torque that its momentum needs."""
_RINGING_SHARE = 0.2
FAST_LEAD = 0.45  # of the way from the smoothed residual to the newest block's own
_FAST_NOISE = 1.15
_USUAL_CREEP_SHARE = 0.2
_SIGNS = np.array([1.0, -1.0])


@dataclass(slots=True)
class Smoothed:
    """As ``Residual``. The last five are recent peaks: an arm rings after a jolt, and gears wind up."""

    raw: Residual
    error: Floats
    friction: Floats
    per_load: Floats
    shapes: Floats  # the friction, that × |speed|, the load, and then ``per_load``
    accelerating: Floats
    jolt: Floats  # what the accelerations take that the links may not have followed yet
    inertial: Floats
    hidden: Floats
    creeping: Floats
    ringing: Floats  # of the jolt
    halting: Floats  # the spike that a hard stop may give


def signatures(row: Smoothed | Residual) -> Floats:
    """(1 + joints, joints): the residual of one kilogram, then of doubling each joint's friction."""
    found = np.diag(row.friction, -1)[:, :-1]
    found[0] = row.per_load[0]
    return found


class Smoother:
    def __init__(self) -> None:
        self._time = -math.inf

    def add(self, residual: Residual) -> Smoothed:
        friction = residual.friction
        shapes = friction, friction * np.abs(residual.speed), residual.load
        signed = np.concatenate(
            [(residual.accelerating, residual.inertial, residual.error, *shapes), residual.per_load]
        )
        if residual.time - residual.span > self._time + 1e-3:
            self._signed = signed.copy()
            self._signed[2] = 0  # one block alone is noisy, so after a gap the error starts from nothing
            self._followed = signed[:2]
            self._peaks = np.zeros((5, len(friction)))
            self._no_spike = np.zeros(len(friction))
        self._time = residual.time
        self._signed = now = signed + math.exp(-residual.span / SMOOTHING_SECONDS) * (self._signed - signed)
        spike = self._no_spike
        if residual.halting is not None:
            unforeseen = residual.halting - np.abs(self._followed[1])
            spike = _HALTING_SPIKE * np.maximum(unforeseen, np.abs(residual.accelerating - self._followed[0]))
        jolts = now[:2] - self._followed
        self._followed = now[:2] - math.exp(-residual.span / _FOLLOWING_SECONDS) * jolts
        jolt = jolts[0]
        fading = np.exp(-residual.span / _PEAK_SECONDS) * self._peaks
        self._peaks = peaks = np.maximum(
            np.abs((residual.inertial, residual.hidden, residual.creeping, jolt, spike)), fading
        )
        return Smoothed(residual, now[2], now[3], now[6:], now[3:], now[0], jolt, *peaks)


@dataclass(slots=True)
class Unexplained:
    """What is left of a row's error once the known load and friction are taken out."""

    row: Smoothed
    error: Floats
    spread: Floats  # one standard deviation while the joint slides
    hidden: Floats  # what stiction could hold, and what is not known yet of the load and the friction
    flex: Floats
    flexing: Floats  # how far the error would move if the links had not followed the motors
    echo: float = 0.0  # standard deviations, with which the limb still rings from a blow

    def sigmas(self) -> Floats:
        """The error beyond all that could be healthy."""
        middle = self.error + self.flexing / 2
        slack = self.hidden + np.abs(self.flexing) / 2
        if self.echo:
            slack += self.echo * self.spread
        return np.asarray((middle - np.minimum(np.maximum(middle, -slack), slack)) / self.spread)

    def fast_band(self) -> "Unexplained":
        """As an observer that is about twice as quick, and so noisier, would have it."""
        row = self.row
        error = self.error + FAST_LEAD * (row.raw.error - row.error)
        flexing = self.flexing + FAST_LEAD * self.flex * (row.raw.accelerating - row.accelerating)
        hidden = self.hidden + FAST_LEAD * (self.flex**2 * row.halting + row.creeping)
        return Unexplained(row, error, _FAST_NOISE * self.spread, hidden, self.flex, flexing, self.echo)

    def odds(self, changes: Floats) -> Floats:
        """The log odds that the error is each of these (..., joints) rather than nothing, and that it is minus each.

        Stiction holds one error for long, so its whole size is taken for a standard deviation.
        """
        weighted = changes / (self.spread**2 + self.flexing**2 + self.row.hidden**2)
        return np.asarray(np.multiply.outer(_SIGNS, weighted.dot(self.error)) - np.vecdot(weighted, changes) / 2)

    def loose_spread(self, seconds: float = 0.0) -> Floats:
        """With what is hidden taken as noise. It stays the same for long, so each of these ``seconds`` says less."""
        return np.hypot(self.spread, self.hidden * (math.sqrt(1 + seconds / CORRELATION_SECONDS) / 2))


class Spread:
    def __init__(self, noise: Noise) -> None:
        self._floor = np.square(noise.floor)
        self._flex = np.array(noise.flex or np.ones(len(noise.floor)))
        creep_share = noise.creep_share or [_USUAL_CREEP_SHARE] * len(noise.floor)
        self._shares = np.square([noise.friction_share, creep_share, noise.inertia_share, _RINGING_SHARE * self._flex])
        self._poses = noise.poses or ()

    def outside(self, row: Smoothed) -> float:
        """How far the pose is beyond those of the calibration, in their own ranges, and up to 1."""
        outside = 0.0
        for angle, (low, high) in zip(row.raw.position.tolist(), self._poses, strict=False):
            if not low <= angle <= high:
                distance = abs(math.remainder(angle - (low + high) / 2, math.tau))
                outside += max(distance / max(high - low, 1e-3) - 0.5, 0.0)
        return min(outside / len(row.error), 1.0)

    def around(
        self, row: Smoothed, error: Floats, factor: Floats | float = 1.0, doubt: Floats | float = 0.0
    ) -> Unexplained:
        """``factor`` is how many times the calibrated friction each joint has. The error may be off by ``doubt``."""
        sizes = factor * row.friction, factor * row.creeping, row.inertial, row.ringing
        variance = (self._shares * np.square(sizes)).sum(axis=0)
        spread = np.sqrt(self._floor + variance)
        hidden = np.hypot(factor * row.hidden + self._flex**2 * row.halting, doubt)
        return Unexplained(row, error, spread, hidden, self._flex, self._flex * row.jolt)
