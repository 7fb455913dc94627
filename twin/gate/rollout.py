"""Runs trials of a scenario in the twin, through the controller and supervisor that drive the robot."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from twindeck.comms.events import text_of
from twindeck.comms.messages import Asset, Decision, Description, Streamed
from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.camera import closing_axis
from twindeck.twin.errors import InputError
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.rotations import about_z
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.fit import check_fit
from twindeck.twin.policy.manifest import Policy, PolicyAnswer
from twindeck.twin.storage import replacing
from twindeck.twin.world.conditions import Conditions, calibrated_conditions
from twindeck.twin.world.scenario import Changes, Scenario
from twindeck.twin.world.world import Pace, World

_DISTURBED_AFTER = 0.5
_PUSH_SECONDS = 1.5
_LATE = 1.5
Emit = Callable[[Streamed], None]


@dataclass(frozen=True)
class Trials:
    """One piece of work. Its outcomes depend on nothing else. ``noise`` draws other noise for the same parts."""

    twin: PackedTwin
    bundle: bytes
    scenario: Scenario
    seeds: Sequence[int]
    engine: str = "mujoco"
    noise: int = 0


class RolloutRunner:
    def __init__(self, twin: PackedTwin, engine: str) -> None:
        self.model = model = twin.unpacked()
        if model.cell.task is None:
            raise InputError(f"{model.cell.name} has no task")
        self.task = model.cell.task
        self.calibrated = calibrated_conditions(model)
        self.world = World(model.arm.mjcf, model.cell, self.calibrated, 0, Pace.of_trials(self.task), engine)
        kinematics = Kinematics(model.arm)
        kinematics.move(self.world.home)
        x, y, _ = kinematics.tool_rotation @ closing_axis(model.arm)
        self._across = math.atan2(y, x)

    def begin(
        self,
        policy: Policy,
        scenario: Scenario,
        seed: int,
        base: Conditions | None = None,
        emit: Emit | None = None,
        noise: int = 0,
    ) -> Trial:
        """``base`` stands in for the calibrated conditions."""
        world = self.world
        arm = self.model.arm
        start = scenario.start
        random = np.random.default_rng([seed, 1])
        self._heading = random.uniform(-math.pi, math.pi)
        offset_heading = self._across + math.pi if self._heading > 0 else self._across
        conditions = scenario.changes.applied(
            base or self.calibrated, [arm.joints[joint] for joint in arm.moving], offset_heading
        )
        name, first = next(iter(self.task.objects.items()), ("", None))
        if first is not None and first.low is not None:
            low, high = np.array([first.low, first.high])
            shares = np.array([*scenario.area, (0, 1)])
            near, far = (low + shares.T * (high - low)).tolist()
            world.starts = self.task.objects | {name: msgspec.structs.replace(first, low=tuple(near), high=tuple(far))}
        if start is None:
            world.restart(conditions, seed, world.home)
        elif len(start.position) != len(arm.joints):
            raise InputError(f"the scenario {scenario.name!r} starts a robot with other joints")
        else:
            position = np.array(start.position)
            part = np.array(start.part)
            position[arm.moving] -= conditions.encoder_offset
            command = position.copy()
            command[arm.gripper] = start.grip
            world.restart(conditions, seed, position, command=command)
            lies_free = part[2] < 2 * high[2] and start.grip >= position[-1] - 0.002
            if lies_free:  # and only roughly where it was seen
                part += np.append(random.normal(0, conditions.perception_noise, 2), 0) - conditions.perception_offset
                part[2] = low[2] * conditions.part_size
            world.simulation.place_object(name, np.append(part, about_z(start.yaw)))
        if noise:
            world.draw_noise_from([seed, 2, noise])
        slowed = policy if scenario.changes.policy_rate == 1 else _Slowed(policy, scenario.changes.policy_rate)
        trial = Trial(self.model.cell, arm, world, slowed, emit)
        if start is not None:
            trial.controller.resume(start.elapsed, command)
        return trial

    def run(self, policy: Policy, scenario: Scenario, seed: int, emit: Emit | None = None, noise: int = 0) -> Outcome:
        decided: list[float] = []

        def note(message: Streamed) -> None:
            if type(message) is Decision:
                decided.append(message.time)
            if emit is not None:
                emit(message)

        trial = self.begin(policy, scenario, seed, None, note, noise)
        world = self.world
        hits = 0
        limited = False
        controller = trial.controller
        disturbances = self._disturbances(scenario.changes)
        controller.sampled = emit is not None
        while trial.outcome is None:
            while disturbances and disturbances[0][0] <= world.time:
                world.apply(replace(world.conditions, **disturbances.pop(0)[1]))
            trial.advance(5)
            if controller.motion.limiting and not limited:
                hits += 1
            limited = bool(controller.motion.limiting)
            if emit is not None:
                emit(controller.status(world.time, {}))
        missed = tuple(name for name, met in trial.outcome.criteria.items() if not met)
        held = None if controller.supervisor.mode == "policy" else controller.supervisor.reason
        late = int((np.diff(decided) > _LATE / policy.manifest.rate).sum())
        return Outcome(seed, round(trial.outcome.duration, 3), missed, text_of(held), hits, late, held)

    def _disturbances(self, changes: Changes) -> list[tuple[float, dict[str, Any]]]:
        found: list[tuple[float, dict[str, Any]]] = []
        if changes.push:
            force = changes.push * math.cos(self._heading), changes.push * math.sin(self._heading), 0.0
            found += [
                (_DISTURBED_AFTER, {"push": force}),
                (_DISTURBED_AFTER + _PUSH_SECONDS, {"push": (0.0, 0.0, 0.0)}),
            ]
        if changes.camera_dropout:
            found += [
                (_DISTURBED_AFTER, {"perception_down": True}),
                (_DISTURBED_AFTER + changes.camera_dropout, {"perception_down": False}),
            ]
        return sorted(found, key=lambda each: each[0])


class _Slowed:
    def __init__(self, policy: Policy, share: float) -> None:
        self.manifest = msgspec.structs.replace(policy.manifest, rate=share * policy.manifest.rate)
        self.hash = policy.hash
        self.steps = policy.steps
        self._policy = policy

    def act(self, inputs: Mapping[str, Floats], memory: Floats) -> PolicyAnswer:
        return self._policy.act(inputs, memory)

    def interrupt(self) -> None:
        self._policy.interrupt()


runner_for = lru_cache(2)(RolloutRunner)
_loaded = lru_cache(4)(Bundle)


def run_trials(trials: Trials) -> list[Outcome]:
    runner = runner_for(trials.twin, trials.engine)
    policy = _loaded(trials.bundle)
    check_fit(policy, runner.model.arm, runner.task)
    return [runner.run(policy, trials.scenario, seed, noise=trials.noise) for seed in trials.seeds]


def record_trial(trials: Trials, path: Path) -> Outcome:
    """The first of them, as a recording."""
    runner = runner_for(trials.twin, trials.engine)
    policy = _loaded(trials.bundle)
    name = f"{policy.manifest.name} in the twin: {trials.scenario.name}"
    arm = runner.model.arm
    # Without the calibration's limits, which are for the robot's own rate and noise.
    shown = Model(runner.model.cell, arm, arm)
    session = f"{name} {trials.seeds[0]}"[-200:]
    description = Description(session, name, arm.joints, policies=(policy.info,), simulated=True)
    with replacing(path) as draft:
        recorder = Recorder(draft)
        try:
            for asset in (*shown.assets.items(), (policy.hash, policy.data)):
                recorder.write(Asset(*asset))
            recorder.write(shown.describe(description))
            outcome = runner.run(policy, trials.scenario, trials.seeds[0], recorder.write, trials.noise)
            recorder.close()
        finally:
            recorder.abandon()
    return outcome
