"""Raw and compressed pictures, as ROS and Foxglove encode them, in 8-bit RGB for the screen."""

import io
import re
import struct
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twindeck.twin.importers.picture_messages import PictureMessage

Pixels = NDArray[np.uint8]
MAX_PIXELS = 64_000_000
_COLOURS = re.compile(r"(rgba?|bgra?|mono|bayer_(?:rggb|bggr|gbrg|grbg))(8|16)")
_MATRIX = re.compile(r"(8u|8s|16u|16s|32s|32f|64f)c([134]?)")
_MATRIX_TYPES = {"8u": "u1", "8s": "i1", "16u": "u2", "16s": "i2", "32s": "i4", "32f": "f4", "64f": "f8"}
_PACKED_YUV = {"yuv422": (1, 0, 2), "uyvy": (1, 0, 2), "yuv422_yuy2": (0, 1, 3), "yuyv": (0, 1, 3)}
"""Where the first Y, the U and the V are among the four bytes of two pixels."""
_SEMI_PLANAR_YUV = {"nv12": (2, 0), "nv21": (2, 1), "nv24": (1, 0)}
"""How many rows and columns share a colour, and where its U is."""
_DEPTH_HEADER = struct.Struct("<4xff")
_NEAR_TO_FAR = np.array([(253, 231, 37), (94, 201, 98), (33, 145, 140), (59, 82, 139), (68, 1, 84)])
_DEPTH_COLOURS = np.array(
    [np.append(0, np.interp(np.linspace(0, 4, 255), range(5), channel)) for channel in _NEAR_TO_FAR.T], np.uint8
).T


class UnknownEncoding(ValueError):
    """Its text is the encoding's name."""


def from_raw(message: PictureMessage) -> Pixels:
    """Raises ValueError, as ``from_compressed`` does, if it is damaged."""
    encoding = message.encoding.lower()
    if not (min(message.width, message.height) > 0 and message.width * message.height <= MAX_PIXELS):
        raise ValueError("the picture is empty, or too large")
    if encoding in _PACKED_YUV or encoding in _SEMI_PLANAR_YUV:
        return of_frame(av.VideoFrame.from_ndarray(_yuv_planes(message, encoding), "yuv444p"))
    if match := _COLOURS.fullmatch(encoding):
        layout = match[1]
        kind = f"u{int(match[2]) // 8}"
    elif match := _MATRIX.fullmatch(encoding):
        layout = {"3": "bgr", "4": "bgra"}.get(match[2], "mono" if match[1] == "8u" else "depth")
        kind = _MATRIX_TYPES[match[1]]
    else:
        raise UnknownEncoding(message.encoding)
    channels = len(layout) if layout.startswith(("rgb", "bgr")) else 1
    number = np.dtype((">" if message.is_bigendian else "<") + kind)
    rows = _rows(message.content, message.height, message.width * channels * number.itemsize, message.step)
    values = rows.view(number)
    return _shown(values.reshape(message.height, -1, channels) if channels > 1 else values, layout)


def from_compressed(message: PictureMessage) -> Pixels:
    """image_transport's format is the raw encoding, a semicolon, and what it was compressed as."""
    raw, _, packing = message.format.lower().partition(";")
    if "compresseddepth" in packing:
        return _shown(_depth(message.content, raw, packing), "depth")
    values = _opened(message.content)
    if values.ndim == 3:
        return _shown(values, "bgr" if "compressed rgb" in packing else "rgb")  # OpenCV took those for BGR
    named = _COLOURS.fullmatch(raw)
    if named and raw.startswith("bayer"):
        return _shown(values, named[1])
    return _shown(values, "mono" if named or values.itemsize == 1 else "depth")


def is_plain_jpeg(message: PictureMessage) -> bool:
    """Whether any viewer shows it as ``from_compressed`` does."""
    return message.content.startswith(b"\xff\xd8") and not re.search("^bayer|compressed rgb", message.format.lower())


def _rows(data: bytes, count: int, length: int, step: int) -> NDArray[np.uint8]:
    """Without their padding. Some drivers leave ``step`` at zero, or count it in pixels."""
    step = max(step, length)
    if len(data) < step * (count - 1) + length:
        raise ValueError("the picture is cut short")
    return np.ndarray((count, length), np.uint8, data, strides=(step, 1))


def _yuv_planes(message: PictureMessage, encoding: str) -> NDArray[np.uint8]:
    """(3, height, width)."""
    width = message.width
    height = message.height
    if encoding in _PACKED_YUV:
        rows = _rows(message.content, height, 2 * width, message.step)
        y, u, v = _PACKED_YUV[encoding]
        return np.stack([rows[:, y::2], rows[:, u::4].repeat(2, axis=1), rows[:, v::4].repeat(2, axis=1)])
    sharing, u = _SEMI_PLANAR_YUV[encoding]
    data = message.content
    step = max(message.step, width)
    if len(data) < step * height * (1 + 2 / sharing**2):
        step = width  # the step counts the colours too
    colours = _rows(data[step * height :], height // sharing, 2 * width // sharing, 2 * step // sharing)
    planes = (colours[:, first::2].repeat(sharing, axis=0).repeat(sharing, axis=1) for first in (u, 1 - u))
    return np.stack([_rows(data, height, width, step), *planes])


def _opened(data: bytes) -> NDArray[Any]:
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError("the picture is too large")
            return np.asarray(image if image.mode in ("RGB", "L", "I", "I;16", "F") else image.convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("the picture is damaged") from error


def _depth(data: bytes, raw: str, packing: str) -> NDArray[Any]:
    """compressed_depth_image_transport keeps floats as inverse depths."""
    header = data[: _DEPTH_HEADER.size]
    packed = data[_DEPTH_HEADER.size :]
    if len(packed) < 8:
        raise ValueError("the picture is cut short")
    values = _run_lengths(packed) if "rvl" in packing else _opened(packed)
    if not raw.startswith("32"):
        return values
    scale, shift = _DEPTH_HEADER.unpack(header)
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values - np.float32(shift)), np.nan)


def _run_lengths(data: bytes) -> NDArray[np.uint16]:
    """Wilson's RVL: counts of zeros and of other values, then those values' differences, in nibbles of three bits."""
    width, height = struct.unpack_from("<II", data)
    if not 0 < width * height <= MAX_PIXELS:
        raise ValueError("the picture is empty, or too large")
    octets = np.frombuffer(data, np.uint8, (len(data) - 8) // 4 * 4, 8).reshape(-1, 4)[:, ::-1].ravel()
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel().astype(np.int64)
    firsts = np.flatnonzero(np.append(True, nibbles[:-1] < 8))
    places = np.arange(len(nibbles)) - np.repeat(firsts, np.diff(firsts, append=len(nibbles)))
    numbers = np.add.reduceat((nibbles & 7) << 3 * np.minimum(places, 10), firsts)
    changes = (numbers >> 1) ^ -(numbers & 1)
    steps = np.zeros(width * height, np.int64)
    known = np.zeros(width * height, bool)
    pixel = 0
    read = 0
    while pixel < len(steps):
        zeros, others = numbers[read : read + 2].tolist()
        run = slice(pixel + zeros, pixel + zeros + others)
        steps[run] = changes[read + 2 : read + 2 + others]
        known[run] = True
        pixel = run.stop
        read += 2 + others
    return np.where(known, steps.cumsum(), 0).astype(np.uint16).reshape(height, width)


def _shown(values: NDArray[Any], layout: str) -> Pixels:
    if layout == "depth":
        return _coloured(values)
    if values.dtype.kind == "f":
        values = 255 * np.nan_to_num(values).clip(0, 1)
    elif values.itemsize > 1:  # sensors of 10, 12 or 14 bits fill only the lower ones
        bits = max(int(values.max()).bit_length(), 10)
        values = values >> (bits + bits % 2 - 8)
    values = values.astype(np.uint8, copy=False)
    if layout.startswith("bayer"):
        return _binned(values, layout.removeprefix("bayer_"))
    if layout == "mono":
        return np.repeat(values[:, :, None], 3, axis=2)
    return np.ascontiguousarray(values[:, :, 2::-1] if layout.startswith("bgr") else values[:, :, :3])


def _coloured(depth: NDArray[Any]) -> Pixels:
    """From yellow for the nearest in the picture to violet for the furthest. Black is not measured."""
    with np.errstate(all="ignore"):
        depth = depth.astype(np.float32)
        measured = np.isfinite(depth) & (depth != 0)
        some = depth[measured][:: depth.size // 20_000 + 1]
        near, far = np.percentile(some, (1, 99)).tolist() if len(some) else (0, 1)
        shades = 1 + 254 * ((depth - near) / max(far - near, 1e-6)).clip(0, 1)
        return np.asarray(_DEPTH_COLOURS.take(np.where(measured, shades, 0).astype(np.uint8), axis=0))


def _binned(mosaic: NDArray[np.uint8], pattern: str) -> Pixels:
    """One pixel from each square of four. FFmpeg's own conversion ends the process on some sizes."""
    height, width = (size // 2 * 2 for size in mosaic.shape)
    corners = (divmod(pattern.index(colour), 2) for colour in "rgb")
    return np.dstack([mosaic[row:height:2, column:width:2] for row, column in corners])


def of_frame(frame: av.VideoFrame) -> Pixels:
    return np.ascontiguousarray(frame.to_ndarray(format="rgb24"), np.uint8)
