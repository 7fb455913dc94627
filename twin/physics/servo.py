"""The arm, by default without contacts, following position commands through its servos."""

import copy
import itertools
import math
from dataclasses import dataclass

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.physics.learned_forces import LearnedForces
from twindeck.twin.spec.calibration_residual import LearnedResidual

_DIVERGED = int(mujoco.mjtWarning.mjWARN_BADQACC)


def step_times(times: Floats) -> tuple[Floats, Floats, list[int]]:
    """Cut the intervals between samples into steps: each step's start and length, and the count per interval."""
    spans = times[1:] - times[:-1]
    counts = np.maximum(np.ceil(spans / TIMESTEP - 0.25), 1).astype(int)
    lengths = (spans / counts).repeat(counts)
    within = np.arange(len(lengths)) - (counts.cumsum() - counts).repeat(counts)
    return times[:-1].repeat(counts) + within * lengths, lengths, counts.tolist()


@dataclass(frozen=True)
class Drive:
    """What lies between a command and MuJoCo's servos."""

    delay: float
    lead: Floats | None  # s: the servos' damping over their stiffness, if the controller follows the commanded speed
    backlash: Floats
    offset: Floats

    def through_gears(self, commands: Floats, last: Floats) -> Floats:
        """The commands (samples, joints) as the far side of the gears gets them, going on from ``last``."""
        commands = commands + self.offset
        for joint, play in enumerate(self.backlash.tolist()):
            if not play:
                continue
            place = last.item(joint)
            places = commands[:, joint].tolist()
            for row, wanted in enumerate(places):
                if place < wanted - play:
                    place = wanted - play
                elif place > wanted + play:
                    place = wanted + play
                places[row] = place
            commands[:, joint] = places
        return commands

    def targets(self, times: Floats, commands: Floats, at: Floats, known: Floats | float = math.inf) -> Floats:
        """What the servos aim for in the steps that begin ``at``, given the commands at ``times`` up to ``known``."""
        due = at - self.delay
        if self.lead is None:
            # A command that comes within a step counts for its share of it, so that the motion is smooth in the delay.
            index = np.minimum(times.searchsorted(due + TIMESTEP), times.searchsorted(known, "right")) - 1
            index = np.maximum(index, 0)
            share = ((times[index] - due) / TIMESTEP).clip(0, 1)[:, None]
            return np.array(commands[index] + share * (commands[np.maximum(index - 1, 0)] - commands[index]))
        moments = np.maximum(np.minimum(np.array([due, due + TIMESTEP]), np.minimum(known, times[-1])), times[0])
        after = np.maximum(times.searchsorted(moments), min(1, len(times) - 1))
        share = ((times[after] - moments) / np.maximum(times[after] - times[after - 1], 1e-12))[..., None]
        later = commands.take(after, axis=0)
        here, ahead = later + share * (commands.take(after - 1, axis=0) - later)
        # A position servo pulls with kp (u - q) - kv q̇, so adding (kv / kp) times the commanded speed cancels its drag.
        return np.asarray(here + self.lead * (ahead - here) / TIMESTEP)


class ServoedArm:
    def __init__(self, arm: Arm, residual: LearnedResidual | None = None, *, contacts: bool = False) -> None:
        self._arm = arm
        self._model = copy.copy(arm.model)
        self._model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        if not contacts:
            self._model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        self._data = mujoco.MjData(self._model)
        self._learned = LearnedForces(residual, arm, self._data) if residual else None
        self._dry = arm.model.dof_frictionloss[arm.dofs]

    @property
    def unstable(self) -> bool:
        """Whether MuJoCo has had to put everything back where the model has it, since the last ``anchor``."""
        return bool(self._data.warning.number[_DIVERGED])

    def anchor(self, position: Floats, velocity: Floats) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._arm.pose(self._data.qpos, position)
        self._arm.pose(self._data.qvel, velocity, speeds=True)
        if self._learned:
            self._learned.resume()

    def follow(self, targets: Floats, lengths: Floats, counts: list[int]) -> tuple[Floats, Floats]:
        """Take one step per target. Returns positions and velocities after each group of ``counts`` steps."""
        positions, velocities = self._step(targets, lengths, counts)
        return positions.take(self._arm.qpos, axis=1), velocities.take(self._arm.dofs, axis=1)

    def _step(self, targets: Floats, lengths: Floats, counts: list[int]) -> tuple[Floats, Floats]:
        """As ``follow``, but with all of MuJoCo's ``qpos`` and ``qvel``."""
        model = self._model
        data = self._data
        arm = self._arm
        qpos = data.qpos
        qvel = data.qvel
        ctrl = data.ctrl
        options = model.opt
        step = mujoco.mj_step
        learned = self._learned
        positions = np.empty((len(counts), len(qpos)))
        velocities = np.empty((len(counts), len(qvel)))
        controls = np.zeros((len(targets), len(ctrl)))
        controls[:, arm.controls] = targets
        steps = zip(controls, np.maximum(lengths.round(9), 1e-9).tolist(), strict=True)
        timestep = 0.0
        for group, count in enumerate(counts):
            for control, length in itertools.islice(steps, count):
                ctrl[:] = control
                if length != timestep:
                    options.timestep = timestep = length
                if learned and learned.advance(length):
                    model.dof_frictionloss[arm.dofs] = learned.added_to(self._dry)
                step(model, data)
            positions[group] = qpos
            velocities[group] = qvel
        return positions, velocities
