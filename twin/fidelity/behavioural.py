"""The behavioural layer: would the policy do the same in the twin?"""

import math
from collections import deque
from collections.abc import Mapping
from operator import sub
from statistics import median

import numpy as np

from twindeck.comms.messages import Decision
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.conventions import ACTIONS, Observer
from twindeck.twin.policy.manifest import Policy
from twindeck.twin.spec.cell import Task

WINDOW_SECONDS = 5.0
SETTLING_EPISODES = 20
_ENOUGH_DECISIONS = 20
_TIES = 3
"""The worst decisions are left out of the KL. Between equally good actions, a hair's difference flips the choice."""
_PATH_POINTS = 300


def gaussian_kl(mean: Floats, spread: Floats, other_mean: Floats, other_spread: Floats) -> float:
    """KL(first ‖ other) of diagonal Gaussians, averaged over the dimensions."""
    each = np.log(other_spread / spread) + (spread**2 + (mean - other_mean) ** 2) / (2 * other_spread**2) - 0.5
    return float(each.sum()) / len(each)


def kl_limit(reward: str, episodes: int) -> float:
    """Tightens while a new policy settles: in a line for sparse-reward tasks, exponentially for dense ones."""
    settled = min(1.0, episodes / SETTLING_EPISODES)
    return 0.15 - 0.1 * settled if reward == "sparse" else float(0.08 * 0.25**settled)


def warped_distance(first: Floats, second: Floats) -> float:
    """The mean distance between two paths (points, 3) under the best monotone matching: dynamic time warping."""
    first, second = (path[:: len(path) // _PATH_POINTS + 1] for path in (first, second))
    costs = np.linalg.norm(first[:, None] - second[None], axis=2)
    totals = np.cumsum(costs[0]) + costs[0, 0]
    for row in costs[1:]:
        # A diagonal step counts twice, so that every matching has the same total weight.
        entering = np.minimum(totals + row, np.append(np.inf, totals[:-1]) + 2 * row)
        along = np.cumsum(row)
        totals = np.minimum.accumulate(entering - along) + along
    return float(totals[-1]) / (len(first) + len(second))


class BehaviouralLayer:
    def __init__(self, arm: Arm, task: Task | None, policies: Mapping[str, Policy]) -> None:
        self._arm = arm
        self._policies = policies
        self._observer = Observer(arm, task) if task else None
        self._twin: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=50)
        self._waiting: deque[tuple[float, Decision]] = deque(maxlen=100)
        self._window: deque[tuple[float, ...]] = deque()
        self._metrics: dict[str, float] = {}
        self._policy = ""

    def decided(self, sensed: float, decision: Decision) -> None:
        """``sensed`` is the decision's place on the timeline."""
        sizes = len(decision.position), len(decision.velocity), len(decision.command)
        if set(sizes) == {len(self._arm.joints)}:
            self._waiting.append((sensed, decision))

    def advance(self, times: Floats, twin: tuple[Floats, Floats] | None) -> dict[str, float]:
        """The metrics, given the twin's joint states over the newest block."""
        if twin is not None:
            self._twin.append((times, *twin))
        now = times.item(-1)
        changed = False
        while self._waiting and self._waiting[0][0] <= now + 1e-6:
            sensed, decision = self._waiting.popleft()
            if decision.policy_hash != self._policy:
                self._policy = decision.policy_hash
                self._window.clear()
            logs = [math.log(max(each, 1e-9) * math.sqrt(math.tau * math.e)) for each in decision.spread]
            entropy = sum(logs) / len(logs) if logs else math.nan
            delays = (
                decision.sensed - decision.percept.captured if decision.percept else math.nan,
                decision.time - decision.sensed,
            )
            self._window.append((sensed, self._divergence(sensed, decision), entropy, *delays))
            changed = True
        while self._window and self._window[0][0] < now - WINDOW_SECONDS:
            self._window.popleft()
            changed = True
        if changed:
            self._metrics = self._summary()
        return self._metrics

    def _divergence(self, sensed: float, decision: Decision) -> float:
        policy = self._policies.get(decision.policy_hash)
        held = next((each for each in reversed(self._twin) if each[0][0] - 1e-6 <= sensed <= each[0][-1] + 1e-6), None)
        if policy is None or held is None or self._observer is None or len(decision.spread) != ACTIONS:
            return math.nan
        # The gripper stays as measured: the twin's has no part between its fingers.
        row = int(np.abs(held[0] - sensed).argmin())
        chain = self._arm.chain
        position, velocity = np.array(decision.position), np.array(decision.velocity)
        position[:chain] = held[1][row, :chain]
        velocity[:chain] = held[2][row, :chain]
        layout = policy.manifest.observation
        command = np.array(decision.command)
        if len(decision.memory) != policy.manifest.memory or decision.percept is None or len(decision.mean) != ACTIONS:
            return math.nan
        seen = self._observer.observe(layout, position, velocity, command, decision.percept)
        mean, spread = policy.act(np.append(seen, decision.memory))
        if len(spread) != ACTIONS:
            return math.nan
        real_spread = np.maximum(decision.spread, policy.manifest.spread_floor)
        return gaussian_kl(np.array(decision.mean), real_spread, mean[:ACTIONS], spread)

    def _summary(self) -> dict[str, float]:
        if len(self._window) < _ENOUGH_DECISIONS:
            return {}
        times, divergences, *others = zip(*self._window, strict=True)
        kept = sorted(each for each in divergences if not math.isnan(each))[: len(times) - _TIES]
        means = [sum(each) / len(each) for each in others]
        return dict(zip(("entropy", "sensing_delay", "decision_delay"), means, strict=True)) | {
            "kl": sum(kept) / len(kept) if len(kept) == len(times) - _TIES else math.nan,
            "policy_rate": 1 / max(median(map(sub, times[1:], times)), 1e-6),
        }
