"""A stretch of a log as a recording that stands alone."""

import math
from pathlib import Path

from twindeck.comms.messages import Sample
from twindeck.twin.errors import InputError
from twindeck.twin.history import reel
from twindeck.twin.history.updates import Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.monitor.choices import Choices
from twindeck.twin.monitor.notes import notes_on
from twindeck.twin.monitor.sources import LogSource
from twindeck.twin.storage import replacing


def write_excerpt(
    source: LogSource, path: Path, start: float = -math.inf, end: float = math.inf, incident: Incident | None = None
) -> None:
    """With this computer's notes and reviews. ``path`` appears only once it is whole."""
    catalogue, found = Catalogue(), dict[str, Incident]()
    with replacing(path) as draft:
        recorder = Recorder(draft, {"results": ""} if source.recalls else {})
        try:
            samples = 0
            for entry in source.between(start, end):
                samples += isinstance(entry, Sample)
                if isinstance(entry, Incident):
                    found[entry.id] = entry
                else:
                    reel.write(recorder, [entry])
            if not samples:
                raise InputError(f"{source.path} has no samples at that time")
            reel.write(recorder, (note for note in notes_on(source.identity) if start <= note.time <= end))
            reel.write(recorder, map(catalogue.reviewed, [incident] if incident else found.values()))
            recorder.close()
        finally:
            recorder.abandon()


def keep_incident(source: LogSource, incident: Incident) -> None:
    """One that was found in a log, or marked while replaying it."""
    catalogue = Catalogue()
    catalogue.folder.mkdir(parents=True, exist_ok=True)
    if not catalogue.recording(incident).exists():
        write_excerpt(source, catalogue.recording(incident), incident.start, incident.end, incident)
    catalogue.keep(incident)


def export_incident(incident: Incident, path: Path) -> None:
    if not (kept := Catalogue().recording(incident)).exists():
        raise InputError(f"the recording of incident {incident.id} is not on this computer")
    write_excerpt(LogSource(kept, Choices()), path, incident=incident)
