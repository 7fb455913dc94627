"""Many rotations at once: quaternions as w, x, y, z along the last axis. NaN passes through."""

from collections.abc import Iterable
from types import ModuleType
from typing import TypeVar

import numpy as np

from twindeck.twin.arrays import Floats

_Value = TypeVar("_Value", float, Floats)


def product(first: Floats, second: Floats) -> Floats:
    """The turn ``second``, followed in the world frame by ``first``."""
    a, b, c, d = first.T
    w, x, y, z = second.T
    return np.array(
        [
            a * w - b * x - c * y - d * z,
            a * x + b * w + c * z - d * y,
            a * y - b * z + c * w + d * x,
            a * z + b * y - c * x + d * w,
        ]
    ).T


def of_rotation_vectors(vectors: Floats) -> Floats:
    half = np.linalg.norm(vectors, axis=-1, keepdims=True) / 2
    return np.concatenate([np.cos(half), vectors * np.sinc(half / np.pi) / 2], axis=-1)


def tilts(turns: Floats) -> Floats:
    """The angles (rad) between their z axes and the vertical."""
    return np.asarray(tilt(np, *turns.T))


def travels(states: Floats) -> Floats:
    """(states, 3): ``base.travel_of`` for each."""
    return np.column_stack(travel(np, states[:, 3:].T))


def tilt(maths: ModuleType, w: _Value, x: _Value, y: _Value, z: _Value) -> _Value:
    """This and the next two take arrays with ``numpy``, or plain numbers with ``math``, which is quicker for one."""
    angle: _Value = 2 * maths.atan2(maths.hypot(x, y), maths.hypot(w, z))
    return angle


def heading(maths: ModuleType, w: _Value, x: _Value, y: _Value, z: _Value) -> _Value:
    angle: _Value = maths.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return angle


def travel(maths: ModuleType, motion: Iterable[_Value]) -> list[_Value]:
    """``motion`` is a base's state without its position."""
    w, x, y, z, east, north, _, about_x, about_y, about_z = motion
    angle = heading(maths, w, x, y, z)
    cosine, sine = maths.cos(angle), maths.sin(angle)
    turn = 2 * (x * z - w * y) * about_x + 2 * (y * z + w * x) * about_y + (w * w - x * x - y * y + z * z) * about_z
    return [cosine * east + sine * north, cosine * north - sine * east, turn]


def rotated(turns: Floats, vectors: Floats) -> Floats:
    twice = 2 * np.cross(turns[..., 1:], vectors)
    return np.asarray(vectors + turns[..., :1] * twice + np.cross(turns[..., 1:], twice))


def rotation_vectors(turns: Floats) -> Floats:
    """The short way round."""
    half = np.arctan2(np.linalg.norm(turns[..., 1:], axis=-1, keepdims=True), np.abs(turns[..., :1]))
    return np.asarray(np.copysign(2.0, turns[..., :1]) * turns[..., 1:] / np.sinc(half / np.pi))


def of_rpy(angles: Floats) -> Floats:
    """(turns, 3): roll, pitch and yaw, about the fixed x, y and z axes in turn."""
    roll, pitch, yaw = (of_rotation_vectors(angles * axis) for axis in np.eye(3))
    return product(yaw, product(pitch, roll))
