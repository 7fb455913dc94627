"""A map file says which of a table's columns hold what, and in which units. Nothing is guessed."""

import re
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from twindeck.comms.messages import MAX_JOINTS, Finite, Name
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.sheet import Sheet
from twindeck.twin.importers.table import seconds
from twindeck.twin.importers.units import factor
from twindeck.twin.logs.joint_log import COLUMNS, JointLog
from twindeck.twin.spec.cell import Section
from twindeck.twin.spec.loading import read_toml

Column = Annotated[int, Meta(ge=0)] | str
"""A name from the header, or a place counted from 0."""
_NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+−]?\d+)?|nan")


class Clock(Section, frozen=True):
    column: Column
    unit: str


class Signal(Section, frozen=True):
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


class Map(Section, frozen=True):
    format: Literal[1]
    joints: Annotated[tuple[Name, ...], Meta(min_length=1, max_length=MAX_JOINTS)]
    time: Clock
    position: Signal
    velocity: Signal | None = None
    effort: Signal | None = None
    command: Signal | None = None
    temperature: Signal | None = None
    robot: Literal["", "ur5e", "ur10e", "so101"] = ""

    def __post_init__(self) -> None:
        count = len(self.joints)
        if len(set(self.joints)) != count:
            raise ValueError("two joints have the same name")
        for name, signal in self.signals.items():
            lists = (set(signal.each_column(count)), signal.gain, signal.offset)
            if any(not isinstance(each, float) and len(each) != count for each in lists):
                raise ValueError(
                    f"{name} needs a column of its own, and any gain or offset, for each of {count} joints"
                )

    @property
    def signals(self) -> dict[str, Signal]:
        return {name: signal for name in COLUMNS if (signal := getattr(self, name)) is not None}


def read_mapped(path: Path, map_file: Path) -> JointLog:
    plan = read_toml(map_file, Map)[0]
    count = len(plan.joints)
    wanted = [plan.time.column, *(column for signal in plan.signals.values() for column in signal.each_column(count))]
    if names := [column.lower() for column in wanted if isinstance(column, str)]:
        sheet = Sheet(path, lambda cells: len(cells) > 1 and names[0] in cells, f"the map's {listed(names, 3)}")
    else:
        width = max(column for column in wanted if isinstance(column, int)) + 1

        def is_data(cells: list[str]) -> bool:
            # Not all of them, or a first row with one bad cell would pass for a title, and be lost.
            numbers = sum(bool(_NUMBER.fullmatch(cells[int(each)])) for each in wanted if len(cells) >= width)
            return 2 * numbers >= len(wanted)

        sheet = Sheet(path, is_data, f"the {width} columns of numbers that the map needs", headed=False)

    def named(column: Column) -> str:
        if isinstance(column, int) and column >= len(sheet.names):
            raise InputError(f"{path} has no column {column}: it has {len(sheet.names)}, counted from 0")
        return sheet.names[column] if isinstance(column, int) else column.lower()

    values = {}
    for quantity, signal in plan.signals.items():
        cells = np.stack([sheet.numbers(named(column)) for column in signal.each_column(count)], axis=1)
        values[quantity] = (cells * signal.gain + signal.offset) * factor(quantity, signal.unit, map_file)
    time = seconds(sheet, named(plan.time.column), factor("time", plan.time.unit, map_file))
    return JointLog(plan.joints, time, values, warnings=tuple(sheet.warnings), robot=plan.robot)
