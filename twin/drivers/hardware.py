"""A driver as a whole cell: in the model's joints and on the agent's clock, reconnected when lost, with its task."""

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np

from twindeck.comms.messages import BasePose, EpisodeEnded, EpisodeStarted, Percept, Received, Streamed, Temperatures
from twindeck.comms.subscription import Stream
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Driver, Reading
from twindeck.twin.drivers.finding import Opener
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import Arm

LOST = "the connection to the robot is lost"
_SILENT_PERIODS, _LEAST_SILENCE, _RETRY_SECONDS = 5, 0.25, 1.0
_SAME_CLOCK = 0.25


class Hardware:
    """``outside`` is a plain stream from whatever knows where the part is and how episodes end."""

    simulated = False

    def __init__(
        self, open_driver: Opener, arm: Arm, rate: float, outside: Stream | None, patience: float = 10.0
    ) -> None:
        self.period, self.epoch, self._zero = 1 / rate, time.time(), time.monotonic()
        self.news: deque[Streamed] = deque(maxlen=1000)
        """From outside, on the agent's clock."""
        self._open, self._arm, self._outside = open_driver, arm, outside
        self._offset, self._heard, self._warmed = math.nan, 0.0, -math.inf
        self._percept: Percept | None = None
        self._criteria: dict[str, bool] = {}
        self._reconnecting: Future[Driver] | None = None
        self._written: Floats | None = None
        self._closing = threading.Event()
        nothing = np.full(len(arm.joints), np.nan)
        self._last = Reading(0.0, nothing, nothing, nothing, fresh=False)
        try:
            self._use(open_driver())
        except OSError as error:
            raise InputError(f"the robot cannot be reached: {error}") from error
        while not ((first := self.read()).fresh and np.isfinite(first.position[: arm.chain]).all()):
            if first.time > patience:
                missing = [
                    joint
                    for joint, value in zip(arm.joints[: arm.chain], first.position, strict=False)
                    if np.isnan(value)
                ]
                self.close()
                raise InputError(f"in {patience:g} s the robot has sent no position for {listed(missing, 8)}")
            time.sleep(self.period)

    def read(self) -> Reading:
        now, reading = time.monotonic() - self._zero, None
        if self._reconnecting is not None and self._reconnecting.done():
            self._use(self._reconnecting.result())
        if self._driver is not None:
            try:
                reading = self._driver.read()
            except OSError:
                self._lose()
        self._hear_outside(now, reading.news if reading else ())
        if reading is not None:
            self._last, self._heard = self._arranged(reading, now), now
            return self._last
        lost = self._driver is None or now - self._heard > max(_LEAST_SILENCE, _SILENT_PERIODS * self.period)
        blocked = LOST if lost else self._last.blocked
        return replace(
            self._last, time=max(now, self._last.time) if lost else self._last.time, blocked=blocked, fresh=False
        )

    def allow_motion(self) -> None:
        self._written = self._arm.rest
        self._last.position[self._absent] = self._arm.rest[self._absent]

    def write(self, command: Floats) -> None:
        """Nothing goes to a robot that is stopped or silent, so that it finds no old target when it comes back."""
        self._written = command
        if (
            self._driver is not None
            and not self._last.blocked
            and time.monotonic() - self._zero - self._heard < _LEAST_SILENCE
        ):
            try:
                self._driver.write(command[self._columns])
            except OSError:
                self._lose()

    def present_part(self) -> None:
        self._criteria = {}

    def criteria(self) -> dict[str, bool]:
        return self._criteria or {"reported": False}

    def finished(self) -> bool:
        return bool(self._criteria)

    def inject(self, fault: str, value: float, joint: str) -> None:
        raise InputError("this is not a simulation")

    def close(self) -> None:
        self._closing.set()
        for each in (self._driver, self._outside):
            if each is not None:
                each.close()

    def _use(self, driver: Driver) -> None:
        if strangers := [joint for joint in driver.joints if joint not in self._arm.joints]:
            driver.close()
            raise InputError(
                f"the driver's joints {listed(strangers, 8)} are not the model's: {listed(self._arm.joints, 8)}"
            )
        self._driver: Driver | None = driver
        self._columns, self._reconnecting = [self._arm.joints.index(joint) for joint in driver.joints], None
        self._absent = [
            column for column in range(self._arm.chain, len(self._arm.joints)) if column not in self._columns
        ]

    def _lose(self) -> None:
        lost, self._driver, self._reconnecting = self._driver, None, Future()

        def reconnect(found: Future[Driver]) -> None:
            if lost is not None:
                with suppress(OSError):
                    lost.close()
            while not self._closing.wait(_RETRY_SECONDS):
                with suppress(OSError, InputError):
                    found.set_result(self._open())
                    break

        threading.Thread(target=reconnect, args=(self._reconnecting,), name="reconnect", daemon=True).start()

    def _arranged(self, reading: Reading, now: float) -> Reading:
        def spread(values: Floats | None) -> Floats:
            whole = np.full(len(self._arm.joints), np.nan)
            whole[self._columns] = np.nan if values is None else values
            return whole

        if not abs(reading.time + self._offset - now) < _SAME_CLOCK:
            self._offset = now - reading.time
        moment = max(reading.time + self._offset, self._last.time + 1e-6)
        position = spread(reading.position)
        if self._written is not None:  # a gripper that the driver does not have is taken to be where it was told
            position[self._absent] = self._written[self._absent]
        velocity = spread(reading.velocity)
        velocity = np.where(np.isnan(velocity), (position - self._last.position) / (moment - self._last.time), velocity)
        if reading.temperature is not None and moment > self._warmed + 1:
            self._warmed = moment
            degrees = [each if abs(each) < 1e6 else None for each in spread(reading.temperature).tolist()]
            self.news.append(Temperatures(moment, degrees))
        return Reading(
            moment,
            position,
            np.nan_to_num(velocity),
            spread(reading.effort),
            self._percept,
            reading.blocked,
            spread(reading.command),
        )

    def _hear_outside(self, now: float, own: Sequence[Received]) -> None:
        """Their clock is unknown, so each counts from when it arrives."""
        for message in (*own, *(self._outside.receive(0) if self._outside else ())):
            if isinstance(message, Percept):
                self._percept = msgspec.structs.replace(
                    message, time=now, captured=now - (message.time - message.captured)
                )
            elif isinstance(message, EpisodeStarted | EpisodeEnded | BasePose):
                self.news.append(msgspec.structs.replace(message, time=now))
                self._criteria = message.criteria if isinstance(message, EpisodeEnded) else self._criteria
