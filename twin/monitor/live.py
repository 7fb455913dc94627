"""The monitor's outer loop on a live robot."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from msgspec.structs import replace

from twindeck.comms.messages import CameraReference, Description, Note, Received, RiskReference, Sample, Status
from twindeck.comms.phrases import NOTHING, phrase
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.other_alarms import alarm_of_twindeck
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.history.recorded_stream import Entry
from twindeck.twin.history.updates import Frames, Health, Result, StatusAt, Update
from twindeck.twin.logs.stamps import StampMender
from twindeck.twin.monitor.accepted_views import accepted_cameras
from twindeck.twin.monitor.backlog import Backlog
from twindeck.twin.monitor.shift_log import ShiftLog
from twindeck.twin.monitor.signal_sampler import SignalSampler
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.recording.writer import RecordingWriter
from twindeck.twin.sources.live_source import LiveSource

STALE_SECONDS = 0.5
_LINK_ALARM_SECONDS = 2.0
_SILENCE_GROWTH = 1.02
"""The link's alarm is revised as a silence grows by this factor, and not for ever at one rate."""
_JITTER_SECONDS = 0.0005
_UNSEEN_SECONDS = 0.2
_HEALTH_SECONDS = 0.2
_PASS_ON_SECONDS = 0.09
_BACKLOG_MESSAGES = 200
_CATCH_UP_SECONDS = 3.0
_RECALLED_EPISODES = 1000


class LiveMonitor:
    """Records to ``output``, or else to the recordings folder, from the moment the robot answers.

    With a ``log``, the results go through it. The ``authority`` is the cell's own monitor.
    """

    def __init__(
        self,
        source: LiveSource,
        output: Path | None = None,
        *,
        overwrite: bool = False,
        log: ShiftLog | None = None,
        authority: bool = False,
    ) -> None:
        self.in_view = False
        self._may_have_monitor = False
        self._source = source
        self._log = log
        self._authority = authority
        self._unplaced: list[Received] | None = [] if log else None
        self._recording = ""
        self._output = output
        self._overwrite = overwrite
        self._pipeline = Pipeline()
        self._backlog = Backlog()
        self._sampler = SignalSampler()
        self.stamps = StampMender()
        self.writer: RecordingWriter | None = None
        self._unrecorded: list[Entry] = []
        self._status: StatusAt | None = None
        self._disk_alarm: Alarm | None = None
        self._accepted: set[str] = set()
        self._now = 0.0
        self._lost = 0
        self._ending = False
        self._silence_told = 0.0
        self._heard = self._polled = self._taken = self._reported = self._passed_on = 0.0

    @property
    def pause(self) -> float:
        """Until the next step is due: in view as each block ends, and otherwise for batches, which cost far less."""
        if self._backlog:
            return 0.0
        seconds = BLOCK_SECONDS - (self._pipeline.time + 1e-6) % BLOCK_SECONDS + _JITTER_SECONDS
        if not self.in_view and self._polled - self._heard < STALE_SECONDS:
            seconds = _UNSEEN_SECONDS
        return self._polled + seconds - time.monotonic()

    def step(self) -> list[Update]:
        """Waits briefly."""
        if not self._backlog:
            time.sleep(max(0.0, self.pause))
            self._backlog.add(self._source.receive(0.05))
            self._polled = time.monotonic()
        if self._log is not None:
            for entry in self._source.take_departures():
                self._log.note_departure(entry)
        return self.take(self._backlog.take(), time.monotonic())

    def catch_up(self) -> list[Update]:
        """Before closing: takes whatever has arrived and still waits in the socket."""
        self._ending = True
        messages = self._backlog.take(math.inf)
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while time.monotonic() < deadline:
            batch = self._source.receive(0.02)
            messages += batch
            if len(batch) < _BACKLOG_MESSAGES:
                break
        return self.take(messages, time.monotonic())

    def take(self, messages: list[Received], now: float) -> list[Update]:
        samples = self._pipeline.samples
        reporting = now - self._reported > _HEALTH_SECONDS
        self._feed(self.stamps.mend(messages, now))
        self._taken = now
        if self._pipeline.samples > samples:
            self._heard = now
            self._silence_told = 0.0
        if reporting:
            self._reported = now
            if now - self._heard > max(_LINK_ALARM_SECONDS, _SILENCE_GROWTH * self._silence_told):
                self._silence_told = now - self._heard
                self._pipeline.silence(self._silence_told)
            self._accept_changed_views()
        updates = self._results([*self._pipeline.drain(), *(self._watch_disk() if reporting else ())])
        if now - self._passed_on > _PASS_ON_SECONDS:
            self._passed_on = now
            self._record()
            updates += self._sampler.drain()
        return [*updates, self.health] if reporting else updates

    def take_from_log(self) -> list[Update]:
        """What people have done since the last step."""
        return self._results([])

    @property
    def health(self) -> Health:
        stream = self._source.stream
        writer = self.writer
        silence = stream.problem if self._taken - self._heard > STALE_SECONDS else NOTHING
        health = Health(str(silence), self._pipeline.samples, stream.lost, stream.malformed, phrases=(silence,))
        if writer is None:
            return health
        return replace(
            health,
            lost=stream.lost + writer.lost,
            recording=str(writer.path or ""),
            recording_problem=str(writer.problem),
            warnings=(str(writer.warning),) if writer.warning else (),
            phrases=(silence, writer.warning),
        )

    def close(self) -> None:
        self._ending = True
        try:
            self._feed([*self.stamps.mend(self._backlog.take(math.inf), self._taken), *self.stamps.flush()])
            self._pipeline.finish()
            self._results(self._pipeline.drain())
        finally:
            self._record()
            self._source.close()
            if self.writer is not None:
                self.writer.close()

    def _feed(self, messages: list[Received]) -> None:
        recalling = self._unplaced is not None
        messages = self._placed(messages)
        self._unrecorded += messages  # first, since whatever the twin cannot take is the best evidence of why
        if self._ending:  # it may be killed before the twin has worked through a backlog
            self._record()
        for message in messages:
            self._pipeline.feed(message)
            self._sampler.add(message, wanted=self.in_view)
            if recalling and self._log is not None and isinstance(message, Description):
                self._recall(self._log, message)
                recalling = False

    def _recall(self, log: ShiftLog, description: Description) -> None:
        """A robot that has restarted may have been mended, so its alarms must be found again."""
        episodes = (each.episode for each in log.store.episodes[-_RECALLED_EPISODES:])
        same_run = description.session == log.state.session
        self._pipeline.recall(
            episodes, (each for each in log.store.alarms.values() if same_run and each.cleared is None)
        )

    def _placed(self, messages: list[Received]) -> list[Received]:
        """The first wait until one of them tells the robot's time, so that the cell's timeline can go on."""
        if self._log is None or self._unplaced is None:
            return messages
        waiting = [*self._unplaced, *messages]
        clock = next((each.time for each in waiting if isinstance(each, Sample | Status)), None)
        first = next((row for row, each in enumerate(waiting) if isinstance(each, Description)), None)
        if clock is None or first is None:
            self._unplaced = waiting
            return []
        self._unplaced = None
        placed = self._log.placed(cast(Description, waiting[first]), clock)
        records = self._log.logbook.records
        waiting[first : first + 1] = [placed, *records(CameraReference), *records(RiskReference)]
        return waiting

    def _accept_changed_views(self) -> None:
        if self._log is None or self._unplaced is not None:
            return
        due = accepted_cameras(self._log.store.alarms.values(), self._log.now)
        for camera in sorted(due - self._accepted):
            self._feed([CameraReference(camera)])
            self._log.keep(CameraReference(camera))
        self._accepted = due

    def _results(self, updates: list[Update]) -> list[Update]:
        for reference in self._pipeline.take_references():
            self._unrecorded.append(reference)
            if self._log is not None:
                self._log.keep(reference)
        if self._log is None:
            self._unrecorded += self._news(updates)
            return updates
        self._log.follow(updates, self._pipeline.offset)
        if self.writer is not None and self.writer.part is not None:
            self._log.note_part(*self.writer.part)
        updates = self._log.drain()
        self._unrecorded += [*self._news(updates), *(each for each in updates if isinstance(each, Note))]
        return updates

    def _news(self, updates: list[Update]) -> Iterator[Entry]:
        for update in updates:
            if isinstance(update, StatusAt):
                repeats = update.repeats(self._status)
                self._status = update
                if not repeats:
                    yield update
            elif isinstance(update, Result):
                if isinstance(update, Frames):
                    self._now = update.end
                yield update

    def _record(self) -> None:
        descriptions = (each for each in self._unrecorded if isinstance(each, Description))
        description = next(descriptions, None) if self.writer is None else None
        recording = self._log.state.recording if self._log else ""
        if description is not None:
            self._may_have_monitor = description.monitored and not self._authority
            self.writer = RecordingWriter(
                description.name, self._output, overwrite=self._overwrite, recording=recording
            )
            self._recording = recording
        if self.writer is None:
            return
        if self._may_have_monitor and self.writer.keeps_incidents and self._source.has_monitor_here():
            self.writer.keeps_incidents = False  # the cell's own monitor files them in this very folder
        if self._unrecorded:
            self.writer.write(self._unrecorded)
            self._unrecorded = []
        if recording != self._recording:
            self._recording = recording
            self.writer.begin(recording)

    def _watch_disk(self) -> Iterator[Alarm]:
        """Numbered below zero, apart from the twin's alarms."""
        writer = self.writer
        alarm = self._disk_alarm
        if writer is None:
            return
        lost = writer.lost
        problem = writer.problem or (writer.cause_of_loss if lost > self._lost else NOTHING)
        problem = problem or (self._log.logbook.problem if self._log else NOTHING)
        self._lost = lost
        active = alarm is not None and alarm.cleared is None
        if problem and not active:
            if writer.ended:
                advice = phrase("Start the recording again. Control is not affected.")
            else:
                advice = phrase("Check the disk, and its free space. Control is not affected.")
            raised = alarm_of_twindeck("storage", self._now, phrase("Not recording (%1)", problem), advice)
            self._disk_alarm = replace(raised, number=alarm.number - 1 if alarm else -1)
            yield self._disk_alarm
        elif alarm is not None and active and not problem:
            self._disk_alarm = replace(alarm, cleared=self._now)
            yield self._disk_alarm
