"""Messages that describe themselves, in JSON or in protobuf with its schema, as dicts, lists and numbers."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta, Struct

from twindeck.twin.logs.batch import Topic

ENCODINGS = ("json", "protobuf")
_Whole = Annotated[int, Meta(ge=-(2**31), lt=2**32)]


class Stamp(Struct, frozen=True):
    """With the names that protobuf, ROS and Foxglove's JSON give its two parts."""

    seconds: _Whole = 0
    nanos: _Whole = 0
    sec: _Whole = 0
    nsec: _Whole = 0
    nanosec: _Whole = 0

    @property
    def nanoseconds(self) -> int:
        return (self.seconds + self.sec) * 10**9 + self.nanos + self.nsec + self.nanosec


NO_STAMP = Stamp()


class Header(Struct, frozen=True):
    stamp: Stamp = NO_STAMP
    frame_id: str = ""


class Stamped(Struct, frozen=True):
    """ROS has a header, and Foxglove has the same beside its other fields."""

    header: Header = Header()
    timestamp: Stamp = NO_STAMP
    frame_id: str = ""

    @property
    def nanoseconds(self) -> int:
        return self.header.stamp.nanoseconds or self.timestamp.nanoseconds

    @property
    def frame(self) -> str:
        return self.header.frame_id or self.frame_id


def read(topic: Topic, payload: bytes) -> object:
    """Raises ValueError if the message or its schema is damaged."""
    if topic.encoding == "json":
        return json.loads(payload)
    from google.protobuf.message import DecodeError

    if (kind := _message_class(topic)) is None:
        raise ValueError("the schema cannot be read")
    try:
        return _plain(kind.FromString(payload))
    except DecodeError as error:
        raise ValueError(error) from error


@lru_cache(256)
def _message_class(topic: Topic) -> Any:
    from google.protobuf import descriptor_pb2, message, message_factory

    try:
        files = descriptor_pb2.FileDescriptorSet.FromString(topic.descriptors).file
        return message_factory.GetMessages(files).get(topic.type)
    except (message.DecodeError, TypeError, KeyError):
        return None


def _plain(value: Any) -> object:
    """The library's own conversion would turn NaN, large integers and times into text."""
    if isinstance(value, int | float | str | bytes):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, Sequence):
        return [_plain(each) for each in value]
    given = (each.name for each in value.DESCRIPTOR.fields if not each.has_presence or value.HasField(each.name))
    return {name: _plain(getattr(value, name)) for name in given}
