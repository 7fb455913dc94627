"""A cell's recordings as files on this computer. Those of a monitor on another one are fetched."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.console.model.cell_client import CellClient, Pending
from twindeck.twin.errors import explained
from twindeck.twin.history.shift_records import RecordingPart
from twindeck.twin.history.updates import Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.monitor.protocol import FILE_CHUNK_BYTES, FetchFile
from twindeck.twin.scratch import TemporaryFolder
from twindeck.twin.storage import recordings_folder, replacing

_AROUND_SECONDS = 90.0
_PATIENCE_SECONDS = 20.0


@dataclass
class _Download:
    names: deque[str]
    then: Callable[[Phrase], object]
    problem: Phrase = NOTHING


class CellFiles:
    """A recording only grows, so a file that has been fetched before needs only its end."""

    def __init__(self, client: CellClient) -> None:
        self._client = client
        self._fetches: deque[_Download] = deque()
        self._pending: Pending | None = None
        self._copies: TemporaryFolder | None = None

    def path(self, name: str) -> Path:
        """Where a part is, or will be."""
        if self._client.is_local:
            return recordings_folder() / name
        self._copies = self._copies or TemporaryFolder()
        return self._copies.path / name

    def part_at(self, moment: float) -> RecordingPart | None:
        """The last that had begun by then."""
        return next((each for each in reversed(self._client.store.parts.values()) if each.start <= moment), None)

    def fetch(self, names: list[str], then: Callable[[Phrase], object]) -> None:
        """Goes on with what went wrong, if anything."""
        if self._client.is_local:
            then(NOTHING)
        else:
            self._fetches.append(_Download(deque(names), then))

    def fetch_recording(self, moment: float, then: Callable[[Path | Phrase], object], *, whole: bool) -> None:
        """That of the shift which the moment is in. Goes on with one of its parts, or with why there is none."""
        parts = self._client.store.parts.values()
        held = self.part_at(moment) or next(iter(parts), None)
        if held is None:
            then(phrase("nothing has been recorded yet"))
            return
        reach = math.inf if whole else _AROUND_SECONDS
        own = (each for each in parts if each.recording == held.recording)
        near = [each.name for each in own if each.start - reach <= moment and (each.end or math.inf) >= moment - reach]
        path = self.path(held.name)
        gone = phrase("the recording of that time has been deleted")
        names = list(dict.fromkeys([held.name, *near]))
        self.fetch(names, lambda problem: then(problem or (path if path.exists() else gone)))

    def fetch_incident(self, incident: Incident, then: Callable[[Phrase], object]) -> None:
        """Into this computer's own catalogue. The cell may have no recording of it."""
        catalogue = Catalogue()
        name = catalogue.recording(incident).name

        def keep(problem: Phrase) -> None:
            try:
                catalogue.keep(incident)
                if not problem and self.path(name).exists():
                    with replacing(catalogue.recording(incident)) as draft:
                        self.path(name).replace(draft)
            except OSError as error:
                problem = explained(error)
            then(problem)

        if self._client.is_local or incident.id not in self._client.store.incidents:
            then(NOTHING)
        else:
            self.fetch([name], keep)

    def update(self, now: float) -> None:
        if not self._fetches:
            return
        fetch = self._fetches[0]
        if self._pending is not None:
            try:
                self._take(fetch, self._pending, now)
            except OSError as error:
                fetch.problem = explained(error)
        if fetch.problem or not fetch.names:
            self._fetches.popleft().then(fetch.problem)
        elif self._pending is None:
            path = self.path(fetch.names[0])
            self._pending = self._client.ask(FetchFile(path.name, path.stat().st_size if path.exists() else 0))

    def close(self) -> None:
        if self._copies is not None:
            self._copies.close()

    def _take(self, fetch: _Download, pending: Pending, now: float) -> None:
        """A file that the monitor no longer has is passed over."""
        answer = pending.answer
        if answer is None and now - pending.asked < _PATIENCE_SECONDS:
            return
        self._pending = None
        if answer is None:
            self._client.withdraw(pending)
            fetch.problem = phrase("the cell's monitor does not answer")
            return
        if answer.data:
            with self.path(fetch.names[0]).open("ab") as file:
                file.write(answer.data)
        if len(answer.data) < FILE_CHUNK_BYTES:
            fetch.names.popleft()
