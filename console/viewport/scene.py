"""The pose and tint of every body at the cursor."""

import math

import numpy as np

from twindeck.console import theme
from twindeck.console.model.session import Session
from twindeck.console.viewport.floor_and_zones import rgba
from twindeck.twin.arrays import Floats
from twindeck.twin.logs.traces import BASE
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.geometry import shapes
from twindeck.twin.physics.kinematics import Kinematics, rotation_of
from twindeck.twin.spec.cell import Cell

_VISIBLE_ERROR = math.radians(4)
"""Stands in for the limit on the joint error while there is none."""


class Scene:
    def __init__(self, arm: Arm, cell: Cell) -> None:
        self.arm = arm
        self._cell = cell
        self._kinematics = Kinematics(arm)
        self.shapes = shapes(arm.model)
        self.moving = [shape for shape in self.shapes if any(arm.moves(joint, shape.body) for joint in arm.ids)]
        self.bodies = int(arm.model.nbody)
        names = [arm.model.body(body).name for body in range(self.bodies)]
        self._part = next(
            (names.index(name) for name in (cell.task.objects if cell.task else ()) if name in names), None
        )
        self._links = arm.model.jnt_bodyid[arm.ids[: arm.chain]]
        self._other = rgba(theme.SCENE.overlay)
        self._warning = rgba(theme.CAUTION)
        self._ghost = rgba(theme.SCENE.twin)
        self._grey = rgba(theme.SCENE.faint, 0.85)

    def poses(self, session: Session) -> tuple[Floats, list[Floats]]:
        """For the measured robot and its surroundings, then for the twin and the overlay if there are any."""
        measured = session.joints("position")
        twin = session.joints("twin")
        bodies = self._posed(measured)
        chain = self.arm.chain
        limits = session.store.limits
        share = np.abs(twin - measured) / limits.get("joint_error", _VISIBLE_ERROR)
        if "torque_residual" in limits:
            share = np.fmax(share, np.abs(session.joints("residual")) / limits["torque_residual"])
        bodies[self._links, 3, :3] = self._warning[:3]
        bodies[self._links, 3, 3] = 0.8 * np.clip((np.nan_to_num(share[:chain]) - 0.7) / 0.4, 0, 1)
        if self._part is not None:
            x, y, z, yaw = (session.value(f"part.{name}") for name in ("x", "y", "z", "yaw"))
            cos, sin = math.cos(yaw), math.sin(yaw)
            bodies[self._part, :3] = np.nan_to_num(
                [[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 0.0 if math.isnan(z) else 1.0, z]]
            )
        if session.stale:
            bodies[:, 3] = self._grey
        ghosts = []
        if not np.isnan(twin[:chain]).any():
            ghosts.append((np.where(np.isnan(twin), measured, twin), self._ghost))
        if session.other is not None:
            other = session.other.values([f"{joint}.position" for joint in self.arm.joints], session.playback.time)
            if not np.isnan(other[:chain]).any():
                ghosts.append((np.where(np.isnan(other), self.arm.rest, other), self._other))
        if self.arm.floating:
            base = session.values(BASE)
            if np.isfinite(base).all() and base[3:].any():
                self._carry(bodies, base)
        return bodies, [] if session.stale else [self.tinted(*each) for each in ghosts]

    def _carry(self, bodies: Floats, base: Floats) -> None:
        """Moves the robot from where its model has it to where the stream does."""
        own = self.arm.model.body_rootid == self.arm.base
        there = np.eye(4)
        here = np.eye(4)
        there[:3, :3] = rotation_of(base[3:])
        there[:3, 3] = base[:3]
        here[:3] = bodies[self.arm.base, :3]
        move = there @ np.linalg.inv(here)
        bodies[own, :3] = move[:3, :3] @ bodies[own, :3]
        bodies[own, :3, 3] += move[:3, 3]

    def tinted(self, position: Floats, tint: Floats) -> Floats:
        bodies = self._posed(position)
        bodies[:, 3] = tint
        return bodies

    def extent(self, position: Floats) -> Floats:
        """Points that the camera should take in: the arm, its base, and wherever it works."""
        poses = self._posed(position)
        root = self.arm.model.body_rootid[self.arm.tool_body]
        own = [shape for shape in self.shapes if shape.body == root or any(shape is each for each in self.moving)]
        points = [shape.vertices @ poses[shape.body, :3, :3].T + poses[shape.body, :3, 3] for shape in own]
        points += [poses[self._links, :3, 3], self._kinematics.tool_position[None]]
        if task := self._cell.task:
            points += [np.array([start.low, start.high]) for start in task.objects.values() if start.low]
        everything = np.concatenate(points)
        centre = (everything.min(axis=0) + everything.max(axis=0)) / 2
        return np.array(centre + (everything - centre) * (1.0 if task else 1.3))

    def _posed(self, position: Floats) -> Floats:
        self._kinematics.move(position)
        return np.concatenate([self._kinematics.body_poses(), np.zeros((self.bodies, 1, 4))], axis=1)
