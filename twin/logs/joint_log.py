"""Joint states as arrays: a whole log, or one piece of a long one."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from twindeck.comms.messages import Break, EpisodeEnded, Picture, Sample, Temperatures
from twindeck.twin.arrays import Floats, Indices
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


@dataclass(frozen=True)
class JointLog:
    """``time`` is seconds on the log's timeline. Quantities are (samples, joints) in SI units, NaN if not measured."""

    joints: tuple[str, ...]
    time: Floats
    values: Mapping[str, Floats]
    force: Floats | None = None  # (samples, 3), from a sensor at the tool
    warnings: tuple[str, ...] = ()
    robot: str = ""  # the built-in robot that the log is known to be from
    aliases: Mapping[str, str] = field(default_factory=dict)  # what models usually call each joint
    epoch: float | None = None  # Unix time at the timeline's zero
    events: tuple[Break | EpisodeEnded, ...] = ()
    others: tuple[Signals, ...] = ()
    clips: tuple[Clip, ...] = ()
    pictures: tuple[Picture, ...] = ()
    picture_index: PictureIndex | None = None  # of a bag, whose pictures stay in its files

    def quantity(self, name: str) -> Floats:
        return self.values[name] if name in self.values else np.full((len(self.time), len(self.joints)), np.nan)

    def select(self, joints: Sequence[str]) -> "JointLog":
        """These joints, in this order. One that the log lacks is not measured."""
        if tuple(joints) == self.joints:
            return self
        columns = np.array([self.joints.index(joint) if joint in self.joints else -1 for joint in joints])
        values = {name: np.where(columns < 0, np.nan, array[:, columns]) for name, array in self.values.items()}
        return replace(self, joints=tuple(joints), values=values)

    def columns(self) -> dict[str, Floats]:
        """The table format's columns, without those that were never measured."""
        found = {"time": self.time}
        for index, joint in enumerate(self.joints):
            for name in COLUMNS:
                if name in self.values and not np.isnan(self.values[name][:, index]).all():
                    found[f"{joint}.{name}"] = self.values[name][:, index]
        return found

    def force_columns(self) -> dict[str, Floats]:
        if self.force is None or np.isnan(self.force).all():
            return {}
        return {f"sensor.force_{axis}": values for axis, values in zip("xyz", self.force.T, strict=True)}

    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and greatest value in each of ``columns``."""
        found = {"time": (float(self.time.min()), float(self.time.max()))}
        ends = {name: (_extreme(np.fmin, array), _extreme(np.fmax, array)) for name, array in self.values.items()}
        for index, joint in enumerate(self.joints):
            for name in COLUMNS:
                if name in ends and not math.isnan(ends[name][0][index]):
                    found[f"{joint}.{name}"] = ends[name][0][index], ends[name][1][index]
        return found

    def messages(self) -> Iterator[Sample | Temperatures | Break | EpisodeEnded]:
        arrays = [None if np.isnan(each).all() else each for each in map(self.quantity, QUANTITIES)]
        temperature = self.quantity("temperature")
        told = math.inf if np.isnan(self.quantity("temperature")).all() else -1.0
        events = deque(sorted(self.events, key=lambda each: each.time))
        for row, time in enumerate(self.time.tolist()):
            while events and _comes_before(events[0], time):
                yield events.popleft()
            if time >= told + 1:
                told = time
                yield Temperatures(time, [None if math.isnan(each) else each for each in temperature[row].tolist()])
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
    forces = [np.full((len(log.time), 3), np.nan) if log.force is None else log.force for log in logs]
    return replace(
        first,
        time=(time - time[0]).round(9),
        values={name: np.concatenate([log.quantity(name) for log in logs]) for name in measured},
        force=np.concatenate(forces) if any(log.force is not None for log in logs) else None,
        events=tuple(
            structs.replace(event, time=round(event.time - time.item(0), 9)) for log in logs for event in log.events
        ),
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
