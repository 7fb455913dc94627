"""An MCAP file that others wrote."""

import struct
from collections.abc import Iterator
from typing import IO

from mcap.opcode import Opcode

from twindeck.twin.importers.chunked_bag import MAX_INDEX_BYTES, ChunkedBag, IndexedChunk
from twindeck.twin.logs.batch import Batch
from twindeck.twin.logs.mcap_file import (
    BEFORE_PAYLOAD,
    DAMAGE,
    FRAME,
    MAGIC,
    MAX_RECORD_BYTES,
    McapFile,
    unpacked_block,
)

_FOOTER = struct.Struct("<Q12x8s")  # where the summary begins, and the closing magic
_CHUNK_INDEX = struct.Struct("<QQQ8xI")  # its times and place, and the length of its list of channels


class McapBag(ChunkedBag):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self._reader = McapFile(file)
        self.topics = self._reader.topics

    def payload(self, block: int, offset: int) -> bytes:
        data = self._block(block)
        record = offset - BEFORE_PAYLOAD
        length = int.from_bytes(data[record + 1 : record + FRAME.size], "little")
        return bytes(data[offset : record + FRAME.size + length])

    def _batches(self) -> Iterator[Batch]:
        self._file.seek(0)
        yield from (each for each in self._reader if isinstance(each, Batch))
        self.whole = self._reader.closed
        self.skipped = self._reader.skipped

    def _read_index(self) -> list[IndexedChunk]:
        """The mcap library takes five times as long over it."""
        chunks = []
        try:
            self._file.seek(max(self._size - _FOOTER.size, 0))
            start, magic = _FOOTER.unpack(self._file.read())
            if magic != MAGIC or not 0 < start < self._size or self._size - start > MAX_INDEX_BYTES:
                return []
            self._file.seek(start)
            summary = self._file.read(self._size - start - len(MAGIC))
            end = 0
            while end < len(summary):
                opcode, length = FRAME.unpack_from(summary, end)
                body = summary[end + FRAME.size : end + FRAME.size + length]
                end += FRAME.size + length
                if opcode == Opcode.CHUNK_INDEX:
                    first, last, place, size = _CHUNK_INDEX.unpack_from(body)
                    listed = struct.iter_unpack("<H8x", body[_CHUNK_INDEX.size : _CHUNK_INDEX.size + size])
                    chunks.append(IndexedChunk(first, last, place, tuple(channel for (channel,) in listed)))
                else:
                    self._reader.declare(opcode, body)
        except DAMAGE:
            return []
        return chunks

    def _read_block(self, place: int) -> bytes | memoryview:
        try:
            self._file.seek(min(place, self._size))
            opcode, length = FRAME.unpack(self._file.read(FRAME.size))
            return unpacked_block(opcode, self._file.read(min(length, MAX_RECORD_BYTES)))
        except DAMAGE as error:
            raise ValueError("the block is damaged") from error

    def _batches_in(self, place: int) -> Iterator[Batch]:
        return self._reader.batch_of({place: self._block(place)})
