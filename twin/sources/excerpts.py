"""Stretches of a log as recordings that stand alone. However many there are, the log is gone through once."""

import itertools
import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from twindeck.comms.messages import Description, Note
from twindeck.twin.errors import InputError
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.recorded_stream import PartHeader
from twindeck.twin.history.updates import Incident
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.batch import Batch
from twindeck.twin.logs.frame_links import FrameLink
from twindeck.twin.logs.joint_log import JointLog, Signals
from twindeck.twin.logs.picture_index import SAME_CLOCK
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.sources import stretches
from twindeck.twin.sources.excerpt_pictures import with_pictures
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.stretches import LogStretch
from twindeck.twin.storage import blaming, draft_for, require_not_recorded

_SHORT_SECONDS = 1.0


class Excerpt(NamedTuple):
    """It has that ``incident`` alone, or else all that it meets."""

    path: Path
    start: float = -math.inf
    end: float = math.inf
    incident: Incident | None = None


class Draft:
    """An excerpt under a hidden name. ``warnings`` are those in the file, once it is finished."""

    def __init__(self, excerpt: Excerpt, source: LogSource, remarks: ImportWarnings) -> None:
        self.excerpt = excerpt
        self.path = draft_for(excerpt.path)
        self.warnings: tuple[str, ...] = ()
        self._source = source
        self._remarks = remarks
        self._reached = -math.inf
        self._met: dict[str, Incident] = {}
        with blaming(excerpt.path, self.path):
            self.recorder = Recorder(self.path, {"results": ""} if source.recalls else {})

    def begin(self, header: PartHeader, first: LogStretch, signals: Iterator[Signals]) -> None:
        start, end = self.excerpt.start, self.excerpt.end
        with blaming(self.excerpt.path, self.path):
            for each in signals:
                self.recorder.attach(_with_standing_pose(each, start), start, end)
            for entry in header.entries():
                if isinstance(entry, Description):
                    entry = msgspec.structs.replace(entry, timeline=first.timeline)
                recorded_stream.write(self.recorder, [entry])

    def add(self, stretch: LogStretch) -> None:
        self._reached = stretch.end
        self._met |= {each.id: each for each in stretch.standing if isinstance(each, Incident)}
        with blaming(self.excerpt.path, self.path):
            if isinstance(stretch.content, Batch):
                self.recorder.copy(stretch.content)
            else:
                recorded_stream.write(self.recorder, stretch.content)

    def finish(self, notes: Sequence[Note]) -> None:
        """A recording's warnings go in the file too, or the copy of a damaged one would look sound."""
        _, start, end, incident = self.excerpt
        catalogue = Catalogue()
        reviewed = [catalogue.reviewed(each) for each in ([incident] if incident else self._met.values())]
        inherited = self._source.warnings if self._source.is_recording else ()
        missing = [*map(str, catalogue.problems.values()), *cut_short(incident, self._reached), *self._remarks.texts]
        self.warnings = (*inherited, *missing)
        with blaming(self.excerpt.path, self.path):
            recorded_stream.write(self.recorder, [*(note for note in notes if start <= note.time <= end), *reviewed])
            self.recorder.warn(self.warnings)
            self.recorder.close()

    def keep(self) -> None:
        with blaming(self.excerpt.path, self.path):
            require_not_recorded(self.excerpt.path)
            self.path.replace(self.excerpt.path)

    def discard(self) -> None:
        self.recorder.abandon()
        self.path.unlink(missing_ok=True)


def write_excerpt(
    source: LogSource, path: Path, start: float = -math.inf, end: float = math.inf, incident: Incident | None = None
) -> tuple[str, ...]:
    """``path`` appears only once it is whole. Returns the warnings."""
    warnings: tuple[str, ...] = ()
    with closing(drafts_of(source, [Excerpt(path, start, end, incident)])) as drafts:
        for draft in drafts:
            draft.keep()
            warnings = draft.warnings
    return tuple(dict.fromkeys([*source.warnings, *warnings]))


def drafts_of(source: LogSource, excerpts: Sequence[Excerpt]) -> Generator[Draft, None, None]:
    """Each as it is finished, with this computer's notes and reviews. It is removed unless the caller keeps it."""
    if not excerpts:
        return
    waiting = deque(sorted(excerpts, key=lambda each: each.start))
    signals = _OtherSignals(source)
    remarks = {each.path: ImportWarnings() for each in excerpts}
    notes = source.notes()
    header = PartHeader()
    drafts: list[Draft] = []
    finished = 0
    try:
        for stretch in itertools.chain(_stretches(source, excerpts, remarks), [None]):
            for draft in [each for each in drafts if stretch is None or stretch.start > each.excerpt.end]:
                draft.finish(notes)
                yield draft
                finished += 1
                draft.discard()
                drafts.remove(draft)
            if stretch is None:
                break
            while waiting and waiting[0].start <= stretch.start and stretch.has_samples:
                if stretch.start <= (excerpt := waiting.popleft()).end:
                    drafts.append(Draft(excerpt, source, remarks[excerpt.path]))
                    drafts[-1].begin(header, stretch, signals.until(excerpt.end, waiting[0].start if waiting else None))
            for draft in drafts:
                draft.add(stretch)
            header.follow(stretch.standing)
    finally:
        for draft in drafts:
            draft.discard()
    if finished < len(excerpts):
        raise InputError(f"{source.path} has no samples at that time")


def cut_short(incident: Incident | None, reached: float) -> list[str]:
    if incident is None or reached >= incident.end - _SHORT_SECONDS:
        return []
    return [f"the incident was cut short: its last {incident.end - reached:.0f} s were not recorded"]


def _stretches(
    source: LogSource, excerpts: Sequence[Excerpt], remarks: dict[Path, ImportWarnings]
) -> Iterator[LogStretch]:
    spans = np.array([(each.start, each.end) for each in excerpts])
    start, end = spans[:, 0].min().item(), spans[:, 1].max().item()
    cuts = sorted({*spans[:, 0].tolist(), *np.nextafter(spans[:, 1], math.inf).tolist()})
    if (recording := source.as_stored) is not None:
        return stretches.as_stored(recording, cuts)

    def remarks_at(time: float) -> list[ImportWarnings]:
        return [remarks[each.path] for each in excerpts if each.start <= time <= each.end]

    entries = source.between(start, end)
    if not source.is_recording and any(each.pictures or each.picture_index for each in _pieces_until(source, end)):
        entries = with_pictures(entries, _pieces_until(source, end), remarks_at)
    return stretches.of_entries(entries, cuts)


class _OtherSignals:
    """Those that are not among the log's messages, for excerpts that come in the order of their starts."""

    def __init__(self, source: LogSource) -> None:
        self._read_to = -math.inf
        self._held: list[Signals] = []
        self._coming: Iterator[tuple[float, Iterable[Signals]]]
        if source.is_recording:
            self._coming = iter([(math.inf, source.other_signals(math.inf))])
        else:
            self._coming = ((piece.time.item(-1), piece.others) for piece in source.pieces(others=True))

    def until(self, end: float, next_start: float | None) -> Iterator[Signals]:
        """Holds on to what the next excerpt needs: whatever reaches its start, and each frame's last pose before."""
        passed: dict[tuple[str, ...], Signals] = {}
        reaching = []
        for signals in itertools.chain(self._held, self._read(end)):
            yield signals
            if next_start is None or not len(signals.time):
                continue
            if signals.time.max() >= next_start:
                reaching.append(signals)
            elif _link_of(signals):
                passed[tuple(signals.values)] = signals
        self._held = [*passed.values(), *reaching]

    def _read(self, end: float) -> Iterator[Signals]:
        while self._read_to <= end + SAME_CLOCK and (piece := next(self._coming, None)):
            self._read_to, others = piece
            yield from others


def _pieces_until(source: LogSource, end: float) -> Iterator[JointLog]:
    """A message may come a little after its time."""
    return itertools.takewhile(lambda piece: piece.time[0] <= end + SAME_CLOCK, source.pieces(others=True))


def _link_of(signals: Signals) -> FrameLink | None:
    return FrameLink.beginning_with(next(iter(signals.values), ""))


def _with_standing_pose(signals: Signals, start: float) -> Signals:
    """A frame stays where it was last put, however long before the excerpt, and a static one was always there."""
    link = _link_of(signals)
    before = int(np.searchsorted(signals.time, start))
    if link is None or not (before or (link.is_static and math.isfinite(start))):
        return signals
    return replace(signals, time=np.where(np.arange(len(signals.time)) == max(before - 1, 0), start, signals.time))
