"""Puts off Ctrl+C and SIGTERM where they would do harm: inside a native library's import, or while workers start."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

ENDING = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """The first that arrives inside takes effect at the end. A process that is started inside has both blocked."""
    arrived: list[int] = []
    try:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in ENDING:
                    handler = signal.signal(number, lambda number, _: arrived.append(number))
                    stack.callback(signal.signal, number, handler)
            if sys.platform != "win32":
                blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)
                stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
            yield
    finally:
        if arrived:
            signal.raise_signal(arrived[0])
