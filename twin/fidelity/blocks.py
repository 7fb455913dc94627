"""Samples gathered into blocks of about 20 ms, the unit in which the twin works and the window draws.

Blocks end at fixed times on the robot's clock, so the numbers do not depend on how the samples were delivered.
"""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.comms.messages import Sample
from twindeck.twin.arrays import Floats
from twindeck.twin.logs.timeline import GAP_SECONDS

BLOCK_SECONDS = 0.02
_ABSURD = 1e6


@dataclass(frozen=True)
class Block:
    """Arrays are (samples, joints), NaN where not measured. The first row is the last of the block before.

    After a gap there is no such row, and the block is a single sample.
    """

    time: Floats
    position: Floats
    velocity: Floats
    effort: Floats
    command: Floats
    force: Floats | None

    @property
    def span(self) -> float:
        return float(self.time[-1] - self.time[0])


class Blocks:
    """``columns`` says where each wanted joint is in a sample, or -1. The first ``needed`` of them must be measured."""

    def __init__(self, columns: list[int], width: int, needed: int, continuous: list[bool]) -> None:
        self._columns, self._needed = np.array(columns), columns[:needed]
        self._continuous = np.array(continuous)
        self._nothing = [math.nan] * width
        self._times: list[float] = []
        self._rows: list[list[list[float]]] = []
        self._last: Floats | None = None
        self._last_time = -math.inf
        self.unreadable: int | None = None
        """The joint whose missing position made the newest sample useless."""
        self._command, self._command_time = self._nothing, -math.inf

    def add(self, time: float, sample: Sample) -> Block | None:
        """``time`` is the sample's place on the timeline. Returns the block that the sample completes."""
        if sample.command and (total := sum(sample.command[column] for column in self._needed)) == total:
            self._command, self._command_time = sample.command, time
        newest = self._times[-1] if self._times else self._last_time
        if time <= newest:
            return None
        missing = (index for index, column in enumerate(self._needed) if not abs(sample.position[column]) < _ABSURD)
        self.unreadable = next(missing, None)
        if self.unreadable is not None:
            return None
        if time - newest > GAP_SECONDS:
            self.restart()
        # A command stays in force until the next one, but not across a long silence.
        command = self._command if time - self._command_time < GAP_SECONDS else sample.command or self._nothing
        self._times.append(time)
        self._rows.append([sample.position, sample.velocity or self._nothing, sample.effort or self._nothing, command])
        if self._last is not None and _slot(time) == _slot(self._last_time):
            return None
        return self._finish(sample)

    def restart(self) -> None:
        """The next sample does not continue those before."""
        self._times, self._rows, self._last = [], [], None

    def _finish(self, sample: Sample) -> Block:
        rows = np.array(self._rows)[:, :, self._columns]
        rows[(np.abs(rows) > _ABSURD) | (self._columns < 0)] = np.nan
        times = np.array(self._times if self._last is None else [self._last_time, *self._times])
        if self._last is not None:
            rows = np.concatenate([self._last[None], rows])
        if self._continuous.any():
            self._unwrap(rows)
        unknown = np.isnan(rows[1:, 1])
        if unknown.any():
            rows[1:, 1][unknown] = (np.diff(rows[:, 0], axis=0) / np.diff(times)[:, None])[unknown]
        self._times, self._rows, self._last, self._last_time = [], [], rows[-1], float(times[-1])
        force = None if sample.force is None else np.array(sample.force)
        return Block(times, rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3], force)

    def _unwrap(self, rows: Floats) -> None:
        """A continuous joint that passes ±π has not spun round, and neither has its command."""
        joints = self._continuous
        position = rows[:, 0, joints]
        turns = np.nan_to_num(np.rint(np.diff(position, axis=0, prepend=position[:1]) / math.tau)).cumsum(axis=0)
        rows[:, 0, joints] = position = position - math.tau * turns
        rows[:, 3, joints] -= math.tau * np.nan_to_num(np.rint((rows[:, 3, joints] - position) / math.tau))


def _slot(time: float) -> int:
    return math.floor(time / BLOCK_SECONDS + 1e-4)
