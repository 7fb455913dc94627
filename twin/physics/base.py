"""The base of a robot that walks or rolls.

Its state is 13 numbers, as a free joint has them: position and orientation (w, x, y, z) in the world, linear velocity
in the world, and angular velocity in its own frame.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics import quaternions, rotations
from twindeck.twin.physics.arm import Arm


def tilt_of(state: Floats) -> float:
    """The angle (rad) between its own z axis and the vertical."""
    turn: list[float] = state[3:7].tolist()
    return quaternions.tilt(math, *turn)


def heading_of(state: Floats) -> float:
    turn: list[float] = state[3:7].tolist()
    return quaternions.heading(math, *turn)


def travel_of(state: Floats) -> Floats:
    """Its speeds forward and to the left (m/s), and its rate of turn (rad/s), as a velocity command has them."""
    return np.array(quaternions.travel(math, state[3:].tolist()))


def advanced(state: Floats, seconds: float) -> Floats:
    """Carried on, or back, at whichever of its speeds are known."""
    steps = np.nan_to_num(state[7:]) * seconds
    orientation = rotations.product(state[3:7], rotations.quaternion_of_vector(steps[3:]))
    return np.concatenate([state[:3] + steps[:3], orientation, state[7:]])


def ground_pairs(model: Any, base: int) -> list[tuple[int, int]]:
    """Each geom of the robot on that ``base`` body that can touch a fixed one, with that one."""
    own = np.flatnonzero(model.body_rootid[model.geom_bodyid] == base)
    fixed = np.flatnonzero(model.body_weldid[model.geom_bodyid] == 0)
    kinds, likes = model.geom_contype, model.geom_conaffinity
    colliding = (kinds[own, None] & likes[fixed]) | (likes[own, None] & kinds[fixed])
    pairs = [(int(own[row]), int(fixed[column])) for row, column in np.argwhere(colliding)]
    for first, second in zip(model.pair_geom1.tolist(), model.pair_geom2.tolist(), strict=True):
        pairs += [(one, other) for one, other in ((first, second), (second, first)) if one in own and other in fixed]
    return pairs


class FloatingBase:
    """In the ``data`` of an arm whose free bodies are free."""

    def __init__(self, arm: Arm, data: Any) -> None:
        self._data = data
        model = arm.model
        joint = data.joint(model.body_jntadr[arm.base])
        self._pose: Floats = joint.qpos
        self._speeds: Floats = joint.qvel
        self._heights: Floats = data.geom_xpos[:, 2]
        self._own = (model.body_rootid[model.geom_bodyid] == arm.base).tolist()
        self._body_names = [model.body(body).name for body in model.geom_bodyid]
        self.geoms: Indices = np.unique([own for own, _ in ground_pairs(model, arm.base)]).astype(np.intp)
        """Those of the robot that can touch the ground."""

    def state(self) -> Floats:
        state = np.empty(13)
        state[:7] = self._pose
        state[7:] = self._speeds
        return state

    def place(self, state: Sequence[float] | Floats) -> None:
        """Without speeds, it is at rest."""
        self._pose[:] = state[:7]
        self._speeds[:] = state[7:] if len(state) > 7 else 0

    def height(self) -> float:
        """Above the lowest of its shapes, so it holds on any ground. The frames have to be up to date."""
        own: float = self._pose.item(2)
        heights: list[float] = self._heights[self.geoms].tolist()
        return own - min([own, *heights])

    def contacts(self) -> tuple[str, ...]:
        """The names of the robot's bodies that touch anything else, in a simulation that is stepped."""
        own = self._own
        pairs = self._data.contact.geom.tolist()
        return tuple(
            sorted({self._body_names[one if own[one] else other] for one, other in pairs if own[one] != own[other]})
        )
