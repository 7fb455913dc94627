"""The twin that follows the robot's commands, and is put back on the measurement once every horizon."""

import itertools

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.physics.servo import Drive, ServoedArm, step_times

Trajectory = tuple[Floats, Floats]
"""Positions and velocities at a block's samples."""


class Shadow:
    """Two twins take turns, half a horizon apart, and the older one is shown.

    What is shown has then always run free for between half a horizon and a whole one. A single twin would agree
    perfectly after each anchoring, and its ghost would twitch.
    """

    def __init__(self, arm: Arm, drive: Drive, horizon: float) -> None:
        self._arm = arm
        self._drive = drive
        self._horizon = horizon
        self._twins = [ServoedArm(arm), ServoedArm(arm)]
        self._turn: int | None = None
        self._times = np.zeros(0)
        self._commands = np.zeros((0, len(arm.joints)))

    def follow(self, run: BlockRun) -> list[Trajectory | None]:
        """For each block. None where there are no commands."""
        uncommanded = np.isnan(run.over_blocks(np.maximum, run.command[:, : self._arm.chain].sum(axis=1))).tolist()
        turns = np.floor(2 * run.time[run.starts] / self._horizon + 1e-4).astype(int).tolist()
        position, velocity = filled(run.position, self._arm.rest), filled(run.velocity, 0.0)
        command = filled(run.command, position)
        bounds = [0, *run.ends.tolist()]
        tracks: list[Trajectory | None] = []
        for (no_commands, turn), alike in itertools.groupby(zip(uncommanded, turns, strict=True)):
            own = bounds[len(tracks) : len(tracks) + len(list(alike)) + 1]
            first, last = own[0], own[-1]
            if no_commands:
                self._turn = None
                tracks += [None] * (len(own) - 1)
                continue
            if self._turn is None or first == last:
                self._begin(run.time.item(first), position[first], velocity[first], command[first])
            elif turn != self._turn:
                self._twins.reverse()
                self._twins[1].anchor(position[first], velocity[first])
            self._turn = turn
            if first == last:
                return [(position, velocity)]
            known = np.repeat(run.time[own[1:]], np.diff(own))
            positions, velocities = self._step(run.time[first : last + 1], command[first + 1 : last + 1], known)
            rows = (slice(start - first, end - first + 1) for start, end in itertools.pairwise(own))
            tracks += [(positions[each], velocities[each]) for each in rows]
        return tracks

    def _begin(self, time: float, position: Floats, velocity: Floats, command: Floats) -> None:
        """The commands that are still on their way were not seen, so they are taken to have kept up the speed."""
        ago = np.array([self._drive.delay + TIMESTEP, 0.0])
        self._times = time - ago
        self._commands = command + self._drive.offset - np.outer(ago, velocity)
        for twin in self._twins:
            twin.anchor(position, velocity)

    def _step(self, times: Floats, commands: Floats, known: Floats) -> Trajectory:
        """``known`` is when each sample's block ends. A live twin has no later command, so neither may this."""
        keep = max(0, int(self._times.searchsorted(times[0] - self._drive.delay)) - 1)
        self._times = np.concatenate([self._times[keep:], times[1:]])
        self._commands = np.concatenate(
            [self._commands[keep:], self._drive.through_gears(commands, self._commands[-1])]
        )
        starts, lengths, counts = step_times(times)
        targets = self._drive.targets(self._times, self._commands, starts, known.repeat(counts))
        self._twins[1].follow(targets, lengths, [len(targets)])
        return self._twins[0].follow(targets, lengths, [0, *counts])
