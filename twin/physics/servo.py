"""The arm alone, without contacts, following position commands through its servos."""

import copy
import math
from dataclasses import dataclass

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import TIMESTEP, Arm


def step_times(times: Floats) -> tuple[Floats, Floats, list[int]]:
    """Cut the intervals between samples into steps: each step's start and length, and the count per interval."""
    spans = np.diff(times)
    counts = np.maximum(np.ceil(spans / TIMESTEP - 0.25), 1).astype(int)
    lengths = np.repeat(spans / counts, counts)
    return times[0] + np.cumsum(lengths) - lengths, lengths, counts.tolist()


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
        if self.backlash.any():
            for row, (low, high) in enumerate(zip(commands - self.backlash, commands + self.backlash, strict=True)):
                commands[row] = last = np.minimum(np.maximum(last, low), high)
        return commands

    def targets(self, times: Floats, commands: Floats, at: Floats) -> Floats:
        """What the servos aim for in the steps that begin ``at``, given the commands issued at ``times``."""
        due = at - self.delay
        if self.lead is None:
            # A command that comes within a step counts for its share of it, so that the motion is smooth in the delay.
            index = np.clip(np.searchsorted(times, due + TIMESTEP) - 1, 0, len(times) - 1)
            share = np.clip((times[index] - due) / TIMESTEP, 0, 1)[:, None]
            return np.array(commands[index] + share * (commands[np.maximum(index - 1, 0)] - commands[index]))

        def line(moments: Floats) -> Floats:
            return np.stack([np.interp(moments, times, joint) for joint in commands.T], axis=1)

        # A position servo pulls with kp (u - q) - kv q̇, so adding (kv / kp) times the commanded speed cancels its drag.
        here = line(due)
        return here + self.lead * (line(due + TIMESTEP) - here) / TIMESTEP


class ServoedArm:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._model = copy.copy(arm.model)
        self._model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT | mujoco.mjtDisableBit.mjDSBL_SENSOR
        self._data = mujoco.MjData(self._model)

    def anchor(self, position: Floats, velocity: Floats) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._arm.pose(self._data.qpos, position)
        self._data.qvel[self._arm.dofs] = velocity

    def follow(self, targets: Floats, lengths: Floats, counts: list[int]) -> tuple[Floats, Floats]:
        """Take one step per target. Returns positions and velocities after each group of ``counts`` steps."""
        model, data, arm = self._model, self._data, self._arm
        qpos, qvel, ctrl, options = data.qpos, data.qvel, data.ctrl, model.opt
        positions, velocities = np.empty((len(counts), model.nq)), np.empty((len(counts), model.nv))
        step = 0
        for group, count in enumerate(counts):
            if not math.isclose(options.timestep, lengths[step]):
                options.timestep = lengths[step]
            for target in targets[step : step + count]:
                ctrl[arm.controls] = target
                mujoco.mj_step(model, data)
            step += count
            positions[group], velocities[group] = qpos, qvel
        return positions[:, arm.qpos], velocities[:, arm.dofs]
