"""The connection to a driver, which is made again whenever it is lost."""

import math
import threading
from concurrent.futures import Future
from contextlib import suppress

from twindeck.twin.driver import Driver
from twindeck.twin.drivers.registry import Opener
from twindeck.twin.errors import InputError, listed

RETRY_SECONDS = 1.0


class DriverLink:
    """``driver`` is None while there is no connection. Closing and opening may block, so they get a thread."""

    def __init__(self, open_driver: Opener, joints: tuple[str, ...], *, threaded: bool) -> None:
        self._open_driver, self._joints, self._threaded = open_driver, joints, threaded
        self._attempt: Future[Driver] | None = None
        self._retry_at = math.inf
        self.cause = ""
        """Why there is no driver, where that is more than a lost connection."""
        try:
            self.driver: Driver | None = self._open()
        except OSError as error:
            raise InputError(f"the robot cannot be reached: {error}") from error

    def lose(self, now: float, error: BaseException) -> None:
        lost, self.driver = self.driver, None
        self._retry_at = now + RETRY_SECONDS
        self.cause = "" if isinstance(error, OSError) else str(error) or type(error).__name__
        if lost is not None:
            self._beside(threading.Thread(target=_close, args=(lost,), name="disconnect", daemon=True))

    def mend(self, now: float) -> None:
        """Called on every tick."""
        if now >= self._retry_at:
            self._attempt, self._retry_at = Future(), math.inf
            self._beside(threading.Thread(target=self._try, args=(self._attempt,), name="reconnect", daemon=True))
        if self._attempt is None or not self._attempt.done():
            return
        attempt, self._attempt = self._attempt, None
        if error := attempt.exception():
            self.lose(now, error)
        else:
            self.driver, self.cause = attempt.result(), ""

    def close(self) -> None:
        self._retry_at = math.inf
        if self._attempt is not None:
            self._attempt.add_done_callback(_discard)
        if self.driver is not None:
            _close(self.driver)

    def _beside(self, work: threading.Thread) -> None:
        if self._threaded:
            work.start()
        else:
            work.run()

    def _try(self, attempt: Future[Driver]) -> None:
        try:
            attempt.set_result(self._open())
        except Exception as error:  # whatever a driver raises, the operator is told and it is tried again
            attempt.set_exception(error)

    def _open(self) -> Driver:
        driver = self._open_driver()
        if strangers := [joint for joint in driver.joints if joint not in self._joints]:
            _close(driver)
            raise InputError(
                f"the driver's joints {listed(strangers, 8)} are not the model's: {listed(self._joints, 8)}"
            )
        return driver


def _discard(attempt: Future[Driver]) -> None:
    if attempt.exception() is None:
        _close(attempt.result())


def _close(driver: Driver) -> None:
    with suppress(OSError):
        driver.close()
