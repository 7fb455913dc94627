"""Tables with the usual column names, and joint states whose names are in columns of their own."""

import re
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, NeedsMap, listed
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.column_names import NamedColumn, Naming, recognise
from twindeck.twin.importers.free_joint import FreeJoints
from twindeck.twin.importers.merging import Merger
from twindeck.twin.importers.sheet import Sheet
from twindeck.twin.importers.times import read_times
from twindeck.twin.logs.batch import Integers, Topic
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.ros_messages import JOINT_STATE
from twindeck.twin.logs.track import Track, joined
from twindeck.twin.meaning.clock import unix_unit
from twindeck.twin.meaning.units import ACTION, CUSTOMARY, TIMES, UNSAID, in_header

_NAME_COLUMN = re.compile(r"(?:.*[^a-z])?(?:joint)?names?[^a-z\d]?(\d{1,3})\]?")
_CONTROL = re.compile(r"ctrl\W?_?\d+\]?", re.IGNORECASE)
_ECHOED_CLOCKS = ("%time", "field.header.stamp")


def from_sheet(sheet: Sheet) -> JointLog:
    naming = recognise(sheet.names, sheet.units)
    warnings = sheet.warnings
    if naming.time is None or "position" not in naming.columns:
        raise NeedsMap(
            f"{sheet.path} needs a --map to say which are the positions: {listed(naming.doubtful['position'])}"
        )
    for quantity, rivals in naming.doubtful.items():
        warnings.append(f"the {quantity} could be any of {listed(rivals)}, so it is left out until a --map says which")
    joints = tuple(naming.columns["position"])
    labels = _name_columns(sheet, joints)
    unsaid = CUSTOMARY if labels or naming.time.column in _ECHOED_CLOCKS else UNSAID  # a ROS message is in SI

    def unit(quantity: str, column: NamedColumn | None, otherwise: str) -> str:
        return in_header(quantity, column.unit, sheet.path) if column and column.unit else otherwise

    times = read_times(sheet, naming.time.column, unit("time", naming.time, UNSAID))
    stem, seconds, plural = naming.time.column.rpartition("sec")
    if fractions := [
        name for name in (f"{stem}nsec{plural}", f"{stem}nanosec{plural}") if seconds and name in sheet.names
    ]:
        times = times._replace(values=times.values + sheet.numbers(fractions[0]) / 1e9, unit="s")
    values = {quantity: _read(sheet, columns, joints) for quantity, columns in naming.columns.items()}
    units = {
        quantity: tuple(unit(quantity, columns.get(joint), unsaid) for joint in joints)
        for quantity, columns in naming.columns.items()
    }
    used = {each.column for columns in naming.columns.values() for each in columns.values()}
    others = (sheet.others(times.values, {naming.time.column, *used, *labels}),)
    units["time"] = (times.unit,)
    log = JointLog(joints, times.values, values, warnings=tuple(warnings), units=units, epoch=times.zero, others=others)
    return _named_by_row(sheet, log, labels) if labels else _without_free_joint(log, naming)


def _without_free_joint(log: JointLog, naming: Naming) -> JointLog:
    """Where the positions begin with a base's, only some of the columns are the joints', in a simulator's SI."""
    free = FreeJoints.found(log.values["position"])
    widths = {quantity: len(columns) for quantity, columns in naming.columns.items()}
    if free is None or not all(name.startswith("joint_") for name in log.joints):
        return log
    (others,) = log.others
    count = free.joints
    velocities = [log.values["velocity"][:, : widths["velocity"]]] if "velocity" in widths else []
    others = replace(others, values={**others.values, **free.signals(log.values["position"], velocities)})
    own = {name: columns for name, width in widths.items() if (columns := free.columns(width))}
    values = {name: log.values[name][:, columns] for name, columns in own.items()}
    units = {name: tuple(CUSTOMARY if each == UNSAID else each for each in log.units[name][own[name]]) for name in own}
    controls = [column for name, column in others.values.items() if _CONTROL.fullmatch(name)]
    if len(controls) == count and "command" not in values:
        values["command"] = np.column_stack(controls)
        units["command"] = (ACTION,) * count
    return replace(
        log, joints=log.joints[:count], values=values, units=units | {"time": log.units["time"]}, others=(others,)
    )


def _read(sheet: Sheet, columns: dict[str, NamedColumn], joints: tuple[str, ...]) -> Floats:
    read = {joint: sheet.numbers(each.column) for joint, each in columns.items()}
    missing = np.nan * next(iter(read.values()))
    return np.stack([read.get(joint, missing) for joint in joints], axis=1)


def _name_columns(sheet: Sheet, joints: tuple[str, ...]) -> list[str]:
    """For each numbered joint, the column that says which it is. Nothing if there are none."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    for name in sheet.names:
        if match := _NAME_COLUMN.fullmatch(name):
            found[f"joint_{int(match[1])}"].append(name)
    if not any(joint in found for joint in joints):
        return []
    if any(len(found[joint]) != 1 for joint in joints):
        names = listed(name for each in found.values() for name in each)
        raise NeedsMap(f"{sheet.path} needs a --map, since {names} do not give each position one joint name")
    return [found[joint][0] for joint in joints]


def _named_by_row(sheet: Sheet, log: JointLog, labels: list[str]) -> JointLog:
    """Each row names its own joints. Where they come apart, it is merged like the bag that it was printed from."""
    alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, names in enumerate(zip(*map(sheet.text, labels), strict=True)):
        if any(names) and np.isfinite(log.time[row]):
            alike[names].append(row)
    if not alike:
        raise InputError(f"{sheet.path} names no joint")
    if any(len(set(each)) > 1 for each in log.units.values()):
        raise NeedsMap(f"{sheet.path} names its joints in each row, so all of a quantity's columns need the same unit")
    places = np.arange(len(log.time))
    whole = Track(log.joints, places, places, np.ones((len(log.time), len(labels)), bool), log.values)
    parts = []
    for names, rows in alike.items():
        columns = {name: column for column, name in reversed(list(enumerate(names))) if name}
        used = sorted(columns.values())
        parts.append(replace(whole.take(np.array(rows), used), names=tuple(names[column] for column in used)))
    track = joined(parts, np.concatenate(list(alike.values())))
    kept = track.received
    units = {quantity: each[:1] * len(track.names) for quantity, each in log.units.items() if quantity != "time"}
    if track.named.all() and not set(_ECHOED_CLOCKS).intersection(sheet.names):
        named = replace(log.take(kept), joints=track.names, values=track.values, others=log.others)
        return replace(named, units=units | {"time": log.units["time"]})
    clocks, unit = _nanoseconds(sheet, log)
    track = replace(track, received=clocks[0][kept], stamps=clocks[-1][kept])
    remarks = ImportWarnings(log.warnings)
    merged = Merger(remarks).merge({Topic("/joint_states", JOINT_STATE, "ros1"): track}, last=True)
    if merged is None:
        raise InputError(f"{sheet.path} names no joint")
    return replace(merged, warnings=remarks.texts, others=(), units=units | {"time": (unit,)})


def _nanoseconds(sheet: Sheet, log: JointLog) -> tuple[list[Integers], str]:
    """The times of receipt and then any stamps, with the unit that the merged times will have."""
    if echoed := [read_times(sheet, name, "ns") for name in _ECHOED_CLOCKS if name in sheet.names]:
        return [
            np.nan_to_num(each.values).astype(np.int64) + int(Decimal(repr(each.zero or 0))) for each in echoed
        ], "s"
    (said,) = log.units["time"]
    unit = said if said in TIMES else unix_unit(log.epoch)
    elapsed = np.nan_to_num(log.time - np.nanmin(log.time)) * TIMES.get(unit, 1.0)
    if elapsed.max() > 1e9:
        raise NeedsMap(f"{sheet.path} does not give the unit of its times: end their header with (us) or (ns)")
    return [1 + (1e9 * elapsed).round().astype(np.int64)], "s" if unit else said
