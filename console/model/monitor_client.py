"""The window's end of the monitor process that reads a log."""

import queue
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from twindeck.comms.phrases import phrase
from twindeck.console import child_processes
from twindeck.twin.errors import InputError
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Failure, Update
from twindeck.twin.monitor.console_feed import read_updates
from twindeck.twin.sources.options import SourceOptions

_APPLY_SECONDS = 0.02
_OPENING_SECONDS = 2.0


class MonitorClient:
    """Fills ``store`` from a monitor that it starts."""

    live = False
    frames_waiting = False

    def __init__(self, log: Path, options: SourceOptions) -> None:
        self.store = Store()
        self._closing = threading.Event()
        self._inbox: queue.Queue[Update | None] = queue.Queue(2000)
        self.child = child_processes.start(["read-log", "--tied", *options.arguments(), "--", str(log)], piped=True)
        self._reader = threading.Thread(target=self._read, args=(self.child.stdout,), name="monitor", daemon=True)
        self._reader.start()

    @property
    def pid(self) -> int | None:
        return self.child.pid

    def poll(self) -> None:
        began = time.monotonic()
        while not self._inbox.empty() and time.monotonic() - began < _APPLY_SECONDS:
            self._take(self._inbox.get())

    def await_first_update(self) -> None:
        """Raises if the monitor cannot use what it was given. A log that is slow to open gets a window meanwhile."""
        with suppress(queue.Empty):
            self._take(self._inbox.get(timeout=_OPENING_SECONDS))
        if self.store.failure and not self.store.question:
            self.close()
            raise InputError(self.store.failure)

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
        while not self._inbox.empty():
            self._inbox.get()
        child_processes.end(self.child, 0.08)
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
        finally:
            self._inbox.put(None)

    def _take(self, update: Update | None) -> None:
        if update is not None:
            self.store.apply(update)
        elif not self.store.failure and self.store.health.progress < 1:
            self.store.apply(Failure(str(phrase("the monitor stopped before the end of the log"))))
