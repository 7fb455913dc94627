"""Messages that describe themselves, in JSON or in protobuf with its schema, as dicts, lists and numbers."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from twindeck.twin.logs.batch import Topic

ENCODINGS = ("json", "protobuf")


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
