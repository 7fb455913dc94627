"""What a robot with a moving base stands on: its feet, or its wheels."""

import itertools
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import ground_pairs
from twindeck.twin.physics.scene_state import SceneState

_LOW = 0.25  # of the way from the robot's lowest point up to its base
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_DIRECTIONS = np.array(list(itertools.product(range(-3, 4), repeat=3)))
"""A mesh is taken as its furthest vertex in each of these."""
_Shape = mujoco.mjtGeom


class Feet:
    """The last link of each limb that reaches the floor in the model's own pose.

    Each shape that can touch the ground is taken as a few balls, such as a box's corners. After ``place``, all
    positions are from the base's origin, along the world's axes.
    """

    def __init__(self, arm: Arm) -> None:
        self._arm = free = SceneState.of(arm.mjcf).arm
        model = free.model
        self._data = mujoco.MjData(model)
        self._orientation: Floats = self._data.joint(model.body_jntadr[free.base]).qpos[3:]
        self._data.joint(model.body_jntadr[free.base]).qpos[:3] = 0
        geoms = sorted({own for own, _ in ground_pairs(model, free.base)})
        balls = [_balls(model, geom) for geom in geoms]
        self._geoms = np.repeat(geoms, [len(each) for each in balls]).astype(np.intp)
        self._offsets, radii = np.hsplit(np.concatenate([np.zeros((0, 4)), *balls]), [3])
        self._radii = radii[:, 0]
        self._links = model.body_weldid[model.geom_bodyid[self._geoms]]
        self.place(free.rest, self._orientation.copy())
        inner = {int(model.body_weldid[model.body_parentid[body]]) for body in model.jnt_bodyid}
        low = self._links[self._bottoms[:, 2] <= -(1 - _LOW) * self.height]
        self.bodies = [link for link in dict.fromkeys(low.tolist()) if link not in inner]
        self.names: tuple[str, ...] = tuple(model.body(body).name or f"foot {body}" for body in self.bodies)
        self._others = np.where(self._links == np.array(self.bodies)[:, None], 0.0, np.inf)
        self._of_body = {
            model.body(body).name: self.bodies.index(link)
            for body, link in enumerate(model.body_weldid.tolist())
            if link in self.bodies
        }

    def place(self, position: Floats, orientation: Floats) -> None:
        data = self._data
        self._arm.pose(data.qpos, position)
        self._orientation[:] = orientation
        mujoco.mj_kinematics(self._arm.model, data)
        turned = np.einsum("nij,nj->ni", data.geom_xmat[self._geoms].reshape(-1, 3, 3), self._offsets)
        self._bottoms: Floats = data.geom_xpos[self._geoms] + turned
        self._bottoms[:, 2] -= self._radii

    @property
    def height(self) -> float:
        """Of the base above the robot's lowest point, which after a fall is no foot's."""
        return -float(self._bottoms[:, 2].min(initial=0.0))

    def soles(self) -> Floats:
        """(feet, 3): the lowest point of each."""
        return self._bottoms[np.argmin(self._bottoms[:, 2] + self._others, axis=1)] if self.bodies else np.zeros((0, 3))

    def flags(self, touching: tuple[str, ...]) -> list[float]:
        """1 for each foot that has one of these bodies, and 0 for the others."""
        down = set(map(self._of_body.get, touching))
        return [float(foot in down) for foot in range(len(self.names))]


def _balls(model: Any, geom: int) -> Floats:
    """(balls, 4): centre in the geom's frame, and radius."""
    size = model.geom_size[geom]
    shape = _Shape(model.geom_type[geom])
    if shape == _Shape.mjGEOM_CAPSULE or (shape == _Shape.mjGEOM_CYLINDER and size[1] > size[0]):
        reach = size[1] if shape == _Shape.mjGEOM_CAPSULE else size[1] - size[0]
        return np.array([[0, 0, reach, size[0]], [0, 0, -reach, size[0]]])
    if shape in (_Shape.mjGEOM_SPHERE, _Shape.mjGEOM_CYLINDER):  # an upright wheel rolls as a ball does
        return np.array([[0, 0, 0, size[0]]])
    points = size * (_CORNERS if shape == _Shape.mjGEOM_BOX else np.concatenate([np.eye(3), -np.eye(3)]))
    if shape == _Shape.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        points = vertices[np.unique(np.argmax(vertices @ _DIRECTIONS.T, axis=0))]
    return np.column_stack([points, np.zeros(len(points))])
