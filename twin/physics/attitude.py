"""How a base is turned, by its IMU."""

import math

import numpy as np

from twindeck.comms.messages import Imu
from twindeck.twin.arrays import Floats
from twindeck.twin.physics import quaternions, rotations

GRAVITY = 9.81  # m/s²
_LEVELLING_SECONDS = 5.0  # the time constant with which the accelerometer corrects the gyro
_WITHOUT_GYRO_SECONDS = 0.3
_LONGEST_STEP = 0.6  # s
_HARDEST = 0.7  # of gravity, sideways. An impact counts for no more


class Attitude:
    """An IMU's own orientation stands. Without one, a complementary filter levels the integrated gyro by gravity.

    The heading is then the gyro's alone, from zero. ``quaternion`` is the sensor's, and NaN until it is known.
    """

    def __init__(self) -> None:
        self.quaternion: Floats = np.full(4, np.nan)
        self._levelled = 0.0
        self._before: tuple[float, Floats, Floats] | None = None

    def of_base(self, imu: Imu, turn: Floats) -> tuple[Floats, Floats]:
        """The base's quaternion and its own angular velocity. ``turn`` is the sensor's quaternion in the base."""
        then, orientation, turned = self._before or (-math.inf, self.quaternion, turn)
        seconds = imu.time - then if 0 < imu.time - then < _LONGEST_STEP else 0.0
        if imu.orientation and any(imu.orientation):
            x, y, z, w = imu.orientation
            self.quaternion = np.array([w, x, y, z]) / math.hypot(w, x, y, z)
        elif imu.acceleration:
            self._filter(imu, np.array(imu.acceleration), seconds, turn)
        now = rotations.product(self.quaternion, rotations.inverse(turn))
        spin = np.full(3, np.nan)
        if imu.angular_velocity:
            own = np.array(imu.angular_velocity)
            if seconds and turned is not turn:  # joints turn it against the base
                own -= _between(turned, turn) / seconds
            spin = rotations.matrix_of(turn) @ own
        elif seconds and not np.isnan(orientation[0]):
            spin = _between(orientation, now) / seconds
        self._before = imu.time, now, turn
        return now, spin

    def _filter(self, imu: Imu, force: Floats, seconds: float, turn: Floats) -> None:
        size = math.hypot(*force)
        if np.isnan(self.quaternion[0]):
            if abs(size / GRAVITY - 1) < 0.5:
                x, y, z = rotations.matrix_of(turn) @ force
                level = rotations.quaternion_of_rpy([math.atan2(y, z), math.atan2(-x, math.hypot(y, z)), 0.0])
                self.quaternion = rotations.product(level, turn)
            return
        step = np.multiply(imu.angular_velocity or (0.0, 0.0, 0.0), seconds)
        quaternion = rotations.product(self.quaternion, quaternions.of_rotation_vectors(step))
        # At first it is the plain mean of what was felt, so that a bad first reading soon counts for little.
        self._levelled += seconds
        lag = min(self._levelled + seconds, _LEVELLING_SECONDS if imu.angular_velocity else _WITHOUT_GYRO_SECONDS)
        east, north, _ = rotations.matrix_of(quaternion) @ force / GRAVITY
        error = np.array([north, -east, 0.0]) / max(math.hypot(east, north) / _HARDEST, 1.0)
        correction = error * min(seconds / (lag or 1.0), 1.0)
        quaternion = rotations.product(quaternions.of_rotation_vectors(correction), quaternion)
        self.quaternion = quaternion / math.hypot(*quaternion)


def _between(first: Floats, second: Floats) -> Floats:
    """The rotation vector from one to the other, in their own frame."""
    return rotations.rotation_vector(rotations.product(rotations.inverse(first), second))
