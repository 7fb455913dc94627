"""An incident's recording, cut out of a log or copied for another computer."""

import math
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from twindeck.twin.errors import InputError
from twindeck.twin.history.updates import Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.recording import Recording
from twindeck.twin.sources.excerpts import Draft, Excerpt, cut_short, drafts_of, write_excerpt
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import is_recorded, keep_damaged


def keep_incidents(source: LogSource, incidents: Sequence[Incident]) -> list[str]:
    """Those that were found in a log, or marked while replaying it. Returns what was mended, and what is still wrong.

    A recording of one that is kept already gives way only to a better one.
    """
    catalogue = Catalogue()
    catalogue.folder.mkdir(parents=True, exist_ok=True)
    told = []
    wanted = {}
    for incident in incidents:
        kept = catalogue.recording(incident)
        if kept.exists() and (is_recorded(kept) or not _condition(kept, incident)[1]):
            told += catalogue.mend(incident)
        else:
            wanted[kept] = incident
    excerpts = [Excerpt(kept, each.start, each.end, each) for kept, each in wanted.items()]
    with closing(drafts_of(source, excerpts)) as drafts:
        for draft in drafts:
            incident = wanted[draft.excerpt.path]
            faults: Sequence[str] = draft.warnings
            if not draft.excerpt.path.exists():
                draft.keep()
            elif _mend(draft, incident):
                told.append(
                    f"the recording of incident {incident.id} was not whole, and was replaced from {source.path}"
                )
            else:
                faults = _condition(draft.excerpt.path, incident)[1]
            told += catalogue.mend(incident)
            told += [f"incident {incident.id}: {text}" for text in dict.fromkeys(faults)]
    return told


def export_incident(incident: Incident, path: Path) -> tuple[str, ...]:
    kept = Catalogue().recording(incident)
    if not kept.exists():
        raise InputError(f"the recording of incident {incident.id} is not on this computer")
    try:
        Recording(kept)
    except InputError as error:
        raise InputError(f"the recording of incident {incident.id} is damaged: {error}") from error
    return write_excerpt(LogSource(kept, SourceOptions()), path, incident=incident)


def _mend(draft: Draft, incident: Incident) -> bool:
    """Whether it has more of the incident than the file that is kept, or as much without the damage."""
    kept = draft.excerpt.path
    (samples, faults), (own_samples, own_faults) = (_condition(each, incident) for each in (draft.path, kept))
    better = (samples, -len(faults)) > (own_samples, -len(own_faults))
    if better:
        keep_damaged(kept)
        draft.keep()
    return better


def _condition(path: Path, incident: Incident) -> tuple[int, list[str]]:
    """How many of the incident's samples a file has, and what is wrong with it."""
    samples = 0
    reached = -math.inf
    try:
        recording = Recording(path)
        for piece in recording.pieces():
            samples += int(((piece.time >= incident.start) & (piece.time <= incident.end)).sum())
            reached = float(piece.time[-1])
    except InputError as error:
        return 0, [str(error)]
    return samples, list(dict.fromkeys([*recording.warnings, *cut_short(incident, reached)]))
