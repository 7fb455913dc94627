"""The usual sizes of what a residual sees, adds and earns, from its parent driving alone."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.policy.action_layout import ActionPart
from twindeck.twin.policy.residual import ResidualLayout
from twindeck.twin.training.batched import BatchedEnv

_CHANGE_SECONDS = 0.2
_REACH = 2.0  # times what the parent's action changes by in that time
_LEAST_REACH = 0.2  # of that of the liveliest number that drives the same kind of thing
_CONSTANT = 1e-6


@dataclass(frozen=True)
class Scales:
    """What makes observations, actions and rewards about 1 in size. They are fixed before learning begins."""

    centre: Floats
    gain: Floats
    reach: Floats
    reward: Floats  # one number


def measured_scales(
    batch: BatchedEnv,
    layout: ResidualLayout,
    parts: list[ActionPart],
    period: float,
    count: int,
    discount: float,
    seed: int,
) -> Scales:
    """Over ``count`` answers, ``period`` seconds apart. A feature that never varies is never looked at."""
    nothing = np.zeros(batch.action_space.shape or ())
    batch.reset(seed=seed)
    steps = [batch.step(nothing)[:4] for _ in range(count)]
    observations, rewards, terminated, truncated = map(np.array, zip(*steps, strict=True))
    ended = terminated | truncated
    spread = observations.std(axis=(0, 1), dtype=float)
    gain = np.where(spread > _CONSTANT, 1 / np.maximum(spread, _CONSTANT), 0)
    actions = observations[..., layout.first_action]
    lag = max(round(_CHANGE_SECONDS / period), 1)
    episodes = ended.cumsum(axis=0)
    changes = (actions[lag:] - actions[:-lag])[episodes[lag:] == episodes[:-lag]]
    returns = rewards.copy()
    for step in reversed(range(len(returns) - 1)):
        returns[step] += discount * returns[step + 1] * ~ended[step]
    reward = np.array([max(returns.std(), 0.1)])
    return Scales(observations.mean(axis=(0, 1), dtype=float), gain, _reach(changes, parts), reward)


def _reach(changes: Floats, parts: list[ActionPart]) -> Floats:
    """A parent that hardly moves can be given a tenth of a unit, whether that is a radian or a metre a second."""
    usual = np.sqrt(np.square(changes).sum(axis=0) / max(len(changes), 1))
    reach: Floats = _REACH * usual.astype(float)
    for part in parts:
        own = reach[part.columns]
        own[:] = np.maximum(own, _LEAST_REACH * own.max())
        if (np.abs(own * part.scale) < 0.01).all():
            own[:] = 0.1 / np.maximum(np.abs(part.scale), 1e-3)
    return reach
