"""A console's copy of a live cell: the logbook, the frames since it connected, and stretches of the recording."""

import math
from itertools import pairwise

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.history.spill import HISTORY_SECONDS
from twindeck.twin.history.store import LIVE_ROWS, Store
from twindeck.twin.history.timeseries import TimeSeries
from twindeck.twin.history.updates import Frames, Update

_NEAR = 0.5


class CellStore(Store):
    """Where its own frames do not reach, it answers from ``past``, which somebody else loads as it is needed."""

    def __init__(self) -> None:
        super().__init__(live=True)
        self.past: list[Store] = []
        self._recorded_from: tuple[object, float] = None, math.inf

    def apply(self, update: Update) -> None:
        """The newest frames come again after each break in the link."""
        if not (isinstance(update, Frames) and update.end <= self.frames.end):
            super().apply(update)

    def forget_logbook(self) -> None:
        """It is about to come again."""
        for records in (self.alarms, self.shelves, self.incidents, self.parts):
            records.clear()
        for history in (self.notes, self.people, self.missed_parts, self.statuses, self.stretches, self.episodes):
            history.clear()
        self.audit = []
        self.early_warnings = []
        self.events += 1

    def forget_frames(self) -> None:
        """Those of a cell that is out of view would only take room."""
        self.frames = TimeSeries(self.frames.columns, LIVE_ROWS)
        self._samples = TimeSeries(())
        self.signals = {}
        self.pictures = {}
        self.forecasts.clear()

    @property
    def start(self) -> float:
        own = super().start
        key = len(self.parts), own // 60
        if self._recorded_from[0] != key:
            earliest = self.end - HISTORY_SECONDS
            starts = (max(each.start, earliest) for each in self.parts.values() if (each.end or math.inf) > earliest)
            self._recorded_from = key, min(starts, default=math.inf)
        recorded = self._recorded_from[1]
        return recorded if len(self) and recorded < own - _NEAR else own

    @property
    def gaps(self) -> list[tuple[float, float]]:
        """With the times before this console's own, at which no monitor was recording."""
        between = ((one.end, other.start) for one, other in pairwise(self.parts.values()) if one.end is not None)
        earlier = [(end, start) for end, start in between if end + _NEAR < start <= self.frames.start + _NEAR]
        return [*earlier, *super().gaps]

    def has(self, time: float) -> bool:
        """Whether its own frames cover that moment."""
        if time >= self.frames.end or not len(self.frames):
            return True
        return time >= self.frames.start - _NEAR and not any(start < time < end for start, end in self.frames.gaps)

    def holder(self, time: float) -> Store | None:
        """The store that has that moment."""
        if self.has(time):
            return self
        recalled = (each for each in self.past if len(each) and each.start - _NEAR <= time <= each.end + _NEAR)
        return next(recalled, self if time >= self.frames.start else None)

    def value(self, column: str, time: float) -> float:
        holder = self.holder(time)
        return math.nan if holder is None else Store.value(holder, column, time)

    def reading(self, column: str, time: float) -> float:
        holder = self.holder(time)
        return math.nan if holder is None else Store.reading(holder, column, time)

    def stepped(self, time: float, frames: int) -> float:
        holder = self.holder(time)
        return time if holder is None else Store.stepped(holder, time, frames)

    def outline(self, column: str, start: float, end: float, width: float) -> tuple[Floats, Floats]:
        pieces = [super().outline(column, start, end, width)]
        own = self.timeseries_of(column, start)
        own_start = own.start if own is not None and len(own) else self.frames.start
        for store in self.past:
            for low, high in ((-math.inf, own_start), *self.frames.gaps):
                first, last = max(start, low, store.start), min(end, high, store.end)
                if first < last:
                    pieces.append(store.outline(column, first, last, width))
        return pieces[0] if len(pieces) == 1 else _joined(pieces, max(_NEAR, 3 * width))


def _joined(pieces: list[tuple[Floats, Floats]], near: float) -> tuple[Floats, Floats]:
    """In order of time. A NaN breaks the curve between two that are not ``near`` each other."""
    times, values = (np.concatenate(each) for each in zip(*pieces, strict=True))
    order = np.argsort(times, kind="stable")
    times = times[order]
    piece = np.repeat(np.arange(len(pieces)), [len(each[0]) for each in pieces])[order]
    apart = np.flatnonzero((np.diff(piece) != 0) & (np.diff(times) > near))
    return np.insert(times, apart + 1, times[apart]), np.insert(values[order], apart + 1, np.nan)
