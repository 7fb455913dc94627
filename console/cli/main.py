"""The process around a command: its signals, its worker threads and its exit status."""

import gc
import io
import os
import sys
import threading

from twindeck.console.cli.garbage_collection import collect_seldom
from twindeck.console.cli.interrupts import Interrupts


def run(arguments: list[str]) -> int:
    from twindeck.console.cli.commands import dispatch  # slow enough for a Ctrl+C to come meanwhile

    return dispatch(arguments)


def main() -> None:
    interrupts = Interrupts()
    # The matrices are tiny, and idle BLAS threads would spin on the cores that the control loop needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ["MUJOCO_GL"] = "disable"  # its renderer is never used, and is slow to load
    os.environ["PYTHONSAFEPATH"] = "1"  # or a shadow or a worker would import the working folder's files as it starts
    collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    thread_failed = threading.Event()

    def report_thread(death: threading.ExceptHookArgs) -> None:
        from twindeck.twin.errors import thread_failure

        thread_failed.set()
        if not interrupts.number:
            print(f"twindeck: {thread_failure(death)}", file=sys.stderr, flush=True)

    threading.excepthook = report_thread
    status = 130
    try:
        status = run(sys.argv[1:])
        interrupts.release()
    except BaseException as error:
        interrupts.release()
        # A library that is interrupted while it loads raises something of its own.
        if not interrupts.number and not isinstance(error, KeyboardInterrupt):
            raise
    status = _flush_output(status)
    if interrupts.number and status:
        status = 128 + interrupts.number
    gc.freeze()  # or Python would search all that was imported for garbage, several times, on its way out
    sys.exit(status or (2 if thread_failed.is_set() else 0))


def _flush_output(status: int) -> int:
    """Or Python would try on its way out, and print a traceback if the output is a file on a full disk."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not status and not isinstance(error, BrokenPipeError):
            print(f"twindeck: the output cannot be written: {error.strerror}", file=sys.stderr)
            return 2
    return status
