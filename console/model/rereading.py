"""What a panel lists from the disk is read beside the window, since it grows with every incident and version."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

_Content = TypeVar("_Content")
_EVERY_SECONDS = 2.0
_QUICK_SECONDS = 0.015


class Rereading(Generic[_Content]):
    """One reading at a time, every two seconds for as long as it is polled."""

    def __init__(self) -> None:
        self.content: _Content | None = None
        """None until it has been read once."""
        self._reading: Future[_Content] | None = None
        self._began = -math.inf
        self._state: object = None

    def poll(self, read: Callable[[], _Content], state: object) -> bool:
        """Returns whether there is a new ``content``. When the ``state`` changes, it is read again at once."""
        changed = state != self._state
        if self._reading is None and (changed or time.monotonic() - self._began > _EVERY_SECONDS):
            self._state = state
            self._began = time.monotonic()
            thread = ThreadPoolExecutor(1, "rereading")
            self._reading = thread.submit(read)
            thread.shutdown(wait=False)
            if changed:  # so that a short list is there as its tab opens
                wait([self._reading], _QUICK_SECONDS)
        reading = self._reading
        if reading is None or not reading.done():
            return False
        self._reading = None
        self.content = reading.result()
        return True
