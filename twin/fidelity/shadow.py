"""The twin that follows the robot's commands, and is put back on the measurement once every horizon."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.fidelity.tracked_objects import ObjectStates, TrackedObjects
from twindeck.twin.physics.arm import TIMESTEP
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.servo import ServoedArm, step_times
from twindeck.twin.spec.calibration_residual import LearnedResidual

_MOST_OWED = 6  # stretches, which on a live robot are single blocks


class Trajectory(NamedTuple):
    """At a block's samples."""

    position: Floats
    velocity: Floats
    objects: Floats  # (samples, 7 for each of ``TrackedObjects.moved``), NaN where the twin does not have one
    base: Floats | None = None  # (samples, 13), of one that moves

    def part(self, rows: slice) -> "Trajectory":
        base = None if self.base is None else self.base[rows]
        return Trajectory(self.position[rows], self.velocity[rows], self.objects[rows], base)


class ShadowStretch(NamedTuple):
    """Blocks in a row that one twin has run through. There is no ``track`` where there are no commands."""

    track: Trajectory | None
    bounds: list[int]  # the rows at which they begin and end


def tracks_of(stretches: Iterable[ShadowStretch]) -> Iterator[Trajectory | None]:
    """For each block."""
    for track, bounds in stretches:
        if track is None or len(bounds) == 2:
            yield from [track] * (len(bounds) - 1)
        else:
            yield from (track.part(slice(start, end + 1)) for start, end in itertools.pairwise(bounds))


def has_contacts(model: Model) -> bool:
    """Whether the twins touch things: a walker's do, and those whose task tracks its objects or allows contacts."""
    if model.arm.floating:
        return model.arm.walks
    return bool(TrackedObjects(model).names or (model.cell.task and model.cell.task.allowed_contacts))


class Twin(ServoedArm):
    def restart(self, position: Floats, velocity: Floats, objects: ObjectStates) -> None:
        self.anchor(position, velocity)

    def run(self, targets: Floats, lengths: Floats, counts: list[int]) -> Trajectory:
        positions, velocities = self._step(targets, lengths, counts)
        if self.unstable:
            positions[:] = velocities[:] = np.nan
        return self._trajectory(positions, velocities)

    def _trajectory(self, positions: Floats, velocities: Floats) -> Trajectory:
        """From MuJoCo's ``qpos`` and ``qvel``."""
        arm = self._arm
        return Trajectory(positions.take(arm.qpos, axis=1), velocities.take(arm.dofs, axis=1), positions[:, :0])


class _TwinWithObjects(Twin):
    def __init__(self, objects: TrackedObjects, residual: LearnedResidual | None) -> None:
        arm = objects.scene_arm()
        super().__init__(arm, residual, contacts=True)
        self._objects = objects
        self._scene = SceneState(arm, self._data)
        starts = np.array([arm.model.jnt_qposadr[arm.model.body(name).jntadr[0]] for name in objects.moved], np.intp)
        self._poses = (starts[:, None] + np.arange(7)).ravel()
        self._seen = np.zeros(len(self._poses), bool)

    def restart(self, position: Floats, velocity: Floats, objects: ObjectStates) -> None:
        self.anchor(position, velocity)
        self._objects.place(self._scene, objects)
        self._seen = np.repeat([name in objects for name in self._objects.moved], 7)

    def _trajectory(self, positions: Floats, velocities: Floats) -> Trajectory:
        objects = np.where(self._seen, positions.take(self._poses, axis=1), np.nan)
        return super()._trajectory(positions, velocities)._replace(objects=objects)


class Shadow:
    """Two twins take turns, half a horizon apart, and the older one is shown.

    What is shown has then always run free for between half a horizon and a whole one. A single twin would agree
    perfectly after each anchoring, and its ghost would twitch.
    """

    def __init__(self, model: Model) -> None:
        self._arm = arm = model.arm
        self._drive = model.drive
        self._residual = model.residual
        self._horizon = model.cell.fidelity.horizon
        self.objects = TrackedObjects(model)
        self._contacts = has_contacts(model)
        self._twins = [self._new_twin() for _ in range(2)]
        self._owed: list[tuple[Floats, Floats]] = []
        """The targets and lengths of steps that the younger twin has yet to take. Several blocks' cost less at once."""
        self._turn: int | None = None
        self._broke_at = -math.inf
        self._lacks_objects = False
        self._times = np.zeros(0)
        self._commands = np.zeros((0, len(arm.joints)))

    def follow(self, run: BlockRun) -> list[Trajectory | None]:
        """For each block. None where there are no commands."""
        return list(tracks_of(self.stretches(run)))

    def stretches(self, run: BlockRun) -> list[ShadowStretch]:
        uncommanded = self._unguided(run)
        starts = run.time[run.starts].tolist()
        turns = [math.floor(2 * time / self._horizon + 1e-4) for time in starts]
        if len(run.time) == 1:
            self._broke_at = run.time.item(0)
        seen = [self.objects.at(time, self._broke_at) for time in starts]
        position = filled(run.position, self._arm.rest)
        command = filled(run.command, position)
        bounds = [0, *run.ends.tolist()]
        stretches = []
        done = 0
        for (no_commands, turn, _), alike in itertools.groupby(zip(uncommanded, turns, map(bool, seen), strict=True)):
            objects = seen[done]
            own = bounds[done : done + len(list(alike)) + 1]
            done += len(own) - 1
            first, last = own[0], own[-1]
            if no_commands:
                self._turn = None
                stretches.append(ShadowStretch(None, own))
                continue
            if self._turn is None or first == last or (objects and self._lacks_objects):
                self._begin(run.time.item(first), filled(run.velocity[first], 0.0), command[first], objects)
                self._restart(self._twins, run, first, objects)
            elif turn != self._turn:
                self._catch_up()
                self._twins.reverse()
                self._restart(self._twins[1:], run, first, objects)
            self._turn = turn
            if first == last:
                unseen = np.full((1, 7 * len(self.objects.moved)), np.nan)
                anchored = Trajectory(position, filled(run.velocity, 0.0), unseen, run.base.state if run.base else None)
                return [ShadowStretch(anchored, own)]
            known = run.time.take(own[1:]).repeat([end - start for start, end in itertools.pairwise(own)])
            whole = self._step(run.time[first : last + 1], command[first + 1 : last + 1], known)
            stretches.append(ShadowStretch(whole, [row - first for row in own]))
        return stretches

    def _new_twin(self) -> Twin:
        if self.objects.names:
            return _TwinWithObjects(self.objects, self._residual)
        return Twin(self._arm, self._residual, contacts=self._contacts)

    def _unguided(self, run: BlockRun) -> list[bool]:
        """For each block, whether it lacks what a twin needs."""
        return list(np.isnan(run.over_blocks(np.maximum, run.command[:, : self._arm.chain].sum(axis=1))).tolist())

    def _restart(self, twins: list[Twin], run: BlockRun, row: int, objects: ObjectStates) -> None:
        for twin in twins:
            twin.restart(filled(run.position[row], self._arm.rest), filled(run.velocity[row], 0.0), objects)

    def _begin(self, time: float, velocity: Floats, command: Floats, objects: ObjectStates) -> None:
        """The commands that are still on their way were not seen, so they are taken to have kept up the speed."""
        ago = np.array([self._drive.delay + TIMESTEP, 0.0])
        self._times = time - ago
        self._commands = command + self._drive.offset - np.outer(ago, velocity)
        self._lacks_objects = not objects
        self._owed = []

    def _catch_up(self) -> None:
        if self._owed:
            targets, lengths = map(np.concatenate, zip(*self._owed, strict=True))
            self._twins[1].follow(targets, lengths, [len(targets)])
            self._owed = []

    def _step(self, times: Floats, commands: Floats, known: Floats) -> Trajectory:
        """``known`` is when each sample's block ends. A live twin has no later command, so neither may this."""
        keep = max(0, int(self._times.searchsorted(times[0] - self._drive.delay)) - 1)
        self._times = np.concatenate([self._times[keep:], times[1:]])
        self._commands = np.concatenate(
            [self._commands[keep:], self._drive.through_gears(commands, self._commands[-1])]
        )
        starts, lengths, counts = step_times(times)
        targets = self._drive.targets(self._times, self._commands, starts, known.repeat(counts))
        self._owed.append((targets, lengths))
        if len(self._owed) >= _MOST_OWED:
            self._catch_up()
        return self._twins[0].run(targets, lengths, [0, *counts])
