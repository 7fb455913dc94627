"""Many walking policies creep on when they are told a velocity of zero. This tells them what makes them stand."""

import math

import numpy as np

from twindeck.twin.arrays import Floats

_CREEP = np.array([0.06, 0.06, 0.15])  # m/s and rad/s
_CREEP_SECONDS = 0.3
_QUICK_SECONDS = 0.1
_STILL = np.array([0.1, 0.1, 0.2])
_STEPS_SECONDS = 0.3
_GAIN = np.array([2.0, 1.0, 1.0])  # 1/s
_FADING = 0.05  # 1/s
_NEEDLESS_SECONDS = 1.0
_MOST = 0.3  # of the base's speed limits
_TOO_FAST_TO_TRIM = 0.45  # m/s; a biped that is told to go back at such a pace can trip


class Standstill:
    """``trim`` stays zero unless the robot is still on the move a moment after it was told to stand.

    From then on, with v its measured velocity, d trim / dt = −gain × v − fading × trim, within a bound. One that turns
    out too small to matter is dropped, since some policies put both feet down only at exactly zero.
    """

    def __init__(self, fastest: Floats) -> None:
        self._bound = _MOST * fastest
        self._quick: Floats = np.zeros(3)
        self._over_steps: Floats = np.zeros(3)
        self.release()

    @property
    def still(self) -> bool:
        """Over its last few steps, since a biped may step on the spot."""
        return bool((np.abs(self._over_steps) < _STILL).all())

    def release(self) -> None:
        """It is told to move, or another policy takes over."""
        self.trim: Floats = np.zeros(3)
        self._creeping = self._needless = 0.0

    def observe(self, travel: Floats, seconds: float) -> None:
        """Its velocity, so many seconds after the last."""
        self._quick = self._quick + (travel - self._quick) * -math.expm1(-seconds / _QUICK_SECONDS)
        self._over_steps = self._over_steps + (travel - self._over_steps) * -math.expm1(-seconds / _STEPS_SECONDS)
        if self._creeping < _CREEP_SECONDS:
            self._creeping = self._creeping + seconds if any((np.abs(self._quick) > _CREEP).tolist()) else 0.0
        elif math.hypot(*self._over_steps[:2].tolist()) > _TOO_FAST_TO_TRIM:
            self.trim = np.zeros(3)
        else:
            change = -(_GAIN * travel + _FADING * self.trim) * seconds
            self.trim = np.clip(self.trim + change, -self._bound, self._bound)
            self._needless = self._needless + seconds if (np.abs(self.trim) < _CREEP).all() else 0.0
            if self._needless > _NEEDLESS_SECONDS:
                self.release()
