"""A log read once from end to end, in stretches that never run across any of some given times."""

import bisect
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from twindeck.comms.messages import Asset, BaseMessage, Description, Sample
from twindeck.twin.history import recorded_stream
from twindeck.twin.history.recorded_stream import Entry
from twindeck.twin.history.updates import Incident
from twindeck.twin.logs import ros_messages as ros
from twindeck.twin.logs.batch import Batch
from twindeck.twin.logs.recorder import RESULTS, STATES, Packed, log_time_at_zero
from twindeck.twin.logs.recording import STANDING, Recording
from twindeck.twin.logs.timeline import Timeline

_MOST_ENTRIES = 500


class LogStretch(NamedTuple):
    """A file may begin with one that ``has_samples``. The times are on the log's timeline."""

    start: float
    end: float
    has_samples: bool
    content: Sequence[Entry] | Batch  # without the incidents
    standing: Sequence[Entry]  # at least those of its entries that a later file needs, and the incidents
    timeline: tuple[float | None, float] | None  # for the description of a file that begins with it


def of_entries(entries: Iterable[Entry], cuts: Sequence[float]) -> Iterator[LogStretch]:
    """The entries are those between the first and the last of the ``cuts``, which are sorted."""
    timeline = Timeline()
    run: list[Entry] = []
    start = end = cuts[0]
    section = 0
    state = None
    has_samples = False

    def stretch() -> LogStretch:
        content = [each for each in run if not isinstance(each, Incident)]
        return LogStretch(start, end, has_samples, content, run, state)

    for entry in entries:
        if isinstance(entry, Description):
            timeline.describe(entry)
        elif isinstance(entry, Sample | BaseMessage):
            time = timeline.advance(entry.time) if isinstance(entry, Sample) else timeline.place(entry.time)
            time = min(max(time, end), math.nextafter(cuts[-1], -math.inf))
            reached = bisect.bisect_right(cuts, time)
            if section and (reached != section or len(run) > _MOST_ENTRIES):
                yield stretch()
                run = []
                section = 0
                has_samples = False
            if not section:
                section = reached
                start = time
            if isinstance(entry, Sample) and not has_samples:
                has_samples = True
                state = timeline.state
            end = time
        run.append(entry)
    yield stretch()


def as_stored(recording: Recording, cuts: Sequence[float]) -> Iterator[LogStretch]:
    """Only what stands is decoded, so this goes at the speed of the disk. It ends at the last of the ``cuts``."""
    first: Description | None = None
    newest: Description | None = None
    end = -math.inf
    for item in recording.batches():
        if isinstance(item, Asset):
            yield LogStretch(end, end, False, [item], [item], None)
            continue
        times = np.maximum.accumulate(recording.placed(item.times))
        edges = np.unique([0, *times.searchsorted(cuts), len(item)]).tolist()
        for begin, stop in pairwise(edges):
            start, end = times.item(begin), times.item(stop - 1)
            if start >= cuts[-1]:
                return
            batch = item.take(np.arange(begin, stop))
            states = batch.take(np.flatnonzero(batch.on({STATES}))[:1])
            timeline = None
            if len(states) and first is not None and newest is not None:
                _, _, data = next(iter(states))
                offset = recording.placed(states.times).item() - ros.stamp(data, log_time_at_zero(newest.epoch))
                timeline = first.timeline[0] if first.timeline else first.epoch, round(offset, 9)
            content, standing = _sorted_out(recording, batch)
            for description in (each for each in standing if isinstance(each, Description)):
                first = first or description
                newest = description
            yield LogStretch(start, end, len(states) > 0, content, standing, timeline)


def _sorted_out(recording: Recording, batch: Batch) -> tuple[Batch, list[Entry]]:
    """Its messages but for the incidents, and those that stand."""
    standing = list(recorded_stream.unpacked(recording.decoded([batch], STANDING - {RESULTS})))
    kept = batch.on({each.name for each in batch.topics.values() if each.type in ros.DEFINITIONS})
    rows = np.flatnonzero(batch.on({RESULTS}))
    for row, (_, _, data) in zip(rows.tolist(), batch.take(rows), strict=True):
        for result in recorded_stream.unpacked([Packed(RESULTS, ros.decode_bytes(data))]):
            standing.append(result)
            kept[row] = not isinstance(result, Incident)
    return batch.take(kept), standing
