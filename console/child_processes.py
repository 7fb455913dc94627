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


def command(arguments: Sequence[str]) -> list[str]:
    """In a frozen bundle, the executable is twindeck itself."""
    if hasattr(sys, "frozen"):
        return [sys.executable, *arguments]
    return [sys.executable, "-P", "-m", "twindeck.console.cli", *arguments]


def start(arguments: Sequence[str], *, piped: bool = False, errors: bool = False) -> "subprocess.Popen[bytes]":
    """Runs ``twindeck ARGUMENTS``, which must include ``--tied``. Ctrl-C in the terminal is the parent's to handle."""
    output = subprocess.PIPE if piped else subprocess.DEVNULL
    complaints = subprocess.STDOUT if errors else None
    return subprocess.Popen(
        command(arguments), stdin=subprocess.PIPE, stdout=output, stderr=complaints, start_new_session=True
    )


def end(child: "subprocess.Popen[bytes]", patience: float = 5.0) -> None:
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

    def watch_parent() -> None:
        try:
            while os.read(sys.stdin.fileno(), 1):
                pass
        finally:
            _thread.interrupt_main()

    if not callable(signal.getsignal(signal.SIGINT)):  # as in a process that a shell started in the background
        signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=watch_parent, name="parent", daemon=True).start()


def closing_event(*, tied: bool = False, hear: Callable[[bytes], object] | None = None) -> threading.Event:
    """Set when this process is asked to end, so that it can close its files first. ``hear`` gets the parent's lines."""
    closing = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: closing.set())

    def watch_parent() -> None:
        try:
            with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
                for line in pipe:
                    if hear is not None:
                        hear(line)
        finally:
            closing.set()

    if tied:
        threading.Thread(target=watch_parent, name="parent", daemon=True).start()
    return closing
