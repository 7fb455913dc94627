"""The plain stream's ``picture`` topic: a map with a camera's name and a JPEG, which JSON carries in base64."""

import io
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import msgspec
import zmq

from twindeck.comms import wire
from twindeck.comms.address import Address
from twindeck.comms.messages import Picture
from twindeck.comms.sockets import Subscriber

PICTURE = b"picture"
MAX_PIXELS = 4096 * 2160
MOST_CAMERAS = 8
HIGHEST_RATE = 120
"""Pictures a second from one camera."""
_QUEUED = 4 * MOST_CAMERAS


class PlainPicture(msgspec.Struct):
    camera: Annotated[str, msgspec.Meta(pattern=r"\A\w{1,40}\Z")]
    jpeg: bytes
    age: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.0

    @classmethod
    def read(cls, frames: list[bytes]) -> "PlainPicture":
        """From the frames after the topic. Raises ``ValueError`` or ``RecursionError``."""
        from PIL import Image

        if len(frames) != 1:
            raise ValueError("expected the topic and one more frame")
        is_json = frames[0][:100].lstrip().startswith(b"{")
        found: PlainPicture = (msgspec.json.decode if is_json else msgspec.msgpack.decode)(frames[0], type=cls)
        try:
            width, height = Image.open(io.BytesIO(found.jpeg), formats=["JPEG"]).size
        except (OSError, Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise ValueError("its jpeg is not a JPEG of a camera's size") from error
        if width * height > MAX_PIXELS:
            raise ValueError("a picture may have 4096 by 2160 pixels")
        return found


class StreamedCameras:
    """Keeps a watched stream's pictures within their limits, on the clock of its joint states."""

    def __init__(self) -> None:
        self._newest: dict[str, float] = {}

    def admit(self, picture: PlainPicture, now: float) -> list[Picture]:
        """One that follows too closely on the last is dropped."""
        if picture.camera not in self._newest and len(self._newest) == MOST_CAMERAS:
            raise ValueError(f"a stream may have {MOST_CAMERAS} cameras")
        taken = now - picture.age
        if picture.camera in self._newest and abs(taken - self._newest[picture.camera]) < 1 / HIGHEST_RATE:
            return []
        self._newest[picture.camera] = taken
        return [Picture(taken, picture.camera, picture.jpeg)]


def newest_pictures(address: Address, camera: str) -> Iterator[PlainPicture | None]:
    """One camera's, on a socket of their own. None for each half second without one that can be read."""
    options: dict[int, int] = {zmq.RCVHWM: _QUEUED, zmq.MAXMSGSIZE: wire.MAX_MESSAGE_BYTES}
    with closing(Subscriber(address, [PICTURE], options)) as subscriber:
        while True:
            arrived = (_readable(*message) for message in reversed(subscriber.receive(500, _QUEUED)))
            yield next((each for each in arrived if each is not None and each.camera == camera), None)


def _readable(topic: bytes, *frames: bytes) -> PlainPicture | None:
    try:
        return PlainPicture.read(list(frames)) if topic == PICTURE else None
    except (ValueError, RecursionError):
        return None
