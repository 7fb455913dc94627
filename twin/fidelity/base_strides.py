"""The means over each block that the dynamics of a moving base need, between moments at which it was measured."""

from dataclasses import dataclass, replace

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.fidelity.base_parameters import DELAYS
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.physics.arm import TIMESTEP
from twindeck.twin.physics.base_dynamics import bearing_joints
from twindeck.twin.physics.model import Model

_LONGEST = 0.11  # s
_FRESH = 0.001  # s
_STUCK = 0.1  # rad/s
_AT_A_STOP = 0.01  # of a joint's range
_BLUR = 0.3  # of the change in a speed since the sample before: it may have been worked out from positions


@dataclass(slots=True)
class Stride:
    """Speeds are the base's six and then every joint's. From ``spring`` on, arrays are of the bearing joints."""

    time: float
    span: float
    estimated: bool
    vagueness: float  # s: the time between two samples, if the speeds come from the positions
    orientation: Floats
    position: Floats
    speeds: Floats
    end_speeds: Floats  # (2, speeds)
    blur: Floats  # by how much those at the end may be off
    touching: Mask  # the feet that were said to be on the ground
    spring: Floats  # the torque of each servo's stiffness, NaN without a command
    lagging: Floats  # the speed that its damping acts on
    later: Floats  # (DELAYS, joints): by how much its torque would differ
    effort: Floats  # NaN if not measured
    aliasing: Floats  # by how much that mean may be off, for what came between the samples
    direction: Floats  # from -1 to 1
    stuck: Floats  # from 0 to 1
    at_a_stop: Mask


class Strides:
    def __init__(self, model: Model) -> None:
        self._arm = arm = model.arm
        self._joints = joints = bearing_joints(arm)
        drive = model.drive
        self._lead = None if drive.lead is None else drive.lead[joints]
        self._drive = replace(drive, delay=model.base_delay, lead=None if self._lead is None else 0 * self._lead)
        self._stiffness = arm.stiffness[joints]
        self._damping = arm.servo_damping[joints]
        margin = _AT_A_STOP * np.where(np.isfinite(arm.high - arm.low), arm.high - arm.low, 0.0)
        self._range = (arm.low + margin)[joints], (arm.high - margin)[joints]
        self._kept: list[Floats] = []
        """The last samples, as ``of`` has them."""
        self._begun = 0.0
        self._start: float | None = None

    def of(self, run: BlockRun) -> list[Stride | None]:
        """For each block. None for one in which the base was not measured."""
        if run.base is None:
            return [None] * len(run.ends)
        joints = self._joints
        speeds = np.hstack([run.base.state[:, 7:], filled(run.velocity, 0.0)])
        new = [run.time, run.base.age, run.base.state[:, :7], filled(run.position, self._arm.rest), speeds]
        new += [run.effort[:, joints], run.command[:, joints], run.base.contacts]
        if len(run.time) == 1 or not self._kept or self._kept[0][-1] != run.time[0]:
            self._kept = [each[:1] for each in new]
            self._begun = run.time.item(0)
            self._start = None
        before = len(self._kept[0]) - 1
        self._kept = [np.concatenate([old, each[1:]]) for old, each in zip(self._kept, new, strict=True)]
        unread = np.isnan(run.over_blocks(np.maximum, run.position[:, joints].sum(axis=1)))
        blocks = zip(run.starts + before, run.ends + before, run.base.estimated[run.ends], unread, strict=True)
        strides = [self._next(*block) for block in blocks]
        keep = max(self._kept[0].searchsorted(run.time[-1] - self._drive.delay - DELAYS[-1] - _LONGEST) - 1, 0)
        self._kept = [each[keep:] for each in self._kept]
        return strides

    def _next(self, first: int, last: int, estimated: bool, unread: bool) -> Stride | None:
        """It ends at the block's last sample that has a fresh state of the base, or else at the freshest."""
        times, ages = self._kept[:2]
        known = times.item(last)
        if late := bool(first) and self._is_from_positions(last):
            first, last = first - 1, last - 1
        own = filled(ages[first + 1 : last + 1], np.inf)
        if not len(own) or own.min() > times[last] - times[first] + _FRESH:
            return None
        end = first + 1 + int(np.flatnonzero(own <= own.min() + _FRESH)[-1])
        began, self._start = self._start, times.item(end)
        if began is None or unread or not 0 < self._start - began <= _LONGEST:
            return None
        if began - self._drive.delay < self._begun + DELAYS[0]:  # commands that were not seen are still on their way
            return None
        rows = slice(int(times.searchsorted(began)), end + 1)
        if not all(np.isfinite(each[rows.start : rows.stop + late]).all() for each in (self._kept[2], self._kept[4])):
            return None
        return self._over(rows, known, bool(estimated), late)

    def _is_from_positions(self, row: int, *, of_base: bool = False) -> bool:
        """Such a speed is that of half a sample ago, so the true one is known only with the next sample."""
        times, _, poses, positions, speeds = self._kept[:5]
        places, own = (poses[:, :3], speeds[row, :3]) if of_base else (positions, speeds[row, 6:])
        step = (places[row] - places[row - 1]) / (times[row] - times[row - 1])
        return bool(step.any() and np.abs(own - step).max() < 1e-6)

    def _over(self, rows: slice, known: float, estimated: bool, late: bool) -> Stride:
        times, ages, poses, positions, speeds, efforts, commands, contacts = (each[rows] for each in self._kept)
        joints = self._joints
        span = times.item(-1) - times.item(0)
        shares = np.diff(times) / span
        weights = (np.append(shares, 0) + np.append(0, shares)) / 2
        position = weights.dot(positions)
        mean_speeds = weights.dot(speeds)
        mean_speeds[6:] = (positions[-1] - positions[0]) / span
        speed = mean_speeds[6 + joints]
        turns = poses[:, 3:] * np.sign(poses[:, 3:].dot(poses[0, 3:]))[:, None]
        orientation = weights.dot(turns)
        targets, target_speeds = self._targets(times.item(0), span, known)
        # A limp joint is told to be where it has just been.
        limp = (commands[1:] == positions[:-1, joints]).all(axis=0) | np.isnan(commands).any(axis=0)
        spring = self._stiffness * (targets[0] - position[joints] + speed * TIMESTEP / 2)
        later = self._stiffness * (targets[1:] - targets[0]) + self._damping * (target_speeds[1:] - target_speeds[0])
        direction = np.tanh(speeds[:, 6 + joints] / _STUCK)
        low, high = self._range
        end_speeds = speeds[[0, -1]]
        if late:
            first = 0 if self._is_from_positions(rows.stop, of_base=True) else 6
            end_speeds[:, first:] = (end_speeds + self._kept[4][[rows.start + 1, rows.stop]])[:, first:] / 2
        blur = _BLUR * np.abs(speeds[-1] - speeds[-2])
        blur[:6] += np.abs(speeds[-1, :6] - speeds[0, :6]) * ages[-1] / span
        return Stride(
            times.item(-1),
            span,
            estimated,
            span / len(shares) if late else 0.0,
            orientation / np.linalg.norm(orientation),
            position,
            mean_speeds,
            end_speeds,
            blur,
            np.asarray((contacts > 0).any(axis=0)),
            np.where(limp, np.nan, spring),
            speed - target_speeds[0],
            later,
            shares.dot(efforts[1:]),
            shares.dot(np.abs(np.diff(efforts, axis=0))),
            weights.dot(direction),
            1 - weights.dot(direction**2),
            (positions[:, joints].min(axis=0) < low) | (positions[:, joints].max(axis=0) > high),
        )

    def _targets(self, start: float, span: float, known: float) -> tuple[Floats, Floats]:
        """(1 + DELAYS, joints): the servos' mean targets, and the speeds that they are told, if they follow those."""
        steps = max(round(span / TIMESTEP), 1)
        at = start + span * np.arange(steps + 1) / steps - np.append(0, DELAYS)[:, None]
        targets = self._drive.targets(self._kept[0], self._kept[6], at.ravel(), known).reshape(*at.shape, -1)
        speeds = (targets[:, -1] - targets[:, 0]) / span
        return targets[:, :-1].mean(axis=1), 0 * speeds if self._lead is None else speeds
