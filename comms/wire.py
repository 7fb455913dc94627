"""The frame: one msgpack array of protocol version, message number and body."""

from typing import TypeVar

import msgspec

from twindeck.comms.messages import Reply, Streamed
from twindeck.comms.requests import Request

VERSION = 1
MAX_REQUEST_BYTES = 112 * 1024
MAX_MESSAGE_BYTES = 2 * 1024 * 1024

_Body = TypeVar("_Body")
_encoder = msgspec.msgpack.Encoder()
_frames = msgspec.msgpack.Decoder(tuple[int, int, msgspec.Raw])
REQUESTS = msgspec.msgpack.Decoder(Request)
ANSWERS: msgspec.msgpack.Decoder[Reply | Streamed] = msgspec.msgpack.Decoder(Reply | Streamed)


class Malformed(Exception):
    """A frame that is not a message of this protocol."""


class OtherVersion(Malformed):
    def __init__(self, version: int) -> None:
        super().__init__(f"speaks protocol version {version}, and this twindeck speaks {VERSION}")


def encode(number: int, body: object) -> bytes:
    return _encoder.encode((VERSION, number, body))


def decode(frame: bytes, bodies: msgspec.msgpack.Decoder[_Body]) -> tuple[int, _Body]:
    try:
        version, number, body = _frames.decode(frame)
        if version != VERSION:
            raise OtherVersion(version)
        return number, bodies.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Malformed(str(error)) from error
