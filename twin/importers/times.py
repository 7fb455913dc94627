"""A table's time column: numbers in some unit, or dates and times of day."""

import numpy as np
import polars as pl

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.importers.sheet import Sheet

_CLOCK = "%H:%M:%S%.f"
_SCALES = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}


def is_dated(sheet: Sheet, name: str) -> bool:
    cells = sheet.cells(name)
    return cells.dtype.is_temporal() or (cells.dtype == pl.String and bool(cells.str.contains(":", literal=True).any()))


def seconds(sheet: Sheet, name: str, scale: float) -> Floats:
    """From the first row. ``scale`` is for numbers, and has no effect on dates."""
    cells = sheet.cells(name)
    if is_dated(sheet, name):
        return _since_first(cells) if cells.dtype.is_temporal() else _dates(sheet, name)
    whole = None if cells.dtype.is_float() else cells.cast(pl.Int64, strict=False)
    if whole is None or whole.null_count() or not len(whole):
        numbers = sheet.numbers(name)
        return np.array((numbers - next(iter(numbers[np.isfinite(numbers)]), 0.0)) * scale)
    return np.array((whole - whole[0]).to_numpy() * scale)  # nanoseconds since 1970 have more digits than a float


def found_unit(time: Floats, position: Floats | None, velocity: Floats | None) -> str:
    """The unit of times that do not give theirs, or nothing if two would fit.

    Speeds settle it, where there is motion. Otherwise it is the one that gives a rate of 2 to 2000 Hz.
    """
    steps = np.diff(time)
    if position is not None and velocity is not None:
        by_speed = np.nansum(np.abs(velocity[1:] * steps[:, None]))
        travel = np.nansum(np.diff(position, axis=0) * np.sign(velocity[1:] * steps[:, None]))
        for unit, scale in _SCALES.items():
            if travel > 0.05 and 0.6 < by_speed * scale / travel < 1.6:
                return unit
    steps = np.abs(steps[np.abs(steps) > 0])
    step = float(np.median(steps)) if len(steps) else 0.0
    if step <= 0.5:
        return "s"
    for unit, scale in _SCALES.items():
        if 1e9 < np.nanmax(time) * scale < 4e9 and step * scale > 1e-5 and (scale < 1 or step < 100):  # since 1970
            return unit
    unit = next((unit for unit, scale in _SCALES.items() if step * scale <= 0.5), "")
    return "" if not unit or (unit == "ms" and step < 1.5) else unit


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
