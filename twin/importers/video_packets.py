"""A video whose packets are a bag's messages."""

import itertools
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import av

from twindeck.twin.importers.pixels import MAX_PIXELS, Pixels, of_frame
from twindeck.twin.logs.picture_index import REORDERED, PictureRows

Locator = tuple[int, ...]
MOST_AFTER_KEYFRAME = 1000
_DECODERS = {"264": "h264", "265": "hevc", "hevc": "hevc", "vp9": "vp9", "av1": "libdav1d"}
_KEPT_FRAMES = 6
_NAL_HEADER = re.compile(rb"\0\0\x01(.)", re.DOTALL)
_KEY_H264 = (5, 7)  # an IDR picture, or the parameters that come with a point of recovery
_KEY_HEVC = range(16, 22)


def decoder_for(name: str) -> str | None:
    """By the name of a codec or of an encoder, such as ``h265`` or ``libx264``. Pixel formats may follow it."""
    codec = name.lower().partition(";")[0]
    return next((decoder for word, decoder in _DECODERS.items() if word in codec), None)


def is_keyframe(decoder: str, packet: bytes) -> bool:
    if decoder == "h264":
        return any(header[0] & 31 in _KEY_H264 for header in _NAL_HEADER.findall(packet, 0, 8192))
    if decoder == "hevc":
        return any(header[0] >> 1 in _KEY_HEVC for header in _NAL_HEADER.findall(packet, 0, 8192))
    if decoder == "vp9":
        return packet[1:4] == b"\x49\x83\x42" and not packet[0] & 0b1100  # its sync code follows the first byte
    units = packet.removeprefix(b"\x12\0")  # after a temporal delimiter, an AV1 keyframe has a sequence header
    return bool(units) and units[0] >> 3 == 1


class PacketVideo:
    """Goes on from the last picture where it can, and otherwise from the keyframe before the one that is wanted."""

    def __init__(self, decoder: str, read: Callable[[Locator], bytes], first: Locator) -> None:
        self._decoder = decoder
        self._read = read
        self._context = cast(av.VideoCodecContext, av.CodecContext.create(decoder, "r"))
        self._context.options = {"max_pixels": str(MAX_PIXELS)}
        self._context.thread_count = 1  # on a busy computer, threads would wait for each other at every picture
        self._numbers = itertools.count()
        self._last_fed: Locator | None = None
        self._pending: dict[int | None, Locator] = {}
        self._frames: dict[Locator, av.VideoFrame] = {}
        self._feed(first, read(first))  # some encoders send their parameters only once

    def picture(self, rows: PictureRows, row: int) -> Pixels | None:
        """None if the ``rows`` do not reach back to a keyframe. Raises ValueError if it is damaged."""
        wanted = locator_in(rows, row)
        following = [locator_in(rows, each) for each in range(row, min(row + 2 * REORDERED, len(rows)))]
        for _ in range(2):  # the decoder may have begun too late for it, and has then been reset
            if wanted in self._frames:
                break
            if (packets := self._leading_to(rows, row)) is None:
                return None
            for each in packets.items():
                self._feed(*each)
            self._feed_until_out(wanted, following)
        if wanted not in self._frames:
            raise ValueError("the packet is damaged")
        return of_frame(self._frames[wanted])

    def _leading_to(self, rows: PictureRows, row: int) -> dict[Locator, bytes] | None:
        """The packets that are still to be fed, up to that row."""
        if locator_in(rows, row) in self._pending.values():
            return {}
        packets: dict[Locator, bytes] = {}
        for earlier in range(row, max(row - MOST_AFTER_KEYFRAME, -1), -1):
            locator = locator_in(rows, earlier)
            if locator == self._last_fed and packets:
                break
            packets[locator] = self._read(locator)
            # A picture that is shown before its keyframe also needs those before that.
            if is_keyframe(self._decoder, packets[locator]) and rows["time"][earlier] <= rows["time"][row]:
                self._reset()
                break
        else:
            return None
        return dict(reversed(packets.items()))

    def _feed_until_out(self, wanted: Locator, following: list[Locator]) -> None:
        """A decoder holds pictures back, to put them in order."""
        if self._last_fed in following:
            for locator in following[following.index(self._last_fed) + 1 :]:
                if wanted in self._frames:
                    return
                self._feed(locator, self._read(locator))
        if wanted not in self._frames:
            self._decode(None, wanted)
            self._reset()

    def _feed(self, locator: Locator, data: bytes) -> None:
        self._last_fed = locator
        if data:
            packet = av.Packet(data)
            packet.pts = next(self._numbers)
            self._pending[packet.pts] = locator
            self._decode(packet)

    def _decode(self, packet: "av.Packet[Any] | None", last: Locator | None = None) -> None:
        with suppress(av.FFmpegError):
            for frame in self._context.decode(packet):
                if (locator := self._pending.pop(frame.pts, None)) and last not in self._frames:
                    self._frames[locator] = frame
        self._frames = dict(list(self._frames.items())[-_KEPT_FRAMES:])

    def _reset(self) -> None:
        self._context.flush_buffers()
        self._pending.clear()
        self._last_fed = None


def locator_in(rows: PictureRows, row: int) -> Locator:
    return tuple(rows["locator"][row].tolist())
