"""The monitor's outer loop on a live robot."""

import queue
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from twindeck.comms.messages import Description, Note, Received
from twindeck.comms.phrases import NOTHING, phrase
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.history.recorded_stream import Entry
from twindeck.twin.history.updates import Attention, Frames, Health, Result, StatusAt, Update
from twindeck.twin.logs.stamps import StampMender
from twindeck.twin.monitor.signal_sampler import SignalSampler
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.recording.writer import RecordingWriter
from twindeck.twin.sources.opening import LiveSource

STALE_SECONDS = 0.5
_LINK_ALARM_SECONDS = 2.0
_JITTER_SECONDS = 0.0005
_UNSEEN_SECONDS = 0.2
_HEALTH_SECONDS = 0.2
_PASS_ON_SECONDS = 0.09
_BACKLOG_MESSAGES = 200
_CATCH_UP_SECONDS = 3.0


class LiveMonitor:
    """Records to ``output``, or else to the recordings folder, from the moment the robot answers."""

    def __init__(self, source: LiveSource, output: Path | None = None, *, overwrite: bool = False) -> None:
        self.notes: queue.SimpleQueue[Note] = queue.SimpleQueue()
        self.in_view = self.plotted = True
        self._source = source
        self._output = output
        self._overwrite = overwrite
        self._pipeline = Pipeline()
        self._sampler = SignalSampler()
        self.stamps = StampMender()
        self.writer: RecordingWriter | None = None
        self._unrecorded: list[Entry] = []
        self._status: StatusAt | None = None
        self._disk_alarm: Alarm | None = None
        self._now = 0.0
        self._lost = 0
        self._heard = self._polled = self._reported = self._passed_on = 0.0

    def step(self) -> list[Update]:
        """Waits briefly. In view it wakes as each block ends, and otherwise for batches, which cost far less."""
        to_block = BLOCK_SECONDS - (self._pipeline.time + 1e-6) % BLOCK_SECONDS + _JITTER_SECONDS
        time.sleep(max(0.0, self._polled + (to_block if self.in_view else _UNSEEN_SECONDS) - time.monotonic()))
        messages = self._source.receive(0.05)
        self._polled = time.monotonic()
        return self.take([*messages, *(self.notes.get() for _ in range(self.notes.qsize()))], self._polled)

    def catch_up(self) -> list[Update]:
        """Before closing: takes whatever has arrived and still waits in the socket."""
        messages: list[Received] = []
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while time.monotonic() < deadline:
            batch = self._source.receive(0.02)
            messages += batch
            if len(batch) < _BACKLOG_MESSAGES:
                break
        return self.take([*messages, *(self.notes.get() for _ in range(self.notes.qsize()))], time.monotonic())

    def hear(self, message: Note | Attention) -> None:
        """From the window, on another thread."""
        if isinstance(message, Note):
            self.notes.put(message)
        else:
            self.in_view = message.in_view

    def take(self, messages: list[Received], now: float) -> list[Update]:
        samples = self._pipeline.samples
        reporting = now - self._reported > _HEALTH_SECONDS
        self._feed(self.stamps.mend(messages, now))
        if self._pipeline.samples > samples:
            self._heard = now
        if reporting:
            self._reported = now
            if now - self._heard > _LINK_ALARM_SECONDS:
                self._pipeline.silence(now - self._heard)
        updates = [*self._pipeline.drain(), *(self._watch_disk() if reporting else ())]
        self._unrecorded += self._news(updates)
        if now - self._passed_on > _PASS_ON_SECONDS:
            self._passed_on = now
            self._record()
            updates += self._sampler.drain()
        return [*updates, self.health] if reporting else updates

    @property
    def health(self) -> Health:
        stream = self._source.stream
        writer = self.writer
        silence = stream.problem if time.monotonic() - self._heard > STALE_SECONDS else NOTHING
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
        self._source.close()
        try:
            self._feed(self.stamps.flush())
            self._pipeline.finish()
            self._unrecorded += self._news(self._pipeline.drain())
        finally:
            self._record()
            if self.writer is not None:
                self.writer.close()

    def _feed(self, messages: list[Received]) -> None:
        self._unrecorded += messages  # first, since whatever the twin cannot take is the best evidence of why
        for message in messages:
            self._pipeline.feed(message)
            if self.plotted:
                self._sampler.add(message)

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
        if description is not None:
            self.writer = RecordingWriter(description.name, self._output, overwrite=self._overwrite)
        if self.writer is not None and self._unrecorded:
            self.writer.write(self._unrecorded)
            self._unrecorded = []

    def _watch_disk(self) -> Iterator[Alarm]:
        """Numbered below zero, apart from the twin's alarms."""
        writer = self.writer
        alarm = self._disk_alarm
        if writer is None:
            return
        lost = writer.lost
        problem = writer.problem or (writer.cause_of_loss if lost > self._lost else NOTHING)
        self._lost = lost
        active = alarm is not None and alarm.cleared is None
        if problem and not active:
            if writer.ended:
                advice = phrase("Start the recording again. Control is not affected.")
            else:
                advice = phrase("Check the disk, and its free space. Control is not affected.")
            number = alarm.number - 1 if alarm else -1
            raised = Alarm(number, self._now, self._now, "storage", "medium", "timing", "lag")
            self._disk_alarm = raised.saying(phrase("Not recording (%1)", problem), advice)
            yield self._disk_alarm
        elif alarm is not None and active and not problem:
            self._disk_alarm = replace(alarm, cleared=self._now)
            yield self._disk_alarm
