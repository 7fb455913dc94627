"""Recognises a log by its content, and reads it with the right importer."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers import array_files, column_names, lerobot, named_table, rtde, so101, table
from twindeck.twin.importers.folders import SO101_FILES, SO101_STATES, dataset_around, so101_files
from twindeck.twin.importers.mapping import read_mapped
from twindeck.twin.importers.sheet import open_sheet
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.meaning.map_file import NO_MAP, Map
from twindeck.twin.meaning.units import CUSTOMARY, FACTORS

_EXPECTED = (
    "a time and joint positions under a usual name (elbow.position, q1, joint_0), so it needs a --map, "
    "which twindeck replay helps you make"
)


def import_log(path: Path, plan: Map = NO_MAP) -> JointLog:
    """A table or a dataset, with its names, numbers and units as the file has them."""
    if path.name.lower() in SO101_FILES and SO101_STATES in so101_files(path.parent):
        path = path if plan.time else path.parent
    if plan.time is not None:
        if path.is_dir() or array_files.is_array_file(path):
            raise InputError(f"{path} is not a CSV or Parquet table, which a map of columns is for")
        return read_mapped(path, plan, plan.time)
    if dataset := dataset_around(path):
        return lerobot.from_dataset(dataset)
    if path.is_dir():
        return _from_folder(path, plan)
    if array_files.is_array_file(path):
        return array_files.from_files(path, [path])
    readers = (table, rtde, column_names)
    sheet = open_sheet(path, lambda names: any(each.is_header(names) for each in readers), _EXPECTED)
    sheet.decimal = plan.decimal
    if table.is_header(sheet.names):
        return table.from_sheet(sheet)
    return rtde.from_sheet(sheet) if rtde.is_header(sheet.names) else named_table.from_sheet(sheet)


def map_for(path: Path, plan: Map) -> Map:
    """A table that was exported through a map no longer has the columns that the map converts."""
    if plan.position is None or not path.is_file():
        return plan
    with suppress(InputError):
        names = open_sheet(path, table.is_header, _EXPECTED, rows=10).names
        if str(plan.position.each_column(len(plan.joints))[0]).lower() not in names:
            return plan.for_export([name for name in names if name.endswith(".position")])
    return plan


def read_commands(path: Path, joints: tuple[str, ...]) -> tuple[Floats, Floats]:
    """The times and commands of a table that need not have any measurement, so that none can vouch for a unit."""
    log = import_log(path).select(joints)
    scales = [
        [FACTORS.get(unit, 1.0 if unit == CUSTOMARY else np.nan) for unit in log.units_of(name)]
        for name in ("time", "command")
    ]
    if np.isnan([*scales[0], *scales[1]]).any():
        raise InputError(f"{path} needs the table format's names, such as elbow.command, or a unit in each header")
    time = log.time * scales[0]
    commands = log.quantity("command") * scales[1]
    if not (np.abs(commands) < 1e3).all() or len(time) < 2 or not (np.diff(time) > 0).all():
        raise InputError(f"{path} needs rising times, and in every row a command for {listed(joints)}")
    if time[-1] - time[0] > 3600:
        raise InputError(f"{path} lasts more than the hour that a motion may")
    return time, commands


def _from_folder(folder: Path, plan: Map) -> JointLog:
    if SO101_STATES in so101_files(folder):
        return so101.from_folder(folder, plan.decimal)
    if files := array_files.episode_files(folder):
        return array_files.from_files(folder, files)
    content = listed(sorted(each.name for each in folder.iterdir()), 8)
    raise InputError(f"{folder} is not a bag, a dataset or an SO-101 log; it holds {content}")
