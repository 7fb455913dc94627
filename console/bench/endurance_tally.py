"""What a long run sent and caused, against what its recordings, its logbook and its window hold."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twindeck.comms.messages import TOPICS, Decision, EpisodeEnded, Note, Picture, Sample
from twindeck.console.bench import endurance_cell as cell
from twindeck.console.bench.figure import Figure
from twindeck.twin.agent.audit import read_entries
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.errors import InputError
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.counts import counts_of
from twindeck.twin.history.spill import HISTORY_SECONDS
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import AuditAt, EpisodeAt, Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.logs.batch import Batch
from twindeck.twin.logs.recorder import CAMERAS, STATES
from twindeck.twin.logs.recording import Recording
from twindeck.twin.sources.some_parts import apart
from twindeck.twin.storage import home, is_recorded, recordings_folder

_TOPICS = {
    Sample: STATES,
    Decision: TOPICS[Decision],
    Picture: CAMERAS + cell.CAMERA,
    EpisodeEnded: TOPICS[EpisodeEnded],
}
_ON_THE_WAY = 900.0
"""What is newer may not have reached everybody. An audit entry waits for the disk, whose seconds are minutes here."""
_END_SAMPLES = 2  # by which the two ends of a span may differ
_Records = dict[tuple[str, str], float]
"""When each was, by its kind and its name."""


def records_in(store: Store) -> _Records:
    return {
        **{("alarm", each.id): each.raised for each in store.alarms.values()},
        **{("incident", each.id): each.time for each in store.incidents.values()},
        **{("note", each.text): each.time for each in store.notes},
        **{("episode", each.key): each.time for each in store.episodes},
        **{("audit entry", each.entry.hash): each.time for each in store.audit},
    }


@dataclass(frozen=True)
class WindowReport:
    records: _Records
    frames: int
    start: float
    end: float

    @classmethod
    def of(cls, store: Store) -> "WindowReport":
        return cls(records_in(store), len(store.frames), store.frames.start, store.frames.end)


class Tally:
    def __init__(self, line: cell.Line) -> None:
        self.notes: list[str] = []
        self.reports: list[WindowReport] = []
        self.gaps: list[tuple[float, float]] = []
        """While the agent or the monitor was down."""
        self.unheard = np.zeros(len(cell.COUNTED), int)
        """What was sent while the monitor was."""
        self.parts: set[Path] = set()
        self._line = line
        self._recorded = Counter[type]()
        self._results = Store()

    def read_parts(self) -> None:
        """Those that have been finished, before the budget takes them. The newest may be about to get its mark."""
        for part in sorted(set(recordings_folder().glob("*.mcap")) - self.parts):
            if part.stat().st_size and not is_recorded(part):
                self.parts.add(part)
                with apart([part]) as alone:
                    self._read(Recording(alone))

    def figures(self, logbook: Store) -> Iterator[Figure]:
        """Once everything has ended."""
        self.read_parts()
        line = self._line
        for kind, sent, unheard in zip(cell.COUNTED, line.sent, self.unheard.tolist(), strict=True):
            note = f"of {sent:,}, less {unheard:,} while the monitor was down"
            lost = abs(sent - unheard - self._recorded[kind])
            yield Figure(f"{kind.__name__} messages that are not in the recordings once", lost, at_most=0, note=note)
        self._results.missed_parts = logbook.missed_parts
        counts = counts_of(self._results, -math.inf, line.reached.value)
        miscounted = abs(line.parts.value - counts.good - counts.bad)
        yield Figure("Parts that are miscounted", miscounted, at_most=0, note=f"of {line.parts.value:,}")
        recorded = records_in(self._results)
        oldest = line.reached.value - HISTORY_SECONDS
        records = {key: time for key, time in recorded.items() if key[0] == "episode" and time < oldest}
        records |= records_in(logbook)  # which forgets those
        entries = [each.hash for path in home().glob("cells/*/audit.jsonl") for each in read_entries(path)]
        made = [*(("note", each) for each in self.notes), *(("audit entry", each) for each in entries)]
        absent = (kind for kind, name in made if (kind, name) not in records)
        yield _wrong("Notes and audit entries that are not in the logbook", absent, f"{len(made):,}")
        yield self._faults(logbook)
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in Counter(kind for kind, _ in records).items())
        differing = _differences(records, recorded, -math.inf, line.reached.value)
        yield _wrong("Records in which logbook and recordings differ", differing, kinds)
        yield _wrong("Records and frames that the window lacked", self._lacked(records), f"{len(self.reports)} looks")
        cut = (f"{each.time:.0f} s" for each in logbook.incidents.values() if not self._is_whole(each))
        yield _wrong("Incidents whose recording is not whole", cut, f"{len(logbook.incidents):,}")

    def _read(self, part: Recording) -> None:
        for batch in part.batches():
            if isinstance(batch, Batch):
                self._recorded.update({kind: int(batch.on({topic}).sum()) for kind, topic in _TOPICS.items()})
        for result in recorded_stream.unpacked(part.results(frames=False)):
            if isinstance(result, Alarm | Incident | Note | EpisodeAt | AuditAt):
                self._results.apply(result)

    def _faults(self, logbook: Store) -> Figure:
        """Each needs its alarm or trigger in an incident."""
        causes = {each.raised: each.cause for each in logbook.alarms.values() if each.cause != "link"}
        triggers = [trigger for each in logbook.incidents.values() for trigger in each.triggers]
        signs = {
            (each.time // cell.FAULT_EVERY, causes.get(each.time) if each.kind == "alarm" else each.kind)
            for each in triggers
            if cell.fault_at(each.time)
        }
        onsets = np.arange(cell.FAULT_EVERY / 2, self._line.reached.value - cell.FAULT_SECONDS, cell.FAULT_EVERY)
        faults = {onset: cell.fault_at(onset) for onset in onsets.tolist()}
        missed = (
            f"{fault} at {onset:.0f} s"
            for onset, fault in faults.items()
            if signs.isdisjoint((onset // cell.FAULT_EVERY, sign) for sign in cell.FAULTS[fault])
        )
        return _wrong("Faults without their alarm or incident", missed, str(len(faults)))

    def _lacked(self, records: _Records) -> Iterator[str]:
        for report in self.reports:
            yield from _differences(records, report.records, report.end - HISTORY_SECONDS, report.end)
            if abs(report.frames - self._samples_between(report.start, report.end)) > _END_SAMPLES:
                yield f"frames before {report.end:.0f} s"

    def _is_whole(self, incident: Incident) -> bool:
        """With every sample of its span that a monitor heard."""
        try:
            times = np.concatenate([each.time for each in Recording(Catalogue().recording(incident)).pieces()])
        except (InputError, OSError):
            return False
        held = int(((times >= incident.start) & (times <= incident.end)).sum())
        return held >= self._samples_between(incident.start, incident.end) - _END_SAMPLES

    def _samples_between(self, start: float, end: float) -> float:
        start = max(start, 0.0)
        end = min(end, self._line.reached.value)
        down = sum(max(min(end, last) - max(start, first), 0.0) for first, last in self.gaps)
        return cell.RATE * (end - start - down)


def _differences(ours: _Records, theirs: _Records, start: float, end: float) -> Iterator[str]:
    times = ours | theirs
    return (key[0] for key in ours.keys() ^ theirs.keys() if start < times[key] < end - _ON_THE_WAY)


def _wrong(title: str, found: Iterable[str], among: str) -> Figure:
    counts = Counter(found)
    named = (f"{name} ×{count}" for name, count in counts.most_common(8))
    return Figure(title, counts.total(), at_most=0, note="; ".join([f"of {among}", *named]))
