"""Ctrl+C and SIGTERM end a command in the same way: it unwinds, so that its drafts are removed, and says nothing."""

import _thread
import math
import signal
import sys
import threading
import time
from types import FrameType, TracebackType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_UNWINDING_SECONDS = 1.0
_AGAIN_SECONDS = 0.02


class Interrupts:
    """``number`` is the first signal that came. A command that closes its files on a signal sets its own handler."""

    def __init__(self) -> None:
        self.number = 0
        self._raised = -math.inf
        for number in _SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._interrupt)
        sys.unraisablehook = self._unraisable
        sys.excepthook = self._uncaught

    def release(self) -> None:
        """Once there is nothing left to unwind."""
        self._raised = math.inf
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    def _interrupt(self, number: int, _frame: FrameType | None) -> None:
        """A second press at once would break off the tidying that the first began."""
        self.number = self.number or number
        if time.monotonic() - self._raised > _UNWINDING_SECONDS:
            self._raised = time.monotonic()
            raise KeyboardInterrupt

    def _unraisable(self, lost: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised in a finaliser."""
        if isinstance(lost.exc_value, KeyboardInterrupt):
            self._again()
        elif not self.number:
            sys.__unraisablehook__(lost)

    def _uncaught(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """Qt drops one that is raised in a slot."""
        if isinstance(error, KeyboardInterrupt):
            self._again()
        else:
            sys.__excepthook__(kind, error, trace)

    def _again(self) -> None:
        self._raised = -math.inf
        timer = threading.Timer(_AGAIN_SECONDS, _thread.interrupt_main, [self.number or signal.SIGINT])
        timer.daemon = True
        timer.start()
