"""A ROS 1 bag."""

import bz2
import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import lz4.frame
from rosbags.rosbag1 import ReaderError
from rosbags.rosbag1.reader import Header, RecordType

from twindeck.twin.importers.chunked_bag import MAX_INDEX_BYTES, ROS1, ChunkedBag, IndexedChunk
from twindeck.twin.logs.batch import Batch, Stored, Topic, gathered
from twindeck.twin.logs.mcap_file import MAX_RECORD_BYTES, ros2_spelling

_MESSAGE_HEADER = re.compile(rb"(?:\x04\0{3}op=\x02|\x09\0{3}conn=(.{4})|\x0d\0{3}time=(.{8})){3}", re.DOTALL)
"""Its three fields, in any order. The library's parser would take most of the time that a bag does."""
_MESSAGE_FIELDS = struct.Struct("<III")
_DAMAGE = (ReaderError, ValueError, RuntimeError, OSError, EOFError, struct.error)


class Ros1Bag(ChunkedBag):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._chunks_left = 0

    def payload(self, block: int, offset: int) -> bytes:
        data = self._block(block)
        return bytes(data[offset : offset + int.from_bytes(data[offset - 4 : offset], "little")])

    def _batches(self) -> Iterator[Batch]:
        self._file.seek(len(ROS1))
        return gathered(self.topics, self._messages(self._file))

    def _batches_in(self, place: int) -> Iterator[Batch]:
        return gathered(self.topics, self._messages(io.BytesIO(self._block(place)), place))

    def _messages(self, file: IO[bytes], chunk: int | None = None) -> Iterator[Stored]:
        """Of the file, or of the ``chunk`` at that place in it, up to the first damage."""
        with suppress(*_DAMAGE):
            yield from self._walk(file, chunk)

    def _walk(self, file: IO[bytes], chunk: int | None) -> Iterator[Stored]:
        while (head := _sized(file)) is not None:
            if message := _MESSAGE_HEADER.fullmatch(head):
                if (body := _sized(file)) is None:
                    return
                offset = file.tell() - len(body)
                channel, seconds, nanoseconds = _MESSAGE_FIELDS.unpack(b"".join(message.groups(b"")))
                locator = (offset - len(head) - 8, 4) if chunk is None else (chunk, offset)
                yield channel, seconds * 10**9 + nanoseconds, body, *locator
                continue
            place = file.tell() - len(head) - 4
            header = _fields(head)
            kind = header.get_uint8("op")
            if kind == RecordType.CHUNK:
                self._chunks_left -= 1
            if kind == RecordType.CHUNK and header.get_string("compression") == "none":
                file.read(4)  # its records follow as they are, also in the one that was still being written
                continue
            if (body := _sized(file)) is None:
                return
            if kind == RecordType.MSGDATA:
                self.skipped += 1
            elif kind == RecordType.BAGHEADER:
                self._chunks_left = header.get_uint32("chunk_count")  # zero until the bag is closed
            elif kind == RecordType.CONNECTION:
                self._declare(header, body)
            elif kind == RecordType.CHUNK and chunk is None:
                yield from self._walk(io.BytesIO(_unpacked_block(header, body)), place)
            if kind == RecordType.IDXDATA and not self._chunks_left:
                self.whole = True

    def _declare(self, header: Header, body: bytes) -> None:
        about = _fields(body)
        described = ros2_spelling(about.get_string("type")), "ros1", about.get_string("message_definition")
        self.topics[header.get_uint32("conn")] = Topic(header.get_string("topic"), *described)

    def _read_index(self) -> list[IndexedChunk]:
        chunks = []
        try:
            self._file.seek(len(ROS1))
            start = self._record()[0].get_uint64("index_pos")
            if not 0 < start < self._size or self._size - start > MAX_INDEX_BYTES:
                return []
            self._file.seek(start)
            while self._file.tell() < self._size:
                header, body = self._record()
                if header.get_uint8("op") == RecordType.CONNECTION:
                    self._declare(header, body)
                    continue
                times = header.get_time("start_time"), header.get_time("end_time")
                channels = tuple(channel for (channel,) in struct.iter_unpack("<I4x", body))
                chunks.append(IndexedChunk(*times, header.get_uint64("chunk_pos"), channels))
        except _DAMAGE:
            return []
        return chunks

    def _read_block(self, place: int) -> bytes:
        try:
            self._file.seek(min(place, self._size))
            return _unpacked_block(*self._record())
        except _DAMAGE as error:
            raise ValueError("the block is damaged") from error

    def _record(self) -> tuple[Header, bytes]:
        head = _sized(self._file)
        body = _sized(self._file)
        if head is None or body is None:
            raise EOFError
        return _fields(head), body


def _unpacked_block(header: Header, body: bytes) -> bytes:
    """The records in a chunk, or else a message's length and payload."""
    if header.get_uint8("op") != RecordType.CHUNK:
        return len(body).to_bytes(4, "little") + body
    packing = header.get_string("compression")
    if packing == "none":
        return body
    unpacker = bz2.BZ2Decompressor() if packing == "bz2" else lz4.frame.LZ4FrameDecompressor()
    return bytes(unpacker.decompress(body, MAX_RECORD_BYTES))


def _sized(file: IO[bytes]) -> bytes | None:
    prefix = file.read(4)
    length = int.from_bytes(prefix, "little")
    if len(prefix) < 4 or length >= MAX_RECORD_BYTES:
        return None
    data = file.read(length)
    return data if len(data) == length else None


def _fields(data: bytes) -> Header:
    return Header.read(io.BytesIO(len(data).to_bytes(4, "little") + data))
