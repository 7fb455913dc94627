"""The time cursor."""

from twindeck.twin.monitor.store import Store

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0)


class Playback:
    """While ``following``, the cursor is at the newest frame of a live robot."""

    def __init__(self, *, live: bool, at: float | None = None) -> None:
        self._live = live
        self.following = live
        self.playing = not live and at is None
        self.speed = 1.0
        self.time = 0.0
        self.wanted = None if live else at or 0.0
        """Seconds from the start, to go to as soon as the log has loaded that far."""

    def advance(self, store: Store, elapsed: float) -> None:
        if not len(store):
            return
        if self.wanted is not None:
            self.time = store.origin + self.wanted
            if self.time <= store.end or store.health.progress >= 1:
                self.wanted = None
        elif self.playing:
            self.time += elapsed * self.speed
            if self.time >= store.end and (self._live or store.health.progress >= 1):
                self.playing, self.following = False, self._live
        self.time = store.end if self.following else min(max(self.time, store.start), store.end)

    def seek(self, store: Store, time: float) -> None:
        self.time, self.following, self.wanted = min(max(time, store.start), store.end), False, None

    def step(self, store: Store, frames: int) -> None:
        if len(store):
            self.playing = False
            self.seek(store, float(store.times[min(max(store.row_at(self.time) + frames, 0), len(store) - 1)]))

    def toggle(self, store: Store) -> None:
        self.playing, self.following = not (self.playing or self.following), False
        if self.playing and not self._live and self.time >= store.end:
            self.time = store.start

    def follow(self) -> None:
        self.following, self.playing = self._live, False
