"""A driver as a whole cell: in the model's joints and on the agent's clock, reconnected when lost, with its task."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from twindeck.comms.messages import (
    BaseMessage,
    BasePose,
    EpisodeEnded,
    EpisodeStarted,
    Percept,
    Received,
    Streamed,
    Temperatures,
)
from twindeck.comms.phrases import phrase
from twindeck.comms.plain import PlainStream
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.driver import ControlOnRequest, Driver, Reading, TakesServoTargets
from twindeck.twin.drivers.base_readings import BaseReadings
from twindeck.twin.drivers.episodes import HardwareEpisodes
from twindeck.twin.drivers.interlock import Interlock
from twindeck.twin.drivers.link import DriverLink
from twindeck.twin.drivers.registry import Opener
from twindeck.twin.drivers.servo_commands import ServoCommands
from twindeck.twin.drivers.sightings import Sightings
from twindeck.twin.errors import InputError, listed
from twindeck.twin.meaning.live import LiveCheck
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Safety, Task

LOST = phrase("the connection to the robot is lost").template
_SILENT_PERIODS = 5
_LEAST_SILENCE = 0.25
_SAME_CLOCK = 0.25
_FIRST_READING_SECONDS = 10.0


class Hardware:
    """``outside`` is a plain stream from whatever knows where the objects are and how episodes end.

    Without ``safety`` it only watches. With a ``clock`` of its own, for simulated time, it starts no thread.
    """

    simulated = False

    def __init__(
        self,
        open_driver: Opener,
        arm: Arm,
        rate: float,
        outside: PlainStream | None = None,
        safety: Safety | None = None,
        clock: Callable[[], float] | None = None,
        task: Task | None = None,
    ) -> None:
        self._clock = clock or time.monotonic
        self.period, self.epoch, self._zero = 1 / rate, time.time(), self._clock()
        self.news: deque[Streamed] = deque(maxlen=1000)
        """From outside, on the agent's clock."""
        self._arm, self._outside = arm, outside
        self._places = {joint: index for index, joint in enumerate(arm.joints)}
        self._examined: Driver | None = None
        self._servo_driver: TakesServoTargets | None = None
        self._patience = max(_LEAST_SILENCE, _SILENT_PERIODS * self.period)
        self._interlock = Interlock(arm, safety, self.period, self._patience) if safety else None
        self._servos = ServoCommands(arm, self.period)
        self._offset, self._heard, self._warmed = math.nan, 0.0, -math.inf
        self._stamps = deque([-math.inf], maxlen=2)
        self._percept: Percept | None = None
        self._episodes = HardwareEpisodes(task, arm)
        self._sightings = Sightings(task)
        nothing = np.full(len(arm.joints), np.nan)
        self._last = Reading(0.0, nothing, nothing, nothing, fresh=False)
        # A gripper that the driver does not have is taken to be where it was told.
        self._assumed = arm.rest.copy() if safety else nothing.copy()
        self._assumed[: arm.chain] = np.nan
        self._command = arm.rest
        self._check = LiveCheck(arm, arm.joints, commanded=safety is not None)
        self._base = BaseReadings(arm) if arm.floating else None
        self._link = DriverLink(open_driver, arm.joints, threaded=clock is None)
        self._await_first_reading()

    def read(self) -> Reading:
        now = self._clock() - self._zero
        self._link.mend(now)
        driver, reading = self._link.driver, None
        try:
            if driver is not None and (reading := driver.read()) is not None:
                self._take(driver, reading, now)
        except Exception as error:  # whatever a driver raises, the robot must stop and say so
            reading = None
            self._lose(now, error)
        self._hear_outside(now, reading.news if reading else ())
        if self._base is not None:
            self._last = self._base.filled(self._last, now)
            if self._interlock is None:  # otherwise the controller streams it
                self.news.extend(self._base.take())
        writable = self._interlock is not None and self._interlock.writable(now)
        connected = self._link.driver is not None and now - self._heard <= self._patience
        own = self._last.inputs if connected else dict.fromkeys(self._last.inputs)
        inputs = {**own, **self._outside.inputs} if self._outside else own
        last = replace(self._last, percept=self._percept, fresh=reading is not None, writable=writable, inputs=inputs)
        last.draw = self._episodes.draw
        if connected:
            return last
        blocked = f"{LOST}: {self._link.cause}"[:1000] if self._link.cause else LOST
        return replace(last, time=max(now, last.time), blocked=blocked)

    def write(self, command: Floats) -> None:
        self._send(command, None)

    def damp(self, command: Floats, limp: Mask) -> None:
        """A driver that takes only positions is sent those at which the joints are, which resists their motion too."""
        self._send(command, limp)

    def _send(self, command: Floats, limp: Mask | None) -> None:
        """Only what the interlock admits goes to the robot."""
        now, driver = self._clock() - self._zero, self._link.driver
        if driver is None or self._interlock is None or not self._interlock.admit(now, command):
            return
        previous = self._interlock.previous
        self._assumed[self._arm.chain :] = command[self._arm.chain :]
        self._command = command
        try:
            if (servos := self._with_servos(driver)) is not None:
                servos.write_servos(self._servos.targets(command, previous, limp, self._columns(driver)))
            else:
                driver.write(command[self._columns(driver)])
        except Exception as error:  # as in read
            self._lose(now, error)

    def open_control(self) -> None:
        try:
            if isinstance(self._link.driver, ControlOnRequest):
                self._link.driver.open_control()
        except Exception as error:  # as in read
            self._lose(self._clock() - self._zero, error)

    def prepare_episode(self) -> bool:
        self._episodes.prepare(self._last.time)
        return False

    def may_begin(self) -> bool:
        return self._episodes.may_begin

    def criteria(self) -> dict[str, bool]:
        return self._episodes.criteria()

    def finished(self) -> bool:
        return self._episodes.finished(replace(self._last, percept=self._percept), self._command)

    def inject(self, fault: str, value: float, joint: str) -> None:
        raise InputError("this is not a simulation")

    def close(self) -> None:
        self._link.close()
        if self._outside is not None:
            self._outside.close()

    def _await_first_reading(self) -> None:
        chain = self._arm.joints[: self._arm.chain]
        while True:
            first = self.read()
            missing = [joint for joint, value in zip(chain, first.position, strict=False) if not np.isfinite(value)]
            if not missing:
                return
            if first.time > _FIRST_READING_SECONDS:
                self.close()
                silent = f"in {_FIRST_READING_SECONDS:g} s the robot has sent no position for {listed(missing, 8)}"
                raise InputError(self._link.cause or silent)
            time.sleep(self.period)

    def _with_servos(self, driver: Driver) -> TakesServoTargets | None:
        """The check against a protocol is too slow for every tick."""
        if driver is not self._examined:
            self._examined = driver
            self._servo_driver = driver if isinstance(driver, TakesServoTargets) else None
        return self._servo_driver

    def _columns(self, driver: Driver) -> list[int]:
        return [self._places[joint] for joint in driver.joints]

    def _lose(self, now: float, error: Exception) -> None:
        self._link.lose(now, error)
        if self._interlock is not None:
            self._interlock.interrupt()

    def _take(self, driver: Driver, reading: Reading, now: float) -> None:
        # One stamp that is zero, or far ahead, is no restart of the robot's clock.
        restarted = reading.time != 0 and reading.time < min(self._stamps) - _SAME_CLOCK
        if reading.time != 0:
            self._stamps.append(reading.time)
        self._last = self._arranged(reading, self._columns(driver), now)
        self._heard = now
        if self._base is not None:
            self._base.read(reading)
        if self._interlock is None:
            return
        if (reading.blocked and not self._arm.walks) or not reading.writable or restarted:
            self._interlock.interrupt()
        else:
            self._interlock.observe(now, self._last.position)

    def _arranged(self, reading: Reading, columns: list[int], now: float) -> Reading:
        def spread(values: Floats | None, rest: Floats | float = np.nan) -> Floats:
            whole = np.full(len(self._arm.joints), rest)
            whole[columns] = np.nan if values is None else values
            return whole

        if not abs(reading.time + self._offset - now) < _SAME_CLOCK:
            self._offset = now - reading.time
        moment = reading.time + self._offset if math.isfinite(reading.time) else now
        moment = max(moment, self._last.time + 1e-6)
        measured = self._check.positions(spread(reading.position))
        position = spread(measured[columns], self._assumed)
        velocity = self._check.speeds(spread(reading.velocity))
        velocity = np.where(np.isnan(velocity), (position - self._last.position) / (moment - self._last.time), velocity)
        if reading.temperature is not None and moment > self._warmed + 1:
            self._warmed = moment
            degrees = [each if abs(each) < 1e6 else None for each in spread(reading.temperature).tolist()]
            self.news.append(Temperatures(moment, degrees))
        effort = spread(reading.effort)
        if not reading.effort_is_torque:
            effort = self._check.efforts(moment, position, velocity, effort)
        command = self._check.angles(spread(reading.command))
        while self._check.notes:
            logging.getLogger(__name__).warning("Warning: %s", self._check.notes.popleft())
        return Reading(
            moment,
            position,
            np.nan_to_num(velocity),
            effort,
            blocked=reading.blocked,
            command=command,
            absent=[joint for joint in range(len(position)) if joint not in columns],
            inputs={name: None if value is None else bool(value) for name, value in reading.inputs.items()},
            effort_in_doubt=self._check.doubts_efforts,
        )

    def _hear_outside(self, now: float, own: Sequence[Received]) -> None:
        """Their clock is unknown, so each counts from when it arrives."""
        for message in (*own, *(self._outside.receive(0) if self._outside else ())):
            if isinstance(message, Percept):
                seen = msgspec.structs.replace(message, time=now, captured=now - (message.time - message.captured))
                self._percept = seen if self._interlock is None else self._sightings.whole(seen)
            elif isinstance(message, BaseMessage) and self._base is not None:
                self._base.hear(message)
            elif isinstance(message, EpisodeStarted | EpisodeEnded | BasePose):
                self.news.append(msgspec.structs.replace(message, time=now))
                self._episodes.hear(message)
