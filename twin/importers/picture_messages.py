"""A bag's picture messages: which topics have them, and their stamps and places."""

import base64
import re
from contextlib import suppress

import msgspec
import numpy as np

from twindeck.twin.importers.message_types import decoded
from twindeck.twin.logs import documents
from twindeck.twin.logs.batch import Batch, Integers, Topic, rows_at
from twindeck.twin.logs.picture_index import ROW, PictureRows

_RAW = re.compile(r"sensor_msgs/msg/Image|foxglove(\.|_msgs/msg/)RawImage")
_PACKED = re.compile(
    r"sensor_msgs/msg/CompressedImage|foxglove(\.|_msgs/msg/)Compressed(Image|Video)"
    r"|ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
)


class PictureMessage(msgspec.Struct):
    """The fields of all those types. A packet of ffmpeg_image_transport has its format in ``encoding``."""

    data: object
    format: str = ""
    encoding: str = ""
    width: int = 0
    height: int = 0
    step: int = 0
    is_bigendian: int | bool = False

    @property
    def content(self) -> bytes:
        """JSON has it in base64, or as a list."""
        if isinstance(self.data, str):
            return base64.b64decode(self.data)
        if isinstance(self.data, bytes | np.ndarray):
            return bytes(self.data)
        return bytes(msgspec.convert(self.data, list[int]))


def has_pictures(topic: Topic) -> bool:
    return is_raw(topic) or bool(_PACKED.fullmatch(topic.type))


def is_raw(topic: Topic) -> bool:
    return bool(_RAW.fullmatch(topic.type))


def rows_and_stamps(topic: Topic, batch: Batch, file: int) -> tuple[PictureRows, Integers]:
    """The rows are not yet on the timeline. A stamp that cannot be read is zero."""
    rows = np.zeros(len(batch), ROW)
    rows["received"] = batch.times
    rows["locator"] = np.insert(batch.locators(), 0, file, axis=1)
    stamps = np.zeros(len(batch), np.int64)
    if topic.encoding in documents.ENCODINGS:
        for row, (_, _, payload) in enumerate(batch):
            with suppress(ValueError):
                stamps[row] = decoded(topic, payload, documents.Stamped).nanoseconds
    elif (whole := batch.ends - batch.starts >= 12).any():
        # CDR has its encapsulation before the stamp, and a ROS 1 header its sequence number.
        start = 0 if topic.encoding == "ros1" and topic.type.startswith("foxglove") else 4
        seconds, nanoseconds = rows_at(batch.data, batch.starts[whole] + start, 8).view("<i4").astype(np.int64).T
        stamps[whole] = seconds * 10**9 + nanoseconds
    return rows, stamps
