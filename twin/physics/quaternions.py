"""Many rotations at once: quaternions as w, x, y, z along the last axis. NaN passes through."""

import numpy as np

from twindeck.twin.arrays import Floats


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
    w, x, y, z = turns.T
    return np.asarray(2 * np.arctan2(np.hypot(x, y), np.hypot(w, z)))


def travels(states: Floats) -> Floats:
    """(states, 3): ``base.travel_of`` for each."""
    w, x, y, z, east, north, _, about_x, about_y, about_z = states[:, 3:].T
    heading = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    cosine, sine = np.cos(heading), np.sin(heading)
    turn = 2 * (x * z - w * y) * about_x + 2 * (y * z + w * x) * about_y + (w * w - x * x - y * y + z * z) * about_z
    return np.column_stack([cosine * east + sine * north, cosine * north - sine * east, turn])


def inverse(turns: Floats) -> Floats:
    return turns * (1, -1, -1, -1)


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
