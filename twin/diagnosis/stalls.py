"""A joint that stays out of its healthy margin: it is blocked or overloaded, or it has gone slack and falls."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.tracking import Deviation

CONFIRMING_SECONDS = 0.4
_ALL_STILL_SECONDS = 0.8
"""Several joints that wait together may only be late."""
_CALM = 0.7  # margins
_CLEARING_SECONDS = 1.5
_CLEARING_UNMOVED_SECONDS = 10.0
_NOTICING_SECONDS = 0.1
_FOLLOWING_SECONDS = 0.3
_FASTEST_START = 1.0  # rad/s
_TOLD = math.radians(0.3)
_SUNK = math.radians(2)
_FALLEN = math.radians(8)
"""No servo that still pulls gives way this far."""


@dataclass
class Stall:
    joint: int
    onset: float
    size: float = 0.0  # the worst
    slack: bool = False
    fallen: bool = False
    is_over: bool = False
    calm: float = 0.0  # seconds
    travel: float = 0.0  # since it has been calm
    errors: deque[float] = field(default_factory=lambda: deque(maxlen=9))


class StallWatch:
    """One at a time, since whatever stops one joint of a limb strains the others too."""

    def __init__(self, units: Floats) -> None:
        self._units = units
        self.stall: Stall | None = None
        self.restart()

    def restart(self) -> None:
        self._beyond: Floats = np.zeros(len(self._units))
        """Seconds for which each joint has been past its margin, with the sign of its error."""
        self._lowest: Floats = np.full(len(self._units), np.nan)
        self._told = np.full(len(self._units), -np.inf)
        self._sank = np.full(len(self._units), -np.inf)
        self.all_wait = False
        self._sinking: Floats = np.zeros(len(self._units))
        self._sunk: Floats = np.zeros(len(self._units))

    def update(self, seen: Deviation, *, in_doubt: bool, may_clear: bool) -> None:
        """While another cause is ``in_doubt``, no time counts against a joint."""
        span = seen.posture.span
        shares = np.abs(seen.steady) / seen.margin
        side = np.sign(seen.steady)
        step = np.where(shares > 1, 0.0 if in_doubt else span, -span) * ~seen.hurrying
        seconds = np.clip(self._beyond * side + step, 0, _CLEARING_SECONDS)
        self._beyond = side * np.where(shares > _CALM, seconds, 0.0)
        self._follow_falls(seen)
        self.all_wait = bool((shares > 1).sum() > 1 and not seen.moving.any())
        confirmed = (seconds > (_ALL_STILL_SECONDS if self.all_wait else CONFIRMING_SECONDS)) & (shares > 1)
        confirmed &= ~seen.hurrying
        if in_doubt:
            return
        if self.stall is None and confirmed.any():
            joint = int((np.abs(seen.error) / seen.margin * confirmed).argmax())
            self.stall = Stall(joint, seen.posture.time - seconds.item(joint) - _NOTICING_SECONDS)
        if self.stall is not None:
            self._follow_stall(self.stall, seen, shares.item(self.stall.joint), bool(confirmed[self.stall.joint]))
            if may_clear and self.stall.is_over:
                self.stall = None

    def _follow_falls(self, seen: Deviation) -> None:
        """How far each joint has moved with gravity, away from where it should be, while it was not told to."""
        posture = seen.posture
        weight = posture.load * self._units
        down = -np.sign(weight) * (np.abs(weight) > 0.02 * np.abs(weight).max() + 1e-9)
        lowest = down * seen.expected
        told_down = lowest - self._lowest > _TOLD * self._units
        self._told[told_down] = posture.time
        self._lowest = np.where(told_down, lowest, np.fmin(self._lowest, lowest))
        sinking = down * posture.velocity
        # A jump in the reading lasts for one block only.
        lasting = np.where(sinking > _FASTEST_START * self._units, np.minimum(sinking, self._sinking), sinking)
        self._sinking = sinking
        counts = (posture.time - self._told > _FOLLOWING_SECONDS) | (lasting < 0)
        sunk = np.clip(self._sunk + posture.span * lasting * counts, 0, np.maximum(down * seen.error, 0))
        self._sank[sunk > self._sunk] = posture.time
        self._sunk = sunk

    def _follow_stall(self, stall: Stall, seen: Deviation, share: float, confirmed: bool) -> None:
        joint = stall.joint
        unit = self._units.item(joint)
        if share < _CALM:
            stall.calm += seen.posture.span
            stall.travel += seen.posture.span * seen.posture.velocity.item(joint)
            has_moved = abs(stall.travel) > 0.5 * seen.margin.item(joint)
            stall.is_over = stall.calm > (_CLEARING_SECONDS if has_moved else _CLEARING_UNMOVED_SECONDS)
            return
        stall.calm = 0.0
        stall.is_over = False
        # One that comes back by its own movement has shown that it can move.
        stall.travel = seen.posture.span * seen.posture.velocity.item(joint) + 0.9 * stall.travel
        if not confirmed:
            return
        stall.errors.append(abs(seen.error.item(joint)))
        stall.size = max(stall.size, min(stall.errors))
        sunk = self._sunk.item(joint)
        is_sinking = seen.posture.time - self._sank[joint] < _FOLLOWING_SECONDS
        stall.fallen |= sunk > _FALLEN * unit
        # A joint on its way back says nothing of what was wrong with it.
        if stall.fallen or stall.errors[-1] >= 0.6 * stall.size:
            stall.slack = stall.fallen or bool(sunk > _SUNK * unit and (is_sinking or seen.resting))
