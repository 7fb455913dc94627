"""Everything that a view can show, by time. A view is a function of this and a cursor."""

import bisect
import math
from collections.abc import Sequence

import numpy as np

from twindeck.comms.messages import Status
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.arrays import Floats
from twindeck.twin.monitor.updates import AuditAt, EpisodeAt, Failure, Frames, Health, Layout, StatusAt, Update
from twindeck.twin.spec.cell import Cell
from twindeck.twin.spec.loading import from_json

LIVE_FRAMES = 100_000
REPLAY_FRAMES = 2_500_000
_CHANGES = ("mode", "reason", "blocked", "at_rest", "policy", "pending", "previous", "holder", "limiting")


class Store:
    """Holds up to ``capacity`` frames, then lets the oldest go. They are still in the recording."""

    def __init__(self, capacity: int = REPLAY_FRAMES) -> None:
        self._capacity = capacity
        self.layout: Layout | None = None
        self.cell: Cell | None = None
        self.health = Health(progress=0.0)
        self.failure = ""
        self.latest_status: Status | None = None
        self.events = 0
        """Goes up whenever anything but the frames changes."""
        self._clear(())

    def apply(self, update: Update) -> None:
        match update:
            case Frames(data):
                self._append(np.frombuffer(data).reshape(-1, len(self._index) + 1))
                return
            case Health():
                self.health = update
                return
            case StatusAt(_, status):
                last, self.latest_status = self.statuses[-1].status if self.statuses else None, status
                if last is not None and all(getattr(last, name) == getattr(status, name) for name in _CHANGES):
                    return
                self.statuses.append(update)
                if last is None or (last.mode, last.policy) != (status.mode, status.policy):
                    self.stretches.append(update)
            case Layout():
                if self.layout is None or self.layout.columns != update.columns:
                    self._clear(update.columns[1:])
                self.layout, self.cell = update, from_json(update.description.cell) if update.mjcf else None
            case AuditAt():
                self.audit.append(update)
            case EpisodeAt():
                self.episodes.append(update)
            case Alarm(number):
                self.alarms[number] = update
            case Failure(text):
                self.failure = text
        self.events += 1

    def __len__(self) -> int:
        return self._count

    @property
    def limits(self) -> dict[str, float]:
        return self.layout.limits if self.layout else {}

    @property
    def times(self) -> Floats:
        return self._times[: self._count]

    @property
    def start(self) -> float:
        return float(self._times[0]) if self._count else 0.0

    @property
    def end(self) -> float:
        return float(self._times[self._count - 1]) if self._count else 0.0

    def row_at(self, time: float) -> int:
        """The newest frame that is not later than ``time``, or the first."""
        return max(0, int(np.searchsorted(self.times, time + 1e-6)) - 1)

    def value(self, column: str, row: int) -> float:
        return float(self._values[self._index[column], row]) if column in self._index and self._count else math.nan

    def values(self, columns: Sequence[str], rows: int | slice) -> Floats:
        """(columns,) for one row, (columns, rows) for a slice."""
        return self._values[:, : self._count][[self._index[column] for column in columns], rows].astype(float)

    def series(self, column: str, rows: slice = slice(None)) -> Floats:
        return self.values([column], rows)[0] if column in self._index else np.full(len(self.times[rows]), np.nan)

    def status_at(self, time: float) -> Status | None:
        index = bisect.bisect_right(self.statuses, time + 1e-6, key=lambda each: each.time)
        return self.statuses[max(index - 1, 0)].status if self.statuses else None

    def episode_before(self, time: float) -> EpisodeAt | None:
        index = bisect.bisect_right(self.episodes, time, key=lambda each: each.time)
        return self.episodes[index - 1] if index else None

    def _clear(self, columns: Sequence[str]) -> None:
        self._index = {name: index for index, name in enumerate(columns)}
        self._times, self._values = np.zeros(0), np.zeros((len(columns), 0), np.float32)
        self._count = 0
        self.origin = math.nan
        """The time of the very first frame, from which people count seconds."""
        self.statuses: list[StatusAt] = []
        self.stretches: list[StatusAt] = []
        """The statuses at which the mode or the policy changed."""
        self.audit: list[AuditAt] = []
        self.episodes: list[EpisodeAt] = []
        self.alarms: dict[int, Alarm] = {}

    def _append(self, rows: Floats) -> None:
        if math.isnan(self.origin):
            self.origin = float(rows[0, 0])
        if self._count + len(rows) > len(self._times):
            self._make_room(len(rows))
        new = slice(self._count, self._count + len(rows))
        self._times[new], self._values[:, new] = rows[:, 0], rows[:, 1:].T
        self._count = new.stop

    def _make_room(self, needed: int) -> None:
        keep = self._count if self._count + needed <= self._capacity else min(self._count, self._capacity * 9 // 10)
        size = max(keep + needed, min(self._capacity, max(4096, 2 * (keep + needed))))
        times, values = np.empty(size), np.empty((len(self._index), size), np.float32)
        kept = slice(self._count - keep, self._count)
        times[:keep], values[:, :keep] = self._times[kept], self._values[:, kept]
        if keep < self._count:
            oldest = float(times[0])
            for changes in (self.statuses, self.stretches):
                del changes[: max(0, bisect.bisect(changes, oldest, key=lambda each: each.time) - 1)]
            self.episodes = [each for each in self.episodes if each.time >= oldest]
            self.audit = self.audit[-10_000:]
        self._times, self._values, self._count = times, values, keep
