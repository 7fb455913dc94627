"""An alarm, from its onset to its clearing."""

from msgspec import Struct


class Alarm(Struct, frozen=True, tag=True):
    """Sent again, under the same ``number``, whenever it changes. Times are on the timeline."""

    number: int
    layer: str
    metric: str
    time: float  # the onset, which is earlier than the moment at which it was ``raised``
    raised: float
    text: str
    cause: str = "unknown"
    joint: str | None = None
    estimate: float | None = None
    unit: str = ""
    cleared: float | None = None

    def active_at(self, time: float) -> bool:
        return self.raised <= time and (self.cleared is None or time < self.cleared)
