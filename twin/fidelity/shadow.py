"""The twin that follows the robot's commands, and is put back on the measurement once every horizon."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import Block
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.physics.servo import Drive, ServoedArm, step_times


class Shadow:
    """Two twins take turns, half a horizon apart, and the older one is shown.

    What is shown has then always run free for between half a horizon and a whole one. A single twin would agree
    perfectly after each anchoring, and its ghost would twitch.
    """

    def __init__(self, arm: Arm, drive: Drive, horizon: float) -> None:
        self._arm, self._drive, self._horizon = arm, drive, horizon
        self._twins = [ServoedArm(arm), ServoedArm(arm)]
        self._turn: int | None = None
        self._times, self._commands = np.zeros(0), np.zeros((0, len(arm.joints)))

    def follow(self, block: Block) -> tuple[Floats, Floats] | None:
        """The twin's positions and velocities at the block's times, or None without commands."""
        chain = self._arm.chain
        if np.isnan(block.command[:, :chain]).any():
            self._turn = None
            return None
        position = np.where(np.isnan(block.position), self._arm.rest, block.position)
        velocity, command = np.nan_to_num(block.velocity), np.where(np.isnan(block.command), position, block.command)
        turn = math.floor(2 * block.time[0] / self._horizon + 1e-4)
        if self._turn is None or len(block.time) == 1:
            # The commands that are still on their way were not seen, so they are taken to have kept up the speed.
            ago = np.array([self._drive.delay + TIMESTEP, 0.0])
            self._times, self._commands = (
                block.time[0] - ago,
                command[0] + self._drive.offset - np.outer(ago, velocity[0]),
            )
            self._states = [(position[0], velocity[0])] * 2
            for twin in self._twins:
                twin.anchor(position[0], velocity[0])
        elif turn != self._turn:
            self._twins.reverse()
            self._twins[1].anchor(position[0], velocity[0])
            self._states = [self._states[1], (position[0], velocity[0])]
        self._turn = turn
        if len(block.time) == 1:
            return position, velocity

        keep = max(0, int(np.searchsorted(self._times, block.time[0] - self._drive.delay)) - 1)
        self._times = np.concatenate([self._times[keep:], block.time[1:]])
        self._commands = np.concatenate(
            [self._commands[keep:], self._drive.through_gears(command[1:], self._commands[-1])]
        )
        starts, lengths, counts = step_times(block.time)
        targets = self._drive.targets(self._times, self._commands, starts)
        runs = [twin.follow(targets, lengths, counts) for twin in self._twins]
        before, self._states = self._states[0], [(positions[-1], velocities[-1]) for positions, velocities in runs]
        return np.vstack([before[0], runs[0][0]]), np.vstack([before[1], runs[0][1]])
