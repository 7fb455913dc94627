"""Recognises a log by its content, and reads it with the right importer."""

from pathlib import Path

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers import rtde, so101, table
from twindeck.twin.importers.mapping import read_mapped
from twindeck.twin.importers.sheet import Sheet
from twindeck.twin.importers.tidying import tidied
from twindeck.twin.logs.joint_log import JointLog

_EXPECTED = "time and <joint>.position (the table format), or timestamp and actual_q_0 (RTDE), so it needs a --map"


def import_log(path: Path, robot: str = "", map_file: Path | None = None) -> JointLog:
    """Anything but a recording. ``robot`` is the built-in arm that the user says it is from, if any."""
    return tidied(read_mapped(path, map_file) if map_file else _read(path, robot), path)


def read_commands(path: Path, joints: tuple[str, ...]) -> tuple[Floats, Floats]:
    """The times and commands of a table that need not have any measurement."""
    log = _read(path, "").select(joints)
    commands = log.quantity("command")
    if not (np.abs(commands) < 1e3).all() or len(log.time) < 2 or not (np.diff(log.time) > 0).all():
        raise InputError(f"{path} needs rising times, and in every row a command for {listed(joints)}")
    if log.time[-1] - log.time[0] > 3600:
        raise InputError(f"{path} lasts more than the hour that a motion may")
    return log.time, commands


def _read(path: Path, robot: str) -> JointLog:
    if path.name.lower() in (so101.STATES, so101.COMMANDS, so101.NAMES) and so101.STATES in so101.members(path.parent):
        path = path.parent
    if path.is_dir():
        if so101.STATES not in so101.members(path):
            content = listed(sorted(each.name for each in path.iterdir()), 8)
            raise InputError(
                f"{path} is a folder without {so101.STATES}, so it is not an SO-101 log; it holds {content}"
            )
        return so101.from_folder(path)
    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return table.from_parquet(path)
    sheet = Sheet(path, lambda names: table.is_header(names) or rtde.is_header(names), _EXPECTED)
    return table.from_sheet(sheet) if table.is_header(sheet.names) else rtde.from_sheet(sheet, robot)
