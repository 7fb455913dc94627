"""Rows of numbers by time. The older ones go to a temporary file, so that a long shift costs disk and not memory."""

import bisect
import io
import math
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats
from twindeck.twin.history.envelope import envelope
from twindeck.twin.history.spill import HISTORY_SECONDS, live_room, spill_file

CHUNK = 4096
_BIN = 256
_IN_MEMORY = 4
_FIRST_ROWS = 64
_Chunk = tuple[Floats, NDArray[np.float32]]


class Statistics(NamedTuple):
    """Of the samples that are not NaN."""

    least: float = math.nan
    greatest: float = math.nan
    mean: float = math.nan


class TimeSeries:
    """For long spans it has the least and greatest value of every 256 rows.

    One of a live robot keeps roughly the newest ``most``, within ``HISTORY_SECONDS`` and the disk budget.
    If the disk is full, older rows are lost but for those extremes. The recording is not affected.
    """

    def __init__(self, columns: Sequence[str], most: int = sys.maxsize) -> None:
        self.columns = tuple(columns)
        self.index = {name: index for index, name in enumerate(columns)}
        self.gaps: list[tuple[float, float]] = []
        self.end = self.start = math.nan
        self._slots = max(most // CHUNK, _IN_MEMORY)
        self._live = most < sys.maxsize
        self._dropped = 0
        self._starts: list[float] = []
        self._open = self._blank()
        self._filled = 0
        self._recent: dict[int, _Chunk] = {}
        self._visited: tuple[int, _Chunk] | None = None
        self._file: io.FileIO | None = None
        self._places: dict[int, int] = {}
        """Of each chunk in the file. One that is neither there nor recent was lost to a full disk."""
        self._free: list[int] = []
        self._bin_times = np.zeros(0)
        self._extremes = np.zeros((len(columns), 0, 2), np.float32)
        self._totals = np.zeros((len(columns), 0, 2))
        self._spacing = math.inf
        self.period = math.inf
        """The usual time from one row to the next, going by the first."""

    def __len__(self) -> int:
        return max(len(self._starts) - 1, 0) * CHUNK + self._filled

    @property
    def longest_step(self) -> float:
        """Two samples that are further apart have a gap between them."""
        return max(0.5, 5 * self.period)

    def append(self, times: Floats, values: NDArray[np.float32]) -> None:
        """``values`` is (columns, rows)."""
        times = np.fmax.accumulate(np.append(self.end, times))
        steps = np.diff(times)
        times = times[1:]
        if len(self) < _FIRST_ROWS:
            first = np.unique(np.append(self._open[0][: self._filled], times)[:_FIRST_ROWS])
            self.period = float(np.median(np.diff(first))) if len(first) > 1 else math.inf
        before = np.append(self._spacing, steps[:-1])
        for row in np.flatnonzero((steps > 0.5) & (steps > 5 * before) & (before > 0))[:1000]:
            self.gaps.append((float(times[row] - steps[row]), float(times[row])))
        self._spacing = float(steps[-1])
        self.end = float(times[-1])
        while len(times):
            if self._filled == CHUNK:
                self._seal()
            if not self._filled:
                self._starts.append(float(times[0]))
            count = min(CHUNK - self._filled, len(times))
            new = slice(self._filled, self._filled + count)
            self._open[0][new] = times[:count]
            self._open[1][:, new] = values[:, :count]
            times = times[count:]
            values = values[:, count:]
            self._filled = new.stop
        self.start = self._starts[0]

    def row(self, time: float) -> tuple[float, NDArray[np.float32]]:
        """The newest that is not later than ``time``, or the first."""
        times, values = self._chunk(self._chunk_at(time + 1e-6)) if self._starts else self._nothing()
        row = max(int(np.searchsorted(times, time + 1e-6)) - 1, 0)
        return float(times[row]), values[:, row]

    def sample(self, column: str, time: float) -> tuple[float, float]:
        """When the newest that is neither blank nor later than ``time`` was taken, and its value. In a gap, NaN."""
        times, (values,) = self.between([column], time - self.longest_step, time)
        rows = np.flatnonzero(~np.isnan(values))
        return (float(times[rows[-1]]), float(values[rows[-1]])) if len(rows) else (time, math.nan)

    def ahead(self, time: float, chunks: int) -> float:
        """A later time, or the end, with no more than so many chunks of rows before it."""
        chunk = bisect.bisect_right(self._starts, time) + chunks - 1
        return self._starts[chunk] if chunk < len(self._starts) else self.end

    def statistics(self, column: str, start: float, end: float) -> Statistics:
        """Of every sample from ``start`` to ``end``. Only the chunks at the two ends are read."""
        if not len(self):
            return Statistics()
        index = self.index[column]
        first = self._chunk_at(start - 1e-6)
        last = self._chunk_at(end + 1e-6)
        ends = [self._columns(chunk, [index]) for chunk in {first, last}]
        values = np.concatenate([own[0, (times >= start - 1e-6) & (times < end + 1e-6)] for times, own in ends])
        bins = CHUNK // _BIN
        extremes = np.append(values, self._extremes[index, (first + 1) * bins : last * bins])
        with np.errstate(invalid="ignore"):
            count, total = _totals(values) + self._totals[index, first + 1 : last].sum(axis=0)
        if not count:
            return Statistics()
        return Statistics(float(np.nanmin(extremes)), float(np.nanmax(extremes)), float(total / count))

    def neighbour(self, time: float, rows: int) -> float:
        """The time of the row so many before or after the one at ``time``."""
        middle = self._chunk_at(time + 1e-6)
        near = range(max(middle - 1, 0), min(middle + 2, len(self._starts)))
        times = np.concatenate([self._columns(chunk, [])[0] for chunk in near])
        if not len(times):
            return time
        row = int(np.searchsorted(times, time + 1e-6)) - 1 + rows
        return float(times[min(max(row, 0), len(times) - 1)])

    def between(self, columns: Sequence[str], start: float = -math.inf, end: float = math.inf) -> tuple[Floats, Floats]:
        """Times, and values as (columns, rows)."""
        wanted = [self.index[name] for name in columns]
        chunks = range(self._chunk_at(start - 1e-6), self._chunk_at(end + 1e-6) + 1) if self._starts else ()
        parts = [(np.zeros(0), np.zeros((len(wanted), 0), np.float32))]
        for times, values in (self._columns(chunk, wanted) for chunk in chunks):
            rows = slice(*np.searchsorted(times, (start - 1e-6, end + 1e-6)))
            parts.append((times[rows], values[:, rows]))
        all_times, all_values = zip(*parts, strict=True)
        return np.concatenate(all_times), np.concatenate(all_values, axis=1, dtype=float)

    def outline(self, column: str, start: float, end: float, width: float) -> tuple[Floats, Floats]:
        """Enough points to draw a column with ``width`` seconds to the pixel, and every spike among them."""
        bins = self._bin_times[: max(len(self._starts) - 1, 0) * (CHUNK // _BIN)]
        first = max(int(np.searchsorted(bins, start, "right")) - 1, 0)
        last = int(np.searchsorted(bins, end, "right"))
        if last - first < 0.5 * (end - start) / width:
            times, values = self.between([column], start, end)
            return envelope(times, values[0], width, self.longest_step)
        times, values = self.between([column], max(start, self._starts[-1]), end)
        extremes = self._extremes[self.index[column], first:last].ravel()
        times = np.concatenate([np.repeat(np.maximum(bins[first:last], start), 2), times])
        return envelope(times, np.concatenate([extremes, values[0]]), width, self.longest_step)

    def _blank(self) -> _Chunk:
        return np.empty(CHUNK), np.empty((len(self.columns), CHUNK), np.float32)

    def _nothing(self) -> _Chunk:
        return np.full(1, np.nan), np.full((len(self.columns), 1), np.nan, np.float32)

    def _chunk_at(self, time: float) -> int:
        return max(bisect.bisect_left(self._starts, time) - 1, 0)

    def _chunk(self, chunk: int) -> _Chunk:
        number = chunk + self._dropped
        if chunk == len(self._starts) - 1:
            return self._open[0][: self._filled], self._open[1][:, : self._filled]
        if number not in self._places:
            return self._recent.get(number) or self._nothing()
        if self._visited is None or self._visited[0] != number:
            values = self._read(number, 8 * CHUNK, np.empty((len(self.columns), CHUNK), np.float32))
            self._visited = number, (self._read(number, 0, np.empty(CHUNK)), values)
        return self._visited[1]

    def _columns(self, chunk: int, wanted: list[int]) -> _Chunk:
        number = chunk + self._dropped
        values = np.empty((len(wanted), CHUNK), np.float32)
        if chunk == len(self._starts) - 1 or number in self._recent:
            times, every = self._chunk(chunk)
            return times, every[wanted]
        if number not in self._places:
            return np.zeros(0), values[:, :0]
        for place, column in enumerate(wanted):
            self._read(number, (8 + 4 * column) * CHUNK, values[place])
        return self._read(number, 0, np.empty(CHUNK)), values

    def _read(self, number: int, offset: int, into: NDArray[Any]) -> NDArray[Any]:
        if self._file is not None:
            self._file.seek(self._places[number] + offset)
            self._file.readinto(into.data.cast("B"))
        return into

    def _seal(self) -> None:
        (times, values) = self._open
        count = len(self._starts)
        bins = CHUNK // _BIN
        if count * bins > len(self._bin_times):
            room = min(count + count // 2, self._slots + 1) * bins - len(self._bin_times)
            self._bin_times = np.pad(self._bin_times, (0, room))
            self._extremes = np.pad(self._extremes, ((0, 0), (0, room), (0, 0)))
            self._totals = np.pad(self._totals, ((0, 0), (0, room // bins), (0, 0)))
        new = slice((count - 1) * bins, count * bins)
        binned = values.reshape(-1, bins, _BIN)
        number = count - 1 + self._dropped
        self._bin_times[new] = times[::_BIN]
        self._extremes[:, new, 0] = np.fmin.reduce(binned, axis=2)
        self._extremes[:, new, 1] = np.fmax.reduce(binned, axis=2)
        self._totals[:, count - 1] = _totals(values)
        self._recent[number] = self._open
        self._open = self._blank()
        self._filled = 0
        while len(self._starts) > self._slots or self._is_outdated():
            self._drop_oldest()
        if len(self._recent) > _IN_MEMORY and self._live:
            self._make_room()
        if len(self._recent) > _IN_MEMORY:
            self._spill(min(self._recent))

    @property
    def _chunk_bytes(self) -> int:
        return (8 + 4 * len(self.columns)) * CHUNK

    def _is_outdated(self) -> bool:
        """The oldest chunk."""
        return self._live and len(self._starts) > 1 and self._starts[1] < self.end - HISTORY_SECONDS

    def _drop_oldest(self) -> None:
        bins = CHUNK // _BIN
        self._recent.pop(self._dropped, None)
        if self._dropped in self._places:
            self._free.append(self._places.pop(self._dropped))
        self._dropped += 1
        self._starts = self._starts[1:]
        self._bin_times = np.roll(self._bin_times, -bins)
        self._extremes = np.roll(self._extremes, -bins, axis=1)
        self._totals = np.roll(self._totals, -1, axis=1)
        self.gaps = [gap for gap in self.gaps if gap[0] >= self._starts[0]]

    def _make_room(self) -> None:
        """For one more chunk in the file. A file that is past a lowered budget is given up."""
        room = live_room()
        if room < 0 and self._file is not None:
            while self._places:
                self._drop_oldest()
            self._free = []
            self._file.truncate(0)
        while room < self._chunk_bytes and not self._free and len(self._recent) > _IN_MEMORY:
            self._drop_oldest()

    def _spill(self, number: int) -> None:
        chunk = self._recent.pop(number)
        place = self._free[-1] if self._free else len(self._places) * self._chunk_bytes
        with suppress(OSError):
            if self._file is None:
                self._file = spill_file(live=self._live)
                weakref.finalize(self, self._file.close)
            self._file.seek(place)
            if all(self._file.write(each.data.cast("B")) == each.nbytes for each in chunk):
                self._places[number] = place
                del self._free[-1:]


def _totals(values: NDArray[np.float32]) -> Floats:
    """Along the last axis, how many are not NaN, and their sum."""
    measured = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        sums = np.where(measured, values, 0).sum(axis=-1, dtype=float)
    return np.stack([np.count_nonzero(measured, axis=-1), sums], axis=-1)
