"""The residual's gains to begin from, by trying them over whole episodes.

A gentler policy pays off over many steps together, and hardly in any one. So noise that is drawn anew at each step,
as PPO's and SAC's is, is slow to find it.
"""

import math
from collections.abc import Callable

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.policy.residual import GAINS

_STRIDE = 0.15
_MOST_STRIDES = 5
_CLEARLY = 1.5  # standard errors


def searched_gains(earned: Callable[[Floats], Floats], may_go_on: Callable[[], bool]) -> Floats:
    """One gain after the other, for as long as that clearly pays. ``earned`` gives the same worlds' rewards each time."""
    gains = np.zeros(GAINS)
    best = earned(gains)
    for axis in np.eye(GAINS):
        for stride in (-_STRIDE * axis, _STRIDE * axis):
            taken = 0
            while taken < _MOST_STRIDES and may_go_on() and _is_better(tried := earned(gains + stride), best):
                gains = gains + stride
                best = tried
                taken += 1
            if taken:
                break
    return gains


def _is_better(tried: Floats, best: Floats) -> bool:
    gained = tried - best
    return bool(gained.mean() > _CLEARLY * gained.std(ddof=1) / math.sqrt(len(gained)))
