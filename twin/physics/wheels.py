"""The driven wheels of a base that rolls, and how their speeds and its velocity follow from each other."""

import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics import rotations

WHEEL_RADIUS = "wheel "
"""A model gives a wheel's radius in a custom numeric, whose name is this and then the joint's."""
_PARALLEL = 0.02  # rad between axles


@dataclass(frozen=True, eq=False)
class Wheels:
    """A velocity is forward and to the left (m/s), and turning (rad/s)."""

    joints: Indices  # places in ``Arm.joints``
    radii: Floats
    rolling: Floats  # (wheels, 3): their speeds for a velocity
    odometry: Floats  # (3, wheels): the velocity of the base's origin for their speeds, if none slips
    possible: Floats  # (3, 3): times a velocity, it leaves out what runs along parallel axles

    def fastest(self, limits: Floats) -> float:
        """The greatest speed of any wheel, within these limits on a velocity. The same holds for accelerations."""
        return float((np.abs(self.rolling) @ limits).max())


def wheel_radii(model: Any) -> dict[int, float]:
    """By joint."""
    numerics = [model.numeric(index) for index in range(model.nnumeric)]
    return {
        model.joint(each.name.removeprefix(WHEEL_RADIUS)).id: each.data.item(0)
        for each in numerics
        if each.name.startswith(WHEEL_RADIUS)
    }


def wheels_of(model: Any, base: int, ids: list[int]) -> Wheels | None:
    """``ids`` are the joints that have a servo."""
    by_joint = wheel_radii(model)
    own = [joint for joint in ids if joint in by_joint]
    if not own:
        return None
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    heading = rotations.matrix_of(rotations.about_z(_heading(model, base)))
    places = (data.xanchor[own] - data.xpos[base]) @ heading
    axles = data.xaxis[own] @ heading
    axles[:, 2] = 0
    axles /= np.linalg.norm(axles, axis=1, keepdims=True)
    radii = np.array([by_joint[joint] for joint in own])
    rolling = _along(np.cross(axles, [0, 0, 1]), places) / radii[:, None]
    possible = np.eye(3)
    known = rolling
    if np.abs(np.cross(axles, axles[0])).max() < _PARALLEL:
        possible -= np.outer(axles[0], axles[0])
        known = np.vstack([rolling, _along(axles[:1], places.mean(axis=0, keepdims=True))])
    odometry = np.linalg.pinv(known)[:, : len(own)]
    return Wheels(np.array([ids.index(joint) for joint in own]), radii, rolling, odometry, possible.round(9))


def centre_base(model: Any, base: int) -> None:
    """Puts a pinned base over the origin, facing along x. The model's frame is then the one that rides with it."""
    model.body_quat[base] = rotations.product(rotations.about_z(-_heading(model, base)), model.body_quat[base])
    model.body_pos[base, :2] = 0


def _heading(model: Any, base: int) -> float:
    rotation = rotations.matrix_of(model.body_quat[base])
    return math.atan2(rotation[1, 0], rotation[0, 0])


def _along(directions: Floats, places: Floats) -> Floats:
    """(places, 3): how fast each place moves in its direction, for each part of a velocity."""
    return np.column_stack([directions[:, :2], np.cross(places, directions)[:, 2]])
