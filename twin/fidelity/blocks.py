"""Samples gathered into blocks of about 20 ms, the unit in which the twin judges and the window draws.

Blocks end at fixed times on the robot's clock. Whatever needs no memory of the block before is worked out for a whole
run of them at once, and the numbers do not depend on how long a run is.
"""

import math
from array import array
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from twindeck.comms.messages import BaseMessage, Sample
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.fidelity.base_track import BaseRun, BaseTrack
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.arm import Arm

BLOCK_SECONDS = 0.02
_ABSURD = 1e6
_NO_FORCE = (math.nan,) * 3


@dataclass(frozen=True)
class BlockRun:
    """Blocks in a row. Arrays are (samples, joints), NaN where not measured.

    Each block reaches from its row in ``starts``, which is the last of the block before, to its row in ``ends``. The
    first sample after a gap is a run of its own, with one block that has no span.
    """

    time: Floats
    position: Floats
    velocity: Floats
    effort: Floats
    command: Floats
    starts: Indices
    ends: Indices
    spans: Floats
    force: Floats  # (blocks, 3)
    base: BaseRun | None = None  # of a robot whose base moves

    def means(self, values: Floats) -> Floats:
        """Over the time of each block, for values with a row for each sample."""
        column = (-1, *[1] * (values.ndim - 1))
        areas = (self.time[1:] - self.time[:-1]).reshape(column) * (values[1:] + values[:-1])
        return np.asarray(np.add.reduceat(areas, self.starts) / (2 * self.spans.reshape(column)))

    def over_blocks(self, pick: np.ufunc, values: Floats) -> Floats:
        """Such as each block's least or greatest."""
        return np.asarray(pick(pick.reduceat(values, self.starts), values[self.ends]))


class Blocks:
    """``columns`` says where each wanted joint is in a sample, or -1. The first ``needed`` of them must be measured."""

    def __init__(
        self, columns: list[int], width: int, needed: int, continuous: list[bool], base: BaseTrack | None = None
    ) -> None:
        self.base = base
        self._columns = np.array(columns)
        self._needed = columns[:needed]
        self._needed_of = itemgetter(*self._needed) if needed > 1 else lambda row: [row[each] for each in self._needed]
        self._continuous = np.flatnonzero(continuous)
        self._nothing = [math.nan] * width
        self._times: list[float] = []
        self._values = array("d")
        self._ends: list[int] = []
        self._forces: list[tuple[float, float, float]] = []
        self._runs: list[BlockRun] = []
        self._last: tuple[float, Floats] | None = None
        self._newest = -math.inf
        self._slot = 0
        self.unreadable: int | None = None
        """The joint whose missing position made the newest sample useless."""
        self._command = self._nothing
        self._command_time = -math.inf

    @classmethod
    def of(cls, arm: Arm, columns: list[int] | None = None, width: int = 0) -> "Blocks":
        """By default, for samples with the arm's own joints."""
        columns = columns or list(range(len(arm.joints)))
        base = BaseTrack(arm, columns) if arm.floating else None
        return cls(columns, width or len(columns), arm.chain, arm.continuous.tolist(), base)

    def hear(self, message: BaseMessage) -> None:
        """It counts from the next sample on."""
        if self.base is not None:
            self.base.hear(message)

    def add(self, time: float, sample: Sample) -> bool:
        """``time`` is the sample's place on the timeline. Returns whether the sample completes a block."""
        position = sample.position
        needed = self._needed
        nothing = self._nothing
        if sample.command and not math.isnan(sum(self._needed_of(sample.command))):
            self._command = sample.command
            self._command_time = time
        if time <= self._newest:
            return False
        self.unreadable = None
        if not math.hypot(*self._needed_of(position)) < _ABSURD:
            self.unreadable = next((at for at, column in enumerate(needed) if not abs(position[column]) < _ABSURD), 0)
            return False
        if time - self._newest > GAP_SECONDS:
            self.restart()
        # A command stays in force until the next one, but not across a long silence.
        command = self._command if time - self._command_time < GAP_SECONDS else sample.command or nothing
        self._times.append(time)
        self._values.fromlist(position + (sample.velocity or nothing) + (sample.effort or nothing) + command)
        self._newest = time
        if self.base is not None:
            self.base.add(time, sample)
        slot = math.floor(time / BLOCK_SECONDS + 1e-4)
        if self._last is not None and slot == self._slot:
            return False
        self._slot = slot
        self._ends.append(len(self._times))
        self._forces.append(sample.force or _NO_FORCE)
        if self._last is None:
            self._finish()
        return True

    def take(self) -> list[BlockRun]:
        """The blocks that have been completed since the last call."""
        self._finish()
        runs = self._runs
        self._runs = []
        return runs

    def restart(self) -> None:
        """The next sample does not continue those before."""
        self._finish()
        self._times = []
        self._values = array("d")
        self._last = None
        if self.base is not None:
            self.base.restart()

    def _finish(self) -> None:
        if not self._ends:
            return
        count = self._ends[-1]
        width = len(self._nothing)
        bounds = np.array([0, *self._ends])
        rows = np.array(self._values[: 4 * width * count]).reshape(count, 4, width).take(self._columns, axis=2)
        rows[(np.abs(rows) > _ABSURD) | (self._columns < 0)] = np.nan
        if self._last is None:
            times = np.array(self._times[:count])
            bounds = np.zeros_like(bounds)
        else:
            times = np.array([self._last[0], *self._times[:count]])
            rows = np.concatenate([self._last[1], rows])
        if len(self._continuous):
            self._unwrap(rows)
        unknown = np.isnan(rows[1:, 1])
        if unknown.any():  # speeds that were not measured come from the positions
            rows[1:, 1][unknown] = ((rows[1:, 0] - rows[:-1, 0]) / (times[1:] - times[:-1])[:, None])[unknown]
        starts = bounds[:-1]
        ends = bounds[1:]
        position, velocity, effort, command = rows.swapaxes(0, 1)
        spans = times[ends] - times[starts]
        forces = np.array(self._forces)
        base = self.base.along(times) if self.base is not None else None
        self._runs.append(BlockRun(times, position, velocity, effort, command, starts, ends, spans, forces, base))
        self._last = (times.item(-1), rows[-1:])
        self._ends = []
        self._forces = []
        del self._times[:count], self._values[: 4 * width * count]

    def _unwrap(self, rows: Floats) -> None:
        """A continuous joint that passes ±π has not spun round, and neither has its command."""
        joints = self._continuous
        position = rows[:, 0, joints]
        turns = np.nan_to_num(np.rint(np.diff(position, axis=0, prepend=position[:1]) / math.tau)).cumsum(axis=0)
        rows[:, 0, joints] = position = position - math.tau * turns
        rows[:, 3, joints] -= math.tau * np.nan_to_num(np.rint((rows[:, 3, joints] - position) / math.tau))


def filled(values: Floats, fallback: Floats | float) -> Floats:
    """In place of each NaN."""
    return np.where(np.isnan(values), fallback, values)
