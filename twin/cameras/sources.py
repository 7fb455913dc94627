"""Pictures from a USB camera, or from LeRobot's image server. Each source yields None while it has none."""

import base64
import io
import json
import sys
from collections.abc import Iterator

from PIL import Image

from twindeck.comms.address import Address
from twindeck.comms.plain import newest_frames
from twindeck.twin.spec.cell import Camera

MAX_PIXELS = 4096 * 2160


def from_usb(camera: Camera) -> Iterator[Image.Image | None]:
    import av

    system = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}[sys.platform]
    try:
        with av.open(
            camera.source, format=system, options={"video_size": "{}x{}".format(*camera.size)}, timeout=2.0
        ) as device:
            for frame in device.decode(video=0):
                yield Image.fromarray(frame.to_ndarray(format="rgb24"))
    except av.FFmpegError as error:
        raise OSError(str(error)) from error


def from_lerobot(camera: Camera) -> Iterator[Image.Image | None]:
    """The server's camera of the same name."""
    for frame in newest_frames(Address.parse(camera.source)):
        try:
            yield decoded(base64.b64decode(json.loads(frame)["images"][camera.name])) if frame else None
        except (ValueError, KeyError, TypeError, RecursionError, OSError):
            yield None


def decoded(jpeg: bytes) -> Image.Image:
    picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    if picture.width * picture.height > MAX_PIXELS:
        raise ValueError("the picture is too large")
    return picture.convert("RGB")
