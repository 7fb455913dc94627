"""A log, or a stretch of it, as a table or as a recording."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from twindeck.twin.errors import InputError, listed
from twindeck.twin.importers import table
from twindeck.twin.importers.other_columns import other_columns
from twindeck.twin.logs.joint_log import JointLog, Signals, concatenated
from twindeck.twin.sources.excerpts import write_excerpt
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.storage import replacing

SUFFIXES = (".csv", ".parquet", ".mcap")
_SAME_MOMENT = 1e-7


def export_log(
    source: LogSource, path: Path, start: float = -math.inf, end: float = math.inf, signals: Sequence[str] = ()
) -> tuple[str, ...]:
    """From ``start`` to ``end`` of the timeline, both included. A table may have just these ``signals``.

    The suffix chooses the format, and ``path`` appears only once it is whole. Returns the warnings.
    """
    start -= _SAME_MOMENT
    end += _SAME_MOMENT
    if path.suffix.lower() != ".mcap":
        return _write_table(source, path, start, end, signals)
    if signals:
        raise InputError("signals can be chosen for a .csv or .parquet table, and an .mcap has them all")
    return write_excerpt(source, path, start, end)


def on_timeline(source: LogSource, start: float | None, end: float | None) -> tuple[float, float]:
    """From ``--from`` and ``--to``, which count seconds from the first sample."""
    if start is None and end is None:
        return -math.inf, math.inf
    for option, seconds in (("--from", start), ("--to", end)):
        if seconds is not None and not 0 <= seconds < math.inf:
            raise InputError(f"{option} must be a number of seconds from the start of the log, not {seconds:g}")
    start = start or 0.0
    end = math.inf if end is None else end
    if end <= start:
        raise InputError(f"--to ({end:g} s) must be later than --from ({start:g} s)")
    origin = _origin(source)
    for piece in source.pieces():
        duration = piece.time[-1] - origin
        if duration >= start - _SAME_MOMENT:
            return origin + start, origin + end
    raise InputError(f"--from ({start:g} s) is after the end of {source.path}, which lasts {duration:.2f} s")


def _origin(source: LogSource) -> float:
    return float(next(source.pieces()).time[0])


def _write_table(source: LogSource, path: Path, start: float, end: float, signals: Sequence[str]) -> tuple[str, ...]:
    """Its times count from the log's first sample, so that a stretch lines up with the whole."""
    pieces = list(_stretch(source, start, end))
    if not pieces:
        raise InputError(f"{source.path} has no samples at that time")
    log = concatenated(pieces)
    others, warnings = other_columns(log)
    columns = log.columns() | others
    if math.isfinite(start):
        columns["time"] = (log.time + pieces[0].time[0] - _origin(source)).round(9)
    if signals:
        headers = {header.partition(" (")[0]: header for header in columns} | {header: header for header in columns}
        if unknown := [name for name in signals if name not in headers]:
            raise InputError(f"{source.path} has no signal {listed(unknown)}; it has {listed(list(columns)[1:])}")
        columns = {headers[name]: columns[headers[name]] for name in ("time", *signals)}
    with replacing(path) as draft:
        table.write(columns, draft, *log.units_of("time"))
    return (*source.warnings, *warnings)


def _stretch(source: LogSource, start: float, end: float) -> Iterator[JointLog]:
    """Of the signals that have their own times, the values that are in force at ``start`` come too."""
    earlier: list[Signals] = []
    for piece in source.pieces(others=True):
        rows = np.flatnonzero((piece.time >= start) & (piece.time <= end))
        on_rows = [each.take(rows) for each in piece.others if np.array_equal(each.time, piece.time)]
        earlier += [_from(each, start) for each in piece.others if not np.array_equal(each.time, piece.time)]
        if len(rows):
            first = piece.time[rows[0]] if piece.time[0] < start else start
            held = [replace(each, time=np.where(each.time < first, first, each.time)) for each in earlier]
            earlier = []
            yield replace(
                piece,
                time=piece.time[rows],
                values={name: values[rows] for name, values in piece.values.items()},
                force=None if piece.force is None else piece.force[rows],
                base={name: column[rows] for name, column in piece.base.items()},
                others=(*on_rows, *held),
                pictures=(),
            )
        if piece.time[-1] > end:
            return


def _from(signals: Signals, start: float) -> Signals:
    first = max(int(np.searchsorted(signals.time, start, "right")) - 1, 0)
    return signals.take(np.arange(first, len(signals.time)))
