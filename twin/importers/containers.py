"""A file of a bag, of whichever kind: read from the front, which needs no index, or at one place."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import zstandard

from twindeck.twin.errors import InputError
from twindeck.twin.importers.chunked_bag import ROS1
from twindeck.twin.importers.mcap_bag import McapBag
from twindeck.twin.importers.sqlite_bag import SQLITE, SqliteBag
from twindeck.twin.logs.batch import Batch, Topic
from twindeck.twin.logs.mcap_file import MAX_RECORD_BYTES
from twindeck.twin.scratch import TemporaryFolder

ZSTD = b"\x28\xb5\x2f\xfd"
MAX_UNPACKED_BYTES = 64 * 1024**3
_HEAD_BYTES = 16 * 1024 * 1024
_SCANNED_BYTES = 64 * 1024


class Container(Protocol):
    """After iterating, ``whole`` says whether it came to its proper end, and ``skipped`` counts damaged chunks."""

    topics: dict[int, Topic]
    progress: float
    whole: bool
    skipped: int

    def __iter__(self) -> Iterator[Batch]: ...

    def span(self) -> tuple[int, int] | None:
        """The first and last time by the index, which also gives the ``topics``. None if it has no index."""

    def between(self, topic: Topic, start: int, end: int) -> Iterator[Batch]:
        """By the index: at least the topic's messages between these times."""

    def payload(self, block: int, offset: int) -> bytes:
        """The message with this locator. Raises ValueError if it is not there."""


class BagFile:
    """A container without the compression that rosbag2 can give each message."""

    def __init__(self, container: Container) -> None:
        self.container = container

    def __iter__(self) -> Iterator[Batch]:
        return map(_unzipped, self.container)

    def between(self, topic: Topic, start: int, end: int) -> Iterator[Batch]:
        """Just the topic's messages. There are none if the file has no index."""
        for batch in self.container.between(topic, start, end):
            own = batch.take(batch.on({topic.name}) & (batch.times >= start) & (batch.times <= end))
            if len(own):
                yield _unzipped(own)

    def payload(self, block: int, offset: int) -> bytes:
        data = self.container.payload(block, offset)
        return _unzip(data, MAX_RECORD_BYTES, zstandard.ZstdDecompressor()) if data.startswith(ZSTD) else data


@dataclass(frozen=True)
class Outline:
    """What can be told of a file at once. Only an index gives the ``span`` of its times, and its ``topics``."""

    first: int | None
    span: tuple[int, int] | None = None
    topics: tuple[Topic, ...] = ()


def outline_of(path: Path) -> Outline:
    with open_bag_file(path, just_head=True) as file:
        if span := file.container.span():
            return Outline(span[0], span, tuple(file.container.topics.values()))
        return Outline(next((int(batch.times.min()) for batch in file), None))


@contextmanager
def open_bag_file(path: Path, *, just_head: bool = False) -> Iterator[BagFile]:
    """With ``just_head``, a file that must be copied to be read is cut short."""
    with ExitStack() as stack:
        plain = _unpacked(path, stack, just_head)
        file = stack.enter_context(plain.open("rb"))
        head = file.read(len(SQLITE))
        if head.startswith(SQLITE):
            address = plain.absolute().as_uri() + ("?mode=ro&immutable=1" if plain == path else "")
            database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            yield BagFile(SqliteBag(database, path, plain.stat().st_size))
        elif head.startswith(ROS1):
            from twindeck.twin.importers.ros1_bag import Ros1Bag  # its library is slow to load

            yield BagFile(Ros1Bag(file))
        else:
            yield BagFile(McapBag(file))


def _unpacked(path: Path, stack: ExitStack, just_head: bool) -> Path:
    """The file itself, or a copy if it is compressed, has a journal to be applied, or ends within a page."""
    file = stack.enter_context(path.open("rb"))
    journal = path.with_name(f"{path.name}-wal")
    compressed = file.read(len(ZSTD)) == ZSTD
    journalled = journal.is_file() and journal.stat().st_size
    if not (compressed or journalled or _torn_bytes(path)):
        return path
    copy = stack.enter_context(TemporaryFolder()) / "bag"
    file.seek(0)
    source = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) if compressed else file
    with copy.open("wb") as target, suppress(zstandard.ZstdError):  # what came before the damage is still read
        while block := source.read(1024 * 1024):
            if target.write(block) + target.tell() > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than 64 GiB")
            if just_head and target.tell() >= _HEAD_BYTES:
                return copy
    os.truncate(copy, copy.stat().st_size - _torn_bytes(copy))
    if journalled:
        shutil.copyfile(journal, copy.with_name("bag-wal"))
    return copy


def _torn_bytes(path: Path) -> int:
    """Of a database's last page. SQLite would read what is missing as zeros, and so give wrong values."""
    with path.open("rb") as file:
        head = file.read(18)
    page = int.from_bytes(head[16:], "big") if head.startswith(SQLITE) else 0
    if page == 1:  # SQLite's way of writing its largest size
        page = 65536
    return path.stat().st_size % page if page else 0


def _unzipped(batch: Batch) -> Batch:
    """A large message is cut short. Whoever needs it whole reads it again by its locator."""
    if not batch.data.startswith(ZSTD, int(batch.starts[0])):
        return batch
    rows = []
    room = MAX_RECORD_BYTES
    unpacker = zstandard.ZstdDecompressor()
    places = zip(batch.channels.tolist(), batch.locators().tolist(), strict=True)
    for (channel, (block, offset)), (_, time, packed) in zip(places, batch, strict=True):
        data = _unzip(packed, min(room, _SCANNED_BYTES), unpacker)
        rows.append((channel, time, data, block, offset))
        room -= len(data)
    return Batch.gather(batch.topics, rows)


def _unzip(data: bytes, most: int, unpacker: zstandard.ZstdDecompressor) -> bytes:
    try:
        return unpacker.stream_reader(data).read(most)
    except zstandard.ZstdError:
        return b""
