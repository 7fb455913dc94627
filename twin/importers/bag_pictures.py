"""Reads the picture at any time from a bag, and keeps only what the next one may need."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from twindeck.twin.importers import pixels
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.containers import BagFile, open_bag_file
from twindeck.twin.importers.message_types import decoded
from twindeck.twin.importers.picture_messages import PictureMessage, is_raw, rows_and_stamps
from twindeck.twin.importers.pixels import Pixels
from twindeck.twin.importers.video_packets import Locator, PacketVideo, decoder_for, locator_in
from twindeck.twin.logs.picture_index import REORDERED, ROW, BagCameras, PictureRows, Unread, newest

_OPEN_FILES = 2
_FIRST_PICTURE_SECONDS = 0.2
_SEARCHED_SECONDS = (0.1, 1.1, 4.1, 40.0)
_LATE = 100_000_000
"""A picture may take so many nanoseconds longer to come than any of the last did."""


class BagPictures:
    """For one thread. What cannot be read raises ValueError or OSError."""

    def __init__(self, cameras: BagCameras) -> None:
        self._cameras = cameras
        self._files: dict[int, tuple[BagFile, ExitStack]] = {}
        self._videos: dict[str, PacketVideo] = {}
        self._latest: dict[str, tuple[Locator, Pixels]] = {}

    def at(self, camera: str, time: float) -> tuple[float, Pixels] | None:
        """The newest that was taken by then, and when that was. The very first is shown a little early."""
        start = float(self._cameras.rows[camera]["time"][0])
        for rows in self._candidates(camera, time):
            row = newest(rows, start if 0 < start - time < _FIRST_PICTURE_SECONDS else time)
            if row is not None and (picture := self._picture(camera, rows, row)) is not None:
                return float(rows["time"][row]), picture
        return None

    def jpeg(self, camera: str, row: int, remarks: ImportWarnings) -> bytes | None:
        """As it is in the bag, if it is a plain one. None before a video's first keyframe."""
        rows = self._cameras.rows[camera]
        message = self._message(camera, locator_in(rows, row))
        if not is_raw(self._cameras.topics[camera]) and pixels.is_plain_jpeg(message):
            return message.content
        if (picture := self._picture(camera, rows, row)) is None:
            return None
        remarks.add(f"the pictures of {camera} were saved as they are shown, in JPEG, which loses detail")
        packed = io.BytesIO()
        Image.fromarray(picture).save(packed, "JPEG", quality=90)
        return packed.getvalue()

    def close(self) -> None:
        for number in list(self._files):
            self._close_file(number)

    def _candidates(self, camera: str, time: float) -> Iterator[PictureRows]:
        """Where the bag has not been read yet, ever more of what its index finds before that time."""
        known = self._cameras.rows[camera]
        unread = self._cameras.unread
        recent = known[-REORDERED:]
        if unread is not None and time > recent["time"].min():
            due = recent["received"] + (1e9 * (time - recent["time"])).astype(np.int64)
            for seconds in _SEARCHED_SECONDS:
                yield self._by_index(camera, unread, int(due.min()) - int(1e9 * seconds), int(due.max()) + _LATE)
        yield known

    def _by_index(self, camera: str, unread: Unread, start: int, end: int) -> PictureRows:
        topic = self._cameras.topics[camera]
        found = [np.zeros(0, ROW)]
        for number, (first, last) in enumerate(unread.spans):
            if first <= end and last >= start:
                for batch in self._file(number).between(topic, start, end):
                    rows, stamps = rows_and_stamps(topic, batch, number)
                    rows["time"] = unread.clocks.place(rows["received"], stamps)
                    found.append(rows)
        return np.concatenate(found)

    def _picture(self, camera: str, rows: PictureRows, row: int) -> Pixels | None:
        locator = locator_in(rows, row)
        if camera not in self._latest or self._latest[camera][0] != locator:
            if (picture := self._decoded(camera, rows, row)) is None:
                return None
            self._latest[camera] = locator, picture
        return self._latest[camera][1]

    def _decoded(self, camera: str, rows: PictureRows, row: int) -> Pixels | None:
        if camera not in self._videos:
            message = self._message(camera, locator_in(rows, row))
            if is_raw(self._cameras.topics[camera]):
                return pixels.from_raw(message)
            if (decoder := decoder_for(message.format or message.encoding)) is None:
                return pixels.from_compressed(message)
            first = locator_in(self._cameras.rows[camera], 0)
            self._videos[camera] = PacketVideo(decoder, partial(self._packet, camera), first)
        return self._videos[camera].picture(rows, row)

    def _packet(self, camera: str, locator: Locator) -> bytes:
        """One that is damaged is left to the decoder, which hides what it can."""
        try:
            return self._message(camera, locator).content
        except ValueError:
            return b""

    def _message(self, camera: str, locator: Locator) -> PictureMessage:
        file, block, offset = locator
        return decoded(self._cameras.topics[camera], self._file(file).payload(block, offset), PictureMessage)

    def _file(self, number: int) -> BagFile:
        if number not in self._files:
            if len(self._files) == _OPEN_FILES:
                self._close_file(next(iter(self._files)))
            stack = ExitStack()
            path = Path(os.fsdecode(self._cameras.files[number]))
            self._files[number] = stack.enter_context(open_bag_file(path)), stack
            if self._cameras.unread is not None:
                self._files[number][0].container.span()  # reads the index now, and not in the first seek
        return self._files[number][0]

    def _close_file(self, number: int) -> None:
        _, stack = self._files.pop(number)
        stack.close()
