"""Everything that a live monitor writes, on a thread of its own. A slow or full disk costs the caller nothing."""

import math
import queue
import threading
import time
from contextlib import suppress
from pathlib import Path

from twindeck.comms.messages import (
    Asset,
    Decision,
    Description,
    EpisodeEnded,
    Message,
    Note,
    Percept,
    Picture,
    Sample,
    Status,
)
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.twin.errors import explained
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.recorded_stream import Entry, PartHeader
from twindeck.twin.history.updates import Frames, Incident
from twindeck.twin.incidents.capture import Capture
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.policy.registry import EpisodeCounter
from twindeck.twin.recording import retention
from twindeck.twin.recording.retention import Retention
from twindeck.twin.settings import settings_problem

FLUSH_SECONDS = 0.4
RETRY_SECONDS = 2.0
_QUEUED_BATCHES = 300
_MOST_OWED = 10_000
_SETTINGS_SECONDS = 2.0
_LABELS = {"results": ""}
_NUMBERS = Sample | Picture | Frames | Percept | Decision | Status


class RecordingWriter:
    """Records to ``output``, or else to parts in the recordings folder, and keeps the incidents.

    When the disk refuses, ``problem`` says why. The folder is then tried again with a new part, and ``output`` is not.
    """

    def __init__(self, robot: str, output: Path | None = None, *, overwrite: bool = False, recording: str = "") -> None:
        self.path = output
        self.part: tuple[str, str, float] | None = None
        """The name of the part that is being written, the id of its recording, and the frame before it, or NaN."""
        self.samples = 0
        """How many have reached the disk."""
        self.reached = -math.inf
        """On the timeline. Whatever came before has been flushed, or refused by the disk."""
        self.keeps_incidents = True
        self.cause_of_loss = self.warning = NOTHING
        self._recording_problem = self._incident_problem = self._death = NOTHING
        self._given = self._dropped = self._stored = self._refused = self._unflushed = self._samples_before = 0
        self._output = output
        self._overwrite = overwrite
        self._robot = robot
        self._retention = Retention(robot, recording)
        self._header = PartHeader()
        self._capture = Capture(Catalogue())
        self._episode_counter = EpisodeCounter()
        self._recorder: Recorder | None = None
        self._began = self._flushed = self._failed = self._settings_read = -math.inf
        self._now = self._began_at = math.nan
        """On the timeline, which runs faster than the clock in an unpaced simulation."""
        self._has_new_incident = False
        self._largest = float(retention.PART_BYTES)
        self._asset_bytes = 0
        """Large policies may take more than a whole part should, and every part begins with them."""
        self._queue: queue.SimpleQueue[list[Entry] | str | None] = queue.SimpleQueue()
        self._owed: list[Entry] = []
        self._unflushed_notes: list[Entry] = []
        self._thread = threading.Thread(target=self._work, name="recording", daemon=True)
        self._thread.start()

    def write(self, entries: list[Entry]) -> None:
        """If the disk has stalled for half a minute, the numbers are dropped, and whatever explains them waits."""
        self._given += _streamed(entries)
        entries = self._owed + entries
        self._owed = []
        if self._queue.qsize() < _QUEUED_BATCHES:
            self._queue.put(entries)
            return
        self._owed = [each for each in entries if not isinstance(each, _NUMBERS)]
        del self._owed[_MOST_OWED:]
        self._dropped += _streamed(entries) - _streamed(self._owed)
        self.cause_of_loss = self.cause_of_loss or phrase("the disk is too slow")

    def begin(self, recording: str) -> None:
        """What is written from now on goes to the recording of this id."""
        self._queue.put(recording)

    def close(self) -> None:
        """Waits until everything that was given has been written."""
        self._queue.put(self._owed)
        self._queue.put(None)
        self._thread.join()

    @property
    def problem(self) -> Phrase:
        return self._death or self._recording_problem or self._incident_problem

    @property
    def ended(self) -> bool:
        """Whether nothing more will be recorded."""
        return bool(self._death or (self._output and self._recording_problem))

    @property
    def lost(self) -> int:
        """The robot's messages that were given, and will never reach the disk."""
        return self._given - self._stored if self._death else self._dropped + self._refused

    @property
    def incidents_cut(self) -> int:
        return self._capture.cut

    def _work(self) -> None:
        try:
            while (job := self._next_job()) is not None:
                if isinstance(job, str):
                    self._retention.release()
                    self._retention = Retention(self._robot, job)
                    self._began = -math.inf
                else:
                    self._take(job)
            self._finish()
        except BaseException as error:
            self._fail(error)
            self._death = self._recording_problem
            self._capture.abandon()
        finally:
            self._retention.release()

    def _next_job(self) -> list[Entry] | str | None:
        try:
            return self._queue.get(timeout=0.1)
        except queue.Empty:
            return []

    def _take(self, entries: list[Entry]) -> None:
        now = time.monotonic()
        due = now - self._flushed > FLUSH_SECONDS
        if due:
            self._flushed = now
        if self._output is None and now - self._settings_read > _SETTINGS_SECONDS:
            self._settings_read = now
            self.warning = settings_problem() or self._retention.warning
        self._unflushed_notes += [each for each in entries if isinstance(each, Note)]
        self._has_new_incident |= any(isinstance(each, Incident) for each in entries)
        if (
            not self._recording_problem
            or self._recorder
            or (self._output is None and now - self._failed > RETRY_SECONDS)
        ):
            self._record(entries, flush=due)
        else:
            self._refused += _streamed(entries)
        self._now = next((each.end for each in reversed(entries) if isinstance(each, Frames)), self._now)
        if math.isnan(self._began_at):
            self._began_at = self._now
        self._header.follow(entries)
        if self.keeps_incidents:
            self._keep_incidents(entries, flush=due)
        with suppress(OSError):  # the recording has them too, and a full disk is reported from there
            self._episode_counter.follow(each for each in entries if isinstance(each, Description | EpisodeEnded))
        if due:
            self.reached = max(self.reached, self._now)
            self._keep_to_budget()

    def _keep_to_budget(self) -> None:
        if self._output is None and self._recorder is not None:
            with suppress(OSError):  # the next part reports it
                self._retention.make_room(self._recorder.size, other_files_grew=self._has_new_incident)
        self._has_new_incident = False

    def _record(self, entries: list[Entry], *, flush: bool) -> None:
        unwritten = _streamed(entries)
        try:
            if entries:
                recorder = self._recorder
                if recorder is None or (self._output is None and self._is_complete(recorder, entries)):
                    recorder = self._next_file(entries)
                self._unflushed += unwritten
                unwritten = 0
                recorded_stream.write(recorder, entries)
            if flush and self._recorder is not None:
                self._recorder.flush()
                self._count_stored(self._recorder)
        except Exception as error:  # whatever it was, the next part may do better
            self._refused += unwritten
            self._fail(error)

    def _is_complete(self, part: Recorder, coming: list[Entry]) -> bool:
        """The next one needs a sample to tell where a robot that has restarted is on the timeline."""
        if self._began == -math.inf:  # another recording has begun
            return True
        streamed = part.size - self._asset_bytes
        old = max(time.monotonic() - self._began, self._now - self._began_at) > retention.PART_SECONDS
        old = old and any(isinstance(each, Sample) for each in coming)
        return streamed > self._largest or (old and streamed >= retention.least_stream_bytes(self._asset_bytes))

    def _count_stored(self, recorder: Recorder) -> None:
        self.samples = self._samples_before + recorder.samples
        self._stored += self._unflushed
        self._unflushed = 0
        self._unflushed_notes = []
        self._recording_problem = NOTHING

    def _fail(self, error: BaseException) -> None:
        """Some of what was not yet flushed may be in the file after all, and some of what was may be gone."""
        self._failed = time.monotonic()
        recorder = self._recorder
        self._recorder = None
        rescued = 0
        if recorder is not None:
            whole = recorder.salvage()
            if not whole:
                self._retention.take_back()
            rescued = self._samples_before + whole - self.samples
        self.samples += rescued
        self._stored += rescued
        self._refused += self._unflushed - rescued
        self._unflushed = 0
        self.cause_of_loss = self.cause_of_loss or self._named(error)
        self._recording_problem = self._named(error)

    def _keep_incidents(self, entries: list[Entry], *, flush: bool) -> None:
        if entries:
            self._capture.remember(entries)
        try:
            if flush or not self._incident_problem:
                self._capture.write(entries)
                self._incident_problem = NOTHING
            if flush:
                self._capture.flush()
        except Exception as error:
            self._fail_incidents(error)

    def _fail_incidents(self, error: Exception) -> None:
        self._incident_problem = phrase("an incident cannot be kept: %1", explained(error))
        self._capture.abandon()
        if self._capture.cut:
            self.cause_of_loss = self.cause_of_loss or self._incident_problem

    def _next_file(self, coming: list[Entry]) -> Recorder:
        """It begins with the notes that were made while there was none."""
        notes = [each for each in self._unflushed_notes if each not in coming] if self._recorder is None else []
        if self._recorder is not None:
            self._close_file(self._recorder)
            self._unflushed_notes = [each for each in coming if isinstance(each, Note)]
        self._samples_before = self.samples
        header = self._header.entries(coming)
        self._asset_bytes = sum(len(each.data) for each in (*header, *coming) if isinstance(each, Asset))
        if self._output is None:
            self.path, self._recorder = self._retention.next_part(_LABELS, self._asset_bytes)
            self.part = self.path.name, self._retention.id, self._now
            self._largest = retention.stream_bytes(self._asset_bytes)
        else:
            self._recorder = Recorder(self._output, _LABELS, overwrite=self._overwrite)
        self._began = time.monotonic()
        self._began_at = self._now
        recorded_stream.write(self._recorder, [*header, *notes])
        return self._recorder

    def _close_file(self, recorder: Recorder) -> None:
        recorder.close()
        self._count_stored(recorder)
        self._recorder = None

    def _named(self, error: BaseException) -> Phrase:
        if isinstance(error, OSError) and error.strerror and not error.filename and self.path:
            return phrase("%1: %2", explained(error), self.path)
        return explained(error)

    def _finish(self) -> None:
        try:
            self._capture.write([])
            self._capture.close()
            self._incident_problem = NOTHING
        except Exception as error:
            self._fail_incidents(error)
        try:
            if self._recorder is not None:
                self._close_file(self._recorder)
        except Exception as error:
            self._fail(error)


def _streamed(entries: list[Entry]) -> int:
    """The robot's messages. The others are written again in the next part, or can be worked out again."""
    return sum(isinstance(each, Message) and not isinstance(each, Description | Asset | Note) for each in entries)
