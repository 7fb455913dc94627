"""A log's updates over a pipe, from the process that reads it to the window's. Each is a length, then msgpack."""

import struct
from collections.abc import Iterator
from typing import IO

import msgspec

from twindeck.twin.history.updates import Update

_LENGTH = struct.Struct("<I")
_decoder: msgspec.msgpack.Decoder[Update] = msgspec.msgpack.Decoder(Update)


def write_update(pipe: IO[bytes], update: Update) -> None:
    data = msgspec.msgpack.encode(update)
    pipe.write(_LENGTH.pack(len(data)) + data)
    pipe.flush()


def read_updates(pipe: IO[bytes]) -> Iterator[Update]:
    """Until the other end is gone."""
    while True:
        head = pipe.read(_LENGTH.size)
        if len(head) < _LENGTH.size:
            return
        (length,) = _LENGTH.unpack(head)
        data = pipe.read(length)
        if len(data) < length:
            return
        yield _decoder.decode(data)
