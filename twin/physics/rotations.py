"""Quaternions as MuJoCo has them: w, x, y, z."""

import math
from collections.abc import Sequence

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats


def about_z(angle: float) -> Floats:
    return np.array([math.cos(angle / 2), 0.0, 0.0, math.sin(angle / 2)])


def product(first: Floats, second: Floats) -> Floats:
    """The turn ``second``, followed in the world frame by ``first``."""
    result = np.empty(4)
    mujoco.mju_mulQuat(result, first, second)
    return result


def inverse(quaternion: Floats) -> Floats:
    return quaternion * (1, -1, -1, -1)


def quaternion_of_rpy(angles: Sequence[float]) -> Floats:
    """Roll, pitch and yaw, about the fixed x, y and z axes in turn."""
    quaternion = np.zeros(4)
    mujoco.mju_euler2Quat(quaternion, np.array(angles, float), "XYZ")
    return quaternion


def matrix_of(quaternion: Floats) -> Floats:
    flat = np.empty(9)
    mujoco.mju_quat2Mat(flat, quaternion / math.hypot(*quaternion.tolist()))
    return flat.reshape(3, 3)


def quaternion_of(matrix: Floats) -> Floats:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, matrix.ravel())
    return quaternion


def rotation_vector(quaternion: Floats) -> Floats:
    """The axis times the angle (rad), the short way round."""
    vector = np.empty(3)
    mujoco.mju_quat2Vel(vector, quaternion, 1.0)
    return vector


def quaternion_of_vector(vector: Floats | Sequence[float]) -> Floats:
    """The inverse of ``rotation_vector``."""
    quaternion = np.array([1.0, 0.0, 0.0, 0.0])
    mujoco.mju_quatIntegrate(quaternion, np.ascontiguousarray(vector, float), 1.0)
    return quaternion


def quarter_turn(angle: float) -> float:
    """The same angle modulo 90°, between -45° and 45°."""
    return (angle + math.pi / 4) % (math.pi / 2) - math.pi / 4


def yaw_of(rotation: Floats) -> float:
    """The heading of whichever of the x and y axes lies flatter, since a thing may rest on any face."""
    axis = 0 if abs(rotation.item(2, 0)) < 0.7 else 1
    return math.atan2(rotation.item(1, axis), rotation.item(0, axis))
