"""Runs trials of a scenario in the twin, through the controller and supervisor that drive the robot."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from PIL import Image

from twindeck.comms.events import text_of
from twindeck.comms.messages import Asset, Decision, Description, EpisodeEnded, Picture, Streamed
from twindeck.twin.agent.remote.twin_policies import policy_for_trials
from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.cameras.jpeg import jpeg_of
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError
from twindeck.twin.gate.case_look import as_shown
from twindeck.twin.gate.collisions import first_collision
from twindeck.twin.gate.outcome import NO_COLLISION, Outcome
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.stop_check import missed_after_stop
from twindeck.twin.gate.trial_returns import TrialReturns
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.adaptation import ADAPTATION, Adaptation
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Inputs, Manifest, Policy, PolicyAnswer
from twindeck.twin.spec.cell import ObjectStart
from twindeck.twin.storage import replacing
from twindeck.twin.task.criteria import NO_FALL
from twindeck.twin.task.perturbations import Perturbation
from twindeck.twin.task.rewards import reward_terms
from twindeck.twin.world.conditions import Conditions, calibrated_conditions, level_direction, perturbed
from twindeck.twin.world.policy_views import PolicyViews, TrialCameras
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.world import Pace, World

_LATE = 0.5  # of a step
_LOOK_EVERY = 5  # ticks
_LANDING_SECONDS = 1.5  # for which the recording of a fall goes on
Emit = Callable[[Streamed], None]
_Disturbance = tuple[float, dict[str, Any]]
"""A time, and the conditions that change then."""


@dataclass(frozen=True)
class Trials:
    """One piece of work. Its outcomes depend on nothing else. ``noise`` draws other noise for the same starts.

    The cell looks as the ``adaptation`` has it, or else as the policy's own does, or else as its model.
    """

    twin: PackedTwin
    bundle: bytes
    scenario: Scenario
    seeds: Sequence[int]
    engine: str = "mujoco"
    noise: int = 0
    adaptation: bytes = b""


class RolloutRunner:
    def __init__(self, twin: PackedTwin, engine: str) -> None:
        self.model = model = twin.unpacked()
        if model.cell.task is None:
            raise InputError(f"{model.cell.name} has no task")
        self.task = model.cell.task
        self.calibrated = calibrated_conditions(model)
        self.world = World(model.arm.mjcf, model.cell, self.calibrated, 0, Pace.of_trials(self.task), engine)
        self._camera_names = [each.name for each in model.cell.cameras]
        # To a detector that was calibrated on one engine, another is another robot.
        self._detects_collisions = engine == "mujoco"

    def begin(
        self,
        policy: Policy,
        scenario: Scenario,
        seed: int,
        base: Conditions | None = None,
        emit: Emit | None = None,
        noise: int = 0,
        views: PolicyViews | None = None,
    ) -> Trial:
        """``base`` stands in for the calibrated conditions, and ``views`` for the policy's usual ones."""
        world = self.world
        arm = self.model.arm
        start = scenario.start
        steady = [each for each in _drawn(scenario, seed) if not each.kind.lasts]
        conditions = self._perturbed(base or self.calibrated, steady, seed)
        world.starts = {name: _narrowed(name, each, scenario) for name, each in self.task.objects.items()}
        task = scenario.task_in(self.task)
        world.senses_contacts = True
        world.pursue(task)
        world.restart(conditions, seed, world.home)
        if start is not None:
            if len(start.position) != len(arm.joints):
                raise InputError(f"the scenario {scenario.name!r} starts a robot with other joints")
            world.resume(start)
        if noise:
            world.draw_noise_from([seed, 2, noise])
        slowed = next((_Slowed(policy, each.ends[0]) for each in steady if each.target == "policy_rate"), policy)
        cameras = TrialCameras(views or PolicyViews.of(self.model, policy), world) if policy.manifest.cameras else None
        trial = Trial(msgspec.structs.replace(self.model.cell, task=task), arm, world, slowed, emit, cameras)
        if start is not None:
            trial.resume(start)
        return trial

    def run(
        self,
        policy: Policy,
        scenario: Scenario,
        seed: int,
        emit: Emit | None = None,
        noise: int = 0,
        views: PolicyViews | None = None,
        base: Conditions | None = None,
        *,
        sums_returns: bool = True,
    ) -> Outcome:
        """``emit`` gets the trial's stream once it is over."""
        stream: list[Streamed] = []
        trial = self.begin(policy, scenario, seed, base, stream.append, noise, views)
        elapsed = scenario.start.elapsed if scenario.start else 0.0
        task = scenario.task_in(self.task)
        returns = TrialReturns(task, reward_terms(task) if sums_returns else {}, self.world, stream, elapsed)
        if emit is not None and trial.cameras is not None:
            trial.cameras.taken = []
        controller = trial.controller
        controller.sampled = self.world.senses_contacts = emit is not None
        stop = np.random.default_rng([seed, 6]).uniform(*scenario.stop) if scenario.stop else math.inf
        try:
            readings, hits = self._play(trial, self._disturbances(scenario, seed), stream, returns, stop)
            ended = trial.outcome or self._stopped(trial, stream)
        except InputError as error:
            raise InputError(f"in the scenario {scenario.name!r}, with the seed {seed}: {error}") from error
        end = ended.time
        missed = tuple(name for name, met in ended.criteria.items() if not met)
        held = None if controller.supervisor.mode == "policy" or not trial.outcome else controller.supervisor.reason
        if self._detects_collisions and (collision := first_collision(self.model, readings, self.world.period)):
            end, held = collision
            missed = (NO_COLLISION,)
            controller.supervisor.fault(held)
            stream = [each for each in stream if each.time < end]
            stream.append(msgspec.structs.replace(controller.status(end, {}), time=end))
        if emit is not None:
            if NO_FALL in missed:
                self._land(trial, stream)
            for message in heapq.merge(stream, _pictures(trial.cameras, end), key=attrgetter("time")):
                emit(message)
        late = _timing_misses([each for each in stream if type(each) is Decision], policy.manifest)
        seconds = round(ended.duration - (ended.time - end), 3)
        return Outcome(
            seed, seconds, missed, text_of(held), sum(time <= end for time in hits), late, held, returns.until(end)
        )

    def _stopped(self, trial: Trial, stream: list[Streamed]) -> EpisodeEnded:
        world = self.world
        criteria = dict.fromkeys(missed_after_stop(trial.controller, world, stream.append), False)
        return EpisodeEnded(world.time, 1, trial.controller.versions.name, world.time, criteria)

    def _land(self, trial: Trial, stream: list[Streamed]) -> None:
        for _ in range(round(_LANDING_SECONDS / self.world.period)):
            trial.controller.tick(self.world.time)
        stream.append(trial.controller.status(self.world.time, {}))

    def _perturbed(self, base: Conditions, changes: list[Perturbation], seed: int) -> Conditions:
        random = np.random.default_rng([seed, 4])
        return perturbed(base, changes, self.model.arm, list(self.task.objects), random, self._camera_names)

    def _disturbances(self, scenario: Scenario, seed: int) -> list[_Disturbance]:
        steady = self.world.conditions
        found: list[_Disturbance] = []
        for each in _drawn(scenario, seed):
            if each.kind.lasts:
                during = vars(self._perturbed(steady, [each], seed))
                changed = {name: value for name, value in during.items() if value != getattr(steady, name)}
                end = each.onsets[0] + each.lasting(self.model.arm.walks)
                found += [(each.onsets[0], changed), (end, {name: getattr(steady, name) for name in changed})]
        return sorted(found, key=lambda each: each[0])

    def _play(
        self,
        trial: Trial,
        disturbances: list[_Disturbance],
        stream: list[Streamed],
        returns: TrialReturns,
        until: float,
    ) -> tuple[list[Reading], list[float]]:
        """Gives each tick's reading, and the times at which a limit began to hold the robot back."""
        world = self.world
        controller = trial.controller
        readings = []
        hits = []
        limited = False
        while trial.outcome is None and world.time < until:
            while disturbances and disturbances[0][0] <= world.time:
                world.apply(replace(world.conditions, **disturbances.pop(0)[1]))
            trial.advance(1)
            readings.append(controller.reading)
            if len(readings) % _LOOK_EVERY and trial.outcome is None:
                continue
            returns.sample()
            if controller.motion.limiting and not limited:
                hits.append(world.time - world.period)
            limited = bool(controller.motion.limiting)
            if controller.sampled:
                stream.append(controller.status(world.time, {}))
        return readings, hits


def _drawn(scenario: Scenario, seed: int) -> Iterator[Perturbation]:
    """With this trial's values and direction. A range on joints stays one."""
    random = np.random.default_rng([seed, 3])
    level = level_direction(np.random.default_rng([seed, 1]))
    for each in scenario.perturbations:
        value = each.value if each.kind.on == "joint" else random.uniform(*each.ends)
        at = random.uniform(*each.at) if isinstance(each.at, tuple) else each.at
        direction = each.direction if each.kind.visual else each.direction or level
        yield msgspec.structs.replace(each, value=value, direction=direction, at=at)


def _pictures(cameras: TrialCameras | None, end: float) -> Iterator[Picture]:
    """At each camera's own size."""
    if cameras is None:
        return
    for taken, exposure in cameras.taken or ():
        if taken < end:
            pixels = cameras.views.picture(exposure, exposure.geometry.size)
            yield Picture(taken, exposure.geometry.name, jpeg_of(Image.fromarray(pixels)))


def _timing_misses(decisions: Sequence[Decision], manifest: Manifest) -> int:
    return sum(
        (after.time - before.time) * manifest.rate > (manifest.horizon or 1 + len(before.chunk)) + _LATE
        for before, after in pairwise(decisions)
    )


def _narrowed(name: str, start: ObjectStart, scenario: Scenario) -> ObjectStart:
    if scenario.area_of not in ("", name):
        return start
    shares = np.array([*scenario.area, *[(0, 1)] * (3 - len(scenario.area))])
    if start.joint is not None:
        first, last = (min(start.joint) + shares[0] * np.ptp(start.joint)).tolist()
        return msgspec.structs.replace(start, joint=(first, last))
    if start.low is None:
        return start
    low, high = np.array([start.low, start.high])
    near, far = (low + shares.T * (high - low)).tolist()
    return msgspec.structs.replace(start, low=tuple(near), high=tuple(far))


class _Slowed:
    def __init__(self, policy: Policy, share: float) -> None:
        self.manifest = msgspec.structs.replace(policy.manifest, rate=share * policy.manifest.rate)
        self.hash = policy.hash
        self.steps = policy.steps
        self._policy = policy

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        return self._policy.act(inputs, memory)

    def interrupt(self) -> None:
        self._policy.interrupt()


runner_for = lru_cache(2)(RolloutRunner)


def run_trials(trials: Trials) -> list[Outcome]:
    runner = runner_for(trials.twin, trials.engine)
    with policy_for_trials(trials.bundle, runner.model) as policy:
        scenario, views = _shown(trials, runner.model, policy)
        return [runner.run(policy, scenario, seed, None, trials.noise, views) for seed in trials.seeds]


def _shown(trials: Trials, model: Model, policy: Policy) -> tuple[Scenario, PolicyViews]:
    own = policy.member(ADAPTATION) if isinstance(policy, Bundle) else b""
    scenario, adaptation = as_shown(trials.scenario, trials.adaptation, own)
    return scenario, PolicyViews.of(model, policy, Adaptation.read(adaptation))


def record_trial(trials: Trials, path: Path) -> Outcome:
    """The first of them, as a recording."""
    runner = runner_for(trials.twin, trials.engine)
    arm = runner.model.arm
    # Without the calibration's limits, which are for the robot's own rate and noise.
    shown = Model(runner.model.cell, arm, arm)
    with policy_for_trials(trials.bundle, runner.model) as policy, replacing(path) as draft:
        name = f"{policy.manifest.name} in the twin: {trials.scenario.name}"
        session = f"{name} {trials.seeds[0]}"[-200:]
        description = Description(session, name, arm.joints, policies=(policy.info,), simulated=True)
        recorder = Recorder(draft)
        try:
            for asset in (*shown.assets.items(), (policy.hash, policy.data)):
                recorder.write(Asset(*asset))
            recorder.write(shown.describe(description))
            scenario, views = _shown(trials, runner.model, policy)
            outcome = runner.run(policy, scenario, trials.seeds[0], recorder.write, trials.noise, views)
            recorder.close()
        finally:
            recorder.abandon()
    return outcome
