"""An alarm, from its onset to its clearing."""

from typing import Literal

from msgspec import Struct

from twindeck.twin.diagnosis.finding import Cause

Priority = Literal["high", "medium", "low"]
PRIORITIES: tuple[Priority, ...] = ("high", "medium", "low")


class Consequence(Struct, frozen=True):
    time: float
    layer: str
    text: str


class Alarm(Struct, frozen=True, tag=True):
    """One occurrence. It is sent again, under the same ``number``, whenever it changes. Times are on the timeline."""

    number: int
    time: float  # the onset, which is earlier than the moment at which it was ``raised``
    raised: float
    cause: Cause | Literal["storage", "console"]
    priority: Priority
    layer: str  # the one in which the cause shows
    metric: str  # whose plot shows it best
    what: str
    advice: str
    joint: str | None = None
    estimate: float | None = None
    unit: str = ""
    rival: Cause | None = None
    consequences: tuple[Consequence, ...] = ()
    cleared: float | None = None

    def active_at(self, time: float) -> bool:
        return self.raised <= time and (self.cleared is None or time < self.cleared)

    def text(self, clock: str) -> str:
        """``clock`` is the onset as the reader tells time."""
        return f"{self.what} {'at' if self.cause in ('collision', 'console') else 'since'} {clock}. {self.advice}"

    def layers(self) -> list[tuple[str, float]]:
        """In the order in which they moved, each with its time."""
        moves = sorted([(self.time, self.layer), *((each.time, each.layer) for each in self.consequences)])
        first = {layer: time for time, layer in reversed(moves)}
        return sorted(first.items(), key=lambda each: each[1])
