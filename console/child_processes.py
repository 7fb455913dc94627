"""Child processes that end with their parent, however it ends: they watch their standard input close."""

import _thread
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from twindeck.comms.address import Address

_PATIENCE = 5.0


def command(arguments: Sequence[str]) -> list[str]:
    return [sys.executable, "-P", "-m", "twindeck.console.cli", *arguments]


def start(arguments: Sequence[str], *, piped: bool = False, errors: bool = False) -> "subprocess.Popen[bytes]":
    """Runs ``twindeck ARGUMENTS``, which must include ``--tied``. Ctrl-C in the terminal is the parent's to handle."""
    output = subprocess.PIPE if piped else subprocess.DEVNULL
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
    first = threading.Lock()

    def on_signal(*_: object) -> None:
        """One handler can interrupt another, and would then wait for ever for the event's own lock."""
        if first.acquire(blocking=False):
            closing.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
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
