"""Recognises a log by its content, and reads it with the right importer."""

from pathlib import Path

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers import column_names, lerobot, named_table, rtde, so101, table
from twindeck.twin.importers.cleaning import tidied
from twindeck.twin.importers.mapping import Map, read_mapped
from twindeck.twin.importers.sheet import open_sheet
from twindeck.twin.logs.joint_log import JointLog, LoadedLog, Log
from twindeck.twin.spec.loading import read_toml

_EXPECTED = (
    "a time and joint positions under a usual name (elbow.position, q1, joint_0), so it needs a --map, "
    "which twindeck replay helps you make"
)


def import_log(path: Path, robot: str = "", map_file: Path | None = None) -> Log:
    """A table or a dataset. ``robot`` is the built-in arm that the user says it is from, if any."""
    plan = read_toml(map_file, Map)[0] if map_file else None
    if plan is not None and plan.time is not None:
        if path.is_dir():
            raise InputError(f"{path} is a folder, and a map of columns is for one table")
        return LoadedLog(tidied(read_mapped(path, plan, plan.time, map_file), path))
    angles = plan.angles if plan else ""
    if dataset := lerobot.dataset_around(path):
        return LoadedLog(lerobot.from_dataset(dataset, angles))
    return LoadedLog(tidied(_read(path, robot, angles), path))


def read_commands(path: Path, joints: tuple[str, ...]) -> tuple[Floats, Floats]:
    """The times and commands of a table that need not have any measurement."""
    log = _read(path, "", "").select(joints)
    commands = log.quantity("command")
    if not (np.abs(commands) < 1e3).all() or len(log.time) < 2 or not (np.diff(log.time) > 0).all():
        raise InputError(f"{path} needs rising times, and in every row a command for {listed(joints)}")
    if log.time[-1] - log.time[0] > 3600:
        raise InputError(f"{path} lasts more than the hour that a motion may")
    return log.time, commands


def _read(path: Path, robot: str, angles: str) -> JointLog:
    if path.name.lower() in (so101.STATES, so101.COMMANDS, so101.NAMES) and so101.STATES in so101.members(path.parent):
        path = path.parent
    if path.is_dir():
        if so101.STATES not in so101.members(path):
            content = listed(sorted(each.name for each in path.iterdir()), 8)
            raise InputError(f"{path} is not a bag, a LeRobot dataset or an SO-101 log; it holds {content}")
        return so101.from_folder(path)
    sheet = open_sheet(
        path, lambda names: any(each.is_header(names) for each in (table, rtde, column_names)), _EXPECTED
    )
    if table.is_header(sheet.names):
        return table.from_sheet(sheet)
    if rtde.is_header(sheet.names) and not angles:
        return rtde.from_sheet(sheet, robot)
    return named_table.from_sheet(sheet, angles)
