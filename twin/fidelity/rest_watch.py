"""Notices touches on an arm that stands still, which is all that a calibration at rest can do.

Such a calibration knows nothing of friction, nor of other poses. So the torques are held against their own recent
level and not against the model, and only while the arm rests.
"""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.contact import Contact
from twindeck.twin.fidelity.explanation import Explanation
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.smoothing import SMOOTHING_SECONDS, Smoother, Unexplained
from twindeck.twin.spec.calibration import Noise

_LEVEL_SECONDS = 0.5
_SETTLING_SECONDS = 0.5
_STILL = 0.002  # rad, within which a joint that stays for that long is at rest
_BENDS = 0.5  # rad, by which a touch may move a compliant arm
_RETURNING_SECONDS = 1.0  # in which it springs back
_CREEPS = 0.004  # rad from its recent level, beyond which a joint that is not touched is moving
_DRIVEN = 1e-4  # rad
_SIGMAS = 5.0
_LOAD_SHARE = 0.002  # of a joint's load, by which a sensor or a drive wanders
_HUNTING_SHARE = 0.2  # of a joint's stiction, within which its drive hunts
_CONFIRMING_SECONDS = 0.1
_BREAKING_AWAY_SECONDS = 0.4
_RELEASED = 0.25  # of the peak
_RELEASED_SECONDS = 0.05
_ECHO_SHARE = 0.1
_REBOUND_SHARE = 0.6
_ECHO_SECONDS = 1.0
_NO_CONTACT = np.zeros(3)


class RestLevel:
    """The joints' efforts beyond gravity, and their positions, as changes from their recent levels."""

    def __init__(self) -> None:
        self._time = self._touched_at = -math.inf
        self.resting = False

    def add(self, residual: Residual, *, touched: bool = False) -> None:
        """The levels stay as they are while the arm is ``touched``."""
        now = np.array([residual.error + residual.friction + residual.accelerating, residual.position])
        if residual.time - residual.span > self._time + 1e-3:
            self._smoothed = self._level = now
            self.wake(residual)
        self._time = residual.time
        self._smoothed = now + math.exp(-residual.span / SMOOTHING_SECONDS) * (self._smoothed - now)
        if not touched:
            self._level = self._smoothed + math.exp(-residual.span / _LEVEL_SECONDS) * (self._level - self._smoothed)
        self.effort, self.position = self._smoothed - self._level
        if touched:
            self._touched_at = residual.time
        if self._has_moved(residual):
            self.wake(residual)
        elif not self.resting and residual.time - self._still_since > _SETTLING_SECONDS:
            self.resting = True
            self._level = self._smoothed
            self.effort = self.position = np.zeros_like(residual.error)

    def _has_moved(self, residual: Residual) -> bool:
        if not self.resting:
            return bool(np.abs(residual.position - self._anchor).max() > _STILL)
        bent = residual.time - self._touched_at < _RETURNING_SECONDS
        return bool(np.abs(self.position).max() > (_BENDS if bent else _CREEPS))

    def wake(self, residual: Residual) -> None:
        self.resting = False
        self._anchor = residual.position
        self._still_since = residual.time


class RestWatch:
    pressing = False

    def __init__(self, noise: Noise) -> None:
        self._least_force = noise.force
        self._floor = np.array(noise.floor)
        self._smoother = Smoother()
        self._level = RestLevel()
        self._touch: Contact | None = None
        self._peak = self._echo = self._rebound = self._left_over = self._nothing = np.zeros(len(noise.floor))
        self._released = 0.0  # seconds
        self.drift: Floats = self._nothing
        self.contact: Floats = _NO_CONTACT
        self.nearness = 0.0
        self.explanations: list[Explanation] = []

    @property
    def watching(self) -> bool:
        return self._level.resting

    @property
    def way_out(self) -> Floats:
        return self._touch.way_out if self._touch else self._nothing

    def update(self, residual: Residual, *, supports: Floats | None = None) -> None:
        """A tool that is at its work, and so has ``supports``, may be pushed by it."""
        level = self._level
        row = self._smoother.add(residual)
        level.add(residual, touched=self._touch is not None)
        size = np.abs(level.effort)
        spread = self._floor + _LOAD_SHARE * np.abs(residual.load) + _HUNTING_SHARE / _SIGMAS * row.hidden
        fading = math.exp(-residual.span / _ECHO_SECONDS)
        self._echo = fading * self._echo
        self._rebound = fading * self._rebound
        self._left_over = np.minimum(self._left_over, size)
        excused = self._echo + self._left_over + np.maximum(self._rebound * np.sign(level.effort), 0)
        strength = float(((size - excused) / spread).max())
        self.nearness = strength / _SIGMAS if level.resting else 0.0
        # A drive that moves its joint does work on it. One that resists a touch gives way.
        driven = strength > _SIGMAS and level.effort.dot(level.position) > _DRIVEN * size.max()
        if supports is not None or (driven and not self.explanations):
            level.wake(residual)
        was_told = bool(self.explanations)
        self.explanations = []
        self.contact = _NO_CONTACT
        if not level.resting:
            self._touch = None
            self._echo = np.maximum(self._echo, size)
            return
        if self._touch is None and strength > _SIGMAS:
            self._touch = Contact(residual.time - residual.span, len(size), self._least_force)
            self._peak = level.effort
            self._released = 0.0
        if self._touch is not None:
            left = Unexplained(row, level.effort, spread, self._nothing, self._nothing, self._nothing)
            self._follow(self._touch, left, strength, was_told=was_told)

    def _follow(self, touch: Contact, left: Unexplained, strength: float, *, was_told: bool) -> None:
        raw = left.row.raw
        stiction = left.row.hidden
        touch.add(left, strength)
        self.contact = touch.force
        pattern = self._peak / left.spread**2
        if pattern.dot(left.error) > pattern.dot(self._peak):
            self._peak = left.error
        peak = np.abs(self._peak)
        held = _RELEASED * peak + np.minimum(stiction, _RELEASED * peak)
        self._released = self._released + raw.span if pattern.dot(left.error) < np.abs(pattern).dot(held) else 0.0
        over = self._released > _RELEASED_SECONDS
        # Within its stiction, a joint may be about to start, and the start would show that it was no touch.
        wait = _CONFIRMING_SECONDS if (peak > 2 * stiction + _SIGMAS * left.spread).any() else _BREAKING_AWAY_SECONDS
        if touch.peak > self._least_force and (was_told or over or raw.time - touch.onset > wait):
            self.explanations = [touch.explanation()]
        if over or (not self.explanations and raw.time - touch.onset > _BREAKING_AWAY_SECONDS):
            self._touch = None
            self._left_over = np.abs(left.error)
            self._echo = np.maximum(self._echo, _ECHO_SHARE * peak)
            # A drive that has wound up against a push goes on the other way, as far as its stiction lets it.
            self._rebound = -np.sign(self._peak) * np.minimum(_REBOUND_SHARE * peak, 2 * stiction)
