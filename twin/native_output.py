"""For libraries that print from C."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def silenced() -> Iterator[None]:
    """Standard output and standard error go nowhere meanwhile."""
    kept = [os.dup(1), os.dup(2)]
    nowhere = os.open(os.devnull, os.O_WRONLY)
    try:
        for stream in (1, 2):
            os.dup2(nowhere, stream)
        yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        for stream, original in enumerate(kept, 1):
            os.dup2(original, stream)
            os.close(original)
        os.close(nowhere)
