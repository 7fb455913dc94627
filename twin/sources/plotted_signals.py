"""The signals in the plots as a file. The window copies their samples to a folder, and a job writes the file."""

import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

import msgspec
import numpy as np
from mcap.writer import Writer
from msgspec import Struct
from numpy.typing import NDArray

from twindeck.comms.phrases import phrase
from twindeck.twin.errors import InputError
from twindeck.twin.history.timeseries import TimeSeries
from twindeck.twin.logs.recorder import log_time_at_zero
from twindeck.twin.storage import replacing

MOST_SAMPLES = 200_000_000
_SAMPLE = np.dtype([("time", "<f8"), ("value", "<f4")])
_CHUNKS_AT_ONCE = 32
_MESSAGES_AT_ONCE = 100_000
_AT_ONE_TIME = 1024
_FLOAT = struct.Struct("<4sd")
Piece = tuple[TimeSeries, float, float]
"""Where a signal is kept from one time to another."""


class PlottedSignal(Struct, frozen=True):
    """The column's values times ``scale`` are in ``unit``."""

    column: str
    name: str
    unit: str
    scale: float


class _Spool(Struct):
    signals: list[PlottedSignal]
    origin: float
    epoch: float | None


def spool(
    folder: Path, signals: dict[PlottedSignal, list[Piece]], origin: float, epoch: float | None
) -> Iterator[None]:
    """Pauses after every few milliseconds' work. A table's times will count from ``origin``."""
    expected = sum(min(len(series), (end - start) / series.period) for series, start, end in chain(*signals.values()))
    if expected > MOST_SAMPLES:
        raise InputError(phrase("that is more than %1 samples: select a shorter range", f"{MOST_SAMPLES:,}"))
    (folder / "spool.json").write_bytes(msgspec.json.encode(_Spool(list(signals), origin, epoch)))
    for index, (signal, pieces) in enumerate(signals.items()):
        with (folder / f"{index}.samples").open("wb") as file:
            done = -math.inf
            for series, start, end in pieces:
                done = max(done, start - 1e-6)
                while done < min(end + 1e-6, series.end):
                    stop = min(series.ahead(done, _CHUNKS_AT_ONCE), end + 1e-6)
                    times, (values,) = series.between([signal.column], done, stop)
                    rows = (times > done) & (times <= stop)
                    file.write(np.rec.fromarrays([times[rows], values[rows] * signal.scale], _SAMPLE).tobytes())
                    done = stop
                    yield


def write_spooled(folder: Path, path: Path, progress: Callable[[float], None]) -> None:
    """The suffix chooses the format. Only true samples are written, each at its own time."""
    spooled = msgspec.json.decode((folder / "spool.json").read_bytes(), type=_Spool)
    samples = []
    for index in range(len(spooled.signals)):
        samples.append(np.fromfile(folder / f"{index}.samples", _SAMPLE))
        (folder / f"{index}.samples").unlink()
    if not any(map(len, samples)):
        raise InputError("the plotted signals have no samples at that time")
    with replacing(path) as draft:
        if path.suffix.lower() == ".mcap":
            _write_topics(draft, spooled, samples, progress)
        else:
            _write_table(draft, spooled, samples, progress)


def _write_table(
    path: Path, spooled: _Spool, samples: Sequence[NDArray[np.void]], progress: Callable[[float], None]
) -> None:
    """A row for each microsecond at which any signal has a sample. The others' cells are empty there."""
    from twindeck.twin.importers import table  # the table library is slow to load

    def row_keys(own: NDArray[np.void]) -> NDArray[np.int64]:
        """Samples that share a time get a row each."""
        ticks = np.round((own["time"] - spooled.origin) * 1e6).astype(np.int64)
        repeats = np.minimum(np.arange(len(ticks)) - ticks.searchsorted(ticks), _AT_ONE_TIME - 1)
        return np.asarray(ticks * _AT_ONE_TIME + repeats)

    rows = row_keys(samples[0])
    for own in samples[1:]:
        if not np.array_equal(keys := row_keys(own), rows):
            rows = np.union1d(rows, keys)
    columns: dict[str, NDArray[np.floating]] = {"time": rows // _AT_ONE_TIME / 1e6}
    headers = _distinct(
        ["time", *(f"{each.name} ({each.unit})" if each.unit else each.name for each in spooled.signals)]
    )
    for index, (header, own) in enumerate(zip(headers[1:], samples, strict=True)):
        values = np.full(len(rows), np.nan, np.float32)
        values[rows.searchsorted(row_keys(own))] = own["value"]
        columns[header] = values
        progress(0.5 * (index + 1) / len(samples))
    table.write(columns, path)


def _write_topics(
    path: Path, spooled: _Spool, samples: Sequence[NDArray[np.void]], progress: Callable[[float], None]
) -> None:
    """A ``std_msgs/Float64`` topic for each signal, with its name and unit in the channel's metadata."""
    merged = np.concatenate(samples)
    topics = np.repeat(np.arange(len(samples), dtype=np.uint16), [len(own) for own in samples])
    order = merged["time"].argsort(kind="stable")
    zero = log_time_at_zero(spooled.epoch)
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start("ros2")
        schema = writer.register_schema("std_msgs/msg/Float64", "ros2msg", b"float64 data\n")
        names = _distinct([_topic(each.name) for each in spooled.signals])
        channels = [
            writer.register_channel(
                name, "cdr", schema, {"name": each.name, "unit": each.unit, "offered_qos_profiles": ""}
            )
            for name, each in zip(names, spooled.signals, strict=True)
        ]
        for first in range(0, len(order), _MESSAGES_AT_ONCE):
            rows = order[first : first + _MESSAGES_AT_ONCE]
            for topic, (time, value) in zip(topics[rows].tolist(), merged[rows].tolist(), strict=True):
                stamp = max(zero + round(time * 1e9), 0)
                writer.add_message(channels[topic], stamp, _FLOAT.pack(b"\x00\x01\x00\x00", value), stamp)
            progress(first / len(order))
        writer.finish()


def _topic(name: str) -> str:
    """As ROS allows one: ``elbow.position`` is ``/elbow/position``."""
    parts = (re.sub(r"[\W_]+", "_", part).strip("_") for part in re.split(r"[./\[]", name))
    return "/" + "/".join(f"_{part}" if part[0].isdigit() else part for part in parts if part)


def _distinct(names: Iterable[str]) -> list[str]:
    found: list[str] = []
    for name in names:
        found.append(
            next(each for each in chain([name], (f"{name}_{number}" for number in count(2))) if each not in found)
        )
    return found
