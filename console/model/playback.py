"""The time cursor."""

from twindeck.twin.history.store import Store

SPEEDS = (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0)
_SHORTEST_LOOP = 0.05


class Playback:
    """While ``following``, the cursor is at the newest frame of a live robot."""

    def __init__(self, *, live: bool, at: float | None = None) -> None:
        self.live = live
        self.following = live
        self.playing = not live and at is None
        self.speed = 1.0
        self.time = 0.0
        self.loop: tuple[float, float] | None = None
        """The selected range, from cursor A to cursor B. It is what plays, what is measured and what is exported."""
        self.wanted = None if live else at or 0.0
        """Seconds from the start, to go to as soon as the log has loaded that far."""
        self.wanted_time: float | None = None
        """In its place, a time on the timeline."""

    def advance(self, store: Store, elapsed: float) -> None:
        if not len(store):
            return
        if self.wanted is not None:
            self.time = store.origin + self.wanted if self.wanted_time is None else self.wanted_time
            if self.time <= store.frames.end or store.health.progress >= 1:
                self.wanted = self.wanted_time = None
        elif self.playing:
            self.time += elapsed * self.speed
            start, end = self.loop or (0.0, 0.0)
            if end - start > _SHORTEST_LOOP and self.time > end - 1e-6:
                self.time = start
            elif self.time >= store.end and (self.live or store.health.progress >= 1):
                self.playing = False
                self.following = self.live
        self.time = store.end if self.following else min(max(self.time, store.start), store.end)

    def seek(self, store: Store, time: float) -> None:
        self.time = min(max(time, store.start), store.end)
        self.following = False
        self.wanted = self.wanted_time = None

    def step(self, store: Store, frames: int) -> None:
        if len(store):
            self.playing = False
            self.seek(store, store.stepped(self.time, frames))

    def toggle(self, store: Store) -> None:
        self.playing = not (self.playing or self.following)
        self.following = False
        if self.playing and not self.live and self.time >= store.end:
            self.time = store.start

    def to_failure(self, store: Store, direction: int) -> bool:
        """The next one, or with -1 the one before. Returns whether there is one."""
        ahead = [time for time in store.failures()[::direction] if (time - self.time) * direction > 1e-3]
        if ahead:
            self.playing = False
            self.seek(store, ahead[0])
        return bool(ahead)

    def repeat(self, store: Store, start: float, end: float) -> None:
        """Selects a range. One that is too short to watch can be measured, but does not loop."""
        start, end = sorted(min(max(time, store.start), store.end) for time in (start, end))
        self.loop = start, end

    def deselect(self) -> None:
        self.loop = None

    def follow(self) -> None:
        self.following = self.live
        self.playing = False
        if self.live:
            self.loop = None
