"""What a robot with a moving base stands on: its feet, or its wheels."""

import itertools
import re
from typing import Any, NamedTuple

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import ground_pairs
from twindeck.twin.physics.scene_state import SceneState

_LOW = 0.25  # of the way from the robot's lowest point up to its base
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_DIRECTIONS = np.array(list(itertools.product(range(-3, 4), repeat=3)))
"""A mesh is taken as its furthest vertex in each of these."""
_Shape = mujoco.mjtGeom
_BEARING = 0.015  # m above the robot's lowest point
_FOOT_WORDS = ("foot", "feet", "leg", "toe", "sole", "ankle", "wheel", "link")
_SIDES = {"left": "l", "right": "r", "front": "f", "fore": "f", "rear": "h", "hind": "h", "back": "h"}
_SIDES |= {"l": "l", "r": "r", "fl": "fl", "lf": "fl", "fr": "fr", "rf": "fr"}
_SIDES |= dict.fromkeys(("rl", "hl", "lh", "bl"), "hl") | dict.fromkeys(("rr", "hr", "rh", "br"), "hr")


class Footprint(NamedTuple):
    """Of each ball's shape, from one point of the robot and along the world's axes."""

    origins: Floats
    axes: Floats
    bottoms: Floats

    def turned(self, matrix: Floats) -> "Footprint":
        return Footprint(self.origins @ matrix.T, matrix @ self.axes, self.bottoms @ matrix.T)


class Feet:
    """The last link of each limb that reaches the floor in the model's own pose.

    Each shape that can touch the ground is taken as a few balls or points, such as a box's corners. After ``place``,
    all positions are from the base's origin, along the world's axes.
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
        self._offsets, self._radii = np.hsplit(np.concatenate([np.zeros((0, 6)), *balls]), [3])
        self._links = model.body_weldid[model.geom_bodyid[self._geoms]]
        self.place(free.rest, self._orientation.copy())
        inner = {int(model.body_weldid[model.body_parentid[body]]) for body in model.jnt_bodyid}
        low = self._links[self._bottoms[:, 2] <= -(1 - _LOW) * self.height]
        driven = [link for link in dict.fromkeys(low.tolist()) if any(free.moves(joint, link) for joint in free.ids)]
        self.bodies = [link for link in driven if link not in inner]
        self.names: tuple[str, ...] = tuple(model.body(body).name or f"foot {body}" for body in self.bodies)
        self._others = np.where(self._links == np.array(self.bodies)[:, None], 0.0, np.inf)
        parts = [(model.body(body).name, body) for body in range(model.nbody)]
        parts += [(model.geom(geom).name, body) for geom, body in enumerate(model.geom_bodyid)]
        parts += [(model.site(site).name, body) for site, body in enumerate(model.site_bodyid)]
        parts += [(group.name, group.body) for group in free.groups]
        links = {name.lower(): int(model.body_weldid[body]) for name, body in parts if name}
        self._named = {name: self.bodies.index(link) if link in self.bodies else None for name, link in links.items()}
        soles = self.soles() @ rotations.matrix_of(self._orientation)
        ahead = soles[:, 0] > soles[:, 0].sum() / (len(soles) or 1)
        self._sides = [
            {"f" if front else "h", "l" if y > 0 else "r"} for front, y in zip(ahead, soles[:, 1], strict=True)
        ]

    def place(self, position: Floats, orientation: Floats) -> None:
        data = self._data
        self._arm.pose(data.qpos, position)
        self._orientation[:] = orientation
        mujoco.mj_kinematics(self._arm.model, data)
        axes = data.geom_xmat[self._geoms].reshape(-1, 3, 3)
        up = self._radii * axes[:, 2]
        lowest = self._offsets - self._radii * up / np.sqrt((up * up).sum(axis=1, keepdims=True) + 1e-30)
        self._bottoms: Floats = data.geom_xpos[self._geoms] + np.einsum("nij,nj->ni", axes, lowest)

    @property
    def height(self) -> float:
        """Of the base above the robot's lowest point, which after a fall is no foot's."""
        return -float(self._bottoms[:, 2].min(initial=0.0))

    def soles(self) -> Floats:
        """(feet, 3): the lowest point of each."""
        return self._bottoms[np.argmin(self._bottoms[:, 2] + self._others, axis=1)] if self.bodies else np.zeros((0, 3))

    def called(self, name: str) -> int | None:
        """The foot that has a body, shape or site of that name, or else the only one on the sides that it names."""
        name = name.lower()
        if name in self._named:
            return self._named[name]
        words = re.findall("[a-z]+", name)
        sides = {side for word in words if word not in _FOOT_WORDS for side in _SIDES.get(word, "?")}
        fitting = [foot for foot, own in enumerate(self._sides) if sides and sides <= own]
        return fitting[0] if len(fitting) == 1 else None

    def flags(self, touching: tuple[str, ...]) -> list[float]:
        """1 for each foot that is among these, and 0 for the others."""
        down = set(map(self.called, touching))
        return [float(foot in down) for foot in range(len(self.names))]

    def footprint(self, point: Floats) -> Footprint:
        data = self._data
        axes = data.geom_xmat[self._geoms].reshape(-1, 3, 3)
        return Footprint(data.geom_xpos[self._geoms] - point, axes, self._bottoms - point)

    def carried(self, before: Footprint, now: Footprint, touching: tuple[str, ...] | None) -> Floats:
        """How far their point has moved by each foot that may be on the ground, if that rolls and does not slip.

        The lowest comes first. Unless it is told which are ``touching``, the low ones may be. After a fall, it is
        whatever is lowest.
        """
        heights = now.bottoms[:, 2]
        balls = np.argmin(heights + self._others, axis=1) if self.bodies else np.zeros(0, np.intp)
        bearing = heights[balls] <= heights.min(initial=np.inf) + _BEARING
        if not bearing.any():
            balls = np.argsort(heights)[:1]
        else:
            balls = balls[bearing if touching is None else np.array(self.flags(touching), bool)]
            balls = balls[np.argsort(heights[balls])]
        own = np.einsum("nij,ni->nj", now.axes[balls], now.bottoms[balls] - now.origins[balls])
        earlier = before.origins[balls] + np.einsum("nij,nj->ni", before.axes[balls], own)
        return np.asarray(earlier - now.bottoms[balls])


def _balls(model: Any, geom: int) -> Floats:
    """(balls, 6): the centre and the three semi-axes, in the geom's frame."""
    size = model.geom_size[geom]
    radius, half = size[:2]
    centres, radii = np.zeros((1, 3)), np.full(3, radius)
    match _Shape(model.geom_type[geom]):
        case _Shape.mjGEOM_ELLIPSOID:
            radii = size
        case _Shape.mjGEOM_CAPSULE:
            centres = np.outer((half, -half), (0, 0, 1))
        case _Shape.mjGEOM_CYLINDER:  # its two rims
            centres, radii = np.outer((half, -half), (0, 0, 1)), np.array([radius, radius, 0])
        case _Shape.mjGEOM_BOX:
            centres, radii = size * _CORNERS, np.zeros(3)
        case _Shape.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            centres, radii = vertices[np.unique(np.argmax(vertices @ _DIRECTIONS.T, axis=0))], np.zeros(3)
    return np.hstack([centres, np.tile(radii, (len(centres), 1))])
