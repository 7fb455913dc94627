"""The stretch of time that a plot or the timeline shows."""

import math
from collections.abc import Callable

from twindeck.console.model.playback import Playback
from twindeck.twin.history.store import Store

_SHORTEST = 0.02
_SHORTEST_LIVE = 30.0


class TimeRange:
    """With no ``seconds``, it shows everything. Otherwise it turns the page whenever the cursor leaves it."""

    def __init__(self, store: Callable[[], Store], playback: Playback, seconds: float | None = None) -> None:
        self.seconds = seconds
        self._store = store
        self._playback = playback
        self._start = self._cursor = math.nan

    @property
    def span(self) -> tuple[float, float]:
        store = self._store()
        playback = self._playback
        if self.seconds is None:
            return store.start, max(store.end, store.start + (_SHORTEST_LIVE if playback.live else _SHORTEST))
        if playback.following:
            self._start = store.end - self.seconds
        elif playback.time != self._cursor and not self._start <= playback.time <= self._start + self.seconds:
            self._move_to(playback.time - self.seconds * (0.05 if playback.playing else 0.5))
        self._cursor = playback.time
        return self._start, self._start + self.seconds

    def zoom(self, about: float, factor: float) -> None:
        (start, end) = self.span
        store = self._store()
        self.seconds = seconds = max((end - start) * factor, _SHORTEST)
        self._cursor = self._playback.time
        self._move_to(about - (about - start) * seconds / (end - start))
        if factor > 1 and seconds >= store.end - store.start:
            self.seconds = None

    def show(self, start: float, end: float) -> None:
        """With a little room on each side."""
        self.seconds = max(1.1 * (end - start), _SHORTEST)
        self._cursor = self._playback.time
        self._move_to((start + end - self.seconds) / 2)

    def pan(self, seconds: float) -> None:
        self._move_to(self.span[0] + seconds)

    def _move_to(self, start: float) -> None:
        store = self._store()
        self._start = max(min(start, store.end - (self.seconds or 0.0)), store.start)
