"""The state of a real robot's moving base, from what its driver or a stream from outside gives."""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from twindeck.comms.messages import BaseMessage, BasePose, Contacts, Imu
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base_estimator import BaseEstimator

_STALE_SECONDS = 0.1
_STREAMED_SECONDS = 0.009
_MOVED = 0.02  # rad
_ROLLED = 0.25  # m, which leaves time for a pose that is renewed a few times a second


class BaseReadings:
    """The sender's clock is not known, so each measurement counts from the reading that follows it."""

    def __init__(self, arm: Arm) -> None:
        self._estimator = BaseEstimator(arm)
        self._walks = arm.walks
        self._wheels = arm.wheels
        self._angles = np.zeros(len(arm.wheels.joints) if arm.wheels else 0)
        """The wheels', which never wrap."""
        self._heard: dict[type, BaseMessage] = {}
        self._changed: dict[type, tuple[BaseMessage, Floats]] = {}
        """Each kind's last news, without its time, and how far the robot had got then."""
        self._pose: BasePose | None = None
        self._imu: Imu | None = None
        self._sensed = -math.inf
        self._found = -math.inf
        self._sampled = -math.inf
        self._streamed = -math.inf

    def read(self, reading: Reading) -> None:
        """As the driver gave it. Raises InputError for an IMU that the model has no place for."""
        if reading.base is not None and np.isfinite(reading.base[:3]).all():
            self.hear(BasePose.of(0.0, reading.base.tolist()))
        if reading.contacts is not None:
            self.hear(Contacts(0.0, reading.contacts))
        for imu in (each for each in (reading.imu, *reading.news) if isinstance(each, Imu)):
            if imu.frame not in (mounts := self._estimator.mounts):
                raise InputError(f"the model has no site or body {imu.frame!r} for the IMU; try {listed(mounts.usual)}")
            self.hear(imu)

    def hear(self, message: BaseMessage) -> None:
        """An IMU's reading that comes again, with the same stamp, is not new."""
        if isinstance(message, Imu):
            if message.time and message == self._imu:
                return
            self._imu = message
        self._heard[type(message)] = message

    def filled(self, reading: Reading, now: float) -> Reading:
        """A reading in the model's joints, with the base unless what is known of it has gone stale."""
        if reading.time > self._sampled:
            self._sampled = reading.time
            progress = self._progress(reading.position)
            news = [each for each in self._heard.values() if not self._is_frozen(each, progress)]
            self._sensed = now if any(isinstance(each, Imu) for each in news) else self._sensed
            for message in news:
                if self._lacks_its_tilt(message, now):
                    continue
                self._estimator.hear(structs.replace(message, time=reading.time))
            self._heard = {}
            if pose := self._estimator.at(reading.time, reading.position):
                self._pose = pose
                self._found = now
        if self._pose is None or now - self._found > _STALE_SECONDS:
            return replace(reading, base=None, contacts=None)
        state = np.nan_to_num(self._pose.state)  # the very first pose tells no speed
        return replace(reading, base=state, contacts=self._pose.contacts, base_estimated=self._pose.estimated)

    def _is_frozen(self, message: BaseMessage, progress: Floats) -> bool:
        """A sensor that says exactly the same while the robot moves has stopped, whatever its stamps say."""
        if not isinstance(message, BasePose) and (not self._walks or isinstance(message, Contacts)):
            return False
        values = structs.replace(message, time=0.0)
        before, then = self._changed.get(type(message), (None, progress))
        if values != before:
            self._changed[type(message)] = values, progress
        return values == before and bool((np.abs(progress - then) > 1).any())

    def _progress(self, position: Floats) -> Floats:
        """Of each of a walker's joints, or of each wheel. A change of 1 has to show in the base's sensors."""
        if self._wheels is None:
            return position / _MOVED
        turned = (position[self._wheels.joints] - self._angles + np.pi) % (2 * np.pi) - np.pi
        self._angles = self._angles + np.nan_to_num(turned)
        return self._angles * self._wheels.radii / _ROLLED

    def _lacks_its_tilt(self, message: BaseMessage, now: float) -> bool:
        """Level odometry would go on showing a walker upright after its IMU has failed."""
        is_level = isinstance(message, BasePose) and not any(message.orientation[:2])
        return is_level and self._walks and self._imu is not None and now - self._sensed > _STALE_SECONDS / 2

    def take(self) -> list[BasePose]:
        """The newest state, if it is due to be streamed."""
        if self._pose is None or self._pose.time < self._streamed + _STREAMED_SECONDS:
            return []
        self._streamed = self._pose.time
        return [self._pose]
