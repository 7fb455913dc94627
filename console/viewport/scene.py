"""The pose and tint of every body at the cursor."""

import math

import numpy as np

from twindeck.console import theme
from twindeck.console.model.session import Session
from twindeck.console.viewport.floor_and_zones import rgba
from twindeck.twin.arrays import Floats
from twindeck.twin.history.base_columns import BASE_POSE, TWIN_BASE_POSE
from twindeck.twin.history.poses import object_names, object_poses
from twindeck.twin.history.store import Store
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.geometry import shapes
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.rotations import matrix_of
from twindeck.twin.physics.scene_state import bodies_of
from twindeck.twin.spec.cell import Cell

_TWIN_TINT = 0.75
_VISIBLE_ERROR = math.radians(4)
"""Stands in for the limit on the joint error while there is none."""


class Scene:
    def __init__(self, arm: Arm, cell: Cell) -> None:
        self.arm = arm
        self._cell = cell
        self._kinematics = Kinematics(arm)
        self.shapes = shapes(arm.model)
        self.moving = [shape for shape in self.shapes if self._moves(shape.body)]
        self.bodies = int(arm.model.nbody)
        self._names = object_names(arm, cell.task)
        self._objects = [arm.model.body(name).id for name in self._names]
        self._riding = {body: bodies_of(arm, name) for name, body in zip(self._names, self._objects, strict=True)}
        movable = np.any([np.zeros(self.bodies, bool), *self._riding.values()], axis=0)
        self._riding[arm.base] = arm.model.body_rootid == arm.base
        self.ghostly = self.moving + [shape for shape in self.shapes if movable[shape.body]]
        self._links = arm.model.jnt_bodyid[arm.ids[arm.moving]]
        self._other = rgba(theme.SCENE.overlay)
        self._warning = rgba(theme.CAUTION)
        self._ghost = rgba(theme.SCENE.twin)
        self._grey = rgba(theme.SCENE.faint, 0.85)

    def poses(self, session: Session) -> tuple[Floats, list[Floats]]:
        """For the measured robot and its surroundings, then for the twin and the overlay if there are any."""
        measured = session.joints("position")
        twin = session.joints("twin")
        base = session.values(BASE_POSE)
        bodies = self._posed(measured, base)
        chain = self.arm.chain
        limits = session.store.limits
        share = np.abs(twin - measured) / limits.get("joint_error", _VISIBLE_ERROR)
        if "torque_residual" in limits:
            share = np.fmax(share, np.abs(session.joints("residual")) / limits["torque_residual"])
        if self.arm.wheels is not None:  # the limits are not for them
            share[self.arm.wheels.joints] = 0.0
        bodies[self._links, 3, :3] = self._warning[:3]
        bodies[self._links, 3, 3] = 0.8 * np.clip((np.nan_to_num(share[self.arm.moving]) - 0.7) / 0.4, 0, 1)
        self._place_objects(bodies, self.object_poses(session))
        if session.stale or session.store.is_unread(session.playback.time):
            bodies[:, 3] = self._grey
        ghosts = []
        if not np.isnan(twin[:chain]).any():
            objects = object_poses(session.store, self._names, session.playback.time, twin=True)
            own = session.values(TWIN_BASE_POSE)
            joints = np.where(np.isnan(twin), measured, twin)
            ghosts.append((joints, self._ghost, objects, own if np.isfinite(own).all() else base))
        if session.other is not None:
            time = session.playback.time
            other = session.other.values([f"{joint}.position" for joint in self.arm.joints], time)
            if not np.isnan(other[:chain]).any():
                objects = object_poses(session.other.store, self._names, time + session.other.offset)
                joints = np.where(np.isnan(other), self.arm.rest, other)
                ghosts.append((joints, self._other, objects, session.other.values(BASE_POSE, time)))
        return bodies, [] if session.stale else [self.tinted(*each) for each in ghosts]

    def at_moment(self, store: Store, position: Floats, base: Floats | None, time: float) -> Floats:
        """For laying over a picture. Whatever moves has the twin's colour."""
        bodies = self._posed(position, None if base is None else base[:7])
        self._place_objects(bodies, object_poses(store, self._names, time))
        bodies[[shape.body for shape in self.ghostly], 3] = *self._ghost[:3], _TWIN_TINT
        return bodies

    def _place_objects(self, bodies: Floats, poses: Floats) -> None:
        of_task = self._cell.task.objects if self._cell.task else {}
        for name, body, pose in zip(self._names, self._objects, poses, strict=True):
            if name in of_task or np.isfinite(pose).all():  # any other stays where the model has it
                self._carry(bodies, body, pose)

    def object_poses(self, session: Session) -> Floats:
        return object_poses(session.store, self._names, session.playback.time)

    def _carry(self, bodies: Floats, root: int, pose: Floats) -> None:
        """Moves a body, with all that is on it, from where the model has it to this pose. With none, it is hidden."""
        own = self._riding[root]
        if not np.isfinite(pose).all():
            bodies[own, :3] = 0
            return
        turn = matrix_of(pose[3:]) @ bodies[root, :3, :3].T
        shift = pose[:3] - turn @ bodies[root, :3, 3]
        bodies[own, :3] = turn @ bodies[own, :3]
        bodies[own, :3, 3] += shift

    def tinted(
        self, position: Floats, tint: Floats, objects: Floats | None = None, base: Floats | None = None
    ) -> Floats:
        bodies = self._posed(position, base)
        for index, body in enumerate(self._objects):
            self._carry(bodies, body, np.full(7, np.nan) if objects is None else objects[index])
        bodies[:, 3] = tint
        return bodies

    def extent(self, position: Floats) -> Floats:
        """Points that the camera should take in: the robot with its bases, and wherever it works if it stays put."""
        poses = self._posed(position)
        roots = self.arm.model.body_rootid[self._links]
        own = [shape for shape in self.shapes if shape.body in roots or any(shape is each for each in self.moving)]
        points = [shape.vertices @ poses[shape.body, :3, :3].T + poses[shape.body, :3, 3] for shape in own]
        points += [poses[self._links, :3, 3], self._kinematics.tool_points().reshape(-1, 3)]
        task = None if self.arm.floating else self._cell.task
        if task:
            points += [np.array([start.low, start.high]) for start in task.objects.values() if start.low]
            for name, start in task.objects.items():
                if start.pose and not start.low:
                    size = self.arm.model.geom_rbound[bodies_of(self.arm, name)[self.arm.model.geom_bodyid]].max(
                        initial=0
                    )
                    points.append(size * np.vstack([np.eye(3), -np.eye(3)]) + start.pose[:3])
        everything = np.concatenate(points)
        centre = (everything.min(axis=0) + everything.max(axis=0)) / 2
        return np.array(centre + (everything - centre) * (1.0 if task else 1.3))

    def _moves(self, body: int) -> bool:
        arm = self.arm
        rides = arm.floating and arm.model.body_rootid[body] == arm.base
        return rides or any(arm.moves(joint, body) for joint in arm.ids)

    def _posed(self, position: Floats, base: Floats | None = None) -> Floats:
        """A base whose pose is not known stays where the model has it."""
        self._kinematics.move(position)
        bodies = np.concatenate([self._kinematics.body_poses(), np.zeros((self.bodies, 1, 4))], axis=1)
        if self.arm.floating and base is not None and np.isfinite(base).all() and base[3:].any():
            self._carry(bodies, self.arm.base, base)
        return bodies
