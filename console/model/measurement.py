"""The two cursors: moving them, and what lies between them."""

import math
from typing import NamedTuple

from twindeck.console.model.holders import holder, is_loaded, shares
from twindeck.console.model.playback import Playback
from twindeck.console.model.signal_names import SignalName
from twindeck.console.model.value_axis import digits_between
from twindeck.twin.history.store import Store
from twindeck.twin.history.timeseries import Statistics


class Measurement(NamedTuple):
    """In the signal's unit as it is shown. NaN where there is no sample."""

    at_a: float
    at_b: float
    change: float
    least: float
    greatest: float
    mean: float

    def texts(self) -> list[str]:
        digits = digits_between(self.least, self.greatest)
        texts = [f"{value:.{digits}g}" for value in self]
        texts[2] = f"{self.change:+.5g}"
        return ["–" if math.isnan(value) else text for value, text in zip(self, texts, strict=True)]


def sample_at(store: Store, column: str, time: float) -> tuple[float, float]:
    """When the newest that is not later than ``time`` was taken, and its value. In a gap, NaN."""
    series = holder(store, time).timeseries_of(column, time)
    return (time, math.nan) if series is None else series.sample(column, time)


def measure(store: Store, signal: SignalName, start: float, end: float) -> Measurement:
    statistics = _statistics(store, signal.column, start, end)
    _, at_a = sample_at(store, signal.column, start)
    _, at_b = sample_at(store, signal.column, end)
    return Measurement(*(value * signal.scale for value in (at_a, at_b, at_b - at_a, *statistics)))


def _statistics(store: Store, column: str, start: float, end: float) -> Statistics:
    """None of a range that is loaded only in part. Where several stores share it, each weighs by its time."""
    found: list[tuple[float, Statistics]] = []
    for own, first, last in shares(store, start, end) if is_loaded(store, start, end) else ():
        series = own.timeseries_of(column, first)
        if series is not None and own.live and series.start > first + series.longest_step:
            return Statistics()  # its older samples have made room, or came before this console did
        statistics = Statistics() if series is None else series.statistics(column, first, last)
        if not math.isnan(statistics.least):
            found.append((max(last - first, 1e-9), statistics))
    if len(found) < 2:
        return found[0][1] if found else Statistics()
    mean = sum(seconds * each.mean for seconds, each in found) / sum(seconds for seconds, _ in found)
    return Statistics(min(each.least for _, each in found), max(each.greatest for _, each in found), mean)


def duration_text(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds >= 1 else f"{1000 * seconds:.4g} ms"


class RangeDrag:
    """The left button on a plot or on the timeline: it selects a range, moves one of its ends, or moves the cursor."""

    def __init__(self, playback: Playback) -> None:
        self._playback = playback
        self._anchor: float | None = None

    def end_near(self, time: float, reach: float) -> int | None:
        """0 for cursor A, and 1 for B."""
        distances = [abs(time - each) for each in self._playback.loop or ()]
        return distances.index(min(distances)) if distances and min(distances) <= reach else None

    def press(self, store: Store, time: float, reach: float, *, selecting: bool) -> None:
        playback = self._playback
        end = self.end_near(time, reach)
        if selecting:
            self._anchor = time
            playback.deselect()
            playback.seek(store, time)
        elif playback.loop is not None and end is not None:
            self._anchor = playback.loop[1 - end]
            playback.following = False
        else:
            self._anchor = None
            playback.seek(store, time)

    def move(self, store: Store, time: float) -> None:
        if self._anchor is None:
            self._playback.seek(store, time)
        else:
            self._playback.repeat(store, self._anchor, time)
