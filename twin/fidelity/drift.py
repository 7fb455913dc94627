"""Follows slow changes in friction, such as warm-up, without ever swallowing a fault."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.smoothing import Unexplained

UPDATE_SECONDS = 0.05
FASTEST = 0.002
"""Of a joint's friction, each second."""
FURTHEST = 0.3
"""The estimate goes no further than this from the calibration, and asks for a new one when it gets there."""
_WINDOW_SECONDS = 20.0
_ENOUGH_EVIDENCE = 20.0


class Drift:
    def __init__(self, joints: int) -> None:
        self.shares: Floats = np.zeros(joints)
        """How much more friction each joint has than was calibrated."""
        self._weight = np.zeros(joints)
        self._pull = np.zeros(joints)
        self._updates: int | None = None

    def follow(self, left: Unexplained) -> None:
        """Only for rows that are beyond suspicion."""
        row = left.row
        error = left.row.error
        spread = left.loose_spread(_WINDOW_SECONDS)
        sliding = np.abs(row.friction) > 3 * row.hidden  # while a joint creeps, its friction says nothing of wear
        keep = math.exp(-row.span / _WINDOW_SECONDS)
        weighted = sliding * row.span * row.friction / spread**2
        self._weight = keep * self._weight + weighted * row.friction
        self._pull = keep * self._pull + weighted * error
        before = self._updates
        self._updates = math.floor(row.time / UPDATE_SECONDS + 1e-6)
        if before != self._updates:
            wanted = (self._pull - self._weight * self.shares) / (self._weight + _ENOUGH_EVIDENCE)
            most = FASTEST * max(UPDATE_SECONDS, min(row.span, 0.2))
            self.shares = (self.shares + wanted.clip(-most, most)).clip(-FURTHEST, FURTHEST)
