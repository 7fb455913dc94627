"""Notices that the torque residual has left its healthy spread, and says since when: a bank of CUSUM tests."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.smoothing import Unexplained

SIGMAS = 3.0
"""A joint's residual counts towards a trigger beyond this many standard deviations, and up to three times as many."""
_SUDDEN = 0.25  # σ·s
_STEADY = 1.5
_STEADY_RATE = 5.5
_LEAK = 0.5
_SIGNS = np.array([[1.0], [-1.0]])


class ChangeDetector:
    """Each joint is watched for any large error. ``least`` changes of payload and friction are watched for by shape."""

    def __init__(self, least: Floats) -> None:
        self._twice = 2 * _SIGNS[:, None] * least[:, None]
        joints = len(least) - 1
        self.highest = 0.0
        """Of the levels."""
        self._limits = np.concatenate([np.full(joints, _SUDDEN), np.full(joints + 1, _STEADY)])
        self._sums = np.zeros((2, len(self._limits)))
        self._since = np.zeros_like(self._sums)

    @property
    def level(self) -> Floats:
        """How near each test is to firing, at 1: each joint's own, then the payload's, then each joint's friction."""
        return np.array(self._sums.max(axis=0) / self._limits)

    def reset(self) -> None:
        self._sums[:] = 0
        self.highest = 0.0

    def add(self, left: Unexplained) -> float | None:
        """The onset, once a test has fired."""
        row = left.row
        sigmas = left.sigmas()
        if (squares := float(sigmas.dot(sigmas))) <= 2 * _LEAK and not self.highest:
            return None  # too small for any sum to begin
        sudden = np.minimum(_SIGNS * sigmas, 3 * SIGMAS) - SIGMAS
        # Each steady test asks whether the error is nearer to twice its least change than to none.
        changed = left.sigmas(self._twice * row.signatures)
        steady = np.minimum((squares - np.vecdot(changed, changed)) / 2, _STEADY_RATE) - _LEAK
        self._since[self._sums == 0] = row.time - row.span
        self._sums = np.maximum(self._sums + min(row.span, 0.1) * np.concatenate([sudden, steady], axis=1), 0)
        excess = self._sums / self._limits
        worst = int(excess.argmax())
        self.highest = excess.item(worst)
        return self._since.item(worst) if self.highest > 1 else None
