"""Child processes that end with their parent, however it ends: they watch their standard input close."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence


def start(arguments: Sequence[str], *, piped: bool = False, errors: bool = False) -> "subprocess.Popen[bytes]":
    """Runs ``twindeck ARGUMENTS``, which must include ``--tied``. Ctrl-C in the terminal is the parent's to handle."""
    command = [sys.executable, "-P", "-m", "twindeck.console.cli", *arguments]
    output = subprocess.PIPE if piped else subprocess.DEVNULL
    complaints = subprocess.STDOUT if errors else None
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=complaints, start_new_session=True)


def end(child: "subprocess.Popen[bytes]") -> None:
    if child.stdin is not None:
        child.stdin.close()
    try:
        child.wait(5.0)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


def closing_event(*, tied: bool = False) -> threading.Event:
    """Set when this process is asked to end, so that it can close its files first."""
    closing = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: closing.set())

    def watch_parent() -> None:
        while os.read(sys.stdin.fileno(), 1):
            pass
        closing.set()

    if tied:
        threading.Thread(target=watch_parent, name="parent", daemon=True).start()
    return closing
