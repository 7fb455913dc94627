"""Pictures from a USB camera, LeRobot's image server or a plain stream. Each source yields None while it has none."""

import base64
import sys
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from PIL import Image

from twindeck.comms.address import Address
from twindeck.comms.plain import newest_frames
from twindeck.comms.plain_pictures import newest_pictures
from twindeck.twin.cameras.jpeg import decoded
from twindeck.twin.spec.cell import Camera

_LEAST_STAMP = 10.0  # s; no computer takes a picture that soon after its clock begins, so a lower one is a placeholder


class CameraFrame(NamedTuple):
    picture: Image.Image
    age: float = 0.0  # s, where the source says


class _LeRobotFrame(msgspec.Struct):
    images: dict[str, str]  # JPEG, in base64
    timestamps: dict[str, float] = {}


def from_usb(camera: Camera) -> Iterator[CameraFrame | None]:
    import av

    system = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}[sys.platform]
    try:
        with av.open(
            camera.source, format=system, options={"video_size": "{}x{}".format(*camera.size)}, timeout=2.0
        ) as device:
            if not device.streams.video:
                raise OSError(f"{camera.source} gives no video")
            for frame in device.decode(video=0):
                yield CameraFrame(Image.fromarray(frame.to_ndarray(format="rgb24")))
    except av.FFmpegError as error:
        raise OSError(str(error)) from error


def from_lerobot(camera: Camera) -> Iterator[CameraFrame | None]:
    """The server's camera of the same name.

    The server hands RGB to OpenCV's encoder, which takes it for BGR, so its JPEG has red and blue swapped. When a
    camera fails, the server goes on sending the last picture under the same stamp.
    """
    last_stamp = 0.0
    for frame in newest_frames(Address.parse(camera.source)):
        try:
            content = msgspec.json.decode(frame, type=_LeRobotFrame)
            stamp = content.timestamps.get(camera.name, 0.0)
            repeated = stamp == last_stamp and stamp >= _LEAST_STAMP
            picture = None if repeated else decoded(base64.b64decode(content.images[camera.name]))
            last_stamp = stamp
        except (ValueError, KeyError, RecursionError, OSError):
            picture = None
        yield None if picture is None else CameraFrame(Image.merge("RGB", picture.split()[::-1]))


def from_plain(camera: Camera) -> Iterator[CameraFrame | None]:
    """The stream's camera of the same name."""
    for sent in newest_pictures(Address.parse(camera.source), camera.name):
        try:
            frame = None if sent is None else CameraFrame(decoded(sent.jpeg), sent.age)
        except (ValueError, OSError):
            frame = None
        yield frame
