"""Loads what the cursor needs of a live cell's past: a part of its recording, or else an incident's own."""

import math
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.console.model.cell_files import CellFiles
from twindeck.console.model.monitor_client import MonitorClient
from twindeck.twin.history.cell_store import CellStore
from twindeck.twin.history.updates import Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.some_parts import apart

_KEPT = 3
_PLOTTED_SECONDS = 30.0
_SETTLED_SECONDS = 0.15
_RETRY_SECONDS = 5.0
_UNFLUSHED_SECONDS = 1.0


@dataclass
class _Stretch:
    asked: float  # on the timeline; a file that was still being written reaches only so far
    fetched: bool = False
    problem: Phrase = NOTHING
    reader: MonitorClient | None = None
    links: ExitStack = field(default_factory=ExitStack)
    closed: bool = False

    @property
    def loading(self) -> bool:
        store = self.reader.store if self.reader else None
        return not self.fetched or (store is not None and store.health.progress < 1 and not store.failure)

    def lacks(self, moment: float) -> bool:
        """Whether another try could give more of it."""
        return not self.loading and (bool(self.problem) or moment > self.asked - _UNFLUSHED_SECONDS)

    def read(self, path: Path, problem: Phrase) -> None:
        self.fetched = True
        self.problem = problem
        if path.exists() and not (problem or self.closed):
            self.reader = MonitorClient(self.links.enter_context(apart([path])), SourceOptions())

    def close(self) -> None:
        self.closed = True
        if self.reader is not None:
            self.reader.close()
        self.links.close()


class Past:
    def __init__(self, files: CellFiles) -> None:
        self.problem = NOTHING
        """Why the moment at the cursor cannot be shown."""
        self._files = files
        self._stretches: dict[str, _Stretch] = {}
        self._wanted: tuple[object, float] = None, math.inf

    def update(self, store: CellStore, cursor: float | None, now: float) -> None:
        """``cursor`` is None while it follows the robot. Nothing is loaded for the parts that it is dragged across."""
        readers = [each.reader for each in self._stretches.values() if each.reader is not None]
        for reader in readers:
            progress = reader.store.health.progress
            reader.poll()
            store.events += reader.store.health.progress != progress
        store.past = [each.store for each in readers]
        self.problem = NOTHING
        if cursor is None:
            return
        part = self._files.part_at(cursor)
        if part != self._wanted[0]:
            self._wanted = part, now
        settled = now - self._wanted[1] > _SETTLED_SECONDS
        earlier = max(cursor - _PLOTTED_SECONDS, store.start)
        stretch = self._need(store, cursor) if settled and not store.has(cursor) else None
        if settled and not store.has(earlier) and not (stretch and stretch.loading):
            self._need(store, earlier)
        if store.holder(cursor) is not None:
            return
        if not settled or (stretch is not None and stretch.loading):
            self.problem = phrase("Loading this moment from the cell's recording…")
        else:
            self.problem = (stretch and stretch.problem) or phrase("This moment is not in the cell's recordings.")

    def close(self) -> None:
        while self._stretches:
            self._stretches.popitem()[1].close()

    def _need(self, store: CellStore, moment: float) -> _Stretch | None:
        part = self._files.part_at(moment)
        stretch = None
        if part is not None:
            stretch, new = self._stretch(part.name, store.end, min(moment, part.end or math.inf))
            if new:
                self._files.fetch([part.name], partial(stretch.read, self._files.path(part.name)))
            if stretch.loading or stretch.reader is not None or stretch.problem:
                return stretch
        incident = next((each for each in store.incidents.values() if each.start <= moment <= each.end), None)
        return stretch if incident is None else self._of_incident(incident, store.end, moment)

    def _of_incident(self, incident: Incident, newest: float, moment: float) -> _Stretch:
        stretch, new = self._stretch(incident.id, newest, moment)
        if new:
            self._files.fetch_incident(incident, partial(stretch.read, Catalogue().recording(incident)))
        return stretch

    def _stretch(self, name: str, newest: float, moment: float) -> tuple[_Stretch, bool]:
        """With whether it is new. The one that was longest unused makes room."""
        stretch = self._stretches.pop(name, None)
        if stretch is not None and newest - stretch.asked > _RETRY_SECONDS and stretch.lacks(moment):
            stretch.close()
            stretch = None
        self._stretches[name] = stretch or _Stretch(newest)
        if len(self._stretches) > _KEPT:
            self._stretches.pop(next(iter(self._stretches))).close()
        return self._stretches[name], stretch is None
