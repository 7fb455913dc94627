"""A task's reward terms through an episode, from nothing but what a robot streams. The twin's are found likewise."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from twindeck.comms.messages import Decision, Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import filled
from twindeck.twin.fidelity.reward_inputs import Need, TracedQuantities
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.quantities import object_states
from twindeck.twin.task.rewards import reward_terms
from twindeck.twin.task.term_reader import TermReader

SAMPLE_SECONDS = 0.07
"""No usual rate of a policy keeps step with it, so samples fall on every part of a step."""
_STALE_SECONDS = 0.5
_LONGEST_DELAY = 1.5  # s, of perception
_LONGER = 1.25
_NUDGE_EVERY = 3  # samples
# The errors of ordinary sensors, in SI units.
_POSITION_ERROR = 0.002
_SPEED_ERROR = 0.04
_EFFORT_ERROR = 0.01  # of the largest
_BASE_ERRORS = np.repeat([0.002, 0.002, 0.02], [3, 4, 6])  # of its position, quaternion and speeds
_OBJECT_ERRORS = np.repeat([0.003, 0.01, 0.02], [3, 4, 6])
_Objects = Mapping[str, Sequence[float]]


class RobotState(NamedTuple):
    """NaN for what is not measured."""

    time: float
    position: Floats
    velocity: Floats
    effort: Floats
    command: Floats
    base: Floats | None
    draw: int  # the episode's seed


@dataclass(frozen=True)
class TermValues:
    """The mean and the standard deviation of what a term pays a step, in one episode."""

    mean: float
    spread: float
    resolution: float = 0.0  # by how much the errors of ordinary sensors would change a step's pay


@dataclass
class TermSamples:
    """Of one term in one episode."""

    values: list[float] = field(default_factory=list)
    lacks: list[Need] = field(default_factory=list)
    nudges: list[float] = field(default_factory=list)

    def summary(self, beside: "TermSamples | None" = None) -> TermValues | Need:
        """It has values if it was measured for most of the episode.

        Beside a much shorter run, its end is left out: a robot may stand idle until somebody judges its episode.
        """
        if len(self.values) <= len(self.lacks):
            return max(sorted(set(self.lacks)), key=self.lacks.count, default=Need.EPISODE)
        values = self.values[: math.ceil(_LONGER * len(beside.values))] if beside and beside.values else self.values
        return TermValues(float(np.mean(values)), float(np.std(values)), float(np.mean(self.nudges or [0])))


class RewardMeter:
    """A state waits until the objects that were seen at its time have come, so perception's delay does no harm.

    One that ``finds_resolution`` works some states out twice, with a sensor's error on each number.
    """

    def __init__(self, mjcf: str, task: Task, *, finds_resolution: bool = False) -> None:
        self._task = task
        self._finds_resolution = finds_resolution
        self._quantities = TracedQuantities(SceneState.of(mjcf), task)
        traced = {name: self._quantities.traced(text) for name, text in reward_terms(task).items()}
        self._reader = TermReader(self._quantities, [term for term, _ in traced.values()])
        self._inputs = {name: inputs for name, (_, inputs) in traced.items()}
        self._percepts: deque[tuple[float, Percept]] = deque(maxlen=32)
        self._waiting: deque[tuple[RobotState, Floats]] = deque()
        self._reads_percept = self._quantities.reads_percept or any(each.objects for each in self._inputs.values())
        self.begin(math.inf)

    def begin(self, time: float) -> None:
        self._began = time
        self.due = time + SAMPLE_SECONDS
        """When it wants the next state."""
        self._reader.begin()
        self._action: Floats = np.zeros(0)
        self._percepts.clear()
        self._waiting.clear()
        self._samples = {name: TermSamples() for name in self._inputs}
        self._count = 0
        self._random = np.random.default_rng(0)

    def see(self, captured: float, percept: Percept) -> None:
        self._percepts.append((captured, percept))

    def decided(self, decision: Decision) -> None:
        self._action = np.array(decision.mean)

    def add(self, state: RobotState) -> None:
        self.due += SAMPLE_SECONDS * (1 + max(state.time - self.due, 0) // SAMPLE_SECONDS)
        if state.time - self._began > self._task.time_budget + _LONGEST_DELAY:  # it is held, and so does not count
            self.due = math.inf
        self._waiting.append((state, self._action))
        seen_until = self._percepts[-1][0] if self._percepts else -math.inf
        self._measure_until(max(seen_until, state.time - _LONGEST_DELAY) if self._reads_percept else state.time)

    def end(self) -> dict[str, TermSamples]:
        """The last moments' objects are not awaited."""
        self._measure_until(self._percepts[-1][0] if self._percepts else math.inf)
        samples = self._samples
        self.begin(math.inf)
        return samples

    def _measure_until(self, time: float) -> None:
        while self._waiting and self._waiting[0][0].time <= time:
            self._measure(*self._waiting.popleft())

    def _measure(self, state: RobotState, action: Floats) -> None:
        captured, nearest = min(self._percepts, key=lambda each: abs(each[0] - state.time), default=(math.inf, None))
        percept = nearest if abs(captured - state.time) < _STALE_SECONDS else None
        seen = object_states(percept, self._task)
        objects = {name: pose for name, pose in seen.items() if name in self._quantities.objects}
        sensors = percept.sensors if percept else {}
        if state.base is not None and not np.isfinite(state.base).all():
            state = state._replace(base=None)
        self._quantities.last_action = action
        self._place(state, objects, sensors)
        values = self._reader.read(state.time - self._began)
        for (name, inputs), value in zip(self._inputs.items(), values, strict=True):
            lack = inputs.lack(objects, has_base=state.base is not None)
            if lack is None and not math.isnan(value):
                self._samples[name].values.append(value)
            else:
                self._samples[name].lacks.append(lack or Need.NUMBER)
        self._count += 1
        if self._finds_resolution and self._count % _NUDGE_EVERY == 0:
            self._place(*self._nudged(state, objects), sensors)
            for samples, value, other in zip(self._samples.values(), values, self._reader.values(), strict=True):
                if not math.isnan(other - value):
                    samples.nudges.append(abs(other - value))

    def _place(self, state: RobotState, objects: _Objects, sensors: _Objects) -> None:
        """A joint that is not measured must not spoil the frames of those that are."""
        quantities = self._quantities
        pose = filled(state.position, quantities.home), filled(state.velocity, 0.0)
        quantities.scene.place(*pose, objects, sensors, state.base)
        quantities.position = state.position
        quantities.velocity = state.velocity
        quantities.effort = state.effort
        quantities.command = state.command
        quantities.draw = state.draw

    def _nudged(self, state: RobotState, objects: _Objects) -> tuple[RobotState, _Objects]:
        def off(values: Floats, error: Floats | float) -> Floats:
            return np.asarray(values + np.copysign(error, self._random.standard_normal(len(values))))

        def moved(pose: Floats, errors: Floats) -> Floats:
            pose = off(pose, errors[: len(pose)])
            pose[3:7] /= math.hypot(*pose[3:7])
            return pose

        nudged = state._replace(
            position=off(state.position, _POSITION_ERROR),
            velocity=off(state.velocity, _SPEED_ERROR),
            effort=off(state.effort, _EFFORT_ERROR * np.abs(state.effort).max()),
            base=None if state.base is None else moved(state.base, _BASE_ERRORS),
        )
        return nudged, {name: moved(np.array(pose), _OBJECT_ERRORS).tolist() for name, pose in objects.items()}
