"""Child processes that end with their parent, however it ends: they watch their standard input close."""

import _thread
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from twindeck.comms.address import Address

_PATIENCE = 5.0
_SOONEST_RESTART = 0.2
_LATEST_RESTART = 60.0


def command(arguments: Sequence[str]) -> list[str]:
    return [sys.executable, "-P", "-m", "twindeck.console.cli", *arguments]


def start(
    arguments: Sequence[str], *, piped: bool = False, errors: bool = False, quiet: bool = True
) -> "subprocess.Popen[bytes]":
    """Runs ``twindeck ARGUMENTS``, which must include ``--tied``. Ctrl-C in the terminal is the parent's to handle."""
    unpiped = subprocess.DEVNULL if quiet else None
    output = subprocess.PIPE if piped else unpiped
    complaints = subprocess.STDOUT if errors else None
    return subprocess.Popen(
        command(arguments), stdin=subprocess.PIPE, stdout=output, stderr=complaints, start_new_session=True
    )


def end(child: "subprocess.Popen[bytes]", patience: float = _PATIENCE) -> None:
    if child.stdin is not None:
        with suppress(OSError):
            child.stdin.close()
    try:
        child.wait(patience)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


class RestartedChild:
    """Runs ``twindeck ARGUMENTS``, and again whenever that ends. One that keeps failing is tried ever less often."""

    def __init__(self, arguments: Sequence[str], *, quiet: bool = True) -> None:
        self._start = partial(start, arguments, quiet=quiet)
        self._closing = threading.Event()
        self._starting = threading.Lock()
        self.child = self._start()
        self._thread = threading.Thread(target=self._restart, name="restarts", daemon=True)
        self._thread.start()

    def hang_up(self) -> None:
        """Lets it begin to end, so that many can do so at once."""
        with self._starting:
            if not self._closing.is_set():
                self._closing.set()
                self.child.terminate()

    def close(self) -> None:
        self.hang_up()
        self._thread.join(_PATIENCE)
        end(self.child, 0.0)

    def _restart(self) -> None:
        pause = _SOONEST_RESTART
        while True:
            began = time.monotonic()
            failed = self.child.wait() > 0 and time.monotonic() - began < _LATEST_RESTART
            pause = min(4 * pause, _LATEST_RESTART) if failed else _SOONEST_RESTART
            self._closing.wait(pause)
            with self._starting, suppress(OSError):  # the next turn tries again
                if self._closing.is_set():
                    return
                end(self.child)
                self.child = self._start()


@contextmanager
def simulation(options: Sequence[str], address: Address | None = None) -> Iterator[Address]:
    """A fresh simulated cell. It takes a moment to begin answering."""
    address = address or Address.unused()
    child = start(["sim", "--tied", "--fresh", f"--port={address.port}", *options])
    try:
        yield address
    finally:
        end(child)


def end_with_parent() -> None:
    """As by Ctrl-C, so that drafts and temporary files are cleared away."""

    if not callable(signal.getsignal(signal.SIGINT)):  # as in a process that a shell started in the background
        signal.signal(signal.SIGINT, signal.default_int_handler)
    when_parent_ends(_thread.interrupt_main)


def closing_event(*, tied: bool = False) -> threading.Event:
    """Set when this process is asked to end, so that it can close its files first."""
    closing = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: closing.set())
    if tied:
        when_parent_ends(closing.set)
    return closing


def when_parent_ends(then: Callable[[], object]) -> None:
    def watch_parent() -> None:
        try:
            while os.read(sys.stdin.fileno(), 1):
                pass
        finally:
            then()

    threading.Thread(target=watch_parent, name="parent", daemon=True).start()
