"""Serialised messages as they lie in a buffer, whichever container they came from."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from twindeck.twin.arrays import Indices, Mask

Integers = NDArray[np.int64]
Stored = tuple[int, int, bytes, int, int]
"""A message's channel, time and payload, then its locator: its block of the file, and its offset in that."""
_GATHERED_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class Topic:
    name: str
    type: str  # as ROS 2 spells it: sensor_msgs/msg/JointState
    encoding: str  # cdr, ros1, json, protobuf, or one that cannot be read
    definition: str = ""
    descriptors: bytes = b""  # protobuf's definition


@dataclass(frozen=True)
class Batch:
    """In the order of recording. ``times`` are nanoseconds on the recorder's clock.

    ``origins`` has a row for each stretch of ``data``: where it begins there, and the locator of that place.
    """

    topics: Mapping[int, Topic]
    data: bytes
    channels: Integers
    times: Integers
    starts: Integers
    ends: Integers
    origins: Integers

    @classmethod
    def gather(cls, topics: Mapping[int, Topic], rows: Sequence[Stored]) -> "Batch":
        payloads = list(map(itemgetter(2), rows))
        channels, times, blocks, offsets = (
            np.fromiter(map(itemgetter(column), rows), np.int64, len(rows)) for column in (0, 1, 3, 4)
        )
        lengths = np.fromiter(map(len, payloads), np.int64, len(rows))
        ends = lengths.cumsum()
        starts = ends - lengths
        return cls(
            topics, b"".join(payloads), channels, times, starts, ends, np.column_stack([starts, blocks, offsets])
        )

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[tuple[Topic, int, bytes]]:
        columns = (each.tolist() for each in (self.channels, self.times, self.starts, self.ends))
        for channel, time, start, end in zip(*columns, strict=True):
            yield self.topics[channel], time, self.data[start:end]

    def take(self, rows: Mask | Indices) -> "Batch":
        columns = self.channels[rows], self.times[rows], self.starts[rows], self.ends[rows]
        return Batch(self.topics, self.data, *columns, self.origins)

    def locators(self) -> Integers:
        """(messages, 2): by these, the file gives each payload again."""
        begins, blocks, offsets = self.origins[np.searchsorted(self.origins[:, 0], self.starts, "right") - 1].T
        return np.column_stack([blocks, offsets + self.starts - begins])

    def on(self, names: Container[str]) -> Mask:
        return self._among([channel for channel, topic in self.topics.items() if topic.name in names])

    def by_topic(self) -> Iterator[tuple[Topic, "Batch"]]:
        """Two publishers may have a channel each on one topic."""
        channels: defaultdict[Topic, list[int]] = defaultdict(list)
        for channel, topic in self.topics.items():
            channels[topic].append(channel)
        for topic, own in channels.items():
            rows = self._among(own)
            if rows.any():
                yield topic, self if rows.all() else self.take(rows)

    def _among(self, channels: list[int]) -> Mask:
        found = np.zeros(len(self), bool)
        for channel in channels:
            found |= self.channels == channel
        return found


def gathered(topics: Mapping[int, Topic], messages: Iterable[Stored]) -> Iterator[Batch]:
    """Those on the ``topics``, which may grow meanwhile."""
    rows = []
    size = 0
    for row in messages:
        if row[0] in topics:
            rows.append(row)
            size += len(row[2]) + 40
        if size > _GATHERED_BYTES:
            yield Batch.gather(topics, rows)
            rows = []
            size = 0
    if rows:
        yield Batch.gather(topics, rows)


def rows_at(data: bytes, starts: Integers, width: int) -> NDArray[np.uint8]:
    """(starts, width): the bytes from each start on."""
    return sliding_window_view(np.frombuffer(data, np.uint8), width)[starts]
