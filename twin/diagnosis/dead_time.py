"""Latency in a robot whose joints stray too far from any twin for their paths to be matched.

Each extra delay of the commands is tried on the servos' own equation. A joint that is merely slow sets off on time.
"""

import math

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.fidelity.tracking import HASTY, LAGS, Deviation

_LEAST = 0.07
_LEAST_UNCALIBRATED = 0.3
_FLAT_OUT = 0.3
"""Commands that are hasty for this share of the time leave a healthy servo behind, and tell nothing."""
_AFTER_A_LEAP = 0.06  # s more, for commands that ask for accelerations which the calibration has not seen
_MEMORY_SECONDS = 0.5
_ACTIVE_SECONDS = 0.2
_HASTE_SECONDS = 1.5
_NOISE = 0.015  # in squared margins
_SPOILED = 0.05  # likewise
_EXPLAINS = 0.45
_WITNESS_SECONDS = 0.1
_IN_PLACE = 0.4  # margins
_FORGETTING = 0.1  # s of a suspicion, for each second at rest
_CONFIRMING_SECONDS = 1.0
_CLEARING_SECONDS = 1.5


class DeadTime:
    """Only joints that move have a say, or a blocked one would seem late without end. Seconds count while any does."""

    def __init__(self, joints: int, *, calibrated: bool) -> None:
        self._least = _LEAST if calibrated else _LEAST_UNCALIBRATED
        self._costs = np.zeros((len(LAGS), joints))
        self._moved = np.full(joints, -math.inf)
        self._hasty = -math.inf
        self._voted = -math.inf
        self._hasty_share = 0.0
        self._votes = np.zeros(len(LAGS))
        self._witnesses = np.zeros((3, joints))
        """Seconds for which each joint has trailed going down, has trailed going up, and has then rested in place."""
        self._late = 0.0
        self._on_time = 0.0
        self.onset = math.nan
        self.lag = 0
        """The place in ``LAGS`` of the delay that has been found, if any."""
        self.in_doubt = False
        """Whether another delay explains the last moments much better."""

    @property
    def is_suspected(self) -> bool:
        return not self.lag and self._late > _CONFIRMING_SECONDS / 2

    def update(self, seen: Deviation) -> None:
        now = seen.posture.time
        span = seen.posture.span
        blend = 1 - math.exp(-span / _MEMORY_SECONDS)
        self._hasty_share += blend * ((seen.haste > HASTY) - self._hasty_share)
        self._costs += blend * (np.minimum(seen.mismatches**2, 9) - self._costs)
        self._moved[seen.moving] = now
        if seen.haste > HASTY:
            self._hasty = now
        active = now - self._moved < _ACTIVE_SECONDS
        self.in_doubt = False
        if active.any():
            self._compare(seen, active)
        elif not self.lag:
            self._late = max(self._late - _FORGETTING * span, 0.0)
        if self._late > _CONFIRMING_SECONDS:
            has_trailed = self._witnesses[:2].max(axis=0) > _CONFIRMING_SECONDS
            has_arrived = ~active & (now - self._voted < 3 * _ACTIVE_SECONDS)
            self._witnesses[2] += span * (has_trailed & has_arrived & (np.abs(seen.steady) < _IN_PLACE * seen.margin))
            self._confirm()

    def _compare(self, seen: Deviation, active: Mask) -> None:
        span = seen.posture.span
        costs: Floats = self._costs @ active + _NOISE * active.sum()
        best = int(costs.argmin())
        suits_all = not (self._costs[best] - self._costs[self.lag] > _SPOILED)[active].any()
        self.in_doubt = suits_all and abs(best - self.lag) > 1 and costs[best] < _EXPLAINS * costs[self.lag]
        if self._hasty_share > _FLAT_OUT:
            return
        if self.lag:
            least = 0.6 * self._least
        else:
            least = self._least + (_AFTER_A_LEAP if seen.posture.time - self._hasty < _HASTE_SECONDS else 0.0)
        if suits_all and LAGS[best] > least and costs[best] < _EXPLAINS * costs[0]:
            self._vote(seen, best)
        elif not self.lag:
            self._late = max(self._late - span, 0.0)
        elif costs[0] < _EXPLAINS * costs[self.lag]:
            self._on_time += span
            if self._on_time > _CLEARING_SECONDS:
                self.forget()

    def forget(self) -> None:
        self.lag = 0
        self._late = 0.0

    def _vote(self, seen: Deviation, best: int) -> None:
        span = seen.posture.span
        velocity = seen.posture.velocity
        if not self._late:
            self.onset = seen.posture.time - LAGS.item(best)
            self._votes[:] = 0
            self._witnesses[:] = 0
        self._voted = seen.posture.time
        self._late = min(self._late + span, 2 * _CONFIRMING_SECONDS)
        self._on_time = 0.0
        explained = seen.moving & (self._costs[best] + _NOISE < _EXPLAINS * self._costs[0])
        trails = seen.mismatches[0] * velocity < 0
        self._witnesses[(velocity > 0).astype(int), np.arange(len(trails))] += span * (explained & trails)
        self._votes *= math.exp(-span / (4 * _CONFIRMING_SECONDS))
        self._votes[best] += span

    def _confirm(self) -> None:
        """Unlike an offset, a delay is the same at any speed. It shows in two joints or both ways, or ends at rest."""
        median = int(self._votes.cumsum().searchsorted(self._votes.sum() / 2))
        near = np.abs(LAGS - LAGS[median]) <= 0.03 + 0.1 * LAGS[median]
        if self._votes[near].sum() > 0.7 * self._votes.sum() and (self._witnesses > _WITNESS_SECONDS).sum() > 1:
            self.lag = median
