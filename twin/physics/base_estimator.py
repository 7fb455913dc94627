"""The state of a base that moves, from whatever tells of it: its pose, an IMU, foot contacts, and the joints.

What is measured stands. Without a pose, the tilt is the IMU's, the height is that of the legs on a level floor, and the
velocity is a complementary filter of the accelerometer and of how the feet or wheels on the ground carry the base.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from twindeck.comms.messages import BaseMessage, BasePose, Contacts, Imu
from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.attitude import GRAVITY, Attitude
from twindeck.twin.physics.base import heading_of, tilt_of
from twindeck.twin.physics.feet import Feet, Footprint
from twindeck.twin.physics.geometry import floor_height
from twindeck.twin.physics.imu_mounts import ImuMounts

LASTS = 0.6
"""Seconds after which a measurement says nothing of the present."""
_POSE_LASTS = 0.03  # s, after which the IMU and the legs go on from a pose
_DIFFERENCE_SECONDS = 0.009  # the least over which poses give a velocity
_FASTEST = 30.0  # m/s. A pose that moves faster has been put elsewhere by its localiser.
_LEGS_SECONDS = 0.02  # the velocity's time constant, without an accelerometer
_FUSED_SECONDS = 0.1  # and with one
_IMPACT_SECONDS = 0.005  # how long a footfall's lasts
_SLIDING = 0.5  # m/s
_LEAST_TRUST = 0.1
_UPRIGHT = 0.5  # rad


class _SensorState(NamedTuple):
    """``place`` and ``velocity`` are the sensor's, in the world, and ``axes`` the base's."""

    time: float
    footprint: Footprint
    axes: Floats
    place: Floats
    velocity: Floats


class BaseEstimator:
    def __init__(self, arm: Arm) -> None:
        self.feet = Feet(arm)
        self.mounts = ImuMounts(arm)
        self._floor = floor_height(arm.model)
        self._rest = arm.rest
        self._pose: BasePose | None = None
        self._imu: Imu | None = None
        self._contacts: Contacts | None = None
        self.has_news = False
        self.restart()

    def restart(self) -> None:
        """What comes next does not go on from what came before."""
        self._attitude = Attitude()
        self._poses: deque[tuple[float, Floats]] = deque()
        self._lift: float | None = None
        self._ground = self._floor
        self._heading_offset = 0.0
        self._began = -math.inf
        self._turned: tuple[float, Floats, Floats] | None = None
        """By the IMU: the time, the base's quaternion and its angular velocity."""
        self._last: _SensorState | None = None

    def hear(self, message: BaseMessage) -> None:
        """An IMU at a frame that the model lacks, or with nothing to tell the vertical by, says nothing."""
        if isinstance(message, BasePose):
            self._pose = message
            self.has_news = True
            if message.contacts is not None:
                self._contacts = Contacts(message.time, message.contacts)
        elif isinstance(message, Contacts):
            self._contacts = message
        elif message.frame in self.mounts and (any(message.orientation or ()) or message.acceleration):
            self._imu = message
            self.has_news = True

    def at(self, time: float, position: Floats) -> BasePose | None:
        """With the joints at ``position``. None unless something new was heard, and tells how the base is turned."""
        pose, imu = self._pose, self._imu
        self._pose = self._imu = None
        self.has_news = False
        position = np.where(np.isfinite(position), position, self._rest)
        if imu is not None and abs(time - imu.time) < LASTS:
            orientation, spin = self._attitude.of_base(imu, self.mounts.pose(imu.frame, position)[1])
            self._turned = None if np.isnan(orientation[0]) else (imu.time, orientation, spin)
        else:
            imu = None
        if self._turned and abs(time - self._turned[0]) > LASTS:
            self._turned = None
        contacts = self._contacts
        touching = contacts.touching if contacts and abs(time - contacts.time) < LASTS else None
        if pose is not None and abs(time - pose.time) < LASTS and (any(pose.orientation) or self._turned):
            state = self._completed(pose, position)
            return BasePose.of(pose.time, state.tolist(), touching, estimated=pose.estimated)
        since_pose = time - self._poses[-1][0] if self._poses else math.inf
        if imu is None or self._turned is None or since_pose < _POSE_LASTS:
            return None
        state = self._estimated(time, imu, *self._turned[1:], position, touching)
        return BasePose.of(time, state.tolist(), touching, estimated=since_pose > LASTS)

    def _completed(self, pose: BasePose, position: Floats) -> Floats:
        """Odometry is often level, or counts its height from where the base began."""
        state = np.array(pose.state)
        state[3:7] /= math.hypot(*pose.orientation) or 1.0
        is_level = not (state[4] or state[5])
        if self._turned:
            _, orientation, spin = self._turned
            if state[3:7].any():
                self._heading_offset = heading_of(state) - heading_of(np.append(state[:3], orientation))
            if is_level:
                state[3:7] = rotations.product(rotations.about_z(self._heading_offset), orientation)
            if (is_level or np.isnan(state[10])) and not np.isnan(spin[0]):
                state[10:] = spin
        if self._lift is None or (pose.position[2] == 0 and is_level):
            self.feet.place(position, state[3:7])
            sunk = self._floor + self.feet.height - state[2]
            self._lift = sunk if sunk > self.feet.height / 2 and (is_level or tilt_of(state) < _UPRIGHT) else 0.0
        state[2] += self._lift
        self._fill_velocities(pose.time, state)
        self._last = None
        return state

    def _fill_velocities(self, time: float, state: Floats) -> None:
        poses = self._poses
        while poses and (not 0 < time - poses[0][0] < LASTS or time - poses[-1][0] <= 0):
            poses.popleft()
        while len(poses) > 1 and time - poses[1][0] >= _DIFFERENCE_SECONDS:
            poses.popleft()
        if poses and np.isnan(state[7] + state[10]):
            then, before = poses[0]
            turn = rotations.rotation_vector(rotations.product(rotations.inverse(before[3:7]), state[3:7]))
            speeds = np.append(state[:3] - before[:3], turn) / (time - then)
            if math.hypot(*speeds[:3]) < _FASTEST:
                state[7:] = np.where(np.isnan(state[7:]), speeds, state[7:])
        poses.append((time, state))

    def _estimated(
        self,
        time: float,
        imu: Imu,
        orientation: Floats,
        spin: Floats,
        position: Floats,
        touching: tuple[str, ...] | None,
    ) -> Floats:
        """The filter follows the sensor, since that is the point whose acceleration is known."""
        orientation = rotations.product(rotations.about_z(self._heading_offset), orientation)
        spin = np.nan_to_num(spin)
        axes = rotations.matrix_of(orientation)
        mount, turn = self.mounts.pose(imu.frame, position)
        lever = axes @ mount
        swing = axes @ np.cross(spin, mount)
        self.feet.place(position, orientation)
        footprint = self.feet.footprint(lever)
        if self._last is not None and 0 < time - self._last.time < LASTS:
            then, before, turned, place, velocity = self._last
            if imu.angular_velocity and time - then < _IMPACT_SECONDS:  # over so short a step, the gyro is the surer
                step = rotations.matrix_of(rotations.quaternion_of_vector(spin * (then - time)))
                before = before.turned(axes @ step @ turned.T)
            force = axes @ rotations.matrix_of(turn) @ imu.acceleration if imu.acceleration else None
            carried = self.feet.carried(before, footprint, touching)
            velocity = _filtered(velocity, time - then, carried, force, time - self._began)
            place = place + velocity * (time - then)
        elif self._last is None and self._poses and time - self._poses[-1][0] < LASTS:
            then, state = self._poses[-1]
            velocity = np.nan_to_num(state[7:10]) + swing
            place = state[:3] + lever + velocity * (time - then)
        else:
            self._began = time
            velocity = swing
            place = self._last.place if self._last else lever + (self._poses[-1][1][:3] if self._poses else 0)
        if self._last is None:  # a pose may have been on another floor than the model's
            self._ground = place[2] - lever[2] - self.feet.height if self._poses else self._floor
        place = np.append(place[:2], self._ground + self.feet.height + lever[2])
        self._last = _SensorState(time, footprint, axes, place, velocity)
        return np.concatenate([place - lever, orientation, velocity - swing, spin])


def _filtered(velocity: Floats, seconds: float, carried: Floats, force: Floats | None, settled: float) -> Floats:
    """``carried`` is how far each foot says that the sensor has moved, and ``force`` what it feels, in the world.

    A foot that lands, lifts or slides disagrees with the accelerometer, and so counts for less. That is once the filter
    has run for some seconds, ``settled``, since it begins without knowing the velocity.
    """
    if force is not None:
        velocity = velocity + (force - (0, 0, GRAVITY)) * seconds
    if not len(carried):
        return velocity
    gaps = carried / seconds - velocity
    weights = 1 / (1 + (gaps**2).sum(axis=1) / _SLIDING**2)
    gap = weights**2 @ gaps / (weights**2).sum()
    if force is None or settled < _FUSED_SECONDS:
        return np.asarray(velocity + gap * (1 - math.exp(-seconds / _LEGS_SECONDS)))
    # An accelerometer that is read seldom misses the impacts, and so is worth less.
    lag = _FUSED_SECONDS * min(1.0, _IMPACT_SECONDS / seconds)
    return np.asarray(velocity + gap * (1 - math.exp(-max(weights.max(), _LEAST_TRUST) * seconds / lag)))
