"""The table format: ``time``, then ``<joint>.position``, ``.velocity``, ``.effort`` and ``.command`` in SI units."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers.sheet import MAX_BYTES, Sheet
from twindeck.twin.importers.units import factor
from twindeck.twin.logs.joint_log import COLUMNS, JointLog

_UNIT = r"(?:\s*[(\[]\s*(.*?)\s*[)\]])?"
_TIME = re.compile(rf"time{_UNIT}")
_SIGNAL = re.compile(rf"(.+)\.({'|'.join(COLUMNS)}){_UNIT}", re.IGNORECASE)
_FORMULA = ("=", "+", "-", "@", "\t")


def is_header(names: list[str]) -> bool:
    return any(map(_TIME.fullmatch, names)) and any(map(_SIGNAL.fullmatch, names))


def seconds(sheet: Sheet, name: str, scale: float) -> Floats:
    """A column of numbers times ``scale``, or one of dates and times of day."""
    text = sheet.text(name)
    if not text.str.contains(":", literal=True).any():
        return sheet.numbers(name) * scale
    dated = text.str.replace(r"^(\d\d?:)", "2000-01-01 $1").str.replace_all("/", "-").str.replace(",", ".")
    try:
        moments = dated.str.to_datetime(time_unit="ns", time_zone="UTC", strict=False)
    except pl.exceptions.PolarsError:
        moments = pl.Series([None] * len(text), dtype=pl.Datetime("ns"))
    year_first = moments.is_not_null() & dated.str.contains(r"^\d{4}-")
    sheet.require(year_first | (text == ""), name, "seconds, or a time like 2026-03-14 03:12:07.25")
    return _since_first(moments)


def from_sheet(sheet: Sheet) -> JointLog:
    def column(name: str, scale: float) -> Floats:
        lower = name.lower()
        return seconds(sheet, lower, scale) if _TIME.fullmatch(lower) else sheet.numbers(lower) * scale

    return _assembled(sheet.header, column, sheet.path, sheet.warnings)


def from_parquet(path: Path) -> JointLog:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the 2 GiB that a table may be")
    try:
        table = pl.scan_parquet(path, glob=False)
        names = table.collect_schema().names()
        if not is_header([name.lower() for name in names]):
            raise InputError(f"{path} has no time and <joint>.position columns; it has {listed(names)}")
        if table.select(pl.len()).collect().item() * len(names) * 8 > 2 * MAX_BYTES:
            raise InputError(f"{path} unpacks to more than 4 GiB")
        frame = table.collect()

        def column(name: str, scale: float) -> Floats:
            series = frame[name]
            return _since_first(series) if series.dtype.is_temporal() else series.cast(pl.Float64).to_numpy() * scale

        return _assembled(names, column, path, [])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {str(error).splitlines()[0]}") from error


def write(columns: Mapping[str, Floats], path: Path) -> None:
    """CSV or Parquet, by the suffix. Not measured becomes an empty cell."""
    frame = pl.DataFrame(dict(columns)).fill_nan(None)
    if path.suffix.lower() == ".parquet":
        frame.write_parquet(path)
    else:  # a spreadsheet would run a joint name that begins like a formula
        frame.rename(lambda name: "'" + name if name.startswith(_FORMULA) else name).write_csv(path)


def _since_first(moments: pl.Series) -> Floats:
    return np.array((moments - moments.drop_nulls()[0]).dt.total_nanoseconds() / 1e9)


def _assembled(header: list[str], column: Callable[[str, float], Floats], path: Path, warnings: list[str]) -> JointLog:
    def scale(quantity: str, unit: str | None) -> float:
        return factor(quantity, unit, path) if unit else 1.0

    clocks = [(name, match[1]) for name in header if (match := _TIME.fullmatch(name.lower()))]
    if len(clocks) > 1:
        raise InputError(f"{path} has more than one time column")
    time = column(clocks[0][0], scale("time", clocks[0][1]))
    joints: dict[str, str] = {}
    found: dict[tuple[str, str], Floats] = {}
    for name in header:
        if match := _SIGNAL.fullmatch(name):
            # A header that was put in capitals as a whole no longer shows how the joint was spelt.
            joint = match[1] if match[2].islower() else match[1].lower()
            joint = joint[1:] if joint[0] == "'" and joint[1:].startswith(_FORMULA) else joint
            key = joints.setdefault(joint.lower(), joint), match[2].lower()
            if key in found:
                raise InputError(f"{path} has more than one column {name!r}")
            found[key] = column(name, scale(key[1], match[3]))
    if ignored := [name for name in header if name and name != clocks[0][0] and not _SIGNAL.fullmatch(name)]:
        warnings = [*warnings, f"these columns are not in the table format, and were left out: {listed(ignored)}"]
    missing = np.full(len(time), np.nan)
    values = {
        quantity: np.stack([found.get((joint, quantity), missing) for joint in joints.values()], axis=1)
        for quantity in COLUMNS
    }
    return JointLog(tuple(joints.values()), time, values, warnings=tuple(warnings))
