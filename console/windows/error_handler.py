"""An exception that nobody expected is logged and shown, and the rest of the window goes on."""

import math
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType

from twindeck.comms.phrases import phrase
from twindeck.console.model.session import Session
from twindeck.twin.errors import thread_failure
from twindeck.twin.storage import home

_LARGEST_LOG = 1024 * 1024


class ErrorHandler:
    """Stands in for ``sys.excepthook``, which is where Qt sends them. One that repeats is logged once a minute."""

    def __init__(self, sessions: Callable[[], list[Session]]) -> None:
        self._sessions = sessions
        self._logged: dict[str, float] = {}

    def __call__(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        log = home() / "errors.log"
        now = time.monotonic()
        place = str(traceback.extract_tb(trace)[-1:])
        notice = phrase("Unexpected error (%1). Stop still works. The details are in %2", kind.__name__, log)
        for session in self._sessions():
            session.last_error = now, notice
        if now - self._logged.get(place, -math.inf) > 60:
            self._logged[place] = now
            print(f"twindeck: {notice}", file=sys.stderr)
            with suppress(OSError):
                log.parent.mkdir(parents=True, exist_ok=True)
                if log.exists() and log.stat().st_size > _LARGEST_LOG:
                    log.replace(log.with_suffix(".old"))
                with log.open("a", encoding="utf-8") as file:
                    print(time.strftime("%Y-%m-%d %H:%M:%S"), *traceback.format_exception(error), file=file)

    def of_thread(self, death: threading.ExceptHookArgs) -> None:
        """Stands in for ``threading.excepthook``. A thread does not come back, so its death is an alarm."""
        for session in self._sessions():
            session.report_failure(thread_failure(death))
        self(death.exc_type, death.exc_value or death.exc_type(), death.exc_traceback)


def run_each(*steps: Callable[[], object]) -> None:
    """So that one broken panel cannot freeze the others."""
    for step in steps:
        try:
            step()
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
