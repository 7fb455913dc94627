"""Serialised messages as they lie in a buffer, whichever container they came from."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from twindeck.twin.arrays import Indices, Mask

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Topic:
    name: str
    type: str  # as ROS 2 spells it: sensor_msgs/msg/JointState
    encoding: str  # cdr, ros1, json, protobuf, or one that cannot be read
    definition: str = ""
    descriptors: bytes = b""  # protobuf's definition


@dataclass(frozen=True)
class Batch:
    """In the order of recording. ``times`` are nanoseconds on the recorder's clock."""

    topics: Mapping[int, Topic]
    data: bytes
    channels: Integers
    times: Integers
    starts: Integers
    ends: Integers

    @classmethod
    def gather(cls, topics: Mapping[int, Topic], rows: Sequence[tuple[int, int, bytes]]) -> "Batch":
        """From channel, time and payload."""
        channels, times, payloads = zip(*rows, strict=True)
        bounds = np.cumsum([0, *map(len, payloads)])
        return cls(topics, b"".join(payloads), np.array(channels), np.array(times, np.int64), bounds[:-1], bounds[1:])

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[tuple[Topic, int, bytes]]:
        columns = (each.tolist() for each in (self.channels, self.times, self.starts, self.ends))
        for channel, time, start, end in zip(*columns, strict=True):
            yield self.topics[channel], time, self.data[start:end]

    def take(self, rows: Mask | Indices) -> "Batch":
        return Batch(self.topics, self.data, self.channels[rows], self.times[rows], self.starts[rows], self.ends[rows])

    def on(self, names: Container[str]) -> Mask:
        return self._among([channel for channel, topic in self.topics.items() if topic.name in names])

    def by_topic(self) -> Iterator[tuple[Topic, "Batch"]]:
        """Two publishers may have a channel each on one topic."""
        for topic in dict.fromkeys(self.topics.values()):
            rows = self._among([channel for channel, each in self.topics.items() if each == topic])
            if rows.any():
                yield topic, self if rows.all() else self.take(rows)

    def _among(self, channels: list[int]) -> Mask:
        found = np.zeros(len(self), bool)
        for channel in channels:
            found |= self.channels == channel
        return found


def rows_at(data: bytes, starts: Integers, width: int) -> NDArray[np.uint8]:
    """(starts, width): the bytes from each start on."""
    return sliding_window_view(np.frombuffer(data, np.uint8), width)[starts]
