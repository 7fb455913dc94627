"""Everything that a live monitor writes, on a thread of its own. A slow or full disk costs the caller nothing."""

import math
import queue
import threading
import time
from contextlib import suppress
from pathlib import Path

from twindeck.comms.messages import Decision, Description, EpisodeEnded, Percept, Picture, Sample, Status
from twindeck.twin.errors import InputError
from twindeck.twin.history import reel
from twindeck.twin.history.reel import Entry, Opening
from twindeck.twin.history.updates import Frames
from twindeck.twin.incidents.capture import Capture
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.monitor import shelf
from twindeck.twin.monitor.shelf import Shelf
from twindeck.twin.policy.registry import Tally
from twindeck.twin.settings import Settings

FLUSH_SECONDS = 0.4
RETRY_SECONDS = 2.0
_QUEUED_BATCHES = 300
_LABELS = {"results": ""}


class Archive:
    """Records to ``output``, or else to parts in the recordings folder, and keeps the incidents.

    When the disk refuses, ``problem`` says why. The folder is then tried again with a new part, and ``output`` is not.
    """

    def __init__(self, robot: str, output: Path | None = None, *, overwrite: bool = False) -> None:
        self.path, self.dropped = output, 0
        self._recording_problem = self._incident_problem = ""
        self._output, self._overwrite, self._shelf = output, overwrite, Shelf(robot)
        self._opening, self._capture, self._tally = Opening(), Capture(Catalogue()), Tally()
        self._recorder: Recorder | None = None
        self._began = self._flushed = self._failed = -math.inf
        self._largest = float(shelf.PART_BYTES)
        self._queue: queue.Queue[list[Entry] | None] = queue.Queue(_QUEUED_BATCHES)
        self._owed: list[Entry] = []
        self._thread = threading.Thread(target=self._work, name="archive", daemon=True)
        self._thread.start()

    def write(self, entries: list[Entry]) -> None:
        """If the disk has stalled for half a minute, the numbers are dropped, and whatever explains them waits."""
        try:
            self._queue.put_nowait(self._owed + entries)
            self._owed = []
        except queue.Full:
            kept = [
                each
                for each in entries
                if not isinstance(each, Sample | Picture | Frames | Percept | Decision | Status)
            ]
            self._owed, self.dropped = (self._owed + kept)[:10_000], self.dropped + len(entries) - len(kept)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    @property
    def problem(self) -> str:
        return self._recording_problem or self._incident_problem

    def _work(self) -> None:
        while True:
            try:
                entries = self._queue.get(timeout=0.1)
            except queue.Empty:
                entries = []
            if entries is None:
                break
            now = time.monotonic()
            if due := now - self._flushed > FLUSH_SECONDS:
                self._flushed = now
            if (
                not self._recording_problem
                or self._recorder
                or (self._output is None and now - self._failed > RETRY_SECONDS)
            ):
                self._record(entries, flush=due)
            self._opening.follow(entries)
            self._keep_incidents(entries, flush=due)
            with suppress(OSError):  # the recording has them too, and a full disk is reported from there
                self._tally.follow(each for each in entries if isinstance(each, Description | EpisodeEnded))
        self._finish()

    def _record(self, entries: list[Entry], *, flush: bool) -> None:
        try:
            if entries:
                recorder, old = self._recorder, time.monotonic() - self._began > shelf.PART_SECONDS
                if recorder is None or (self._output is None and (old or recorder.size > self._largest)):
                    recorder = self._next_file()
                reel.write(recorder, entries)
            if flush and self._recorder is not None:
                self._recorder.flush()
                self._recording_problem = ""
        except (OSError, InputError) as error:
            self._recording_problem, self._failed = self._named(error), time.monotonic()
            if self._recorder is not None:
                self._recorder.abandon()
                self._shelf.discard_if_empty()
            self._recorder = None

    def _keep_incidents(self, entries: list[Entry], *, flush: bool) -> None:
        if entries:
            self._capture.remember(entries)
        try:
            if flush or not self._incident_problem:
                self._capture.write(entries)
                self._incident_problem = ""
            if flush:
                self._capture.flush()
        except OSError as error:
            self._incident_problem = self._named(error)
            self._capture.abandon()

    def _next_file(self) -> Recorder:
        if self._recorder is not None:
            self._recorder.close()
        self._recorder = None
        if self._output is None:
            self.path, self._recorder = self._shelf.next_part(_LABELS)
            self._largest = min(shelf.PART_BYTES, Settings.read().budget * 1e9 / 4)
        else:
            self._recorder = Recorder(self._output, _LABELS, overwrite=self._overwrite)
        self._began = time.monotonic()
        reel.write(self._recorder, self._opening.entries())
        return self._recorder

    def _named(self, error: OSError | InputError) -> str:
        return f"{error.strerror}: {error.filename or self.path}" if isinstance(error, OSError) else str(error)

    def _finish(self) -> None:
        for close in (self._capture.close, *([self._recorder.close] if self._recorder else ())):
            try:
                close()
            except OSError as error:
                self._recording_problem = self._named(error)
        self._shelf.release()
