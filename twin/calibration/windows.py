"""Logs cut into short windows, and a quick stand-in for the twin that runs all of them at once.

The stand-in treats each joint alone, loaded as it was in the measured motion. It takes the same steps as MuJoCo, so
what is fitted on it carries over, and it tries a whole set of parameter changes in the time of one MuJoCo rollout.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, interpolated
from twindeck.twin.fidelity.prediction import held, motion, unwrapped
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.physics.regressor import Regressor
from twindeck.twin.physics.servo import Drive

_MOST_SECONDS = 200.0
_MOST_JOINT_SECONDS = 3000.0
"""The fit's memory grows with both."""
_EXCERPT_SECONDS = 6.2
_LONGEST = 3.0
_LOAD_STEP = 0.04


@dataclass(frozen=True)
class ServoFigures:
    """Servo figures, each (candidates, 1, joints)."""

    stiffness: Floats
    damping: Floats
    dry: Floats
    viscous: Floats
    armature: Floats


def excerpts(logs: Sequence[JointLog]) -> Sequence[JointLog]:
    """As much as the fit can use. Of more than that, pieces from all over the time in which the commands change."""
    seconds = min(_MOST_SECONDS, _MOST_JOINT_SECONDS / len(logs[0].joints))
    if sum(np.ptp(log.time) for log in logs) <= seconds:
        return logs
    pieces = []
    for log in logs:
        cuts = np.flatnonzero(np.diff(log.time // _EXCERPT_SECONDS, prepend=-1, append=-1))
        for rows in itertools.starmap(slice, itertools.pairwise(cuts)):
            values = {name: each[rows] for name, each in log.values.items()}
            pieces.append(JointLog(log.joints, log.time[rows] - log.time[rows.start], values))
    commands = (piece.quantity("command") for piece in pieces)
    travels = np.array([np.nansum(np.fmax.reduce(each) - np.fmin.reduce(each)) for each in commands])
    moving = np.flatnonzero(travels >= 0.05 * travels.max())
    chosen = np.unique(np.linspace(0, len(moving) - 1, round(seconds / _EXCERPT_SECONDS)).round().astype(int))
    return [pieces[index] for index in moving[chosen]]


class Windows:
    """The logs are laid end to end on one clock. Window ``w`` covers the samples ``rows[w]``."""

    def __init__(self, arm: Arm, logs: Sequence[JointLog]) -> None:
        self.arm = arm
        times = []
        tables = []
        clock = 0.0
        for log in logs:
            position = log.quantity("position")
            command = log.quantity("command")
            states = motion(arm, log.time, position, log.quantity("velocity"))
            command = states[0] + arm.difference(unwrapped(arm, held(command, states[0])), states[0])
            commanded = np.where(np.isnan(log.quantity("command")[:, :1]), np.nan, log.time[:, None])
            fresh = log.time - held(commanded, np.full(1, -np.inf))[:, 0] < 0.1
            good = np.isfinite(position[:, : arm.chain]).all(axis=1) & fresh & (np.diff(log.time, prepend=-1.0) > 0)
            times.append(log.time[good] + clock)
            tables.append(np.stack([*states, command])[:, good])
            clock += log.time[-1] + 2 * GAP_SECONDS
        self.time = np.concatenate(times)
        self.position, self.velocity, acceleration, self.command = np.concatenate(tables, axis=1)
        stretches = np.split(np.arange(len(self.time)), np.flatnonzero(np.diff(self.time) > GAP_SECONDS) + 1)
        total = sum(np.ptp(self.time[rows]) for rows in stretches if len(rows))
        self.seconds = min(_LONGEST, total / 8)
        self.rows = []
        if self.seconds <= 0.1:
            return
        for rows in stretches:
            cuts = np.searchsorted(self.time[rows], np.arange(self.time[rows[0]], self.time[rows[-1]], self.seconds))
            self.rows += [each for each in np.split(rows, cuts[1:])[:-1] if len(each) > 2]
        if self.rows:
            self._prepare(acceleration)

    def simulate(self, joints: ServoFigures, targets: Floats, compensated: bool) -> Floats:
        """(candidates, measurements, joints), for ``targets`` (steps, candidates, windows, joints)."""
        first = [rows[0] for rows in self.rows]
        position, velocity = (
            np.zeros((2, *targets.shape[1:])) + np.stack([self.position[first], self.velocity[first]])[:, None]
        )
        gain = TIMESTEP / (self._inertia + joints.armature + TIMESTEP * (joints.viscous + joints.damping))
        grip = gain * joints.dry
        trace = np.empty((len(targets) + 1, *position.shape), np.float32)
        load = self._coupling if compensated else self._coupling + self._weight
        start = position.copy()
        trace[0] = 0
        most = self.arm.most_effort
        for step, target in enumerate(targets):
            pull = np.minimum(
                np.maximum(joints.stiffness * (target - position) - joints.damping * velocity, -most),
                most,
            )
            velocity += gain * (pull - load[step] - joints.viscous * velocity)
            velocity -= np.minimum(np.maximum(velocity, -grip), grip)
            position += TIMESTEP * velocity
            trace[step + 1] = position - start
        whole = self._steps.astype(int)
        part = (self._steps % 1)[:, None, None]
        window = self.window
        moved = trace[whole, :, window] * (1 - part) + trace[whole + 1, :, window] * part
        return np.array(moved.swapaxes(0, 1) + start[:, window])

    def targets(self, drive: Drive, commands: Floats) -> Floats:
        """(steps, windows, joints), for commands that have been through the drive's gears."""
        return drive.targets(self.time, commands, self._moments.ravel()).reshape(*self._moments.shape, -1)

    def _prepare(self, acceleration: Floats) -> None:
        arm = self.arm
        time = self.time
        starts = time[[rows[0] for rows in self.rows]]
        self._moments = starts + TIMESTEP * np.arange(round(self.seconds / TIMESTEP) + 2)[:, None]
        picked = [rows[np.unique(time[rows] // 0.02, return_index=True)[1]][1:] for rows in self.rows]
        self.measured = np.concatenate(picked)
        """The samples that the simulation is held against, and ``window`` says whose each one is."""
        self.window = np.repeat(np.arange(len(picked)), list(map(len, picked)))
        self._steps = (time[self.measured] - starts[self.window]) / TIMESTEP

        used = np.concatenate(self.rows)
        used = used[np.unique(time[used] // _LOAD_STEP, return_index=True)[1]]
        regressor = Regressor(arm, arm.moving, self.position[used], self.velocity[used], acceleration[used])

        def at_each_step(values: Floats) -> Floats:
            steps = np.zeros((*self._moments.shape, len(arm.joints)))
            steps[..., arm.moving] = interpolated(self._moments, time[used], values)
            return steps

        self._inertia = arm.model.dof_M0[arm.dofs] - arm.model.dof_armature[arm.dofs] + np.zeros((len(starts), 1))
        self._inertia[:, arm.moving] = at_each_step(regressor.diagonal).mean(axis=0)[:, arm.moving]
        self._coupling = at_each_step(regressor.inertial - regressor.diagonal * acceleration[used][:, arm.moving])
        self._weight = at_each_step(regressor.per_gravity @ arm.model.opt.gravity)
