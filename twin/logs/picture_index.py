"""Where in a bag each picture lies. The pictures stay there, and are read when the cursor comes to them."""

import bisect

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats
from twindeck.twin.logs.batch import Integers, Topic

SAME_CLOCK = 0.5
"""A stamp counts if it puts its message within so many seconds of where its time of receipt does."""
ROW = np.dtype([("time", "<f8"), ("received", "<i8"), ("locator", "<i8", 3)])
"""On the timeline, on the recorder's clock, and which file, block and offset."""
PictureRows = NDArray[np.void]
REORDERED = 16
"""In a video, a picture may come so many places before or after its turn."""


class BagClocks(Struct, frozen=True):
    """What the recorder's clock and the header stamps read, in nanoseconds, at the timeline's zero."""

    received: int
    stamp: int | None

    def place(self, received: Integers, stamps: Integers) -> Floats:
        by_receipt = (received - self.received) / 1e9
        if self.stamp is None:
            return by_receipt
        by_stamp = (stamps - self.stamp) / 1e9
        return np.where(np.abs(by_stamp - by_receipt) < SAME_CLOCK, by_stamp, by_receipt)


class Unread(Struct, frozen=True):
    """The rest of a bag that is still being read, by its index. ``spans`` are its files' first and last times."""

    clocks: BagClocks
    spans: tuple[tuple[int, int], ...]

    @property
    def end(self) -> float:
        """On the timeline."""
        return (self.spans[-1][1] - self.clocks.received) / 1e9


class PictureIndex(Struct, frozen=True, tag=True):
    """Of one piece of a bag. Each camera's rows are in the order of recording."""

    files: tuple[bytes, ...]
    cameras: tuple[tuple[Topic, bytes], ...]
    unread: Unread | None = None


class BagCameras:
    """The pieces' indexes, joined. One thread may read it while another adds to it."""

    def __init__(self) -> None:
        self.files: tuple[bytes, ...] = ()
        self.unread: Unread | None = None
        self.topics: dict[str, Topic] = {}
        self.rows: dict[str, PictureRows] = {}
        self.pieces = 0
        self._room: dict[str, PictureRows] = {}

    def add(self, index: PictureIndex) -> None:
        self.files = index.files
        for topic, packed in index.cameras:
            new = np.frombuffer(packed, ROW)
            room = self._room.get(topic.name, new[:0])
            count = len(self.rows.get(topic.name, ()))
            if count + len(new) > len(room):
                room = self._room[topic.name] = np.resize(room, 2 * count + len(new))
            room[count : count + len(new)] = new
            self.rows[topic.name] = room[: count + len(new)]
            self.topics = self.topics | {topic.name: topic}
        self.unread = index.unread
        self.pieces += 1


def newest(rows: PictureRows, time: float) -> int | None:
    """The row of the last picture that was taken by then."""
    times = rows["time"]
    after = bisect.bisect(times, time + 1e-6)
    near = np.arange(max(after - REORDERED, 0), min(after + REORDERED, len(rows)))[::-1]
    near = near[times[near] <= time + 1e-6]
    return int(near[times[near].argmax()]) if len(near) else None
