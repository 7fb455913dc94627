"""A stretch of a log as a recording that stands alone."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from twindeck.comms.messages import Description, Sample
from twindeck.twin.errors import InputError
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.updates import Incident
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.frame_links import FrameLink
from twindeck.twin.logs.joint_log import JointLog, Signals
from twindeck.twin.logs.picture_index import SAME_CLOCK
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.logs.recording import Recording
from twindeck.twin.logs.timeline import Timeline
from twindeck.twin.sources.excerpt_pictures import with_pictures
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import blaming, draft_for, is_recorded, keep_damaged, replacing

_SHORT_SECONDS = 1.0


def write_excerpt(
    source: LogSource, path: Path, start: float = -math.inf, end: float = math.inf, incident: Incident | None = None
) -> tuple[str, ...]:
    """With this computer's notes and reviews. ``path`` appears only once it is whole.

    Returns the warnings. Those of a recording go in the file too, or the copy of a damaged one would look sound.
    """
    catalogue = Catalogue()
    found = dict[str, Incident]()
    timeline = Timeline()
    remarks = ImportWarnings()
    reached = -math.inf
    with replacing(path) as draft:
        recorder = Recorder(draft, {"results": ""} if source.recalls else {})
        try:
            entries = source.between(start, end)
            if _attach_signals(recorder, source, start, end):
                entries = with_pictures(entries, _pieces_until(source, end), start, end, remarks)
            for entry in entries:
                if isinstance(entry, Sample):
                    reached = timeline.advance(entry.time)
                elif isinstance(entry, Description):
                    timeline.describe(entry)
                if isinstance(entry, Incident):
                    found[entry.id] = entry
                else:
                    recorded_stream.write(recorder, [entry])
            if not recorder.samples:
                raise InputError(f"{source.path} has no samples at that time")
            recorded_stream.write(recorder, (note for note in source.notes() if start <= note.time <= end))
            recorded_stream.write(recorder, map(catalogue.reviewed, [incident] if incident else found.values()))
            missing = [*map(str, catalogue.problems.values()), *_cut_short(incident, reached), *remarks.texts]
            recorder.warn([*source.warnings, *missing] if source.is_recording else missing)
            recorder.close()
        finally:
            recorder.abandon()
    return tuple(dict.fromkeys([*source.warnings, *missing]))


def keep_incident(source: LogSource, incident: Incident) -> list[str]:
    """One that was found in a log, or marked while replaying it. Returns what was mended, and what is still wrong.

    A recording of it that is kept already gives way only to a better one.
    """
    catalogue = Catalogue()
    catalogue.folder.mkdir(parents=True, exist_ok=True)
    kept = catalogue.recording(incident)
    told = []
    if not kept.exists():
        write_excerpt(source, kept, incident.start, incident.end, incident)
    elif not is_recorded(kept) and _condition(kept, incident)[1] and _mend(kept, source, incident):
        told.append(f"the recording of incident {incident.id} was not whole, and was replaced from {source.path}")
    told += catalogue.mend(incident)
    if not is_recorded(kept):
        told += [f"incident {incident.id}: {text}" for text in _condition(kept, incident)[1]]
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


def _attach_signals(recorder: Recorder, source: LogSource, start: float, end: float) -> bool:
    """Those that are not among the log's messages. Returns whether it has pictures that are not, either."""
    for signals in source.other_signals(end) if source.is_recording else ():
        recorder.attach(_with_standing_pose(signals, start), start, end)
    pictured = False
    for piece in () if source.is_recording else _pieces_until(source, end):
        pictured |= bool(piece.pictures or piece.picture_index)
        for signals in piece.others:
            recorder.attach(_with_standing_pose(signals, start), start, end)
    return pictured


def _pieces_until(source: LogSource, end: float) -> Iterator[JointLog]:
    """A message may come a little after its time."""
    return itertools.takewhile(lambda piece: piece.time[0] <= end + SAME_CLOCK, source.pieces(others=True))


def _with_standing_pose(signals: Signals, start: float) -> Signals:
    """A frame stays where it was last put, however long before the excerpt, and a static one was always there."""
    link = FrameLink.beginning_with(next(iter(signals.values), ""))
    before = int(np.searchsorted(signals.time, start))
    if link is None or not (before or (link.is_static and math.isfinite(start))):
        return signals
    return replace(signals, time=np.where(np.arange(len(signals.time)) == max(before - 1, 0), start, signals.time))


def _mend(kept: Path, source: LogSource, incident: Incident) -> bool:
    """Whether the source had more of the incident, or as much without the damage."""
    candidate = draft_for(kept)
    try:
        with blaming(kept, candidate):
            write_excerpt(source, candidate, incident.start, incident.end, incident)
        (samples, faults), (own_samples, own_faults) = (_condition(each, incident) for each in (candidate, kept))
        better = (samples, -len(faults)) > (own_samples, -len(own_faults))
        if better:
            keep_damaged(kept)
            candidate.replace(kept)
        return better
    finally:
        candidate.unlink(missing_ok=True)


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
    return samples, list(dict.fromkeys([*recording.warnings, *_cut_short(incident, reached)]))


def _cut_short(incident: Incident | None, reached: float) -> list[str]:
    if incident is None or reached >= incident.end - _SHORT_SECONDS:
        return []
    return [f"the incident was cut short: its last {incident.end - reached:.0f} s were not recorded"]
