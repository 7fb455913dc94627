"""Decodes a message of any type that its bag defines, or that is well known."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

import msgspec

from twindeck.twin.logs import documents
from twindeck.twin.logs.batch import Topic

UNREADABLE = (KeyError, ValueError, TypeError, IndexError, RecursionError, SyntaxError, OverflowError)
_Kind = TypeVar("_Kind")
_FOXGLOVE = "builtin_interfaces/Time timestamp\n"
_WELL_KNOWN = {
    "foxglove_msgs/msg/CompressedImage": _FOXGLOVE + "string frame_id\nuint8[] data\nstring format",
    "foxglove_msgs/msg/CompressedVideo": _FOXGLOVE + "string frame_id\nuint8[] data\nstring format",
    "foxglove_msgs/msg/RawImage": _FOXGLOVE
    + "string frame_id\nuint32 width\nuint32 height\nstring encoding\nuint32 step\nuint8[] data",
    "foxglove_msgs/msg/FrameTransform": _FOXGLOVE + "string parent_frame_id\nstring child_frame_id\n"
    "geometry_msgs/Vector3 translation\ngeometry_msgs/Quaternion rotation",
    "foxglove_msgs/msg/FrameTransforms": "foxglove_msgs/FrameTransform[] transforms",
    "foxglove_msgs/msg/PoseInFrame": _FOXGLOVE + "string frame_id\ngeometry_msgs/Pose pose",
    "foxglove_msgs/msg/PosesInFrame": _FOXGLOVE + "string frame_id\ngeometry_msgs/Pose[] poses",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header\nint32 width\nint32 height\n"
    "string encoding\nuint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
}
"""Beside ROS's standard types. A database from before ROS 2 Iron holds no definitions."""


@lru_cache(4096)
def reader_for(topic: Topic) -> Callable[[bytes], object] | None:
    """It gives dicts or dataclasses, and raises one of ``UNREADABLE``. None if the encoding is unknown."""
    if topic.encoding in documents.ENCODINGS:
        return partial(documents.read, topic)
    if topic.encoding not in ("cdr", "ros1"):
        return None
    from rosbags.serde import SerdeError  # slow to load, and joint states are read without it
    from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

    try:
        if topic.definition.strip() and "module " not in topic.definition:
            types = get_typestore(Stores.EMPTY)
            types.register(get_types_from_msg(topic.definition, topic.type))
        else:
            types = _well_known_types()
    except (*UNREADABLE, TypesysError):
        return None
    deserialize = types.deserialize_cdr if topic.encoding == "cdr" else types.deserialize_ros1

    def read(payload: bytes) -> object:
        try:
            return deserialize(payload, topic.type)
        except (SerdeError, TypesysError) as error:
            raise ValueError(str(error)) from error

    return read


def decoded(topic: Topic, payload: bytes, kind: type[_Kind]) -> _Kind:
    """Raises ValueError if it cannot be read as that."""
    if (read := reader_for(topic)) is None:
        raise ValueError(f"its {topic.encoding} messages cannot be read")
    try:
        return msgspec.convert(read(payload), kind, from_attributes=True)
    except (*UNREADABLE, msgspec.ValidationError) as error:
        raise ValueError("the message is damaged") from error


@cache
def _well_known_types() -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.LATEST)
    for name, definition in _WELL_KNOWN.items():
        types.register(get_types_from_msg(definition, name))
    return types
