"""What MCAP files and ROS 1 bags have in common: chunks, and an index of them at the end."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import IO, NamedTuple

import numpy as np

from twindeck.twin.logs.batch import Batch, Integers, Topic

ROS1 = b"#ROSBAG V2.0\n"
MAX_INDEX_BYTES = 256 * 1024 * 1024


class IndexedChunk(NamedTuple):
    first: int
    last: int
    place: int
    channels: tuple[int, ...]  # none, if the index does not tell


class ChunkedBag(ABC):
    """A block is a chunk, or a message that is in none. Its number is its place in the file."""

    def __init__(self, file: IO[bytes]) -> None:
        self.topics: dict[int, Topic] = {}
        self.progress = 0.0
        self.whole = False
        self.skipped = 0
        self._file = file
        self._size = file.seek(0, io.SEEK_END)
        self._block = lru_cache(4)(self._read_block)

    def __iter__(self) -> Iterator[Batch]:
        for batch in self._batches():
            self.progress = self._file.tell() / self._size
            yield batch

    def span(self) -> tuple[int, int] | None:
        return (int(self._times[:, 0].min()), int(self._times[:, 1].max())) if self._chunks else None

    def between(self, topic: Topic, start: int, end: int) -> Iterator[Batch]:
        for number in np.flatnonzero((self._times[:, 0] <= end) & (self._times[:, 1] >= start)):
            chunk = self._chunks[number]
            if not chunk.channels or any(self.topics.get(channel) == topic for channel in chunk.channels):
                yield from self._batches_in(chunk.place)

    @cached_property
    def _chunks(self) -> list[IndexedChunk]:
        chunks = [each for each in self._read_index() if 0 <= each.first <= each.last and 0 < each.last < 2**63]
        return sorted(chunks, key=lambda each: each.place) if self.topics else []

    @cached_property
    def _times(self) -> Integers:
        return np.array([each[:2] for each in self._chunks], np.int64).reshape(-1, 2)

    @abstractmethod
    def _batches(self) -> Iterator[Batch]:
        """From the front."""

    @abstractmethod
    def _read_index(self) -> list[IndexedChunk]:
        """With the ``topics``. Nothing, if it is missing or damaged."""

    @abstractmethod
    def _read_block(self, place: int) -> bytes | memoryview:
        """Unpacked. Raises ValueError if it is damaged."""

    @abstractmethod
    def _batches_in(self, place: int) -> Iterator[Batch]: ...
