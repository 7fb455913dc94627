"""The window's end of a monitor process."""

import math
import os
import queue
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

import msgspec
from msgspec.structs import replace

from twindeck.comms.messages import Note
from twindeck.comms.phrases import phrase
from twindeck.console import child_processes
from twindeck.twin.errors import InputError
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Attention, Failure, Frames, Update
from twindeck.twin.monitor.console_feed import read_updates

_RESTART_SECONDS = 1.0
_APPLY_SECONDS = 0.02
_OPENING_SECONDS = 2.0


class MonitorClient:
    """Fills ``store`` from a monitor that it starts. A live monitor that dies is started again."""

    def __init__(self, arguments: Sequence[str], *, live: bool) -> None:
        self._arguments = ["monitor", "--tied", *arguments]
        self.live = live
        self.frames_at = -math.inf
        """When frames last came, on the monotonic clock."""
        self.frames_waiting = False
        self.deaths = 0
        """How often a live monitor has ended unasked."""
        self._closing = threading.Event()
        self._start()

    def poll(self) -> None:
        began = time.monotonic()
        self.frames_waiting = False
        while not self._inbox.empty() and time.monotonic() - began < _APPLY_SECONDS:
            self._take(self._inbox.get())
        if self._died is not None and self.live and began - self._died > _RESTART_SECONDS:
            self._stop()
            self._start()

    def await_first_update(self) -> None:
        """Raises if the monitor cannot use what it was given. A log that is slow to open gets a window meanwhile."""
        with suppress(queue.Empty):
            self._take(self._inbox.get(timeout=None if self.live else _OPENING_SECONDS))
        if (self.store.failure and not self.store.question) or self._died is not None:
            self.close()
            raise InputError(self.store.failure or "the monitor could not start")

    def tell(self, note: Note | Attention) -> bool:
        """Whether the monitor has taken it."""
        try:
            if self.child.stdin is None:
                return False
            return os.write(self.child.stdin.fileno(), msgspec.json.encode(note) + b"\n") > 0
        except (OSError, ValueError):
            return False

    def hang_up(self) -> None:
        """Lets the monitor begin to end, so that many can do so at once."""
        if self.child.stdin is not None:
            with suppress(OSError):
                self.child.stdin.close()

    def cancel(self) -> None:
        """Stop reading a log, and keep what has been read."""
        self.close()
        warning = phrase("loading was cancelled, so this is not the whole log")
        self.store.apply(replace(self.store.health, progress=1.0, warnings=(str(warning),), phrases=(warning,)))
        if not len(self.store):
            self.store.apply(Failure(str(phrase("loading was cancelled"))))

    def close(self) -> None:
        self._closing.set()
        self._stop()

    def _start(self) -> None:
        self.store = Store(live=self.live)
        self._died: float | None = None
        self._inbox: queue.Queue[Update | None] = queue.Queue(2000)
        self.child = child_processes.start(self._arguments, piped=True)
        self._reader = threading.Thread(target=self._read, args=(self.child.stdout,), name="monitor", daemon=True)
        self._reader.start()

    def _stop(self) -> None:
        while not self._inbox.empty():
            self._inbox.get()
        child_processes.end(self.child, 5.0 if self.live else 0.08)
        while self._reader.is_alive():
            with suppress(queue.Empty):
                self._inbox.get(timeout=0.01)
        self._inbox = queue.Queue()

    def _read(self, pipe: IO[bytes]) -> None:
        try:
            with pipe:
                for update in read_updates(pipe):
                    if not self._closing.is_set():
                        self._inbox.put(update)
                        self.frames_waiting |= isinstance(update, Frames)
        finally:
            self._inbox.put(None)

    def _take(self, update: Update | None) -> None:
        if update is not None:
            self.store.apply(update)
            if isinstance(update, Frames):
                self.frames_at = time.monotonic()
        elif self.store.failure:
            return
        elif self.live:
            self._died = time.monotonic()
            self.deaths += 1
        elif self.store.health.progress < 1:
            self.store.apply(Failure(str(phrase("the monitor stopped before the end of the log"))))
