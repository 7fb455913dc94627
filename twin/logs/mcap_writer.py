"""Writes an MCAP file as the mcap library does, byte for byte, and also takes another file's messages in bulk.

That library makes an object of each message, which costs more than encoding and compressing it.
"""

import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode

from twindeck.twin.logs.batch import Batch, Integers
from twindeck.twin.logs.mcap_file import BEFORE_PAYLOAD, FRAME, MAGIC

_CHUNK_BYTES = 1024 * 1024
_LEVEL = 1  # of zstd. Its default takes three times as long on noisy numbers, and saves 3%.
_MESSAGE = struct.Struct("<BQHIQQ")  # opcode, length, channel, sequence, and the times of logging and publishing
_INDEX = struct.Struct("<BQHI")  # opcode, length, channel, and the length of its entries
_ENTRY = struct.Struct("<QQ")  # a message's time, and its place in its chunk
_FOOTER = struct.Struct("<BQQQ")  # as far as the checksum covers it
_SUMMARY = (
    Opcode.SCHEMA,
    Opcode.CHANNEL,
    Opcode.STATISTICS,
    Opcode.CHUNK_INDEX,
    Opcode.ATTACHMENT_INDEX,
    Opcode.METADATA_INDEX,
)


class McapWriter:
    """Chunks are packed with zstd, and everything is indexed. Times are in nanoseconds."""

    def __init__(self, file: IO[bytes], profile: str, library: str) -> None:
        self._file = file
        self._summary: dict[Opcode, list[records.McapRecord]] = {opcode: [] for opcode in _SUMMARY}
        self._chunk = bytearray()
        self._entries: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._counts = Counter[int]()
        self._ends: list[int] = []  # the first and last time of each chunk
        file.write(MAGIC + _encoded(records.Header(profile, library)))

    def add_channel(self, topic: str, kind: str, definition: str, metadata: dict[str, str]) -> int:
        """Of ROS 2 messages, with a schema of its own. Gives its number."""
        number = len(self._summary[Opcode.CHANNEL]) + 1
        schema = records.Schema(id=number, data=definition.encode(), encoding="ros2msg", name=kind)
        channel = records.Channel(id=number, topic=topic, message_encoding="cdr", metadata=metadata, schema_id=number)
        self._summary[Opcode.SCHEMA].append(schema)
        self._summary[Opcode.CHANNEL].append(channel)
        self._chunk += _encoded(schema, channel)
        return number

    def add_message(self, channel: int, time: int, data: bytes) -> None:
        chunk = self._chunk
        self._entries[channel] += _ENTRY.pack(time, len(chunk))
        chunk += _MESSAGE.pack(Opcode.MESSAGE, _MESSAGE.size - FRAME.size + len(data), channel, 0, time, time)
        chunk += data
        if len(chunk) > _CHUNK_BYTES:
            self.end_chunk()

    def add_batch(self, batch: Batch, channels: Mapping[int, int]) -> None:
        """One that an ``McapFile`` has read. ``channels`` gives this file's number for each of the batch's."""
        starts = batch.starts - BEFORE_PAYLOAD
        lengths = batch.ends - starts
        places = len(self._chunk) + lengths.cumsum() - lengths
        breaks = np.flatnonzero(starts[1:] != batch.ends[:-1])
        runs = zip([starts[0], *starts[breaks + 1]], [*batch.ends[breaks], batch.ends[-1]], strict=True)
        for start, end in runs:
            self._chunk += memoryview(batch.data)[start:end]
        for theirs, ours in channels.items():
            rows = batch.channels == theirs
            self._number(places[rows], ours)
            self._entries[ours] += np.column_stack([batch.times[rows], places[rows]]).astype("<u8").tobytes()
        if len(self._chunk) > _CHUNK_BYTES:
            self.end_chunk()

    def add_attachment(self, name: str, media_type: str, data: bytes) -> None:
        about: dict[str, Any] = {"create_time": 0, "log_time": 0, "name": name, "media_type": media_type}
        offset, length = self._write(_encoded(records.Attachment(data=data, **about)))
        index = records.AttachmentIndex(offset=offset, length=length, data_size=len(data), **about)
        self._summary[Opcode.ATTACHMENT_INDEX].append(index)

    def add_metadata(self, name: str, content: dict[str, str]) -> None:
        offset, length = self._write(_encoded(records.Metadata(name, content)))
        self._summary[Opcode.METADATA_INDEX].append(records.MetadataIndex(offset, length, name))

    def end_chunk(self) -> None:
        """Passes the messages so far on to the file."""
        if not self._entries:
            return
        times = np.frombuffer(b"".join(self._entries.values()), "<u8")[::2]
        first, last = int(times.min()), int(times.max())
        packed = zstandard.compress(self._chunk, _LEVEL)
        about: dict[str, Any] = {"compression": "zstd", "message_start_time": first, "message_end_time": last}
        chunk = records.Chunk(
            data=packed, uncompressed_crc=zlib.crc32(self._chunk), uncompressed_size=len(self._chunk), **about
        )
        offset, length = self._write(_encoded(chunk))
        indexes = {}
        for channel, entries in self._entries.items():
            head = _INDEX.pack(Opcode.MESSAGE_INDEX, _INDEX.size - FRAME.size + len(entries), channel, len(entries))
            indexes[channel], _ = self._write(head + entries)
            self._counts[channel] += len(entries) // _ENTRY.size
        index = records.ChunkIndex(
            chunk_start_offset=offset,
            chunk_length=length,
            message_index_offsets=indexes,
            message_index_length=self._file.tell() - offset - length,
            compressed_size=len(packed),
            uncompressed_size=len(self._chunk),
            **about,
        )
        self._summary[Opcode.CHUNK_INDEX].append(index)
        self._ends += [first, last]
        self._chunk = bytearray()
        self._entries.clear()

    def finish(self) -> None:
        self.end_chunk()
        self._write(_encoded(records.DataEnd(0)))
        self._summary[Opcode.STATISTICS] = [self._statistics()]
        start = self._file.tell()
        summary = b""
        groups = []
        for opcode, group in self._summary.items():
            data = _encoded(*group)
            groups.append(records.SummaryOffset(opcode, start + len(summary), len(data)))
            summary += data
        footer = _FOOTER.pack(Opcode.FOOTER, _FOOTER.size - FRAME.size + 4, start, start + len(summary))
        checked = summary + _encoded(*groups) + footer
        self._write(checked + zlib.crc32(checked).to_bytes(4, "little") + MAGIC)

    def _statistics(self) -> records.Statistics:
        return records.Statistics(
            attachment_count=len(self._summary[Opcode.ATTACHMENT_INDEX]),
            channel_count=len(self._summary[Opcode.CHANNEL]),
            channel_message_counts=self._counts,
            chunk_count=len(self._summary[Opcode.CHUNK_INDEX]),
            message_count=self._counts.total(),
            message_end_time=max(self._ends, default=0),
            message_start_time=min(self._ends, default=0),
            metadata_count=len(self._summary[Opcode.METADATA_INDEX]),
            schema_count=len(self._summary[Opcode.SCHEMA]),
        )

    def _number(self, places: Integers, channel: int) -> None:
        """Puts the messages at these places of the chunk on that channel."""
        chunk = np.frombuffer(self._chunk, np.uint8)
        for offset, byte in enumerate(channel.to_bytes(2, "little"), FRAME.size):
            chunk[places + offset] = byte

    def _write(self, data: bytes) -> tuple[int, int]:
        """Gives its place and its length."""
        return self._file.tell(), self._file.write(data)


def _encoded(*parts: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for part in parts:
        part.write(builder)
    return bytes(builder.end())
