"""Logs cut into short windows, and a quick stand-in for the twin that runs all of them at once.

The stand-in treats each joint alone, loaded as it was in the measured motion. It takes the same steps as MuJoCo, so
what is fitted on it carries over, and it tries a whole set of parameter changes in the time of one MuJoCo rollout.
"""

import copy
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twindeck.twin.arrays import Floats, Indices, clipped, interpolated
from twindeck.twin.fidelity.prediction import held, motion, open_loop, unwrapped
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.physics.learned_forces import PERIOD
from twindeck.twin.physics.learned_friction import TRAVELS, recent_speed, remembered
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.regressor import Regressor
from twindeck.twin.physics.servo import Drive
from twindeck.twin.spec.calibration_residual import LearnedResidual

_MOST_SECONDS = 200.0
_MOST_JOINT_SECONDS = 3000.0
"""The fit's memory grows with both."""
_EXCERPT_SECONDS = 6.2
_LONGEST = 3.0
_LOAD_STEP = 0.04
_HELD_STEPS = round(PERIOD / TIMESTEP)


class StandInState(NamedTuple):
    """In the stand-in. Each is (candidates, windows, joints, ...)."""

    position: Floats
    velocity: Floats
    speed: Floats  # of late
    pulled: Floats  # its sign is the side to which the joint's friction is pulled
    load: Floats  # that the links take
    memory: Floats


Forces = Callable[[int, StandInState], tuple[Floats | float, Floats]]
"""A further effort on each joint, and further dry friction. It is asked once in ``PERIOD``, with a count of those."""


@dataclass(frozen=True)
class ServoFigures:
    """Servo figures, each (candidates, 1, joints), or (joints,) for all candidates."""

    stiffness: Floats
    damping: Floats
    dry: Floats
    viscous: Floats
    armature: Floats
    most_effort: Floats


def passive_figures(arm: Arm) -> Floats:
    """(3, joints): dry friction, viscous friction and armature."""
    return np.array([arm.model.dof_frictionloss, arm.model.dof_damping, arm.model.dof_armature])[:, arm.dofs]


def excerpts(logs: Sequence[JointLog], quantity: str = "command", share: float = 1.0) -> Sequence[JointLog]:
    """This share of what a fit can use. Of more than that, pieces from all over the time when ``quantity`` changes."""
    seconds = max(share * min(_MOST_SECONDS, _MOST_JOINT_SECONDS / len(logs[0].joints)), _EXCERPT_SECONDS)
    if sum(np.ptp(log.time) for log in logs) <= seconds:
        return logs
    pieces = []
    for log in logs:
        cuts = np.flatnonzero(np.diff(log.time // _EXCERPT_SECONDS, prepend=-1, append=-1))
        for rows in itertools.starmap(slice, itertools.pairwise(cuts)):
            values = {name: each[rows] for name, each in log.values.items()}
            pieces.append(JointLog(log.joints, log.time[rows] - log.time[rows.start], values))
    changing = (piece.quantity(quantity) for piece in pieces)
    travels = np.array([np.nansum(np.fmax.reduce(each) - np.fmin.reduce(each)) for each in changing])
    moving = np.flatnonzero(travels >= 0.05 * travels.max())
    chosen = np.unique(np.linspace(0, len(moving) - 1, round(seconds / _EXCERPT_SECONDS)).round().astype(int))
    return [pieces[index] for index in moving[chosen]]


def _finite(errors: Floats) -> Floats:
    """A run that has become unstable is merely far off."""
    return np.asarray(np.nan_to_num(errors, nan=1e3).clip(-1e3, 1e3))


class _Strokes:
    """One joint's commands, cut where they turn round. Within a stroke, gears can only take up their play once."""

    def __init__(self, commands: Floats) -> None:
        self._commands = np.ascontiguousarray(commands)
        firsts = np.append(0, np.flatnonzero(np.diff(np.sign(np.diff(commands)))) + 1)
        self._turns = commands[firsts, None]
        self._lengths = np.diff(firsts, append=len(commands))

    def beyond(self, play: float) -> Floats:
        gears = Drive(0.0, None, np.array([play]), np.zeros(1))
        at_turns = gears.through_gears(self._turns, self._turns[0])
        return clipped(at_turns.repeat(self._lengths), self._commands - play, self._commands + play)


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
        self.log = np.repeat(np.arange(len(logs)), list(map(len, times)))
        """That each sample is from."""
        self.position, self.velocity, acceleration, self.command = np.ascontiguousarray(np.concatenate(tables, axis=1))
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

    def simulate(
        self, joints: ServoFigures, targets: Floats, compensated: bool, forces: Forces | None = None
    ) -> Floats:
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
        most = joints.most_effort
        held = before = velocity.copy()
        speed = np.abs(velocity)
        memory = np.zeros((*position.shape, len(TRAVELS)))
        further: Floats | float = 0.0
        for step, target in enumerate(targets):
            pull = np.minimum(
                np.maximum(joints.stiffness * (target - position) - joints.damping * velocity, -most),
                most,
            )
            if forces is not None:
                if not step % _HELD_STEPS:
                    memory = remembered(memory, PERIOD * velocity)
                    speed = recent_speed(speed, velocity, PERIOD)
                    links = self._weight[step] + self._coupling[step] + self._inertia * (velocity - before) / PERIOD
                    before = velocity.copy()
                    further, friction = forces(
                        step // _HELD_STEPS, StandInState(position, velocity, speed, held, links, memory)
                    )
                    grip = gain * np.maximum(joints.dry + friction, 1e-12)
                pull += further
            velocity += gain * (pull - load[step] - joints.viscous * velocity)
            held = np.minimum(np.maximum(velocity, -grip), grip)
            velocity -= held
            position += TIMESTEP * velocity
            trace[step + 1] = position - start
        whole = self._steps.astype(int)
        part = (self._steps % 1)[:, None, None]
        window = self.window
        moved = trace[whole, :, window] * (1 - part) + trace[whole + 1, :, window] * part
        return np.array(moved.swapaxes(0, 1) + start[:, window])

    def errors(self, model: Model, candidates: int = 1, forces: Forces | None = None) -> Floats:
        """(candidates, measurements, joints): simulated less measured, with the servos of this model."""
        arm = model.arm
        drive = model.drive
        dry, viscous, armature = passive_figures(arm)
        targets = self.targets(drive, self.through_gears(drive.backlash)) + drive.offset
        targets = np.broadcast_to(targets, (len(targets), candidates, *targets.shape[2:]))
        compensated = bool(arm.model.body_gravcomp[arm.model.jnt_bodyid[arm.ids[0]]])
        joints = ServoFigures(arm.stiffness, arm.servo_damping, dry, viscous, armature, arm.most_effort)
        simulated = self.simulate(joints, targets, compensated, forces)
        return _finite(simulated - self.position[self.measured])

    def errors_in_mujoco(self, model: Model, residual: LearnedResidual | None) -> Floats:
        """(measurements, joints): likewise, but without the stand-in."""
        positions = self.position.copy()
        for rows in self.rows:
            start = self.position[rows[0]], self.velocity[rows[0]]
            positions[rows] = open_loop(model.arm, model.drive, self.time[rows], self.command[rows], *start, residual)
        return _finite((positions - self.position)[self.measured])

    def only(self, windows: Indices) -> "Windows":
        """These, which are in order."""
        part = copy.copy(self)
        kept = np.isin(self.window, windows)
        part.rows = [self.rows[each] for each in windows]
        part.measured = self.measured[kept]
        part.window = windows.searchsorted(self.window[kept])
        part._steps = self._steps[kept]
        part._inertia = self._inertia[windows]
        part._moments = self._moments[:, windows]
        part._coupling = self._coupling[:, windows]
        part._weight = self._weight[:, windows]
        return part

    @property
    def loads(self) -> Floats:
        """(steps, windows, joints): what gravity and the other joints took in the measured motion."""
        return self._coupling + self._weight

    def when_asked(self, values: Floats) -> Floats:
        """``values``, which has a row for each measurement, as (times that ``Forces`` are asked, windows, ...)."""
        moments = self._moments[::_HELD_STEPS]
        flat = values.reshape(len(values), -1)
        found = [
            interpolated(at, self.time[self.measured[self.window == window]], flat[self.window == window])
            for window, at in enumerate(moments.T)
        ]
        return np.stack(found, axis=1).reshape(*moments.shape, *values.shape[1:])

    def through_gears(self, backlash: Floats) -> Floats:
        """The commands (samples, joints), as the far side of gears with this much play gets them."""
        return np.column_stack([strokes.beyond(play) for strokes, play in zip(self._strokes, backlash, strict=True)])

    def targets(self, drive: Drive, commands: Floats) -> Floats:
        """(steps, leads, windows, joints), for commands that have been through the gears.

        The drive's ``lead`` may be several, as (leads, 1, joints).
        """
        steps, windows = self._moments.shape
        targets = drive.targets(self.time, commands, self._moments.T.ravel())  # in order of time, which is quicker
        return targets.reshape(-1, windows, steps, commands.shape[1]).transpose(2, 0, 1, 3)

    def _prepare(self, acceleration: Floats) -> None:
        arm = self.arm
        time = self.time
        self._strokes = [_Strokes(column) for column in self.command.T]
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
