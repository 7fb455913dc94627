"""Notices that the torque residual has left its healthy spread, and says since when.

A blow shows in one row. What is fainter shows in a bank of CUSUM tests.
"""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.smoothing import Unexplained, signatures

SIGMAS = 3.0
"""A joint's residual counts towards a trigger beyond this many standard deviations."""
BLOW = 4.0
"""One row of this ``strength`` is enough."""
_LONGEST_SECONDS = 0.12  # for which one row counts
_SUDDEN = 0.12  # σ·s
_SOUGHT = 1.5  # times the least change
_STEADY = 0.7
_STEADY_RATE = 5.5
_LEAK = 0.3


def strength(left: Unexplained, least_force: float) -> float:
    """The worst joint's standard deviations in either band, and more where several joints stand out together.

    A wrist that is a little off stands out as much as a blow, but counts only if a force worth telling of is behind it.
    """
    sigmas = left.sigmas()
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
    """Each test gives the onset once it has fired. ``least`` changes of payload and friction are watched by shape."""

    def __init__(self, least: Floats) -> None:
        self._sought = _SOUGHT * least[:, None]
        self.reset()

    def reset(self) -> None:
        self._sudden = 0.0
        self._sudden_since = 0.0
        self._sums = np.zeros((2, len(self._sought)))
        self._since = np.zeros_like(self._sums)
        self.level = 0.0
        """How near the steady tests are to firing, at 1."""

    def sudden(self, raw: Residual, stands_out: float) -> float | None:
        """For every row, with its strength."""
        if not self._sudden:
            self._sudden_since = raw.time - raw.span
        self._sudden = max(self._sudden + min(raw.span, _LONGEST_SECONDS) * (stands_out - SIGMAS), 0.0)
        return self._sudden_since if stands_out > BLOW or self._sudden > _SUDDEN else None

    def steady(self, left: Unexplained, seconds: float) -> float | None:
        """For a row that stands for this long. Is its error nearer to a change that is sought than to none?"""
        odds = np.minimum(left.odds(self._sought * signatures(left.row)), _STEADY_RATE) - _LEAK
        self._since[self._sums == 0] = left.row.raw.time - seconds
        self._sums = np.maximum(self._sums + min(seconds, _LONGEST_SECONDS) * odds, 0)
        worst = int(self._sums.argmax())
        self.level = self._sums.item(worst) / _STEADY
        return self._since.item(worst) if self.level > 1 else None
