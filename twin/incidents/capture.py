"""Writes each incident's recording as it happens, from a memory of the last half minute."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import chain

from twindeck.comms.messages import Picture
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.recorded_stream import Entry, PartHeader
from twindeck.twin.history.updates import Frames, Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.incidents.incident_detector import BEFORE
from twindeck.twin.logs.recorder import Recorder

_MARGIN = 2.0
_FIRST_BLOCK = 0.1
MOST_BYTES = 200 * 1024 * 1024


class Capture:
    """An incident's file is begun at once and flushed like any recording, so it survives a crash."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.cut = 0
        """How many incidents the disk has cut short."""
        self._catalogue = catalogue
        self._header = PartHeader()
        self._recent: deque[tuple[float, list[Entry]]] = deque()
        self._bytes = 0
        self._now = self._first = self._forgotten = -math.inf
        self._open: dict[str, tuple[Incident, Recorder]] = {}
        self._waiting: dict[str, Incident] = {}

    def remember(self, entries: list[Entry]) -> None:
        """Needs no disk."""
        frames = [each for each in entries if isinstance(each, Frames)]
        if frames and self._now == -math.inf:
            self._first = float(frames[0].arrays()[0][0])
        self._now = max([self._now, *(each.end for each in frames)])
        self._recent.append((self._now, entries))
        self._bytes += _size(entries)
        self._waiting |= {each.id: each for each in entries if isinstance(each, Incident)}
        oldest = min([self._now - BEFORE, *(each.start for each in self._waiting.values())]) - _MARGIN
        while self._recent and (self._recent[0][0] < oldest or self._bytes > MOST_BYTES):
            self._forgotten, gone = self._recent.popleft()
            self._header.follow(gone)
            self._bytes -= _size(gone)

    def write(self, entries: list[Entry]) -> None:
        """Those that were just remembered. An incident that cannot be begun waits for the next call."""
        for name, (_, recorder) in self._open.items():
            recorded_stream.write(recorder, _of(name, entries))
        for name, incident in list(self._waiting.items()):
            self._catalogue.keep(incident)
            if self._now == -math.inf:
                continue
            begun = self._open[name][1] if name in self._open else self._begin(incident)
            if begun is not None:
                self._open[name] = incident, begun
            del self._waiting[name]
        for name in [name for name, (incident, _) in self._open.items() if self._now > incident.end]:
            self._close(name)

    def flush(self) -> None:
        for _, recorder in self._open.values():
            recorder.flush()

    def abandon(self) -> None:
        self.cut += len(self._open)
        while self._open:
            self._open.popitem()[1][1].abandon()

    def close(self) -> None:
        for name in list(self._open):
            self._close(name)

    def _close(self, name: str) -> None:
        self._open[name][1].close()
        del self._open[name]

    def _begin(self, incident: Incident) -> Recorder | None:
        """None if it has been written already, or is left to be cut from the recording, which has more of it."""
        path = self._catalogue.recording(incident)
        marked_late = incident.triggers[0].kind == "marked" and incident.time < self._now - _MARGIN
        if marked_late and self._forgotten > incident.start:
            return None
        if not self._recent or self._recent[0][0] > incident.end or self._first > incident.time + _FIRST_BLOCK:
            return None
        try:
            recorder = Recorder(path, {"results": ""})
        except FileExistsError:
            return None
        try:
            recorded_stream.write(recorder, self._header.entries(chain(*(each for _, each in self._recent))))
            for _, entries in self._recent:
                recorded_stream.write(recorder, _of(incident.id, entries))
            recorder.flush()
        except Exception:
            recorder.abandon()
            path.unlink()
            raise
        return recorder


def _size(entries: list[Entry]) -> int:
    """Roughly."""
    return sum(len(each.jpeg) for each in entries if isinstance(each, Picture)) + 1000 * len(entries)


def _of(name: str, entries: list[Entry]) -> Iterator[Entry]:
    return (each for each in entries if not isinstance(each, Incident) or each.id == name)
