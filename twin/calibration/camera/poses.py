"""Rigid poses as (..., 4, 4) arrays.

A step is six numbers in the parent's axes: a rotation vector about the pose's own origin, and then a shift.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from twindeck.twin.arrays import Floats


def posed(rotations: Floats, positions: Floats) -> Floats:
    poses = np.zeros((*rotations.shape[:-2], 4, 4))
    poses[..., :3, :3] = rotations
    poses[..., :3, 3] = positions
    poses[..., 3, 3] = 1
    return poses


def from_numbers(numbers: Floats) -> Floats:
    """From x, y, z, qx, qy, qz and qw. A quaternion may have any length but zero."""
    return posed(Rotation.from_quat(numbers[..., 3:]).as_matrix(), numbers[..., :3])


def quaternions(poses: Floats) -> Floats:
    """x, y, z and w, which is not negative."""
    return np.asarray(Rotation.from_matrix(poses[..., :3, :3], assume_valid=True).as_quat(canonical=True))


def inverse(poses: Floats) -> Floats:
    back = poses[..., :3, :3].mT
    return posed(back, -np.matvec(back, poses[..., :3, 3]))


def stepped(poses: Floats, steps: Floats) -> Floats:
    turns = Rotation.from_rotvec(steps[..., :3]).as_matrix()
    return posed(turns @ poses[..., :3, :3], poses[..., :3, 3] + steps[..., 3:])


def step_between(start: Floats, end: Floats) -> Floats:
    turns = Rotation.from_matrix(end[..., :3, :3] @ start[..., :3, :3].mT, assume_valid=True).as_rotvec()
    return np.concatenate([turns, end[..., :3, 3] - start[..., :3, 3]], axis=-1)


def angle_between(first: Floats, second: Floats) -> Floats:
    trace = np.einsum("...ij,...ij->...", first[..., :3, :3], second[..., :3, :3])
    return np.asarray(np.arccos(((trace - 1) / 2).clip(-1, 1)))


def lever(axes: Floats, arms: Floats) -> Floats:
    """(poses, 6, 6): the step of a pose, for a small step of a frame that carries it.

    The frame's step is in ``axes``, and the pose is ``arms`` away from the frame's origin.
    """
    axes = np.broadcast_to(axes, (len(arms), 3, 3))
    result = np.zeros((len(arms), 6, 6))
    result[:, :3, :3] = result[:, 3:, 3:] = axes
    result[:, 3:, :3] = np.cross(axes, arms[:, :, None], axis=1)
    return result


def nearest_rotations(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return np.asarray(left @ right)
