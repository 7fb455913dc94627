"""Everything that a view can show, by time. A view is a function of this and a cursor."""

import bisect
import math
import sys
from collections import deque
from collections.abc import Sequence

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace
from numpy.typing import NDArray

from twindeck.comms.messages import Note, Status
from twindeck.twin.alarms.alarm import Alarm, Key, Shelf
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import MapQuestion
from twindeck.twin.history.forecasts import EarlyWarning, Forecast
from twindeck.twin.history.image_store import ImageStore
from twindeck.twin.history.shift_records import Handover, MissedParts, RecordingPart, SignIn
from twindeck.twin.history.spill import HISTORY_SECONDS
from twindeck.twin.history.timeseries import TimeSeries
from twindeck.twin.history.updates import (
    AuditAt,
    EpisodeAt,
    Extras,
    Failure,
    Frames,
    Health,
    Incident,
    Layout,
    PictureAt,
    Series,
    StatusAt,
    Update,
)
from twindeck.twin.logs.picture_index import BagCameras, PictureIndex
from twindeck.twin.spec.cell import Cell
from twindeck.twin.spec.loading import from_json

LIVE_ROWS = 2_400_000
"""Thirteen hours of frames, and forty minutes of samples at 1 kHz. The recording has everything."""
_LIVE_IMAGE_FILES = 4
_LIVE_FORECASTS = 5000
_SAME_MOMENT = 0.5
_MOST_ALIKE = 1000


class Store:
    """``frames`` are the twin's. Beside them, signals are kept at their own rate, and in a log they get here first."""

    def __init__(self, *, live: bool = False, live_rows: int = LIVE_ROWS) -> None:
        """One that is ``live`` never stops growing, so it keeps only the newest ``live_rows``."""
        self.live = live
        self._most_rows = live_rows if live else sys.maxsize
        self.layout: Layout | None = None
        self.cell: Cell | None = None
        self.health = Health(progress=0.0)
        self.extras = Extras()
        self.failure = ""
        self.question: MapQuestion | None = None
        self.latest_status: Status | None = None
        self.events = 0
        """Goes up whenever anything changes but the numbers, and the details of the status."""
        self.frames = TimeSeries((), self._most_rows)
        self.signals: dict[str, TimeSeries] = {}
        self.pictures: dict[str, ImageStore] = {}
        self.bag_cameras = BagCameras()
        self._samples = TimeSeries(())
        self.origin = math.nan
        """The time of the very first sample, from which people count seconds."""
        self.statuses: list[StatusAt] = []
        self._alike: dict[bytes, Status] = {}
        self.stretches: list[StatusAt] = []
        """The statuses at which the mode or the policy changed."""
        self.audit: list[AuditAt] = []
        self.episodes: list[EpisodeAt] = []
        self.alarms: dict[int, Alarm] = {}
        self.incidents: dict[str, Incident] = {}
        self.early_warnings: list[EarlyWarning] = []
        self.forecasts: deque[Forecast] = deque(maxlen=_LIVE_FORECASTS if live else None)
        self.notes: list[Note] = []
        self.marks: dict[str, bool] = {}
        """Whether an episode succeeded, by its key, where the user has said so in a replay."""
        self.shelves: dict[Key, Shelf] = {}
        self.people: list[SignIn | Handover] = []
        self.missed_parts: list[MissedParts] = []
        self.parts: dict[str, RecordingPart] = {}
        self._row: tuple[object, NDArray[np.float32]] = None, np.zeros(0, np.float32)

    def apply(self, update: Update) -> None:
        match update:
            case Frames():
                self._append(self.frames, *update.arrays())
                return
            case Series():
                self._add_series(update)
                return
            case PictureAt(time, picture):
                if picture.camera not in self.pictures and len(self.pictures) < 16:
                    self.pictures[picture.camera] = ImageStore(_LIVE_IMAGE_FILES if self.live else None)
                if picture.camera in self.pictures:
                    self.pictures[picture.camera].append(time, picture.jpeg)
                return
            case PictureIndex():
                self.bag_cameras.add(update)
                return
            case Forecast():
                self.forecasts.append(update)
                return
            case Health():
                self.health = update
                return
            case StatusAt(_, status):
                last = self.statuses[-1] if self.statuses else None
                self.latest_status = status
                if update.repeats(last):
                    return
                self.statuses.append(self._shared(update) if self.live else update)
                if last is not None and (last.status.mode, last.status.policy) == (status.mode, status.policy):
                    return
                self.stretches.append(update)
            case Layout():
                if self.frames.columns != update.columns[1:]:
                    self.frames = TimeSeries(update.columns[1:], self._most_rows)
                self.layout = update
                self.cell = from_json(update.description.cell) if update.mjcf else None
            case AuditAt():
                self.audit.append(update)
            case EpisodeAt():
                self.episodes.append(update)
            case EarlyWarning():
                self.early_warnings.append(update)
            case Alarm(number):
                self.alarms[number] = update
            case Incident():
                self.incidents[update.id] = update
            case Note() if update not in self.notes:
                bisect.insort(self.notes, update, key=lambda each: each.time)
            case Shelf():
                self.shelves[update.key] = update
            case SignIn() | Handover() if update not in self.people:
                bisect.insort(self.people, update, key=lambda each: each.time)
            case MissedParts():
                self.missed_parts.append(update)
            case RecordingPart():
                self.parts[update.name] = update
            case Extras():
                self.extras = update
            case Failure(text, question):
                self.failure = text
                self.question = question
        self.events += 1

    def __len__(self) -> int:
        return len(self.frames) or len(self._samples)

    @property
    def limits(self) -> dict[str, float]:
        return self.layout.limits if self.layout else {}

    @property
    def handover(self) -> Handover | None:
        """The last one."""
        return next((each for each in reversed(self.people) if isinstance(each, Handover)), None)

    @property
    def start(self) -> float:
        return min((timeseries.start for timeseries in (self.frames, self._samples) if len(timeseries)), default=0.0)

    @property
    def end(self) -> float:
        """While a bag with pictures is being read, its index tells."""
        unread = self.bag_cameras.unread
        return max(self.read_until, unread.end) if unread and self.health.progress < 1 else self.read_until

    def is_unread(self, time: float) -> bool:
        return self.bag_cameras.unread is not None and time > self.read_until + 1e-6

    @property
    def read_until(self) -> float:
        return max((timeseries.end for timeseries in (self.frames, self._samples) if len(timeseries)), default=0.0)

    @property
    def gaps(self) -> list[tuple[float, float]]:
        return (self.frames if self._has_frame(self.end) else self._samples).gaps

    def stepped(self, time: float, frames: int) -> float:
        return (self.frames if self._has_frame(time) else self._samples).neighbour(time, frames)

    def value(self, column: str, time: float) -> float:
        """In the frame at that time, or in the samples where the twin has not got that far."""
        if column not in self.frames.index or not self._has_frame(time):
            return self.reading(column, time) if column in self.signals else math.nan
        key = time, self.frames, self.frames.end
        if self._row[0] != key:
            self._row = key, self.frames.row(time)[1]
        return float(self._row[1][self.frames.index[column]])

    def values(self, columns: Sequence[str], time: float) -> Floats:
        return np.array([self.value(column, time) for column in columns])

    def reading(self, column: str, time: float) -> float:
        """The newest value at its full rate."""
        timeseries = self.timeseries_of(column, time)
        if timeseries is None or not timeseries.start - 0.05 <= time or self.is_unread(time):
            return math.nan
        if timeseries is self.frames and not self._has_frame(time):
            return math.nan
        return float(timeseries.row(time)[1][timeseries.index[column]])

    def series(self, column: str, start: float = -math.inf, end: float = math.inf) -> Floats:
        """From the frames."""
        return self.frames.between([column], start, end)[1][0] if column in self.frames.index else np.zeros(0)

    def outline(self, column: str, start: float, end: float, width: float) -> tuple[Floats, Floats]:
        timeseries = self.timeseries_of(column, start)
        return timeseries.outline(column, start, end, width) if timeseries is not None else (np.zeros(0), np.zeros(0))

    def status_at(self, time: float) -> Status | None:
        index = bisect.bisect_right(self.statuses, time + 1e-6, key=lambda each: each.time)
        return self.statuses[max(index - 1, 0)].status if self.statuses else None

    def episode_before(self, time: float) -> EpisodeAt | None:
        index = bisect.bisect_right(self.episodes, time, key=lambda each: each.time)
        return self.episodes[index - 1] if index else None

    def episode_at(self, time: float) -> EpisodeAt | None:
        """The one that has begun most recently, or else the first."""
        index = bisect.bisect_right(self.episodes, time + 1e-6, key=lambda each: each.start)
        return self.episodes[max(index - 1, 0)] if self.episodes else None

    def failed(self, episode: EpisodeAt) -> bool:
        if self.marks and episode.key in self.marks:  # a key takes long to format, and most stores have no marks
            return not self.marks[episode.key]
        return episode.episode.failed

    def failures(self) -> list[float]:
        """Where a failed episode began, or an alarm was raised."""
        episodes = (each.start for each in self.episodes if self.failed(each))
        return sorted(max(time, self.start) for time in (*episodes, *(each.raised for each in self.alarms.values())))

    def _shared(self, update: StatusAt) -> StatusAt:
        """Without the numbers of the moment, a live robot goes through the same few statuses all shift."""
        status = replace(update.status, time=0, clock=0, jogged=None, heading=None, wanted=(), dropped={})
        if len(self._alike) > _MOST_ALIKE:
            self._alike.clear()
        return StatusAt(update.time, self._alike.setdefault(msgpack.encode(status), status))

    def _has_frame(self, time: float) -> bool:
        return time <= self.frames.end + _SAME_MOMENT

    def timeseries_of(self, column: str, time: float) -> TimeSeries | None:
        """Live, the frames reach further back than the samples."""
        timeseries = self.signals.get(column)
        framed = self.frames if column in self.frames.index and len(self.frames) else None
        if timeseries is None or (
            framed is not None and not timeseries.start <= max(time, framed.start) + _SAME_MOMENT
        ):
            return framed
        return timeseries

    def _add_series(self, series: Series) -> None:
        if new := [name for name in series.columns if name not in self.signals]:
            timeseries = TimeSeries(new, self._most_rows)
            self.signals |= dict.fromkeys(new, timeseries)
            if series.joints and not len(self._samples):
                self._samples = timeseries
            self.events += 1
        times, values = series.frames.arrays()
        for timeseries in dict.fromkeys(self.signals[name] for name in series.columns):
            own = values
            if timeseries.columns != series.columns:
                given = dict(zip(series.columns, values, strict=True))
                missing = np.full(len(times), np.nan, np.float32)
                own = np.array([given.get(name, missing) for name in timeseries.columns])
            self._append(timeseries, times, own)

    def _append(self, timeseries: TimeSeries, times: Floats, values: NDArray[np.float32]) -> None:
        start = timeseries.start
        timeseries.append(times, values)
        if math.isnan(self.origin) and timeseries in (self.frames, self._samples):
            self.origin = timeseries.start
        if timeseries is self.frames and timeseries.start > start:
            self._forget_before(min(timeseries.start, timeseries.end - HISTORY_SECONDS))

    def _forget_before(self, time: float) -> None:
        for changes in (self.statuses, self.stretches):
            del changes[: max(0, bisect.bisect(changes, time, key=lambda each: each.time) - 1)]
        self.episodes = [each for each in self.episodes if each.time >= time]
        self.early_warnings = [each for each in self.early_warnings if each.time >= time]
        self.audit = self.audit[-10_000:]
