"""Tables with the usual column names, and what ``rostopic echo -p`` prints."""

import itertools
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, NeedsMap, listed
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.column_names import NamedColumn, recognise
from twindeck.twin.importers.merging import Merger
from twindeck.twin.importers.sheet import Sheet
from twindeck.twin.importers.times import found_unit, is_dated, seconds
from twindeck.twin.importers.units import angle_factor, factor
from twindeck.twin.logs.batch import Topic
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.ros_messages import JOINT_STATE
from twindeck.twin.logs.track import Track, joined


def from_sheet(sheet: Sheet, angles: str) -> JointLog:
    """``angles`` is the unit that a map gives to angles whose headers have none."""
    naming = recognise(sheet.names, sheet.units)
    warnings = sheet.warnings
    if naming.time is None or "position" not in naming.columns:
        raise NeedsMap(
            f"{sheet.path} needs a --map to say which are the positions: {listed(naming.doubtful['position'])}"
        )
    for quantity, rivals in naming.doubtful.items():
        warnings.append(f"the {quantity} could be any of {listed(rivals)}, so it is left out until a --map says which")
    joints = tuple(naming.columns["position"])
    values = {quantity: _read(sheet, quantity, columns, joints) for quantity, columns in naming.columns.items()}
    if naming.time.column in ("field.header.stamp", "%time") and "field.name0" in sheet.names:
        return _echoed(sheet, values)
    unsaid = {
        quantity: np.array([not columns.get(joint, NamedColumn("", "")).unit for joint in joints])
        for quantity, columns in naming.columns.items()
        if quantity in ("position", "command", "velocity")
    }
    given = {each.unit for each in naming.columns["position"].values()}
    if any(each.any() for each in unsaid.values()):
        said = angles
        if not said and naming.time.column.startswith(("field.", "%")):  # printed by ROS
            said = "rad"
        elif not said and len(given) == 1:
            (said,) = given
        scale = angle_factor(values["position"][:, unsaid["position"]], said, sheet.path, warnings)
        for quantity, columns in unsaid.items():
            values[quantity][:, columns] *= scale
    time = seconds(sheet, naming.time.column, _time_scale(sheet, naming.time, values))
    used = {naming.time.column, *(each.column for columns in naming.columns.values() for each in columns.values())}
    return JointLog(joints, time, values, warnings=tuple(warnings), others=(sheet.others(time, used),))


def _read(sheet: Sheet, quantity: str, columns: dict[str, NamedColumn], joints: tuple[str, ...]) -> Floats:
    read = {
        joint: sheet.numbers(each.column) * (factor(quantity, each.unit, sheet.path) if each.unit else 1.0)
        for joint, each in columns.items()
    }
    missing = np.nan * next(iter(read.values()))
    return np.stack([read.get(joint, missing) for joint in joints], axis=1)


def _time_scale(sheet: Sheet, time: NamedColumn, values: dict[str, Floats]) -> float:
    if is_dated(sheet, time.column):
        return 1.0
    unit = time.unit or found_unit(sheet.numbers(time.column), values["position"], values.get("velocity"))
    if not unit:
        advice = "end its header with (s) or (ms), or give a --map"
        raise NeedsMap(f"{sheet.path}: {time.column} could be in seconds or milliseconds, so {advice}")
    if not time.unit and unit != "s":
        sheet.warnings.append(f"{time.column} has no unit, and is taken as {unit}, which alone fits the data")
    return factor("time", unit, sheet.path)


def _echoed(sheet: Sheet, values: dict[str, Floats]) -> JointLog:
    """Each row names its own joints, so it is merged like the bag that it was printed from."""
    clocks = [name for name in ("%time", "field.header.stamp") if name in sheet.names]
    first = [
        int(Decimal(repr(float(sheet.numbers(name)[0])))) if np.isfinite(sheet.numbers(name)[0]) else 0
        for name in clocks
    ]
    times = [
        np.nan_to_num(seconds(sheet, name, 1.0)).astype(np.int64) + zero
        for name, zero in zip(clocks, first, strict=True)
    ]
    names = zip(*(sheet.text(f"field.name{index}") for index in range(values["position"].shape[1])), strict=True)
    alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, joints in enumerate(names):
        alike[tuple(dict.fromkeys(itertools.takewhile(bool, joints)))].append(row)
    whole = Track(
        tuple(map(str, range(values["position"].shape[1]))),
        times[0],
        times[-1],
        np.ones(values["position"].shape, bool),
        values,
    )
    parts = [replace(whole.take(np.array(rows), range(len(joints))), names=joints) for joints, rows in alike.items()]
    track = joined(parts, np.concatenate(list(alike.values())))
    remarks = ImportWarnings(sheet.warnings)
    log = Merger(remarks).merge({Topic("/joint_states", JOINT_STATE, "ros1"): track}, last=True)
    if log is None:
        raise InputError(f"{sheet.path} names no joint")
    return replace(log, warnings=remarks.texts, others=())
