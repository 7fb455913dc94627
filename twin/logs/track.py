"""The joint states of one topic as arrays, before they are put on a timeline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from twindeck.comms.messages import MAX_JOINTS
from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.errors import InputError
from twindeck.twin.logs.batch import Integers

Row = tuple[Sequence[str], Mapping[str, Sequence[float | None] | Floats]]
"""One message: its joints, and each quantity that it has for all of them."""


@dataclass(frozen=True)
class Track:
    """``received`` and ``stamps`` are nanoseconds. The rest is (messages, joints): ``named`` says which are in each."""

    names: tuple[str, ...]
    received: Integers
    stamps: Integers
    named: Mask
    values: Mapping[str, Floats]

    @classmethod
    def of_rows(cls, received: Sequence[int], stamps: Sequence[int], rows: Sequence[Row]) -> "Track":
        alike: defaultdict[tuple[tuple[str, ...], tuple[str, ...]], list[int]] = defaultdict(list)
        for index, (names, values) in enumerate(rows):
            alike[tuple(names), tuple(values)].append(index)
        times = np.array([received, stamps], np.int64)
        parts = []
        for (names, quantities), members in alike.items():
            arrays = {name: np.array([rows[index][1][name] for index in members], float) for name in quantities}
            parts.append(
                cls(names, times[0, members], times[1, members], np.ones((len(members), len(names)), bool), arrays)
            )
        return joined(parts, np.array([index for members in alike.values() for index in members], np.intp))

    def __len__(self) -> int:
        return len(self.received)

    def take(self, rows: Mask | Indices | slice, columns: Sequence[int] | None = None) -> "Track":
        wanted = slice(None) if columns is None or len(columns) == len(self.names) else list(columns)
        names = self.names if isinstance(wanted, slice) else tuple(self.names[column] for column in wanted)
        values = {name: array[rows][:, wanted] for name, array in self.values.items()}
        return Track(names, self.received[rows], self.stamps[rows], self.named[rows][:, wanted], values)

    def groups(self) -> list["Track"]:
        """The joints that always come together, each group with just its own messages."""
        if self.named.all():
            return [self] if self.named.size else []
        together: defaultdict[bytes, list[int]] = defaultdict(list)
        for column, rows in enumerate(self.named.T):
            if rows.any():
                together[rows.tobytes()].append(column)
        return [self.take(self.named[:, columns[0]], columns) for columns in together.values()]


def joined(tracks: Sequence[Track], places: Indices | None = None) -> Track:
    """Matched by name: one after the other, or with each message where ``places`` says."""
    names = tuple(dict.fromkeys(name for track in tracks for name in track.names))
    if len(names) > MAX_JOINTS:
        raise InputError(f"the log has more than {MAX_JOINTS} joints")
    if len(tracks) == 1:
        return tracks[0]
    count = sum(map(len, tracks))
    done = 0
    times = np.zeros((2, count), np.int64)
    named = np.zeros((count, len(names)), bool)
    values = {name: np.full(named.shape, np.nan) for name in {name for track in tracks for name in track.values}}
    for track in tracks:
        rows = slice(done, done + len(track))
        done += len(track)
        columns = slice(None) if track.names == names else [names.index(name) for name in track.names]
        times[:, rows] = (track.received, track.stamps)
        named[rows, columns] = track.named
        for name, array in track.values.items():
            values[name][rows, columns] = array
    whole = Track(names, times[0], times[1], named, values)
    return whole if places is None else whole.take(np.argsort(places))
