"""How near the arm is to itself, the cell and the keep-out zones, and which joint motions bring it nearer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.scene_state import bodies_of
from twindeck.twin.spec.cell import Box

_NOTHING = np.zeros(0)
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


class Obstacle(NamedTuple):
    name: str
    keep_out: bool = False


def obstacle_of(model: Any, geom: int) -> Obstacle:
    return Obstacle((model.geom(geom).name or model.body(model.geom_bodyid[geom]).name).replace("_", " "))


class Clearance(Kinematics):
    """Free bodies are no obstacles, nor is a pair that is ``allowed`` to touch. Speeds are ``arm.moving``'s."""

    def __init__(self, mjcf: str, keep_out: Sequence[Box], allowed: Sequence[tuple[str, str]] = ()) -> None:
        zones: list[Any] = []
        plain = Arm(mjcf)
        harmless = _harmless_pairs(plain, allowed)
        harmless += [[body, plain.model.nbody] for body in np.flatnonzero(_undercarriage(plain)).tolist()]

        def prepare(spec: Any) -> None:
            fixture = spec.worldbody.add_body()  # not the world itself, which the robot may be allowed to touch
            _exclude(spec, harmless)
            box = mujoco.mjtGeom.mjGEOM_BOX
            for zone in keep_out:
                size = np.maximum(zone.half_size, 1e-3)
                zones.append(fixture.add_geom(type=box, pos=zone.centre, size=size, contype=1, conaffinity=1))

        super().__init__(Arm(mjcf, edit=prepare))
        model = self.arm.model
        self._options = model.opt
        model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_OVERRIDE
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE  # its bounding boxes ignore the override
        self._moved = _moved_bodies(self.arm)[model.geom_bodyid].astype(float)
        # MuJoCo gives each joint's motion about the centre of mass of its own tree.
        roots = model.body_rootid[model.dof_bodyid]
        self._trees = [
            (self.data.subtree_com[root], self._moving * (roots == root)[:, None])
            for root in np.unique(roots[self._moving.any(axis=1)])
        ]
        self._obstacles = [obstacle_of(model, geom) for geom in range(model.ngeom)]
        for zone, geom in zip(keep_out, zones, strict=True):
            self._obstacles[geom.id] = Obstacle(zone.name, keep_out=True)
        self._pinned = np.concatenate([model.body_pos[self.arm.base], model.body_quat[self.arm.base]])
        self._riding: tuple[Floats, Floats] | None = None
        self._axes: Floats = self.data.cdof
        self._near = self.data.contact

    def stand(self, base: Floats | None) -> None:
        """Before ``move``: where a base that moves is in the world, or None for where the model pins it.

        The tools' points and Jacobians stay in the pinned model's frame, which rides with the base.
        """
        pose = self._pinned if base is None else base
        self.arm.model.body_pos[self.arm.base] = pose[:3]
        self.arm.model.body_quat[self.arm.base] = pose[3:7]
        turn = rotations.matrix_of(rotations.product(pose[3:7], rotations.inverse(self._pinned[3:])))
        self._riding = None if base is None else (pose[:3] - turn @ self._pinned[:3], turn)

    def tool_points(self) -> Floats:
        points = super().tool_points()
        if self._riding is None:
            return points
        origin, turn = self._riding
        return np.ravel((points.reshape(-1, 3) - origin) @ turn)

    def tool_jacobians(self) -> list[Floats]:
        jacobians = super().tool_jacobians()
        if self._riding is None:
            return jacobians
        return [(self._riding[1].T @ each.reshape(2, 3, -1)).reshape(6, -1) for each in jacobians]

    def distances(self, within: float) -> Floats:
        """Every gap (m) smaller than ``within`` at the present pose. An overlap is negative."""
        self._options.o_margin = within
        mujoco.mj_collision(self.arm.model, self.data)
        self._near = self.data.contact
        return self._near.dist.copy() if self.data.ncon else _NOTHING

    def gradients(self) -> Floats:
        """(gaps, moving joints): how fast each of the last ``distances`` opens for unit speed of each joint.

        Call ``tool_jacobians`` first, which brings the joints' motion axes up to date.
        """
        contact, axes = self._near, self._axes
        normal = contact.frame[:, :3]
        relative = self._moved[contact.geom2] - self._moved[contact.geom1]
        found = np.zeros((len(normal), len(self.arm.moving)))
        for centre, coupling in self._trees:
            lever = contact.pos - centre
            moment = lever.take(_NEXT, 1) * normal.take(_LAST, 1) - lever.take(_LAST, 1) * normal.take(_NEXT, 1)
            found += ((moment @ axes[:, :3].T + normal @ axes[:, 3:].T) * relative) @ coupling
        return found

    def rates(self, velocity: Floats) -> list[float]:
        """``gradients`` times a velocity. For the usual handful of gaps, plain numbers are quicker than arrays."""
        contact = self._near
        sides = self._moved.take(contact.geom, axis=0)
        relative = sides[:, 1] - sides[:, 0]
        points, normals = contact.pos.tolist(), contact.frame[:, :3].tolist()
        found = [0.0] * len(points)
        for centre, coupling in self._trees:
            ox, oy, oz = centre.tolist()
            twists = (relative * coupling.dot(velocity)).dot(self._axes).tolist()
            for gap, (a, b, c, u, v, w) in enumerate(twists):
                (x, y, z), (nx, ny, nz) = points[gap], normals[gap]
                x, y, z = x - ox, y - oy, z - oz
                found[gap] += nx * (u + b * z - c * y) + ny * (v + c * x - a * z) + nz * (w + a * y - b * x)
        return found

    def obstacle(self, gap: int) -> Obstacle | None:
        """What the arm is near at one of the last ``distances``. None if that is the arm itself."""
        still = [geom for geom in self._near.geom[gap] if not self._moved[geom].any()]
        return self._obstacles[still[0]] if still else None


def _moved_bodies(arm: Arm) -> Mask:
    """(bodies, MuJoCo's speeds): which of the moving joints, and of those that mimic them, move each body."""
    moved = arm.upstream([arm.last_dof(body) for body in range(arm.model.nbody)])
    joints = np.setdiff1d(arm.moving, arm.wheels.joints) if arm.wheels else arm.moving
    return np.asarray(moved & arm.coupling(joints).any(axis=1))


def _undercarriage(arm: Arm) -> Mask:
    """The bodies of wheels and casters. Only the base takes them anywhere, but the arm can reach them."""
    model = arm.model
    jointed = (model.body_rootid == arm.base) & (model.body_weldid != 0)
    return np.asarray(jointed & ~_moved_bodies(arm).any(axis=1) & bool(arm.wheels))


def _harmless_pairs(arm: Arm, allowed: Sequence[tuple[str, str]]) -> list[list[int]]:
    """Bodies that may touch, or that no moving joint brings nearer, such as a gripper's two fingers."""
    model, moved = arm.model, _moved_bodies(arm)
    harmless = (moved[:, None] == moved[None]).all(axis=2) & moved.any(axis=1)
    harmless |= np.outer(_undercarriage(arm), ~moved.any(axis=1))
    for first, second in allowed:
        harmless |= np.outer(bodies_of(arm, first), bodies_of(arm, second))
    solid = np.isin(np.arange(model.nbody), model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0])
    pairs: list[list[int]] = np.argwhere(np.triu((harmless | harmless.T) & np.outer(solid, solid), 1)).tolist()
    return pairs


def _exclude(spec: Any, pairs: list[list[int]]) -> None:
    bodies = list(spec.bodies)
    for index, body in enumerate(bodies):
        body.name = body.name or f"body {index}"
    known = {frozenset((each.bodyname1, each.bodyname2)) for each in spec.excludes}
    for first, second in ((bodies[one].name, bodies[other].name) for one, other in pairs):
        if frozenset((first, second)) not in known:
            spec.add_exclude(bodyname1=first, bodyname2=second)
