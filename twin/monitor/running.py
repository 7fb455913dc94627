"""The monitor's outer loops: following a live robot, and working through a log."""

import secrets
import time
from collections.abc import Iterator
from pathlib import Path

from twindeck.comms.messages import Description, Received, Sample
from twindeck.twin.logs.recorder import BackgroundRecorder
from twindeck.twin.monitor.pipeline import Pipeline
from twindeck.twin.monitor.sources import LiveSource, LogSource
from twindeck.twin.monitor.updates import Health, Update
from twindeck.twin.storage import file_name, recordings_folder

STALE_SECONDS = 0.5
_LINK_ALARM_SECONDS = 2.0
_BATCH_SECONDS = 0.01
_HEALTH_SECONDS = 0.2


class LiveMonitor:
    """Records to ``output``, or else to a new file in the recordings folder, from the moment the robot answers."""

    def __init__(self, source: LiveSource, output: Path | None = None, *, overwrite: bool = False) -> None:
        self._source, self._output, self._overwrite = source, output, overwrite
        self._pipeline = Pipeline()
        self._recorder: BackgroundRecorder | None = None
        self._unrecorded: list[Received] = []
        self._recording_problem = ""
        self._heard = self._polled = self._reported = 0.0

    def step(self) -> list[Update]:
        """Waits briefly. Samples are taken in batches, which costs a third of waking for each."""
        time.sleep(max(0.0, self._polled + _BATCH_SECONDS - time.monotonic()))
        self._polled = time.monotonic()
        messages = self._source.receive(0.05)
        if any(isinstance(message, Sample) for message in messages):
            self._heard = time.monotonic()
        self._record(messages)
        for message in messages:
            self._pipeline.feed(message)
        updates = self._pipeline.drain()
        if time.monotonic() - self._reported > _HEALTH_SECONDS:
            self._reported = time.monotonic()
            if not messages and self._reported - self._heard > _LINK_ALARM_SECONDS:
                self._pipeline.silence(self._reported - self._heard)
            updates.append(self.health)
        return updates

    @property
    def health(self) -> Health:
        stream, recorder = self._source.stream, self._recorder
        problem = self._recording_problem
        if recorder is not None:
            problem = recorder.problem or (f"{recorder.dropped} messages were not recorded" if recorder.dropped else "")
        silence = stream.problem if time.monotonic() - self._heard > STALE_SECONDS else ""
        counts = self._pipeline.samples, stream.lost, stream.malformed
        return Health(silence, *counts, recording=str(recorder.path) if recorder else "", recording_problem=problem)

    def close(self) -> None:
        self._source.stream.close()
        if self._recorder is not None:
            self._recorder.close()

    def _record(self, messages: list[Received]) -> None:
        if self._recorder is None and not self._recording_problem:
            messages = self._unrecorded = self._unrecorded + messages
            if description := next((each for each in messages if isinstance(each, Description)), None):
                self._unrecorded = []
                try:
                    self._recorder = BackgroundRecorder(
                        self._output or _new_recording(description), overwrite=self._overwrite
                    )
                except OSError as error:
                    self._recording_problem = f"{error.filename}: {error.strerror}"
        if self._recorder is not None and messages:
            self._recorder.write(messages)


def _new_recording(description: Description) -> Path:
    recordings_folder().mkdir(parents=True, exist_ok=True)
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    return recordings_folder() / f"{stamp}_{file_name(description.name)}_{secrets.token_hex(2)}.mcap"


def work_through(source: LogSource) -> Iterator[Update]:
    """Every update for a log, as fast as they can be worked out."""
    pipeline, reported = Pipeline(), time.monotonic()
    for message in source:
        pipeline.feed(message)
        if time.monotonic() - reported > _HEALTH_SECONDS:
            reported = time.monotonic()
            yield from pipeline.drain()
            yield Health(samples=pipeline.samples, progress=min(source.progress, 0.999))
    pipeline.finish()
    yield from pipeline.drain()
    yield Health(samples=pipeline.samples, warnings=source.warnings)
