"""The arm alone, without contacts, following position commands through its servos."""

import copy
import math

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.spec.cell import Robot


def step_times(times: Floats) -> tuple[Floats, Floats, list[int]]:
    """Cut the intervals between samples into steps: each step's start and length, and the count per interval."""
    spans = np.diff(times)
    counts = np.maximum(np.ceil(spans / TIMESTEP - 0.25), 1).astype(int)
    lengths = np.repeat(spans / counts, counts)
    return times[0] + np.cumsum(lengths) - lengths, lengths, counts.tolist()


def servo_targets(arm: Arm, robot: Robot, times: Floats, commands: Floats, at: Floats) -> Floats:
    """What the servos aim for at the times ``at``, given the commands (samples, joints) issued at ``times``."""
    due = at - robot.delay
    index = np.clip(np.searchsorted(times, due + 1e-9, side="right") - 1, 0, len(times) - 1)
    if not robot.feed_forward:
        return commands[index]
    after = np.minimum(index + 1, len(times) - 1)
    slope = (commands[after] - commands[index]) / np.maximum(times[after] - times[index], 1e-9)[:, None]
    slope[due < times[0] - 1e-9] = 0.0
    # A position servo pulls with kp (u - q) - kv q̇, so adding (kv / kp) times the commanded speed cancels its drag.
    return np.array(commands[index] + slope * ((due - times[index])[:, None] + arm.servo_damping / arm.stiffness))


class ServoedArm:
    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._model = copy.copy(arm.model)
        self._model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT | mujoco.mjtDisableBit.mjDSBL_SENSOR
        self._data = mujoco.MjData(self._model)

    def anchor(self, position: Floats, velocity: Floats) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._arm.pose(self._data, position)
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
