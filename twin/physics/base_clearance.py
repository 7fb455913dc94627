"""How much room a robot on a moving base has: to the keep-out zones, and to what stands in the scene."""

import itertools
import math
from collections.abc import Sequence

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics import rotations
from twindeck.twin.physics.base import ground_pairs, heading_of
from twindeck.twin.physics.clearance import Obstacle, obstacle_of
from twindeck.twin.physics.scene_state import SceneState, bodies_of
from twindeck.twin.spec.cell import Box

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_FLAT = 0.01  # m above the floor, up to which a shape is part of it
_UPWARDS = 0.5  # of the normal of a surface that can be driven on
_FAR = 10.0  # m


class BaseClearance:
    """``place`` poses the robot, and ``gaps`` tries it at other places on the floor.

    A zone reaches down to the floor, and counts if the robot is tall enough to touch it. It is held against the convex
    outline of the whole robot from above, so a straight line always leads away from it, forwards or backwards.
    The scene's fixed shapes count only for wheels: a walker may mean to step on them.
    """

    def __init__(self, mjcf: str, keep_out: Sequence[Box], allowed: Sequence[tuple[str, str]] = ()) -> None:
        self._scene = scene = SceneState.of(mjcf)
        self._model = model = scene.arm.model
        self._base_body = scene.arm.base
        self._own = own = np.flatnonzero(model.body_rootid[model.geom_bodyid] == scene.arm.base)
        centres, sizes = np.split(model.geom_aabb[own, None], 2, axis=2)
        self._boxes = np.ascontiguousarray((centres + sizes * _CORNERS).mT)
        self._zones = [Obstacle(zone.name, keep_out=True) for zone in keep_out]
        ends = np.array([(zone.low, zone.high) for zone in keep_out]).reshape(-1, 2, 3)
        self._zone_bottoms = ends[:, 0, 2]
        self._zone_extents = (ends[:, :, :2, None] * _DIRECTIONS).max(axis=1, initial=-np.inf).sum(axis=1)
        self._pairs = self._solid_pairs(allowed) if scene.arm.wheels else np.zeros((0, 2), np.intp)
        self._pair_reach = model.geom_rbound[self._pairs].sum(axis=1)
        self._centres: Floats = scene.data.geom_xpos
        self._turns: Floats = scene.data.geom_xmat.reshape(-1, 3, 3)
        self._near: list[list[int]] = []
        self._witness = np.zeros(6)
        self.radius = 0.0
        """Of the outline, about the base's origin."""

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to keep clear of."""
        return not self._zones and not len(self._pairs)

    def place(self, position: Floats, base: Floats) -> None:
        self._base = base[:7]
        self._scene.place(position, np.zeros(len(position)), {}, {}, self._base)
        corners = self._turns.take(self._own, 0) @ self._boxes + self._centres.take(self._own, 0)[:, :, None]
        points = corners.swapaxes(0, 1).reshape(3, -1)
        self._outline = east, north = points[:2] - base[:2, None]
        self._in_the_way = self._zone_bottoms < points[2].max(initial=base[2])
        self.radius = math.sqrt((east * east + north * north).max(initial=0.0))

    def narrow(self, within: float) -> bool:
        """After ``place``: whether anything is that near (m). ``gaps`` leaves out the shapes that are not."""
        ends = self._centres.take(self._pairs.T, 0)
        apart = ends[1] - ends[0]
        candidates = self._pairs[np.sqrt(np.vecdot(apart, apart)) < self._pair_reach + within].tolist()
        self._near = [pair for pair in candidates if self._distance(pair, within) < within]
        if self._near:
            return True
        extents = (_DIRECTIONS.T @ self._outline).min(axis=1, initial=np.inf) + self._base[:2] @ _DIRECTIONS
        return any((self._zone_gaps(extents[None])[0] < within).tolist())

    def gaps(self, moves: Floats) -> tuple[Floats, Floats]:
        """(moves, zones) and (moves, near pairs of shapes), in m. A move is forward, to the left, and a turn."""
        turn = rotations.matrix_of(rotations.about_z(heading_of(self._base)))[:2, :2]
        places = self._base[:2] + moves[:, :2] @ turn.T
        angles = _ANGLES - moves[:, 2:]
        extents = (np.stack([np.cos(angles), np.sin(angles)], axis=2) @ self._outline).min(axis=2, initial=np.inf)
        shapes = np.zeros((len(moves), len(self._near)))
        for row, place, angle in zip(shapes, places, moves[:, 2].tolist(), strict=True) if self._near else ():
            self._move_to(place, angle)
            row[:] = [self._side_gap(pair) for pair in self._near]
        return self._zone_gaps(extents + places @ _DIRECTIONS), shapes

    def obstacle(self, gap: int) -> Obstacle:
        """The zones come first."""
        if gap < len(self._zones):
            return self._zones[gap]
        return obstacle_of(self._model, self._near[gap - len(self._zones)][1])

    def _zone_gaps(self, extents: Floats) -> Floats:
        """The widest of the gaps along each direction. It is never more than the true distance."""
        return np.where(self._in_the_way, (extents[:, None] - self._zone_extents).max(axis=2), _FAR)

    def _move_to(self, place: Floats, turn: float) -> None:
        pose = np.concatenate([place, self._base[2:3], rotations.product(rotations.about_z(turn), self._base[3:])])
        self._scene.data.joint(self._model.body_jntadr[self._base_body]).qpos = pose
        mujoco.mj_kinematics(self._model, self._scene.data)

    def _distance(self, pair: list[int], within: float) -> float:
        return float(mujoco.mj_geomDistance(self._model, self._scene.data, *pair, within, self._witness))

    def _side_gap(self, pair: list[int]) -> float:
        """A ramp or a sill is no obstacle."""
        gap = self._distance(pair, _FAR)
        own, other = self._witness[2::3].tolist()
        underneath = other < self._base[2] and (own - other) * gap >= _UPWARDS * gap * gap
        return _FAR if underneath else gap

    def _solid_pairs(self, allowed: Sequence[tuple[str, str]]) -> Indices:
        """Each of the robot's geoms, with each fixed one that stands above the floor and that it may not touch."""
        arm, model, data = self._scene.arm, self._model, self._scene.data
        mujoco.mj_kinematics(model, data)
        upwards = data.geom_xmat[:, 6:]
        middles = data.geom_xpos[:, 2] + (upwards * model.geom_aabb[:, :3]).sum(axis=1)
        halves = (np.abs(upwards) * model.geom_aabb[:, 3:]).sum(axis=1)
        floor = data.xanchor[arm.ids[arm.wheels.joints[0]], 2] - arm.wheels.radii[0] if arm.wheels else 0.0
        ground = np.isin(model.geom_type, (mujoco.mjtGeom.mjGEOM_PLANE, mujoco.mjtGeom.mjGEOM_HFIELD))
        pairs = np.array(ground_pairs(model, arm.base), np.intp).reshape(-1, 2)
        counts = (~ground & (middles + halves > floor + _FLAT))[pairs[:, 1]]
        own, other = model.geom_bodyid[pairs].T
        for first, second in ([bodies_of(arm, name) for name in names] for names in allowed):
            counts &= ~(first[own] & second[other]) & ~(second[own] & first[other])
        return np.asarray(pairs[counts])
