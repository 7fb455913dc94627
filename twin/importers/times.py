"""A table's time column: numbers in some unit, or dates and times of day."""

from typing import NamedTuple

import numpy as np
import polars as pl

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.importers.sheet import Sheet

_CLOCK = "%H:%M:%S%.f"
LATEST = 1e20
"""In any unit. A larger time is garbage."""


class Times(NamedTuple):
    """``values`` count from the first row, whose own number is ``zero``."""

    values: Floats
    unit: str
    zero: float | None = None


def read_times(sheet: Sheet, name: str, unit: str) -> Times:
    """``unit`` is what is said of numbers. Dates are given in seconds."""
    cells = sheet.cells(name)
    if cells.dtype.is_temporal():
        return Times(_since_first(cells), "s")
    if cells.dtype == pl.String and cells.str.contains(":", literal=True).any():
        return Times(_dates(sheet, name), "s")
    whole = None if cells.dtype.is_float() else cells.cast(pl.Int64, strict=False)
    if whole is not None and len(whole) and not whole.null_count():
        # Nanoseconds since 1970 have more digits than a float.
        return Times((whole - whole[0]).to_numpy().astype(float), unit, float(whole[0]))
    numbers = sheet.numbers(name)
    numbers[~(np.abs(numbers) < LATEST)] = np.nan
    zero = float(next(iter(numbers[np.isfinite(numbers)]), 0.0))
    return Times(numbers - zero, unit, zero)


def _dates(sheet: Sheet, name: str) -> Floats:
    """The order of day and month does not matter while the log stays within one day."""
    text = sheet.text(name)
    dated = text.str.replace(r"^(\d\d?:)", "2000-01-01 $1").str.replace(r"(:\d\d),(\d)", "$1.$2")
    dated = dated.str.replace(r"^(\d+)[./-](\d+|\pL+)[./-](\d+),?[ T]+", "$1-$2-$3 ")
    tails = (_CLOCK, f"{_CLOCK}%#z", "%I:%M:%S%.f %p")
    days = (
        ("%Y-%m-%d",)
        if dated.str.contains(r"^\d{4}-").any()
        else ("%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y")
    )
    readings = [
        dated.str.to_datetime(f"{day} {tail}", time_unit="us", time_zone="UTC", strict=False)
        for day in days
        for tail in tails
    ]
    best = min(readings, key=pl.Series.null_count)
    sheet.require(best.is_not_null() | (text == ""), name, "seconds, or a time like 2026-03-14 03:12:07.25")
    times = sorted((_since_first(each) for each in readings if each.null_count() == best.null_count()), key=_length)
    if _length(times[0]) != _length(times[-1]) and _length(times[0]) > 86400:
        raise InputError(f"{sheet.path}: in {text[0]!r} the day or the month could come first, so write the year first")
    if text.str.contains(r"^\d\d?:").any():  # past midnight
        return np.array(times[0] + 86400 * np.cumsum(np.diff(times[0], prepend=0.0) < -80_000))
    return times[0]


def _length(time: Floats) -> float:
    return float(np.nanmax(np.abs(time)))


def _since_first(moments: pl.Series) -> Floats:
    known = moments.drop_nulls()
    return np.array((moments - known[0]).dt.total_nanoseconds() / 1e9) if len(known) else np.full(len(moments), np.nan)
