"""Another episode, or another log, laid over the one in view."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.history.store import Store
from twindeck.twin.monitor.choices import Choices
from twindeck.twin.monitor.watch import Watch


class Comparison:
    """The other is shown as it was ``offset`` seconds after the time in view. With no ``watch`` it is this log."""

    def __init__(self, title: str, store: Store, offset: float | None, watch: Watch | None = None) -> None:
        self.title, self.store, self.watch = title, store, watch
        self.offset, self._aligned = offset or 0.0, offset is not None

    @classmethod
    def of_log(cls, path: Path, choices: Choices) -> "Comparison":
        """From the first sample of each."""
        watch = Watch([f"--log={path}", *choices.arguments()], live=False)
        return cls(path.resolve().name, watch.store, None, watch)

    def update(self, viewed: Store) -> None:
        if self.watch is not None:
            self.watch.poll()
        if not self._aligned and len(self.store) and len(viewed):
            self.offset, self._aligned = self.store.origin - viewed.origin, True

    def covers(self, time: float) -> bool:
        return self._aligned and self.store.start - 0.05 <= time + self.offset <= self.store.end + 0.05

    def values(self, columns: Sequence[str], time: float) -> Floats:
        return self.store.values(columns, time + self.offset) if self.covers(time) else np.full(len(columns), np.nan)

    def outline(self, column: str, start: float, end: float, width: float) -> tuple[Floats, Floats]:
        times, values = self.store.outline(column, start + self.offset, end + self.offset, width)
        return times - self.offset, values

    def close(self) -> None:
        if self.watch is not None:
            self.watch.close()
