"""Reads a table through a map of its columns. Nothing is guessed."""

import re
from pathlib import Path

import numpy as np

from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers import table
from twindeck.twin.importers.sheet import open_sheet
from twindeck.twin.importers.times import read_times
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.meaning.map_file import Column, Map, TimeColumn
from twindeck.twin.meaning.units import stated

NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+−]?\d+)?|nan")


def read_mapped(path: Path, plan: Map, clock: TimeColumn, rows: int | None = None) -> JointLog:
    count = len(plan.joints)
    wanted = [clock.column, *(column for signal in plan.signals.values() for column in signal.each_column(count))]
    if names := [column.lower() for column in wanted if isinstance(column, str)]:
        expected = f"the map's {listed(names, 3)}"
        sheet = open_sheet(path, lambda cells: len(cells) > 1 and names[0] in cells, expected, rows=rows)
    else:
        width = max(column for column in wanted if isinstance(column, int)) + 1
        above: list[str] = []

        def is_data(cells: list[str]) -> bool:
            # Not all of them, or a first row with one bad cell would pass for a title, and be lost.
            numbers = sum(bool(NUMBER.fullmatch(cells[int(each)])) for each in wanted if len(cells) >= width)
            above.extend(() if numbers else cells)
            return 2 * numbers >= len(wanted)

        sheet = open_sheet(path, is_data, f"the {width} columns of numbers that the map needs", headed=False, rows=rows)
        if table.is_header(above) or table.is_header(sheet.names):
            raise InputError(f"{path} is in the table format, which needs no map of columns by their places")
    sheet.decimal = plan.decimal

    def named(column: Column) -> str:
        if isinstance(column, int) and column >= len(sheet.names):
            raise InputError(f"{path} has no column {column}: it has {len(sheet.names)}, counted from 0")
        return sheet.names[column] if isinstance(column, int) else column.lower()

    times = read_times(sheet, named(clock.column), stated("time", clock.unit, "the map"))
    values = {}
    units: dict[str, tuple[str, ...]] = {"time": (times.unit,)}
    for quantity, signal in plan.signals.items():
        cells = np.stack([sheet.numbers(named(column)) for column in signal.each_column(count)], axis=1)
        values[quantity] = cells * signal.gain + signal.offset
        units[quantity] = tuple(stated(quantity, unit, "the map") for unit in signal.each_unit(count))
    others = (sheet.others(times.values, set(map(named, wanted))),)
    return JointLog(plan.joints, times.values, values, warnings=tuple(sheet.warnings), units=units, others=others)
