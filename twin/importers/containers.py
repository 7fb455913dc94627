"""The files of a bag, read from the front without their index or ``metadata.yaml``, which a crash leaves out."""

import bz2
import io
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard
from rosbags import rosbag1
from rosbags.rosbag1.reader import Header, RecordType

from twindeck.twin.errors import InputError, listed
from twindeck.twin.logs.batch import Batch, Topic
from twindeck.twin.logs.mcap_file import MAX_RECORD_BYTES, McapFile, ros2_spelling
from twindeck.twin.storage import scratch_folder

ROS1 = b"#ROSBAG V2.0\n"
SQLITE = b"SQLite format 3\0"
ZSTD = b"\x28\xb5\x2f\xfd"
MAX_UNPACKED_BYTES = 64 * 1024**3
_BATCH_BYTES = 4 * 1024 * 1024


class BagFile:
    """After iterating, ``whole`` says whether it came to its proper end, and ``skipped`` counts damaged chunks."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.progress = 0.0
        self.whole = False
        self.skipped = 0
        self.topics: dict[int, Topic] = {}
        self._chunks_left = 0

    def __iter__(self) -> Iterator[Batch]:
        with ExitStack() as stack:
            path = self._unpacked(stack)
            file = stack.enter_context(path.open("rb"))
            size = max(path.stat().st_size, 1)
            head = file.read(len(SQLITE))
            file.seek(0)
            if head.startswith(SQLITE):
                yield from map(_unzipped, self._gathered(self._database(path)))
                return
            batches = self._gathered(self._ros1(file)) if head.startswith(ROS1) else self._mcap(file)
            for batch in batches:
                self.progress = file.tell() / size
                yield _unzipped(batch)

    def _unpacked(self, stack: ExitStack) -> Path:
        """The file itself, or a copy if it is compressed, has a journal to be applied, or ends within a page."""
        file = stack.enter_context(self.path.open("rb"))
        journal = self.path.with_name(f"{self.path.name}-wal")
        compressed = file.read(len(ZSTD)) == ZSTD
        journalled = journal.is_file() and journal.stat().st_size
        if not (compressed or journalled or _torn_bytes(self.path)):
            return self.path
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch_folder()))) / "bag"
        file.seek(0)
        source = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True) if compressed else file
        with copy.open("wb") as target, suppress(zstandard.ZstdError):  # what came before the damage is still read
            while block := source.read(1024 * 1024):
                if target.write(block) + target.tell() > MAX_UNPACKED_BYTES:
                    raise InputError(f"{self.path} unpacks to more than 64 GiB")
        os.truncate(copy, copy.stat().st_size - _torn_bytes(copy))
        if journalled:
            shutil.copyfile(journal, copy.with_name("bag-wal"))
        return copy

    def _mcap(self, file: IO[bytes]) -> Iterator[Batch]:
        reader = McapFile(file)
        self.topics = reader.topics
        yield from (each for each in reader if isinstance(each, Batch))
        self.whole = reader.closed
        self.skipped = reader.skipped

    def _database(self, path: Path) -> Iterator[tuple[int, int, bytes]]:
        address = path.absolute().as_uri() + ("?mode=ro&immutable=1" if path == self.path else "")
        with closing(sqlite3.connect(address, uri=True)) as database, suppress(sqlite3.DatabaseError):
            database.text_factory = lambda data: data.decode(errors="replace")
            database.execute("PRAGMA writable_schema = ON")  # or a file that is shorter than its header says is refused
            tables = dict(database.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'"))
            if not (tables.get("topics") and tables.get("messages")):
                raise InputError(f"{self.path} is a database, but not a ROS 2 bag; its tables are {listed(tables)}")
            known = "SELECT topic_type, encoded_message_definition FROM message_definitions"
            definitions = dict(database.execute(known)) if tables.get("message_definitions") else {}
            for number, name, kind, encoding in database.execute(
                "SELECT id, name, type, serialization_format FROM topics"
            ):
                self.topics[number] = Topic(str(name), str(kind), str(encoding), str(definitions.get(kind, "")))
            read = 0
            size = path.stat().st_size
            for channel, time, data in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
                if isinstance(time, int) and isinstance(data, bytes):
                    read += len(data) + 40
                    self.progress = min(read / size, 1.0)
                    yield channel, time, data
            self.whole = True

    def _ros1(self, file: IO[bytes]) -> Iterator[tuple[int, int, bytes]]:
        file.seek(len(ROS1))
        with suppress(rosbag1.ReaderError, ValueError, RuntimeError, OSError, EOFError):
            yield from self._ros1_records(file)

    def _ros1_records(self, file: IO[bytes], *, in_chunk: bool = False) -> Iterator[tuple[int, int, bytes]]:
        while (head := _sized(file)) is not None:
            header = _fields(head)
            kind = header.get_uint8("op")
            if kind == RecordType.CHUNK:
                self._chunks_left -= 1
            if kind == RecordType.CHUNK and header.get_string("compression") == "none":
                file.read(4)  # its records follow as they are, also in the one that was still being written
                continue
            if (body := _sized(file)) is None:
                return
            if kind == RecordType.BAGHEADER:
                self._chunks_left = header.get_uint32("chunk_count")  # zero until the bag is closed
            elif kind == RecordType.MSGDATA:
                yield header.get_uint32("conn"), header.get_time("time"), body
            elif kind == RecordType.CONNECTION:
                about = _fields(body)
                described = ros2_spelling(about.get_string("type")), "ros1", about.get_string("message_definition")
                self.topics[header.get_uint32("conn")] = Topic(header.get_string("topic"), *described)
            elif kind == RecordType.CHUNK and not in_chunk:
                zipped = header.get_string("compression") == "bz2"
                unpacker = bz2.BZ2Decompressor() if zipped else lz4.frame.LZ4FrameDecompressor()
                yield from self._ros1_records(io.BytesIO(unpacker.decompress(body, MAX_RECORD_BYTES)), in_chunk=True)
            if kind == RecordType.IDXDATA and not self._chunks_left:
                self.whole = True

    def _gathered(self, messages: Iterator[tuple[int, int, bytes]]) -> Iterator[Batch]:
        rows = []
        size = 0
        for row in messages:
            if row[0] in self.topics:
                rows.append(row)
                size += len(row[2]) + 40
            if size > _BATCH_BYTES:
                yield Batch.gather(self.topics, rows)
                rows = []
                size = 0
        if rows:
            yield Batch.gather(self.topics, rows)


def _torn_bytes(path: Path) -> int:
    """Of a database's last page. SQLite would read what is missing as zeros, and so give wrong values."""
    with path.open("rb") as file:
        head = file.read(18)
    page = int.from_bytes(head[16:], "big") if head.startswith(SQLITE) else 0
    if page == 1:  # SQLite's way of writing its largest size
        page = 65536
    return path.stat().st_size % page if page else 0


def _sized(file: IO[bytes]) -> bytes | None:
    prefix = file.read(4)
    length = int.from_bytes(prefix, "little")
    if len(prefix) < 4 or length >= MAX_RECORD_BYTES:
        return None
    data = file.read(length)
    return data if len(data) == length else None


def _fields(data: bytes) -> Header:
    return Header.read(io.BytesIO(len(data).to_bytes(4, "little") + data))


def _unzipped(batch: Batch) -> Batch:
    """rosbag2 can compress each message on its own."""
    if not batch.data.startswith(ZSTD, int(batch.starts[0])):
        return batch
    rows = []
    unpacker = zstandard.ZstdDecompressor()
    room = MAX_RECORD_BYTES
    for channel, (_, time, data) in zip(batch.channels.tolist(), batch, strict=True):
        try:
            data = unpacker.stream_reader(data).read(min(room, 64 * 1024))  # pictures are not used, so may be cut
        except zstandard.ZstdError:
            data = b""
        rows.append((channel, time, data))
        room -= len(data)
    return Batch.gather(batch.topics, rows)
