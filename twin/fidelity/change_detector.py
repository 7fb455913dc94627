"""Notices that the torque residual has left its healthy spread, and says since when.

A blow shows in one row. What is fainter shows in a bank of CUSUM tests.
"""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.smoothing import SIGNS, Unexplained, signatures

SIGMAS = 3.0
"""A joint's residual counts towards a trigger beyond this many standard deviations."""
BLOW = 4.0
"""One row of this ``strength`` is enough."""
_SUDDEN = 0.25  # σ·s
_SOUGHT = 1.5  # times the least change
_STEADY = 0.7
_STEADY_RATE = 5.5
_LEAK = 0.3


def strength(left: Unexplained, sigmas: Floats, least_force: float) -> float:
    """The worst joint's standard deviations in either band, and more where several joints stand out together.

    A wrist that is a little off stands out as much as a blow, but counts only if a force worth telling of is behind it.
    """
    slow = _together(sigmas)
    if slow <= 1:
        return slow
    fast = left.fast_band().sigmas()
    torque = math.hypot(*(np.maximum(np.abs(sigmas), np.abs(fast)) * left.spread).tolist())
    force = torque / (np.abs(left.row.raw.levers[-1]).max() + 1e-9)
    return min(max(slow, _together(fast)), 2 * BLOW * float(force) / least_force)


def _together(sigmas: Floats) -> float:
    sizes = list(map(abs, sigmas.tolist()))
    return min(max(sizes), 1.0) + math.hypot(*(size - 1 for size in sizes if size > 1))


class ChangeDetector:
    """Each joint is watched for any large error. ``least`` changes of payload and friction are watched for by shape."""

    def __init__(self, least: Floats) -> None:
        self._sought = _SOUGHT * least[:, None]
        joints = len(least) - 1
        self.level = 0.0
        """How near the sums are to firing, at 1."""
        self._limits = np.concatenate([np.full(joints, _SUDDEN), np.full(joints + 1, _STEADY)])
        self._sums = np.zeros((2, len(self._limits)))
        self._since = np.zeros_like(self._sums)

    def reset(self) -> None:
        self._sums[:] = 0
        self.level = 0.0

    def add(self, left: Unexplained, sigmas: Floats, stands_out: float) -> float | None:
        """The onset, once a test has fired. With the row's own ``sigmas`` and strength."""
        raw = left.row.raw
        sudden = SIGNS[:, None] * sigmas - SIGMAS
        # Each steady test asks whether the error is nearer to the change that it seeks than to none.
        steady = np.minimum(left.odds(self._sought * signatures(left.row)), _STEADY_RATE) - _LEAK
        self._since[self._sums == 0] = raw.time - raw.span
        self._sums = np.maximum(self._sums + min(raw.span, 0.1) * np.concatenate([sudden, steady], axis=1), 0)
        excess = self._sums / self._limits
        worst = int(excess.argmax())
        self.level = excess.item(worst)
        if stands_out > BLOW:
            return float(self._since[:, : len(sigmas)].min())
        return self._since.item(worst) if self.level > 1 else None
