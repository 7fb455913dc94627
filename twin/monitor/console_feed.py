"""Updates over a pipe, from the monitor's process to the window's. Each is a length, then msgpack."""

import queue
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import msgspec

from twindeck.twin.history.updates import Frames, Health, PictureAt, Series, StatusAt, Update

_LENGTH = struct.Struct("<I")
_BACKLOG = 9000
_decoder: msgspec.msgpack.Decoder[Update] = msgspec.msgpack.Decoder(Update)


def write_update(pipe: IO[bytes], update: Update) -> None:
    data = msgspec.msgpack.encode(update)
    pipe.write(_LENGTH.pack(len(data)) + data)
    pipe.flush()


def read_updates(pipe: IO[bytes]) -> Iterator[Update]:
    """Until the other end is gone."""
    while True:
        head = pipe.read(_LENGTH.size)
        if len(head) < _LENGTH.size:
            return
        (length,) = _LENGTH.unpack(head)
        data = pipe.read(length)
        if len(data) < length:
            return
        yield _decoder.decode(data)


class LiveFeed:
    """Never waits for the window. If that falls far behind, it misses frames, and the recording misses nothing."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.dropped = 0
        self._pipe = pipe
        self._queue: queue.SimpleQueue[Update | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="feed", daemon=True)
        self._thread.start()

    def send(self, update: Update) -> None:
        expendable = isinstance(update, Frames | Series | PictureAt | StatusAt | Health)
        if self._queue.qsize() > (_BACKLOG if expendable else 100 * _BACKLOG):
            self.dropped += 1
        else:
            self._queue.put(update)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(1.0)

    def _work(self) -> None:
        try:
            while (update := self._queue.get()) is not None:
                write_update(self._pipe, update)
        except OSError:
            return  # the window has gone, which the monitor learns from its standard input
        finally:
            with suppress(OSError):  # if this thread has failed, the window then starts another monitor
                self._pipe.close()
