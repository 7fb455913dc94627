"""Cuts from the shift's recording those incidents that no monitor captured whole as they happened."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.sources.clips import keep_incidents
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import recordings_folder

_FLUSHED_SECONDS = 2.0
_LOOKED_AT_AGAIN = 5
"""Of an earlier monitor's incidents, the newest."""


class _SomeParts(LogSource):
    """They may be of two shifts. That the other parts are left out is no fault of the incident's."""

    def __init__(self, parts: list[Path]) -> None:
        super().__init__(parts[0], SourceOptions())
        if self._recording is not None:
            self._recording.parts = parts
        self._of_the_folder = super().warnings

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(each for each in super().warnings if each not in self._of_the_folder)


class IncidentCutter:
    """Such as one that a monitor died in, or a moment that was marked later. It works on a thread of its own."""

    def __init__(self, store: Store) -> None:
        self._seen = set(list(store.incidents)[:-_LOOKED_AT_AGAIN])
        self._worker = ThreadPoolExecutor(1, "incidents")

    def update(self, store: Store, recorded_until: float) -> list[Future[None]]:
        """One that cannot be cut stays as it is, and its list says what is wrong with it."""
        self._seen &= store.incidents.keys()
        over = [each for each in store.incidents.values() if each.id not in self._seen]
        over = [each for each in over if each.end + _FLUSHED_SECONDS < recorded_until]
        self._seen.update(each.id for each in over)
        return [self._worker.submit(_cut, each, _parts_with(store, each)) for each in over]

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)


def _parts_with(store: Store, incident: Incident) -> list[Path]:
    """Of another recording, only one that a handover began or ended: any other may be on another clock."""
    near = [each for each in store.parts.values() if each.start <= incident.end]
    near = [each for each in near if (each.end or math.inf) >= incident.start - _FLUSHED_SECONDS]
    if not near:
        return []
    held = next((each for each in reversed(near) if each.start <= incident.time), near[0])
    joined = {each.recording for each in near if each is held or each.end == held.start or each.start == held.end}
    return [recordings_folder() / each.name for each in near if each.recording in joined]


def _cut(incident: Incident, parts: list[Path]) -> None:
    catalogue = Catalogue()
    if not catalogue.recording_problem(incident):
        return
    catalogue.keep(incident)
    if parts := [each for each in parts if each.exists()]:
        keep_incidents(_SomeParts(parts), [incident])
