"""A map file says which of a table's columns hold what, and in which units. Nothing is guessed."""

import re
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from twindeck.comms.messages import MAX_JOINTS, MOST_OBJECTS, Finite, Name
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.sheet import open_sheet
from twindeck.twin.importers.times import seconds
from twindeck.twin.importers.units import factor
from twindeck.twin.logs.joint_log import COLUMNS, JointLog
from twindeck.twin.spec.cell import Section

Column = Annotated[int, Meta(ge=0)] | str
"""A name from the header, or a place counted from 0."""
NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+−]?\d+)?|nan")


class TimeColumn(Section, frozen=True):
    column: Column
    unit: str


class SignalColumns(Section, frozen=True, omit_defaults=True):
    """In ``unit``, a value is ``gain`` times the cell, plus ``offset``."""

    columns: tuple[Column, ...] | str  # one for each joint, or a name in which {} counts up from ``first``
    unit: str
    first: int = 1
    gain: tuple[Finite, ...] | Finite = 1.0
    offset: tuple[Finite, ...] | Finite = 0.0

    def each_column(self, count: int) -> tuple[Column, ...]:
        if isinstance(self.columns, str):
            return tuple(self.columns.replace("{}", str(self.first + index)) for index in range(count))
        return self.columns


class ObjectColumns(Section, frozen=True, omit_defaults=True):
    """The names of the signals that hold an object's pose in the robot's base frame."""

    position: tuple[Name, Name, Name]
    unit: Literal["m", "mm"]
    orientation: tuple[Name, Name, Name, Name] | None = None  # w, x, y, z
    yaw: Name = ""
    yaw_unit: Literal["rad", "deg"] = "rad"

    def __post_init__(self) -> None:
        if self.orientation and self.yaw:
            raise ValueError("give an object's orientation or its yaw, and not both")


class Map(Section, frozen=True, omit_defaults=True):
    """Either the columns, or just the ``angles`` and ``objects`` of a log whose columns are recognised."""

    format: Literal[1]
    angles: Literal["", "rad", "deg", "normalised", "ticks"] = ""
    joints: Annotated[tuple[Name, ...], Meta(max_length=MAX_JOINTS)] = ()
    time: TimeColumn | None = None
    position: SignalColumns | None = None
    velocity: SignalColumns | None = None
    effort: SignalColumns | None = None
    command: SignalColumns | None = None
    temperature: SignalColumns | None = None
    robot: Literal["", "ur5e", "ur10e", "so101"] = ""
    objects: Annotated[dict[Name, ObjectColumns], Meta(max_length=MOST_OBJECTS)] = field(default_factory=dict)

    def __post_init__(self) -> None:
        count = len(self.joints)
        needed = (self.joints, self.time, self.position)
        has_columns = any(needed) or self.signals
        complete = all(needed) and not self.angles if has_columns else self.angles or self.objects
        if not complete:
            raise ValueError("a map needs joints, time and position, or else angles alone")
        if len(set(self.joints)) != count:
            raise ValueError("two joints have the same name")
        for name, signal in self.signals.items():
            lists = (set(signal.each_column(count)), signal.gain, signal.offset)
            if any(not isinstance(each, float) and len(each) != count for each in lists):
                raise ValueError(
                    f"{name} needs a column of its own, and any gain or offset, for each of {count} joints"
                )

    @property
    def signals(self) -> dict[str, SignalColumns]:
        return {name: signal for name in COLUMNS if (signal := getattr(self, name)) is not None}


def read_mapped(path: Path, plan: Map, clock: TimeColumn, map_file: object, rows: int | None = None) -> JointLog:
    count = len(plan.joints)
    wanted = [clock.column, *(column for signal in plan.signals.values() for column in signal.each_column(count))]
    if names := [column.lower() for column in wanted if isinstance(column, str)]:
        sheet = open_sheet(
            path, lambda cells: len(cells) > 1 and names[0] in cells, f"the map's {listed(names, 3)}", rows=rows
        )
    else:
        width = max(column for column in wanted if isinstance(column, int)) + 1

        def is_data(cells: list[str]) -> bool:
            # Not all of them, or a first row with one bad cell would pass for a title, and be lost.
            numbers = sum(bool(NUMBER.fullmatch(cells[int(each)])) for each in wanted if len(cells) >= width)
            return 2 * numbers >= len(wanted)

        sheet = open_sheet(path, is_data, f"the {width} columns of numbers that the map needs", headed=False, rows=rows)

    def named(column: Column) -> str:
        if isinstance(column, int) and column >= len(sheet.names):
            raise InputError(f"{path} has no column {column}: it has {len(sheet.names)}, counted from 0")
        return sheet.names[column] if isinstance(column, int) else column.lower()

    values = {}
    for quantity, signal in plan.signals.items():
        cells = np.stack([sheet.numbers(named(column)) for column in signal.each_column(count)], axis=1)
        values[quantity] = (cells * signal.gain + signal.offset) * factor(quantity, signal.unit, map_file)
    time = seconds(sheet, named(clock.column), factor("time", clock.unit, map_file))
    others = (sheet.others(time, set(map(named, wanted))),)
    return JointLog(plan.joints, time, values, warnings=tuple(sheet.warnings), robot=plan.robot, others=others)
