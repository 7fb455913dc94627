"""Walks an MCAP file from the front, so that one whose end is missing gives every chunk that is whole.

The mcap library makes an object of each message, which costs more than everything that is done with them afterwards.
"""

import io
import struct
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import IO

import lz4.frame
import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from twindeck.twin.logs.batch import Batch, Integers, Topic, rows_at

MAGIC = b"\x89MCAP0\r\n"
MAX_RECORD_BYTES = 300 * 1024 * 1024
_BATCH_BYTES = 2 * 1024 * 1024
FRAME = struct.Struct("<BQ")
_MESSAGE = np.dtype([("opcode", "u1"), ("length", "<u8"), ("channel", "<u2"), ("sequence", "<u4"), ("time", "<i8")])
BEFORE_PAYLOAD = _MESSAGE.itemsize + 8
DAMAGE = (McapError, struct.error, ValueError, RuntimeError, zstandard.ZstdError, OverflowError, MemoryError)
_CHUNK = struct.Struct("<16xQII")  # after its times: unpacked size, checksum, and the length of the packing's name
_Item = Batch | records.Attachment | records.Metadata
_IN_CHUNKS = (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE)


class McapFile:
    """After iterating, ``closed`` says whether the data came to its proper end, and ``skipped`` counts bad chunks."""

    def __init__(self, file: IO[bytes]) -> None:
        self.closed = False
        self.skipped = 0
        self.topics: dict[int, Topic] = {}
        self._file = file
        self._schemas: dict[int, records.Schema] = {}

    def __iter__(self) -> Iterator[_Item]:
        """The next is read and unpacked on another core, while the caller works on this one."""
        start = self._file.tell()
        size = self._file.seek(0, io.SEEK_END)
        self._file.seek(start)
        if size < _BATCH_BYTES:
            yield from self._items()
            return
        np.empty(12 * _BATCH_BYTES, np.uint8)  # once it has freed this much, glibc reuses memory and maps none anew
        with ThreadPoolExecutor(1, "mcap") as reader:
            items = self._items()
            coming = reader.submit(next, items, None)
            while (item := coming.result()) is not None:
                coming = reader.submit(next, items, None)
                yield item

    def _items(self) -> Iterator[_Item]:
        pending: dict[int, bytes | memoryview] = {}
        size = 0
        for place, opcode, body in self._records():
            alone = opcode in (Opcode.ATTACHMENT, Opcode.METADATA)
            if pending and (alone or size > _BATCH_BYTES):
                yield from self.batch_of(pending)
                pending = {}
                size = 0
            try:
                if alone:
                    kind = records.Attachment if opcode == Opcode.ATTACHMENT else records.Metadata
                    yield kind.read(_stream(body))
                elif opcode == Opcode.CHUNK or opcode in _IN_CHUNKS:
                    pending[place] = unpacked_block(opcode, body)
                    size += len(pending[place])
            except DAMAGE:
                self.skipped += 1
        yield from self.batch_of(pending)

    def _records(self) -> Iterator[tuple[int, int, bytes]]:
        if self._file.read(len(MAGIC)) != MAGIC:
            return
        place = len(MAGIC)
        while True:
            frame = self._file.read(FRAME.size)
            if len(frame) < FRAME.size:
                return
            opcode, length = FRAME.unpack(frame)
            self.closed = opcode in (Opcode.DATA_END, Opcode.FOOTER)
            if self.closed or not opcode or length > MAX_RECORD_BYTES:
                return
            body = self._file.read(length)
            if len(body) < length:
                return
            yield place, opcode, body
            place += FRAME.size + length

    def batch_of(self, blocks: Mapping[int, bytes | memoryview]) -> Iterator[Batch]:
        """Of unpacked blocks, by their places in the file. None, if they have no messages."""
        data = b"".join([*blocks.values(), bytes(_MESSAGE.itemsize)])
        begin = 0
        origins = []
        offsets = [np.zeros(0, np.int64)]
        for place, block in blocks.items():
            whole = _offsets(data, begin, begin + len(block))
            if whole is None:
                self.skipped += 1
            else:
                offsets.append(whole)
            origins.append((begin, place, 0))
            begin += len(block)
        starts = np.concatenate(offsets)
        heads = rows_at(data, starts, _MESSAGE.itemsize).view(_MESSAGE)[:, 0]
        ends = starts + FRAME.size + heads["length"].astype(np.int64)
        for row in np.flatnonzero(heads["opcode"] != Opcode.MESSAGE):
            try:
                self.declare(int(heads["opcode"][row]), data[starts[row] + FRAME.size : ends[row]])
            except DAMAGE:
                self.skipped += 1
        columns = heads["channel"].astype(int), heads["time"], starts + BEFORE_PAYLOAD, ends
        batch = Batch(dict(self.topics), data, *columns, np.array(origins))
        kept = (heads["opcode"] == Opcode.MESSAGE) & (ends >= batch.starts) & np.isin(batch.channels, list(self.topics))
        if kept.any():
            yield batch.take(kept)

    def declare(self, opcode: int, body: bytes) -> None:
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(_stream(body))
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(_stream(body))
            known = self._schemas.get(channel.schema_id)
            kind, data = (ros2_spelling(known.name), known.data) if known else ("", b"")
            self.topics[channel.id] = (
                Topic(channel.topic, kind, "protobuf", descriptors=data)
                if channel.message_encoding == "protobuf"
                else Topic(channel.topic, kind, channel.message_encoding, data.decode(errors="replace"))
            )


def ros2_spelling(kind: str) -> str:
    return kind.replace("/", "/msg/") if kind.count("/") == 1 else kind


def _stream(body: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(body))


def unpacked_block(opcode: int, body: bytes) -> bytes | memoryview:
    """The records in a chunk, or else the one record."""
    if opcode != Opcode.CHUNK:
        return FRAME.pack(opcode, len(body)) + body
    size, checksum, length = _CHUNK.unpack_from(body)
    packing = body[_CHUNK.size : _CHUNK.size + length]
    most = min(size, MAX_RECORD_BYTES)
    data: bytes | memoryview = memoryview(body)[_CHUNK.size + length + 8 :]
    data = data[: struct.unpack_from("<Q", body, _CHUNK.size + length)[0]]
    if packing == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data).read(most)
    elif packing == b"lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, most)
    if len(data) != size or (checksum and checksum != zlib.crc32(data)):
        raise ValueError("the chunk is damaged")
    return data


def _offsets(data: bytes, place: int, end: int) -> Integers | None:
    """Where each record of a chunk begins. None if they do not fill it exactly."""
    offsets = []
    unpack = FRAME.unpack_from
    step = 9 + unpack(data, place)[1]
    count, rest = divmod(end - place, step)
    if count and not rest and (np.ndarray(count, "<u8", data, place + 1, step) == step - 9).all():
        return np.arange(place, end, step)  # all are as long as the first
    while place < end:
        offsets.append(place)
        place += 9 + unpack(data, place)[1]
    return np.array(offsets, np.int64) if place == end else None
