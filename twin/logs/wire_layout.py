"""Where a ROS 2 or ROS 1 message keeps its values, so that all that are laid out alike can be read as one array."""

import math
import struct

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.logs.batch import Batch, Integers, Topic, rows_at

_Rows = NDArray[np.uint8]


class WireLayout:
    """Walks one message, field by field, and raises ValueError if it is damaged.

    Bytes after the last field are ignored: some ROS 2 releases leave junk there.
    """

    def __init__(self, topic: Topic, payload: bytes) -> None:
        self._payload = payload
        self._is_cdr = topic.encoding == "cdr"
        self.order = ">" if self._is_cdr and payload[:2] == b"\0\0" else "<"
        self._size = 4 if self._is_cdr else 0
        self._fixed = [slice(0, 2)] if self._is_cdr else []
        self._first_number = len(payload)

    def header(self) -> tuple[int, str]:
        """Where its stamp is, and its frame."""
        if not self._is_cdr:
            self._step(4, 4)  # the sequence number
        return self._step(8, 4).start, self.text()

    def count(self, most: int) -> int:
        self._fixed.append(self._step(4, 4))
        (count,) = struct.unpack(self.order + "I", self._payload[self._fixed[-1]])
        if count > most:
            raise ValueError("a list or a name is too long")
        return int(count)

    def text(self) -> str:
        span = self._step(self.count(1000), 1)
        self._fixed.append(span)
        return self._payload[span].rstrip(b"\0").decode(errors="replace")

    def numbers(self, count: int) -> int:
        """Where so many doubles begin."""
        start: int = self._step(8 * count, 8 if count else 1).start
        self._first_number = min(self._first_number, start)
        return start

    def alike(self, batch: Batch) -> tuple[Mask, _Rows]:
        """Which messages have the same names and lengths as this one, which is the first, and their bytes."""
        same = batch.ends - batch.starts >= self._size
        rows = rows_at(batch.data, batch.starts[same], self._size)
        mask = np.zeros(self._size, np.uint8)
        for span in self._fixed:
            mask[span] = 255
        word = np.uint8 if self._size % 4 else np.uint32
        words = rows.view(word)
        masks = mask.view(word)
        used = math.ceil(self._first_number / words.itemsize)
        head = words[:, :used]
        later = used + np.flatnonzero(masks[used:])
        differences = (head ^ head[0]) & masks[:used], (words[:, later] ^ words[0, later]) & masks[later]
        if not any(each.max(initial=0) for each in differences):
            return same, rows
        equal = ~np.hstack(differences).any(axis=1)
        same[same] = equal
        return same, rows[equal]

    def stamps_in(self, rows: _Rows, start: int) -> Integers:
        seconds, nanoseconds = rows[:, start : start + 8].view(self.order + "i4").astype(np.int64).T
        return np.asarray(seconds * 10**9 + nanoseconds)

    def numbers_in(self, rows: _Rows, start: int, count: int) -> Floats:
        return rows[:, start : start + 8 * count].view(self.order + "f8").astype(float)

    def _step(self, length: int, alignment: int) -> slice:
        """CDR aligns each value, counting from after its four bytes of encapsulation."""
        start = self._size + (-(self._size - 4) % alignment if self._is_cdr else 0)
        self._size = start + length
        if self._size > len(self._payload):
            raise ValueError("the message is cut short")
        return slice(start, self._size)
