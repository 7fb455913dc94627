"""What ROS 2 tells of a base that moves: ``sensor_msgs/Imu`` and ``nav_msgs/Odometry``."""

import math
from typing import Any

import numpy as np

from twindeck.comms.messages import BasePose, Imu, Quaternion, Vector, vector_of
from twindeck.twin.physics.rotations import matrix_of

_NOT_MEASURED = -1.0  # at the start of a covariance


def imu_of(message: Any, frame: str) -> Imu:
    """It is mounted at that ``frame`` of the model."""
    return Imu(
        stamp_of(message),
        None if message.orientation_covariance[0] == _NOT_MEASURED else _quaternion(message.orientation),
        None if message.angular_velocity_covariance[0] == _NOT_MEASURED else _vector(message.angular_velocity),
        None if message.linear_acceleration_covariance[0] == _NOT_MEASURED else _vector(message.linear_acceleration),
        frame,
    )


def pose_of(odometry: Any) -> BasePose | None:
    """Its twist is in the base's own frame. One that is all zeros was not filled in, or else the poses tell as much."""
    pose, twist = odometry.pose.pose, odometry.twist.twist
    position = _vector(pose.position)
    orientation = _quaternion(pose.orientation)
    if position is None or orientation is None:
        return None
    linear = _vector(twist.linear)
    angular = _vector(twist.angular)
    if linear is None or angular is None or not any((*linear, *angular)):
        return BasePose(stamp_of(odometry), position, orientation)
    velocity = vector_of(matrix_of(np.roll(orientation, 1)).dot(linear).tolist())
    return BasePose(stamp_of(odometry), position, orientation, velocity, angular)


def stamp_of(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def _vector(given: Any) -> Vector | None:
    return vector_of([given.x, given.y, given.z])


def _quaternion(given: Any) -> Quaternion | None:
    size = math.hypot(given.x, given.y, given.z, given.w)
    return (given.x / size, given.y / size, given.z / size, given.w / size) if 0 < size < 1e6 else None
