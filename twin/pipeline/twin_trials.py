"""Trials of the robot's own policies in the pipeline's twin, from states that came over the wire."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from twindeck.comms.messages import Decision, Streamed
from twindeck.twin.agent.trial import Trial
from twindeck.twin.arrays import Floats, rounded
from twindeck.twin.physics import rotations
from twindeck.twin.physics.base import heading_of
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Inputs, Policy, PolicyAnswer
from twindeck.twin.spec.cell import Task
from twindeck.twin.world.conditions import Conditions, calibrated_conditions
from twindeck.twin.world.policy_views import PolicyViews, TrialCameras
from twindeck.twin.world.scenario import Start
from twindeck.twin.world.world import Pace, World

_HEAVIEST_WITH_PICTURES = 16 * 1024 * 1024  # bytes


class TwinTrials:
    """One at a time, since they share a world."""

    def __init__(self, model: Model, task: Task, policies: Mapping[str, Policy]) -> None:
        self._model = model
        self._policies = policies
        self.calibrated = calibrated_conditions(model, noisy_joints=False)
        self.world = World(model.arm.mjcf, model.cell, self.calibrated, 0, Pace.of_trials(task))
        self.world.senses_contacts = False

    def runnable(self, digest: str) -> Policy | None:
        """One that takes pictures needs its cameras' poses, and must be light enough for the monitor to keep up."""
        policy = self._policies.get(digest)
        if policy is None or not policy.manifest.cameras:
            return policy
        is_light = isinstance(policy, Bundle) and len(policy.data) <= _HEAVIEST_WITH_PICTURES
        return policy if is_light and self._model.cameras.keys() >= set(policy.manifest.cameras) else None

    def begin(
        self,
        policy: Policy,
        conditions: Conditions,
        seed: int,
        position: Floats,
        seen: Mapping[str, Sequence[float]] | None = None,
        start: Start | None = None,
        speed: float = 1.0,
        emit: Callable[[Streamed], None] | None = None,
        memory: Floats | None = None,
    ) -> Trial:
        """An episode from that ``position``, with the objects where they were ``seen``, or else from a ``start``."""
        model = self._model
        world = self.world
        world.restart(conditions, seed % 2**32, position, seen)
        if start is not None:
            world.resume(start)
        cameras = TrialCameras(PolicyViews.of(model, policy), world) if policy.manifest.cameras else None
        if memory is not None and len(memory):
            policy = _Reminded(policy, memory)
        trial = Trial(model.cell, model.arm, world, policy, emit, cameras)
        trial.controller.set_speed(speed)
        if start is not None:
            trial.resume(start)
        trial.controller.sampled = False
        return trial


class _Reminded:
    """A recurrent policy that begins with the robot's memory."""

    def __init__(self, policy: Policy, memory: Floats) -> None:
        self.manifest = policy.manifest
        self.hash = policy.hash
        self.steps = policy.steps
        self._policy = policy
        self._memory = memory

    def act(self, inputs: Inputs, memory: Floats) -> PolicyAnswer:
        return self._policy.act(inputs, memory if len(memory) else self._memory)

    def interrupt(self) -> None:
        self._policy.interrupt()


def tool_points(kinematics: Kinematics, position: Floats, base: Floats | None) -> Floats:
    """(tools, 3), in the world."""
    kinematics.move(position)
    tools = kinematics.tool_points().reshape(-1, 3)
    if base is None:
        return tools
    return np.asarray(tools @ rotations.matrix_of(rotations.about_z(heading_of(base))).T + base[:3] * (1, 1, 0))


def action_in_force(decision: Decision, age: float, rate: float) -> tuple[float, ...]:
    """The step of its chunk that is due ``age`` seconds after it was sensed."""
    step = int((age + 1e-6) * rate)
    return rounded(np.array([decision.mean, *decision.chunk][min(max(step, 0), len(decision.chunk))]))
