"""The table format: ``time``, then ``<joint>.position``, ``.velocity``, ``.effort`` and ``.command`` in SI units."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.sheet import Sheet
from twindeck.twin.importers.times import seconds
from twindeck.twin.importers.units import factor
from twindeck.twin.logs.joint_log import COLUMNS, JointLog, Signals

_UNIT = r"(?:\s*[(\[]\s*(.*?)\s*[)\]])?"
_TIME = re.compile(rf"time{_UNIT}")
_SIGNAL = re.compile(rf"(.+)\.({'|'.join(COLUMNS)}){_UNIT}", re.IGNORECASE)
_FORMULA = ("=", "+", "-", "@", "\t")


def is_header(names: list[str]) -> bool:
    return any(map(_TIME.fullmatch, names)) and any(map(_SIGNAL.fullmatch, names))


def from_sheet(sheet: Sheet) -> JointLog:
    def scale(quantity: str, unit: str | None) -> float:
        return factor(quantity, unit, sheet.path) if unit else 1.0

    clocks = [(name, match[1] or sheet.units.get(name)) for name in sheet.names if (match := _TIME.fullmatch(name))]
    if len(clocks) > 1:
        raise InputError(f"{sheet.path} has more than one time column")
    time = seconds(sheet, clocks[0][0], scale("time", clocks[0][1]))
    joints: dict[str, str] = {}
    found: dict[tuple[str, str], Floats] = {}
    for name in sheet.header:
        if match := _SIGNAL.fullmatch(name):
            # A header that was put in capitals as a whole no longer shows how the joint was spelt.
            joint = match[1] if match[2].islower() else match[1].lower()
            joint = joint[1:] if joint[0] == "'" and joint[1:].startswith(_FORMULA) else joint
            key = joints.setdefault(joint.lower(), joint), match[2].lower()
            if key in found:
                raise InputError(f"{sheet.path} has more than one column {name!r}")
            found[key] = sheet.numbers(name.lower()) * scale(key[1], match[3] or sheet.units.get(name.lower()))
    missing = np.full(len(time), np.nan)
    values = {
        quantity: np.stack([found.get((joint, quantity), missing) for joint in joints.values()], axis=1)
        for quantity in COLUMNS
    }
    others, warnings = sheet.others({clocks[0][0], *filter(_SIGNAL.fullmatch, sheet.names)}), sheet.warnings
    if others:
        warnings.append(f"these columns are not joint states, and can only be plotted: {listed(others)}")
    if (np.abs(values["position"]) > 2 * math.tau).any():
        warnings.append("some positions pass two turns: if they are in degrees, end their headers with (deg)")
    return JointLog(tuple(joints.values()), time, values, warnings=tuple(warnings), others=(Signals(time, others),))


def write(columns: Mapping[str, Floats], path: Path) -> None:
    """CSV or Parquet, by the suffix. Not measured becomes an empty cell."""
    frame = pl.DataFrame(dict(columns)).fill_nan(None)
    if path.suffix.lower() == ".parquet":
        frame.write_parquet(path)
    else:  # a spreadsheet would run a joint name that begins like a formula
        frame.rename(lambda name: "'" + name if name.startswith(_FORMULA) else name).write_csv(path)
