"""The behavioural layer: would the policy do the same in the twin?"""

import math
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from twindeck.comms.messages import Decision, Percept
from twindeck.twin.arrays import Floats, median_of
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.fidelity.shadow import Trajectory
from twindeck.twin.fidelity.twin_pictures import RobotState, TwinPictures
from twindeck.twin.physics.arm import Arm
from twindeck.twin.policy.manifest import Inputs, Policy, PolicyAnswer
from twindeck.twin.policy.observer import Observer
from twindeck.twin.spec.cell import Task

WINDOW_SECONDS = 5.0
SETTLING_EPISODES = 20
_ENOUGH_DECISIONS = 20
_TIES = 3
"""The worst decisions are left out of the KL. Between equally good actions, a hair's difference flips the choice."""
_PATH_POINTS = 300
_TWIN_BLOCKS = 250
_AWAITING_OBJECTS = 0.25
"""Seconds for which a decision on pictures waits, since perception tells later where the objects were in them."""
_PICTURES_SHARE = 0.125
"""Of the time, for decisions on pictures. Each counts as long as it took the robot, so a replay picks the same."""
_SLOWEST_WITH_PICTURES = 0.25  # s for one decision; more would hold the monitor up


def gaussian_kl(mean: Floats, spread: Floats, other_mean: Floats, other_spread: Floats) -> float:
    """KL(first ‖ other) of diagonal Gaussians, averaged over the dimensions."""
    each = np.log(other_spread / spread) + (spread**2 + (mean - other_mean) ** 2) / (2 * other_spread**2) - 0.5
    return float(each.sum()) / len(each)


def kl_limit(reward: str | None, episodes: int) -> float:
    """Tightens while a new policy settles: exponentially for a task with a dense reward, and otherwise in a line."""
    settled = min(1.0, episodes / SETTLING_EPISODES)
    return float(0.08 * 0.25**settled) if reward == "dense" else 0.15 - 0.1 * settled


def warped_distance(first: Floats, second: Floats) -> float:
    """The mean distance between two paths (points, axes) under the best monotone matching: dynamic time warping."""
    first, second = (path[:: len(path) // _PATH_POINTS + 1] for path in (first, second))
    costs = np.linalg.norm(first[:, None] - second[None], axis=2)
    totals = np.cumsum(costs[0]) + costs[0, 0]
    for row in costs[1:]:
        # A diagonal step counts twice, so that every matching has the same total weight.
        entering = np.minimum(totals + row, np.append(np.inf, totals[:-1]) + 2 * row)
        along = np.cumsum(row)
        totals = np.minimum.accumulate(entering - along) + along
    return float(totals[-1]) / (len(first) + len(second))


class _Compared(NamedTuple):
    """One decision. What could not be worked out is NaN."""

    time: float
    tried: bool  # whether there was time to ask the twin
    kl: float
    action_distance: float
    chunk_disagreement: float
    entropy: float
    sensing_delay: float
    decision_delay: float


_TIME, _TRIED, _KL, _DISTANCE, _DISAGREEMENT, *_, _DECISION_DELAY = range(len(_Compared._fields))


class BehaviouralLayer:
    """A policy with a spread is judged by its KL divergence, and one without by the distance between its actions.

    One that takes pictures is given the twin's, from ``pictures``, of the moments at which the real ones were taken.
    """

    def __init__(
        self, arm: Arm, task: Task | None, policies: Mapping[str, Policy], pictures: TwinPictures | None = None
    ) -> None:
        self._pictures = pictures
        self._budget_from = -math.inf
        self._arm = arm
        self._task = task
        self._policies = policies
        self._observers: dict[str, Observer | None] = {}
        self._twin: deque[tuple[Floats, Trajectory]] = deque(maxlen=_TWIN_BLOCKS)
        self._waiting: deque[tuple[float, Decision]] = deque(maxlen=100)
        self._window: Floats = np.zeros((0, len(_Compared._fields)))
        """A row for each recent decision."""
        self._metrics: dict[str, float] = {}
        self._previous: Decision | None = None

    def decided(self, sensed: float, decision: Decision) -> None:
        """``sensed`` is the decision's place on the timeline."""
        sizes = len(decision.position), len(decision.velocity), len(decision.command)
        if set(sizes) == {len(self._arm.joints)}:
            self._waiting.append((sensed, decision))

    def perceived(self, percept: Percept) -> None:
        if self._pictures is not None:
            self._pictures.perceived(percept)

    def advance(self, times: Floats, twin: Trajectory | None) -> dict[str, float]:
        """The metrics, given the twin's states over the newest block."""
        if twin is not None:
            self._twin.append((times, twin))
        now = times.item(-1)
        changed = False
        while self._waiting and _due(*self._waiting[0]) <= now + 1e-6:
            sensed, decision = self._waiting.popleft()
            if self._previous is not None and decision.policy_hash != self._previous.policy_hash:
                self._window = self._window[:0]
            self._window = np.concatenate([self._window, [self._compare(sensed, decision)]])
            self._previous = decision
            changed = True
        while len(self._window) and self._window.item(0, _TIME) < now - self._window_seconds():
            self._window = self._window[1:]
            changed = True
        if changed:
            self._metrics = self._summary()
        return self._metrics

    def _window_seconds(self) -> float:
        """Longer for a policy that is asked seldom, so that it has enough decisions."""
        policy = self._policies.get(self._previous.policy_hash) if self._previous else None
        between = (policy.manifest.horizon or policy.steps) / policy.manifest.rate if policy else 0.0
        if self._previous is not None and self._previous.rate:  # a server, whose pace is its own
            between = min(self._usual_gap(), (len(self._previous.chunk) + 1) / self._previous.rate)
        if self._previous is not None and self._previous.pictures and len(self._window):
            cost = float(median_of(self._window[:, _DECISION_DELAY]))
            between = max(between, min(cost, _SLOWEST_WITH_PICTURES) / _PICTURES_SHARE)
        return max(WINDOW_SECONDS, 2 * _ENOUGH_DECISIONS * between)

    def _compare(self, sensed: float, decision: Decision) -> _Compared:
        kl = distance = math.nan
        policy = self._policies.get(decision.policy_hash)
        tried = not decision.pictures or self._affords(sensed, decision.time - decision.sensed)
        answer = self._in_twin(policy, sensed, decision) if policy and tried else None
        if policy is not None and answer is not None:
            mean = np.array(decision.mean)
            if len(answer.spread) == len(decision.spread) == len(mean):
                spread = np.maximum(decision.spread, policy.manifest.spread_floor)
                kl = gaussian_kl(mean, spread, answer.actions[0], answer.spread)
            else:
                distance = _rms(mean - answer.actions[0])
        logs = [math.log(max(each, 1e-9) * math.sqrt(math.tau * math.e)) for each in decision.spread]
        return _Compared(
            sensed,
            tried,
            kl,
            distance,
            self._disagreement(policy.manifest.rate if policy else decision.rate, decision),
            sum(logs) / len(logs) if logs else math.nan,
            _sensing_delay(decision),
            decision.time - decision.sensed,
        )

    def _in_twin(self, policy: Policy, sensed: float, decision: Decision) -> PolicyAnswer | None:
        """What the policy would have done, had the joints and the base been as the twin's were."""
        joints = self._twin_joints(sensed, decision)
        observer = self._observer(policy, len(decision.mean))
        if joints is None or observer is None or (self._task and self._task.objects and decision.percept is None):
            return None
        try:
            pictures = self._twin_pictures(policy, sensed, decision)
            if pictures is None:
                return None
            answer = policy.act({**observer.replayed(decision, *joints), **pictures}, np.array(decision.memory))
        except (ValueError, InputError):  # the decision's sizes are not this policy's
            return None
        return answer if answer.actions.shape[1] == len(decision.mean) else None

    def _affords(self, now: float, cost: float) -> bool:
        """Time that was not used can be saved up for one of the slowest."""
        begins = max(self._budget_from, now - _SLOWEST_WITH_PICTURES / _PICTURES_SHARE)
        ends = begins + max(cost, 0.0) / _PICTURES_SHARE
        if ends <= now:
            self._budget_from = ends
        return ends <= now

    def _twin_joints(self, time: float, decision: Decision, slack: float = 1e-6) -> RobotState | None:
        """With the base. The grippers stay as measured: the twin's have nothing between their fingers."""
        held = next((each for each in reversed(self._twin) if each[0][0] - slack <= time <= each[0][-1] + slack), None)
        if held is None:
            return None
        row, moving = int(np.abs(held[0] - time).argmin()), self._arm.moving
        position, velocity = np.array(decision.position), np.array(decision.velocity)
        twin = held[1]
        position[moving] = twin.position[row, moving]
        velocity[moving] = twin.velocity[row, moving]
        return position, velocity, None if twin.base is None else twin.base[row]

    def _twin_pictures(self, policy: Policy, sensed: float, decision: Decision) -> Inputs | None:
        def robot_at(time: float) -> RobotState | None:
            return self._twin_joints(sensed + time - decision.sensed, decision, BLOCK_SECONDS / 2)

        if not policy.manifest.cameras:
            return {}
        return self._pictures.inputs(policy, decision, robot_at) if self._pictures else None

    def _observer(self, policy: Policy, actions: int) -> Observer | None:
        if policy.hash not in self._observers:
            self._observers[policy.hash] = None
            with suppress(InputError):
                self._observers[policy.hash] = Observer(self._arm.mjcf, self._task, policy.manifest.inputs, actions)
        return self._observers[policy.hash]

    def _disagreement(self, rate: float, decision: Decision) -> float:
        """Between what this chunk and the one before planned for the same steps."""
        before = self._previous
        if before is None or before.policy_hash != decision.policy_hash or decision.driven_for <= before.driven_for:
            return math.nan
        passed = round((decision.sensed - before.sensed) * rate)
        pairs = list(
            zip([before.mean, *before.chunk][max(passed, 1) :], [decision.mean, *decision.chunk], strict=False)
        )
        if not pairs or any(len(step) != len(decision.mean) for pair in pairs for step in pair):
            return math.nan
        return _rms(np.diff(pairs, axis=1))

    def _summary(self) -> dict[str, float]:
        window = self._window
        count = len(window)
        if count < _ENOUGH_DECISIONS:
            return {"decisions": count} if count else {}
        means = _Compared(*(window.sum(axis=0) / count).tolist())
        tried = window if means.tried == 1 else window[window[:, _TRIED] > 0]
        disagreements = window[:, _DISAGREEMENT][~np.isnan(window[:, _DISAGREEMENT])]
        return {
            "decisions": count,
            "kl": _without_ties(tried[:, _KL]),
            "action_distance": _without_ties(tried[:, _DISTANCE]),
            "chunk_disagreement": float(disagreements.sum()) / len(disagreements) if len(disagreements) else math.nan,
            "entropy": means.entropy,
            "sensing_delay": means.sensing_delay,
            "decision_delay": means.decision_delay,
            "policy_rate": 1 / max(self._usual_gap(), 1e-6),
        }

    def _usual_gap(self) -> float:
        """Between two decisions."""
        times = self._window[:, _TIME]
        return float(median_of(times[1:] - times[:-1])) if len(times) > 1 else 0.0


def _due(sensed: float, decision: Decision) -> float:
    return sensed + _AWAITING_OBJECTS if decision.pictures else sensed


def _sensing_delay(decision: Decision) -> float:
    """The age of the stalest of its newest pictures or, if it took none, of its sight of the objects."""
    newest = [stamps[-1] for stamps in decision.pictures.values() if stamps]
    if newest:
        return decision.sensed - min(newest)
    return decision.sensed - decision.percept.captured if decision.percept else math.nan


def _without_ties(values: Floats) -> float:
    """The mean of all but the worst few. One that is missing counts among those."""
    if len(values) < _ENOUGH_DECISIONS:
        return math.nan
    return float(np.sort(values)[:-_TIES].sum()) / (len(values) - _TIES)


def _rms(values: Floats) -> float:
    return math.sqrt(np.square(values).mean())
