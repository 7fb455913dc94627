"""Joint states as arrays: a whole log, or one piece of a long one."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from twindeck.comms.messages import BaseMessage, Break, EpisodeEnded, Picture, Sample, Temperatures
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.logs.base_signals import BaseMessages
from twindeck.twin.logs.picture_index import PictureIndex

QUANTITIES = ("position", "velocity", "effort", "command")
"""What a sample holds."""
COLUMNS = (*QUANTITIES, "temperature")


@dataclass(frozen=True)
class Signals:
    """Columns that are not joint states. The ``values`` can be plotted. What is ``verbatim`` is text, for exports."""

    time: Floats
    values: Mapping[str, Floats]
    verbatim: Mapping[str, NDArray[np.object_]] = field(default_factory=dict)

    def take(self, rows: Indices) -> "Signals":
        values = {name: column[rows] for name, column in self.values.items()}
        return Signals(self.time[rows], values, {name: column[rows] for name, column in self.verbatim.items()})


class Clip(Struct, frozen=True):
    """From ``start`` to ``end`` of the log, a camera's video is in this file, from ``offset`` seconds in."""

    camera: str
    path: str
    start: float
    end: float
    offset: float
    array: str = ""  # in an HDF5 file, the one whose rows are the frames


@dataclass(frozen=True)
class JointLog:
    """``time`` is seconds on the log's timeline. Quantities are (samples, joints) in SI units, NaN if not measured.

    Where ``units`` says otherwise, the numbers are the file's own: from an importer, or because they are left open.
    """

    joints: tuple[str, ...]
    time: Floats
    values: Mapping[str, Floats]
    force: Floats | None = None  # (samples, 3), from a sensor at the tool
    warnings: tuple[str, ...] = ()
    robot: str = ""  # the built-in robot that the log is known to be from
    aliases: Mapping[str, str] = field(default_factory=dict)  # what the model calls each joint
    units: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of each joint's, and one of the time
    nm_per_amp: Floats | None = None  # where the log gives it
    epoch: float | None = None  # Unix time at the timeline's zero
    events: tuple[Break | EpisodeEnded, ...] = ()
    others: tuple[Signals, ...] = ()
    clips: tuple[Clip, ...] = ()
    pictures: tuple[Picture, ...] = ()
    picture_index: PictureIndex | None = None  # of a bag, whose pictures stay in its files
    base: Mapping[str, Floats] = field(default_factory=dict)  # of one that moves: see ``base_signals``. On these rows.

    def quantity(self, name: str) -> Floats:
        return self.values[name] if name in self.values else np.full((len(self.time), len(self.joints)), np.nan)

    def units_of(self, name: str) -> tuple[str, ...]:
        return self.units.get(name) or ("",) * (1 if name == "time" else len(self.joints))

    def take(self, rows: Indices) -> "JointLog":
        """With the same rows of the signals that share its times."""
        time = self.time[rows]
        others = tuple(
            replace(each.take(rows), time=time) if np.array_equal(each.time, self.time, equal_nan=True) else each
            for each in self.others
        )
        values = {name: array[rows] for name, array in self.values.items()}
        force = None if self.force is None else self.force[rows]
        base = {name: column[rows] for name, column in self.base.items()}
        return replace(self, time=time, values=values, force=force, others=others, base=base)

    def select(self, joints: Sequence[str]) -> "JointLog":
        """These joints, in this order. One that the log lacks is not measured."""
        if tuple(joints) == self.joints:
            return self
        columns = np.array([self.joints.index(joint) if joint in self.joints else -1 for joint in joints], np.intp)
        values = {name: np.where(columns < 0, np.nan, array[:, columns]) for name, array in self.values.items()}
        units = {
            name: each if name == "time" else tuple(each[column] if column >= 0 else "" for column in columns)
            for name, each in self.units.items()
        }
        return replace(self, joints=tuple(joints), values=values, units=units)

    def columns(self) -> dict[str, Floats]:
        """The table format's columns, without those that were never measured. One that is not SI says so."""
        found = {"time": self.time}
        units = self.open_units()
        for index, joint in enumerate(self.joints):
            for name in COLUMNS:
                if name in self.values and not np.isnan(self.values[name][:, index]).all():
                    column = f"{joint}.{name}"
                    found[f"{column} ({units[column]})" if column in units else column] = self.values[name][:, index]
        return {**found, **self.base}

    def open_units(self) -> dict[str, str]:
        """For each column that is not known to be in SI units, what it is in."""
        names = {
            name: ["time"] if name == "time" else [f"{each}.{name}" for each in self.joints] for name in self.units
        }
        return {
            column: unit for name in names for column, unit in zip(names[name], self.units[name], strict=True) if unit
        }

    def force_columns(self) -> dict[str, Floats]:
        if self.force is None or np.isnan(self.force).all():
            return {}
        return {f"sensor.force_{axis}": values for axis, values in zip("xyz", self.force.T, strict=True)}

    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest value of each joint's quantities or, where there is no joint, of each signal."""
        found = {"time": (float(self.time.min()), float(self.time.max()))}
        ends = {name: (_extreme(np.fmin, array), _extreme(np.fmax, array)) for name, array in self.values.items()}
        for index, joint in enumerate(self.joints):
            for name in COLUMNS:
                if name in ends and not math.isnan(ends[name][0][index]):
                    found[f"{joint}.{name}"] = ends[name][0][index], ends[name][1][index]
        for signals in [self.base] if self.joints else [each.values for each in self.others]:
            measured = {name: column for name, column in signals.items() if np.isfinite(column).any()}
            found |= {name: (float(np.nanmin(each)), float(np.nanmax(each))) for name, each in measured.items()}
        return found

    def messages(self) -> Iterator[Sample | Temperatures | Break | EpisodeEnded | BaseMessage]:
        arrays = [None if np.isnan(each).all() else each for each in map(self.quantity, QUANTITIES)]
        temperature = self.quantity("temperature")
        told = math.inf if np.isnan(self.quantity("temperature")).all() else -1.0
        events = deque(sorted(self.events, key=lambda each: each.time))
        base = BaseMessages(self.time, self.base) if self.base else None
        for row, time in enumerate(self.time.tolist()):
            while events and _comes_before(events[0], time):
                yield events.popleft()
            if time >= told + 1:
                told = time
                yield Temperatures(time, [None if math.isnan(each) else each for each in temperature[row].tolist()])
            if base is not None:
                yield from base.at(row)
            lists: list[list[float]] = [[] if each is None else each[row].tolist() for each in arrays]
            position, velocity, effort, command = lists
            known = self.force is not None and np.isfinite(self.force[row]).all()
            force = tuple(self.force[row].tolist()) if self.force is not None and known else None
            yield Sample(time, position or [math.nan] * len(self.joints), velocity, effort, command, force)
        yield from events


def _comes_before(event: Break | EpisodeEnded, time: float) -> bool:
    """Than the sample at that time. An episode ends after its last sample."""
    return event.time <= (time - 1e-7 if isinstance(event, EpisodeEnded) else time)


def _extreme(pick: np.ufunc, values: Floats) -> list[float]:
    """Of each column. numpy is slow across short rows, so most are first laid side by side."""
    whole = len(values) // 128 * 128
    width = values.shape[1]
    folded = pick.reduce(values[:whole].reshape(-1, 128 * width), initial=np.nan).reshape(128, width)
    return list(pick.reduce(np.concatenate([folded, values[whole:]])).tolist())


def concatenated(pieces: Iterable[JointLog]) -> JointLog:
    """With ``time`` from the first sample."""
    logs = list(pieces)
    joints = tuple(dict.fromkeys(joint for log in logs for joint in log.joints))
    logs = [log.select(joints) for log in logs]
    measured = [name for name in COLUMNS if any(name in log.values for log in logs)]
    time = np.concatenate([log.time for log in logs])
    first = logs[0]
    units = {
        name: tuple(map(max, zip(*(log.units_of(name) for log in logs), strict=True))) for name in ("time", *measured)
    }
    forces = [np.full((len(log.time), 3), np.nan) if log.force is None else log.force for log in logs]
    return replace(
        first,
        units={name: each for name, each in units.items() if any(each) or name in first.units},
        time=(time - time[0]).round(9),
        values={name: np.concatenate([log.quantity(name) for log in logs]) for name in measured},
        force=np.concatenate(forces) if any(log.force is not None for log in logs) else None,
        events=tuple(
            structs.replace(event, time=round(event.time - time.item(0), 9)) for log in logs for event in log.events
        ),
        base={
            name: np.concatenate([log.base.get(name, np.nan * log.time) for log in logs])
            for name in dict.fromkeys(name for log in logs for name in log.base)
        },
        others=tuple(replace(each, time=(each.time - time[0]).round(9)) for log in logs for each in log.others),
    )


class Log(Protocol):
    """What is read in pieces, so that its length costs no memory. ``warnings`` is complete after one reading."""

    @property
    def warnings(self) -> tuple[str, ...]: ...

    @property
    def progress(self) -> float:
        """How much of it the pieces so far have covered."""

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        """At least one, and none empty. The ``others`` signals may be left out unless they are asked for."""


@dataclass(frozen=True)
class LoadedLog:
    """A log that is read in one piece."""

    log: JointLog
    progress = 1.0

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.log.warnings

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        yield self.log


@dataclass(frozen=True)
class LogInUnits:
    """A log whose pieces do not say which units it was written in."""

    log: Log
    units: Mapping[str, tuple[str, ...]]

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.log.warnings

    @property
    def progress(self) -> float:
        return self.log.progress

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        for piece in self.log.pieces(others=others):
            fitting = {name: each for name, each in self.units.items() if len(each) == len(piece.units_of(name))}
            yield replace(piece, units=fitting)
