"""SO-101 folders as NVIDIA's SAGE collector writes them: commands, measurements and a list of joints."""

from pathlib import Path

import numpy as np
import polars as pl

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.folders import SO101_COMMANDS, SO101_NAMES, SO101_STATES, so101_files
from twindeck.twin.importers.sheet import Sheet, TextSheet
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.meaning.units import CUSTOMARY, FRACTION
from twindeck.twin.policy.units import SO_JOINTS

_USUAL, _JOINTS = SO_JOINTS


def from_folder(folder: Path, decimal: str) -> JointLog:
    """The jaw's position is a fraction of its range, but its speed is rad/s. "torques" has no sign, and is unused."""
    files = so101_files(folder)
    joints = _joints(files.get(SO101_NAMES))
    time, states = _read(files[SO101_STATES], decimal)
    values = {"position": _vectors(states, "positions")}
    warnings = list(states.warnings)
    if "velocities" in states.names:
        values["velocity"] = _vectors(states, "velocities")
    if SO101_COMMANDS in files:
        issued, commands = _read(files[SO101_COMMANDS], decimal)
        order = np.argsort(issued, kind="stable")
        latest = np.searchsorted(issued[order], time, side="right") - 1
        values["command"] = np.where(latest[:, None] >= 0, _vectors(commands, "positions")[order][latest], np.nan)
    else:
        warnings.append(f"there is no {SO101_COMMANDS}, so the log has no commands")
    angles = tuple(FRACTION if joint == "Jaw" else CUSTOMARY for joint in joints)
    units = {"time": ("us",), "position": angles, "command": angles, "velocity": ("rad/s",) * len(joints)}
    return JointLog(joints, time, values, warnings=tuple(warnings), robot="so101", units=units)


def _joints(path: Path | None) -> tuple[str, ...]:
    if path is None:
        return _JOINTS
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        written = file.read(10_000).replace(",", " ").split()
    known = {name.lower(): own for own, usual in zip(_JOINTS, _USUAL, strict=True) for name in (own, usual)}
    joints = tuple(known.get(name.lower(), name) for name in written)
    if sorted(joints) != sorted(_JOINTS):
        raise InputError(f"{path} lists {listed(written)}, but an SO-101's joints are {listed(_JOINTS)}")
    return joints


def _read(path: Path, decimal: str) -> tuple[Floats, Sheet]:
    sheet = TextSheet(path, lambda names: "timestamp" in names and "positions" in names, "timestamp and positions")
    sheet.decimal = decimal
    return sheet.numbers("timestamp"), sheet


def _vectors(sheet: Sheet, name: str) -> Floats:
    text = sheet.text(name)
    items = text.str.strip_chars("[]").str.split(",")
    numbers = items.list.eval(pl.element().str.strip_chars().cast(pl.Float64, strict=False))
    whole = (items.list.len() == len(_JOINTS)) & (numbers.list.drop_nulls().list.len() == len(_JOINTS))
    sheet.require(whole | (text == ""), name, f"a list of {len(_JOINTS)} numbers")
    columns = [numbers.list.get(index, null_on_oob=True).to_numpy() for index in range(len(_JOINTS))]
    return np.stack(columns, axis=1)
