"""The residual's gains to begin from: found over whole episodes with the fault, and applied where that shows.

A gentler policy pays off over many steps together, and hardly in any one. So noise that is drawn anew at each step,
as PPO's and SAC's is, is slow to find it.
"""

import math
from collections.abc import Callable

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.policy.residual import GAINS
from twindeck.twin.training.learners import ResidualLearner
from twindeck.twin.training.residual_environment import WITHOUT_FAULT

_STRIDE = 0.15
_MOST_STRIDES = 5
_CLEARLY = 1.5  # standard errors
_WORTHWHILE = 0.25  # of what the best stride has gained
_EXAMPLE_ROUNDS = 3


def begin_with_gains(
    learner: ResidualLearner, steps: int, seed: int, may_go_on: Callable[[], bool], *, has_cases: bool
) -> None:
    """Each pair of gains is tried for so many ``steps`` of each environment."""
    batch = learner.environment

    def earned(gains: Floats) -> Floats:
        return np.asarray(batch.played(np.tile(gains, (batch.num_envs, 1)), steps, seed)[1].sum(axis=0))

    batch.set_attr("hardest", True)
    gains = searched_gains(earned, may_go_on)
    batch.set_attr("hardest", False)
    if not gains.any():
        return
    # They drive with any share of the gains, or the network would tell the fault by the gains' own traces.
    shares = np.random.default_rng(seed).uniform(0, 1.2, (_EXAMPLE_ROUNDS, batch.num_envs, 1))
    rounds = [batch.played(each * gains, steps, seed + batch.num_envs * (1 + n))[0] for n, each in enumerate(shares)]
    seen = np.concatenate(rounds).reshape(-1, rounds[0].shape[-1])
    needs_them = 1 - seen[:, [WITHOUT_FAULT]] if has_cases else np.ones((len(seen), 1))
    learner.fit_gains(seen, needs_them * gains)


def searched_gains(earned: Callable[[Floats], Floats], may_go_on: Callable[[], bool]) -> Floats:
    """One after the other, for as long as that clearly pays. ``earned`` gives the same worlds' rewards each time."""
    gains = np.zeros(GAINS)
    best = earned(gains)
    most = 0.0
    for axis in np.eye(GAINS):
        for stride in (-_STRIDE * axis, _STRIDE * axis):
            taken = 0
            while taken < _MOST_STRIDES and may_go_on():
                gained = earned(gains + stride) - best
                if gained.mean() <= max(_CLEARLY * gained.std(ddof=1) / math.sqrt(len(gained)), _WORTHWHILE * most):
                    break
                gains = gains + stride
                best = best + gained
                most = max(most, gained.mean())
                taken += 1
            if taken:
                break
    return gains
