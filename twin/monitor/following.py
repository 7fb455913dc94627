"""The monitor's outer loop on a live robot."""

import queue
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from twindeck.comms.messages import Description, Note, Received
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.fidelity.blocks import BLOCK_SECONDS
from twindeck.twin.history.reel import Entry
from twindeck.twin.history.updates import Attention, Frames, Health, Result, StatusAt, Update
from twindeck.twin.monitor.archive import Archive
from twindeck.twin.monitor.pipeline import Pipeline
from twindeck.twin.monitor.sampler import Sampler
from twindeck.twin.monitor.sources import LiveSource

STALE_SECONDS = 0.5
_LINK_ALARM_SECONDS = 2.0
_JITTER_SECONDS, _UNSEEN_SECONDS = 0.0005, 0.2
_HEALTH_SECONDS = 0.2
_PASS_ON_SECONDS = 0.09


class LiveMonitor:
    """Records to ``output``, or else to the recordings folder, from the moment the robot answers."""

    def __init__(self, source: LiveSource, output: Path | None = None, *, overwrite: bool = False) -> None:
        self.notes: queue.SimpleQueue[Note] = queue.SimpleQueue()
        self.in_view = self.plotted = True
        self._source, self._output, self._overwrite = source, output, overwrite
        self._pipeline, self._sampler = Pipeline(), Sampler()
        self._archive: Archive | None = None
        self._unrecorded: list[Entry] = []
        self._status: StatusAt | None = None
        self._disk_alarm: Alarm | None = None
        self._now, self._dropped = 0.0, 0
        self._heard = self._polled = self._reported = self._passed_on = 0.0

    def step(self) -> list[Update]:
        """Waits briefly. In view it wakes as each block ends, and otherwise for batches, which cost far less."""
        to_block = BLOCK_SECONDS - (self._pipeline.time + 1e-6) % BLOCK_SECONDS + _JITTER_SECONDS
        time.sleep(max(0.0, self._polled + (to_block if self.in_view else _UNSEEN_SECONDS) - time.monotonic()))
        messages = self._source.receive(0.05)
        self._polled = time.monotonic()
        return self.take([*messages, *(self.notes.get() for _ in range(self.notes.qsize()))], self._polled)

    def hear(self, message: Note | Attention) -> None:
        """From the window, on another thread."""
        if isinstance(message, Note):
            self.notes.put(message)
        else:
            self.in_view = message.in_view

    def take(self, messages: list[Received], now: float) -> list[Update]:
        samples, reporting = self._pipeline.samples, now - self._reported > _HEALTH_SECONDS
        self._unrecorded += messages  # first, since whatever the twin cannot take is the best evidence of why
        for message in messages:
            self._pipeline.feed(message)
            if self.plotted:
                self._sampler.add(message)
        self._heard = now if self._pipeline.samples > samples else self._heard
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
        stream, archive = self._source.stream, self._archive
        silence = stream.problem if time.monotonic() - self._heard > STALE_SECONDS else ""
        path, problem = (str(archive.path or ""), archive.problem) if archive else ("", "")
        return Health(
            silence, self._pipeline.samples, stream.lost, stream.malformed, recording=path, recording_problem=problem
        )

    def close(self) -> None:
        self._source.close()
        try:
            self._pipeline.finish()
            self._unrecorded += self._news(self._pipeline.drain())
        finally:
            self._record()
            if self._archive is not None:
                self._archive.close()

    def _news(self, updates: list[Update]) -> Iterator[Entry]:
        for update in updates:
            if isinstance(update, StatusAt):
                repeats, self._status = update.repeats(self._status), update
                yield from () if repeats else [update]
            elif isinstance(update, Result):
                self._now = update.end if isinstance(update, Frames) else self._now
                yield update

    def _record(self) -> None:
        descriptions = (each for each in self._unrecorded if isinstance(each, Description))
        if self._archive is None and (description := next(descriptions, None)):
            self._archive = Archive(description.name, self._output, overwrite=self._overwrite)
        if self._archive is not None and self._unrecorded:
            self._archive.write(self._unrecorded)
            self._unrecorded = []

    def _watch_disk(self) -> Iterator[Alarm]:
        """Numbered below zero, apart from the twin's alarms."""
        archive, alarm = self._archive, self._disk_alarm
        if archive is None:
            return
        problem = archive.problem or "the disk is too slow" * (archive.dropped > self._dropped)
        self._dropped = archive.dropped
        active = alarm is not None and alarm.cleared is None
        if problem and not active:
            words = f"Not recording ({problem})", "Free some disk space. Control is not affected."
            number = alarm.number - 1 if alarm else -1
            self._disk_alarm = Alarm(number, self._now, self._now, "storage", "medium", "timing", "lag", *words)
            yield self._disk_alarm
        elif alarm is not None and active and not problem:
            self._disk_alarm = replace(alarm, cleared=self._now)
            yield self._disk_alarm
