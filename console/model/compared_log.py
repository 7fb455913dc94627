"""Another episode, or another log, laid over the one in view."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from twindeck.comms.phrases import Words
from twindeck.console.model.monitor_client import MonitorClient
from twindeck.twin.arrays import Floats
from twindeck.twin.history.store import Store
from twindeck.twin.sources.options import SourceOptions


class ComparedLog:
    """The other is shown as it was ``offset`` seconds after the time in view. With no ``monitor`` it is this log."""

    def __init__(self, title: Words, store: Store, offset: float | None, monitor: MonitorClient | None = None) -> None:
        self.title = title
        self.store = store
        self.monitor = monitor
        self.offset = offset or 0.0
        self._aligned = offset is not None

    @classmethod
    def of_log(cls, path: Path, source_options: SourceOptions) -> "ComparedLog":
        """From the first sample of each."""
        monitor = MonitorClient(path, source_options)
        return cls(path.resolve().name, monitor.store, None, monitor)

    def update(self, viewed: Store) -> None:
        if self.monitor is not None:
            self.monitor.poll()
        if not self._aligned and len(self.store) and len(viewed):
            self.offset = self.store.origin - viewed.origin
            self._aligned = True

    def covers(self, time: float) -> bool:
        return self._aligned and self.store.start - 0.05 <= time + self.offset <= self.store.end + 0.05

    def values(self, columns: Sequence[str], time: float) -> Floats:
        return self.store.values(columns, time + self.offset) if self.covers(time) else np.full(len(columns), np.nan)

    def outline(self, column: str, start: float, end: float, width: float) -> tuple[Floats, Floats]:
        times, values = self.store.outline(column, start + self.offset, end + self.offset, width)
        return times - self.offset, values

    def close(self) -> None:
        if self.monitor is not None:
            self.monitor.close()
