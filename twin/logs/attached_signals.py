"""A table's or a bag's other columns, as attachments of the recording that is made from it."""

import math
from collections.abc import Iterator

import msgspec
import numpy as np
from msgspec import Struct

from twindeck.twin.logs.joint_log import Signals

MEDIA_TYPE = "application/vnd.twindeck.signals.v1+msgpack"
_MOST_VALUES = 2_000_000


class _PackedSignal(Struct):
    """``time`` and ``values`` are little-endian float64."""

    time: bytes
    values: dict[str, bytes]
    verbatim: dict[str, list[str | None]]


def packed(signals: Signals, start: float = -math.inf, end: float = math.inf) -> Iterator[bytes]:
    """That stretch of them, in pieces that are small enough to be read."""
    rows = np.flatnonzero((signals.time >= start) & (signals.time <= end))
    width = len(signals.values) + len(signals.verbatim)
    if not width:
        return
    length = _MOST_VALUES // width + 1
    for first in range(0, len(rows), length):
        own = signals.take(rows[first : first + length])
        values = {name: column.astype("<f8").tobytes() for name, column in own.values.items()}
        verbatim = {name: column.tolist() for name, column in own.verbatim.items()}
        yield msgspec.msgpack.encode(_PackedSignal(own.time.astype("<f8").tobytes(), values, verbatim))


def unpacked(data: bytes) -> Signals:
    """Raises ValueError if it is damaged."""
    found = msgspec.msgpack.decode(data, type=_PackedSignal)
    time = np.frombuffer(found.time, "<f8")
    values = {name: np.frombuffer(column, "<f8") for name, column in found.values.items()}
    verbatim = {name: np.array(column, object) for name, column in found.verbatim.items()}
    if not np.isfinite(time).all() or any(len(each) != len(time) for each in (*values.values(), *verbatim.values())):
        raise ValueError("the columns do not fit the times")
    return Signals(time, values, verbatim)
