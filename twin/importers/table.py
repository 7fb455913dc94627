"""The table format: ``time``, then ``<joint>.position``, ``.velocity``, ``.effort`` and ``.command`` in SI units."""

import io
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.sheet import Sheet
from twindeck.twin.importers.times import read_times
from twindeck.twin.logs.joint_log import COLUMNS, JointLog
from twindeck.twin.meaning.base_names import are_of_a_base
from twindeck.twin.meaning.units import CUSTOMARY, in_header

_UNIT = r"(?:\s*[(\[]\s*([^()\[\]]*?)\s*[)\]])?"
_TIME = re.compile(rf"time{_UNIT}")
_SIGNAL = re.compile(rf"(.+)\.({'|'.join(COLUMNS)}){_UNIT}", re.IGNORECASE)
_FORMULA = ("=", "+", "-", "@", "\t")
_POSE = "pose."
_EXPORTED = ("base.", "imu.", "contact.", "camera.", "policy.", "proposed.", "sensor.", _POSE)
_CELLS_AT_ONCE = 4_000_000


def is_header(names: list[str]) -> bool:
    return any(map(_TIME.fullmatch, names)) and any(_SIGNAL.fullmatch(each) or each.startswith(_POSE) for each in names)


def is_reserved(name: str) -> bool:
    """Whether a column of this name would be read as the time, or as a joint's."""
    return bool(_TIME.fullmatch(name.lower()) or _SIGNAL.fullmatch(name))


def from_sheet(sheet: Sheet) -> JointLog:
    def unit(quantity: str, column: str, written: str | None) -> str:
        text = written or sheet.units.get(column.lower())
        return in_header(quantity, text, sheet.path) if text else CUSTOMARY

    clocks = {name: match[1] for name in sheet.names if (match := _TIME.fullmatch(name))}
    if len(clocks) > 1:
        raise InputError(f"{sheet.path} has more than one time column")
    ((clock, written),) = clocks.items()
    times = read_times(sheet, clock, unit("time", clock, written))
    joints: dict[str, str] = {}
    found: dict[tuple[str, str], tuple[Floats, str]] = {}
    for name in dict.fromkeys(sheet.header):
        if match := _SIGNAL.fullmatch(name):
            # A header that was put in capitals as a whole no longer shows how the joint was spelt.
            joint = match[1] if match[2].islower() else match[1].lower()
            joint = joint[1:] if joint[0] == "'" and joint[1:].startswith(_FORMULA) else joint
            key = joints.setdefault(joint.lower(), joint), match[2].lower()
            if key in found:
                raise InputError(f"{sheet.path} has more than one column {name!r}")
            found[key] = sheet.numbers(name.lower()), unit(key[1], name, match[3])
    missing = np.full(len(times.values), np.nan), CUSTOMARY
    values = {}
    units = {"time": (times.unit,)}
    for quantity in (each for each in COLUMNS if any(each == key[1] for key in found)):
        columns, units[quantity] = zip(
            *(found.get((joint, quantity), missing) for joint in joints.values()), strict=True
        )
        values[quantity] = np.stack(columns, axis=1)
    others = sheet.others(times.values, set(filter(is_reserved, sheet.names)))
    warnings = sheet.warnings
    of_base = are_of_a_base(others.values)
    if unknown := [name for name in others.values if not name.startswith(_EXPORTED) and name not in of_base]:
        warnings.append(f"these columns are not joint states, and can only be plotted: {listed(unknown)}")
    log = JointLog(tuple(joints.values()), times.values, values, warnings=tuple(warnings), units=units)
    return replace(log, epoch=times.zero, others=(others,))


def write(columns: Mapping[str, NDArray[Any]], path: Path, time_unit: str = CUSTOMARY) -> None:
    """CSV or Parquet, by the suffix. Not measured becomes an empty cell, and an array of objects is text.

    The library only encodes, since its own writing hides why the disk refused, and cannot be interrupted.
    """
    frame = pl.DataFrame([
        pl.Series(name, column.tolist(), pl.String) if column.dtype == object else pl.Series(name, column)
        for name, column in columns.items()
    ]).fill_nan(None)  # fmt: skip
    if time_unit:
        frame = frame.rename({"time": f"time ({time_unit})"})
    if path.suffix.lower() == ".parquet":
        path.write_bytes(parquet_bytes(frame))
        return
    # A spreadsheet would run a name or a text that begins like a formula.
    for text in frame.select(pl.selectors.string()):
        runs = text.str.head(1).is_in(_FORMULA) & text.cast(pl.Float64, strict=False).is_null()
        frame = frame.with_columns(("'" + text).zip_with(runs.fill_null(False), text).alias(text.name))
    frame = frame.rename(lambda name: "'" + name if name.startswith(_FORMULA) else name)
    with path.open("wb") as file:
        for index, rows in enumerate(frame.iter_slices(_CELLS_AT_ONCE // frame.width + 1)):
            encoded = io.BytesIO()
            rows.write_csv(encoded, include_header=not index)
            file.write(encoded.getbuffer())


def parquet_bytes(frame: pl.DataFrame) -> bytes:
    encoded = io.BytesIO()
    frame.write_parquet(encoded)
    return encoded.getvalue()
