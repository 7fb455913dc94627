"""The same cell on PyBullet, as a second opinion. MuJoCo's compiled model is only read, for its shapes and masses."""

import math
import weakref
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.native_output import silenced
from twindeck.twin.physics.arm import TIMESTEP
from twindeck.twin.physics.mimic import followers
from twindeck.twin.physics.rotations import matrix_of, product, quaternion_of, quaternion_of_vector
from twindeck.twin.physics.simulation import FIXED_BASE_ONLY, Simulation

_GEOM = mujoco.mjtGeom
_ITERATIONS = 60
_ORIGIN = (0, 0, 0), (0, 0, 0, 1)
_LINK_FIELDS = (
    "linkMasses",
    "linkCollisionShapeIndices",
    "linkPositions",
    "linkOrientations",
    "linkInertialFramePositions",
    "linkInertialFrameOrientations",
    "linkParentIndices",
    "linkJointTypes",
    "linkJointAxis",
)


class BulletSimulation(Simulation):
    """Servos are Bullet's own motors. Joint friction and rotor inertia only add to the efforts that it reports."""

    def __init__(self, mjcf: str, objects: Sequence[str], period: float = TIMESTEP, substeps: int = 1) -> None:
        super().__init__(mjcf, objects, period, substeps)
        if self.arm.floating:
            raise InputError(FIXED_BASE_ONLY)
        with silenced():  # it prints its build date
            import pybullet
            from pybullet_utils.bullet_client import BulletClient

            self._bullet: Any = BulletClient(pybullet.DIRECT)
        # Left to itself, it disconnects too late, and complains.
        weakref.finalize(self, lambda client: client.disconnect(), self._bullet)
        model = self._model
        arm = self.arm
        self._step = period / substeps
        self._built = object()
        self._force = np.zeros(3)
        root = model.body_rootid[arm.tool_body]
        self._bodies = [body for body in range(1, model.nbody) if model.body_rootid[body] == root]
        if len(arm.groups) > 1:
            raise InputError("PyBullet takes only a robot with one arm")
        self.scene.contacts = self._contacts
        self._followers = followers(model)
        self._lag = (arm.servo_damping + self._viscous) / arm.stiffness
        self._most = np.minimum(arm.most_effort, 1e4)

    def reset(self, position: Floats) -> None:
        super().reset(position)
        self._built = None

    def vary_servos(self, strength: Floats, stiffness: Floats, damping: Floats) -> None:
        if np.any(np.array([strength, stiffness, damping]) != 1):
            raise InputError("only MuJoCo simulates a weak motor, or other gains of the servos")

    def push(self, force: Floats) -> None:
        self._force = force

    def place_object(self, name: str, state: Floats) -> None:
        super().place_object(name, state)
        if self._built is not None and name in self._objects:
            self._bullet.resetBasePositionAndOrientation(self._object_ids[name], state[:3], _xyzw(state[3:7]))
            self._bullet.resetBaseVelocity(self._object_ids[name], [0, 0, 0], [0, 0, 0])

    def step(self, targets: Sequence[Floats], dry_friction: Floats) -> None:
        bullet = self._bullet
        model = self._model
        arm = self.arm
        masses = model.body_mass.tobytes()
        if self._built != masses:
            self._build()
            self._built = masses
        self.wrist_force = 0.0
        for target in targets:
            speed = (target - self.position) / np.maximum(self._lag, 2 * self._step)
            fastest = np.where(arm.slides, self._most / np.maximum(self._viscous, 1e-9) / self._shared, np.inf)
            slowest = np.maximum(-fastest, (arm.low - self.position) / self._step)
            fastest = np.minimum(fastest, (arm.high - self.position) / self._step)
            motors = {"targetVelocities": np.clip(speed, slowest, fastest), "forces": self._most}
            bullet.setJointMotorControlArray(self._robot, self._joints, bullet.VELOCITY_CONTROL, **motors)
            if self._force.any():
                bullet.applyExternalForce(self._robot, self._hand[0], self._force, self._tool, bullet.WORLD_FRAME)
            bullet.stepSimulation()
            before = self.velocity
            states = bullet.getJointStates(self._robot, self._joints)
            self.position, self.velocity, torque = (np.array([each[index] for each in states]) for index in (0, 1, 3))
            self._measure_wrist_force()
        rotors = model.dof_armature[arm.dofs] * (self.velocity - before) / self._step
        dry = dry_friction * np.tanh(self.velocity / 0.003)
        self.effort = torque + rotors + dry + model.dof_damping[arm.dofs] * self.velocity
        for name, own in self._object_ids.items():
            place, (x, y, z, w) = bullet.getBasePositionAndOrientation(own)
            linear, angular = bullet.getBaseVelocity(own)
            spin = np.dot(angular, matrix_of(np.array([w, x, y, z])))
            self.scene.place_object(name, (*place, w, x, y, z, *linear, *spin))
        arm.pose(self._data.qvel, self.velocity, speeds=True)
        arm.pose(self._data.qpos, self.position)
        mujoco.mj_kinematics(model, self._data)

    def _contacts(self) -> list[list[int]]:
        points = self._bullet.getContactPoints() if self._built is not None else ()
        return [[self._geoms[each[1], each[3]], self._geoms[each[2], each[4]]] for each in points if each[8] < 1e-3]

    def _measure_wrist_force(self) -> None:
        force = np.zeros(3)
        for contact in self._bullet.getContactPoints(self._robot):
            if contact[3] in self._hand:
                normal, _, pressing, size_1, friction_1, size_2, friction_2 = contact[7:14]
                force += np.dot([pressing, size_1, size_2], [normal, friction_1, friction_2])
        self.wrist_force = max(self.wrist_force, math.hypot(*force))

    def _build(self) -> None:
        bullet = self._bullet
        model = self._model
        data = self._data
        bullet.resetSimulation()
        self._geoms: dict[tuple[int, int], int] = {}
        bullet.setGravity(*model.opt.gravity)
        bullet.setPhysicsEngineParameter(
            fixedTimeStep=self._step, numSolverIterations=_ITERATIONS, deterministicOverlappingPairs=1
        )
        mujoco.mj_kinematics(model, data)
        solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist()
        for geom in (each for each in solid if model.geom_bodyid[each] not in (*self._bodies, *self._objects.values())):
            turn = quaternion_of(data.geom_xmat[geom])
            self._set_contact(
                bullet.createMultiBody(0, self._shape(geom), -1, data.geom_xpos[geom], _xyzw(turn)), -1, geom
            )
        self._object_ids: dict[str, int] = {}
        for name, body in self._objects.items():
            shapes = [each for each in solid if model.geom_bodyid[each] == body]
            if len(shapes) != 1:
                raise InputError(f"PyBullet takes only objects of one shape, and {name} has {len(shapes)}")
            pose = self.scene.object_state(name)
            own = bullet.createMultiBody(model.body_mass[body], self._shape(shapes[0]), -1, pose[:3], _xyzw(pose[3:7]))
            bullet.resetBaseVelocity(own, pose[7:10], matrix_of(pose[3:7]) @ pose[10:])
            self._object_ids[name] = own
            self._set_contact(own, -1, shapes[0])
        links, owners = self._link_rows(solid)
        columns = {name: list(column) for name, column in zip(_LINK_FIELDS, zip(*links, strict=True), strict=True)}
        self._robot = bullet.createMultiBody(0, -1, -1, linkVisualShapeIndices=[-1] * len(links), **columns)
        self._configure_links(owners)
        for link, position, velocity in zip(self._joints, self.position, self.velocity, strict=True):
            bullet.resetJointState(self._robot, link, position, velocity)
        for link, leader, offset, ratio in self._mimics:
            bullet.resetJointState(self._robot, link, offset + ratio * self.position[leader])
            bullet.setJointMotorControl2(self._robot, link, bullet.VELOCITY_CONTROL, force=0)
            ends = (self._robot, self._joints[leader], self._robot, link)
            nowhere = (0, 0, 0)
            gear = bullet.createConstraint(*ends, bullet.JOINT_GEAR, (1, 0, 0), nowhere, nowhere)
            bullet.changeConstraint(gear, gearRatio=-1 / ratio, maxForce=1e4, erp=0.2)

    def _link_rows(self, solid: list[int]) -> tuple[list[tuple[Any, ...]], list[tuple[int, int]]]:
        """One for each body, and one fixed to it for each of its shapes. An owner is a body, and a geom or -1."""
        bullet = self._bullet
        model = self._model
        links: list[tuple[Any, ...]] = []
        owners: list[tuple[int, int]] = []
        for body in self._bodies:
            parent = owners.index((model.body_parentid[body], -1)) + 1 if model.body_parentid[body] else 0
            joint = model.body_jntadr[body]
            if model.body_jntnum[body] > 1 or (joint >= 0 and model.jnt_pos[joint].any()):
                raise InputError("PyBullet needs at most one joint in each body, at its origin")
            if joint < 0:
                kind = bullet.JOINT_FIXED
            elif model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE:
                kind = bullet.JOINT_PRISMATIC
            else:
                kind = bullet.JOINT_REVOLUTE
            pose = _pose_at_zero(model, body)
            centre = model.body_ipos[body], _xyzw(model.body_iquat[body])
            links.append((model.body_mass[body], -1, *pose, *centre, parent, kind, model.jnt_axis[joint]))
            owners.append((body, -1))
            carrier = len(owners)
            for geom in (each for each in solid if model.geom_bodyid[each] == body):
                pose = model.geom_pos[geom], _xyzw(model.geom_quat[geom])
                links.append((0, self._shape(geom), *pose, *_ORIGIN, carrier, bullet.JOINT_FIXED, (0, 0, 1)))
                owners.append((body, geom))
        return links, owners

    def _configure_links(self, owners: list[tuple[int, int]]) -> None:
        """Bullet puts the links in an order of its own, and names each by the place that it was given in."""
        bullet = self._bullet
        model = self._model
        arm = self.arm
        link_of: dict[int, int] = {}
        wrist = model.jnt_bodyid[arm.ids[arm.chain - 1]]
        self._hand: list[int] = []
        for link in range(len(owners)):
            body, geom = owners[int(bullet.getJointInfo(self._robot, link)[12].removeprefix(b"link")) - 1]
            if geom < 0:
                link_of[body] = link
                bullet.changeDynamics(
                    self._robot, link, localInertiaDiagonal=model.body_inertia[body], linearDamping=0, angularDamping=0
                )
            else:
                self._set_contact(self._robot, link, geom)
                if not any(arm.moves(joint, body) for joint in arm.ids[1:]):  # the base stands in the table
                    bullet.setCollisionFilterGroupMask(self._robot, link, 0, 0)
            if body >= wrist:
                self._hand.append(link)
        self._joints = [link_of[body] for body in model.jnt_bodyid[arm.ids]]
        self._mimics = [
            (link_of[model.jnt_bodyid[joint]], arm.ids.tolist().index(leader), offset, ratio)
            for joint, (leader, offset, ratio) in self._followers.items()
        ]
        self._shared = 1 + np.bincount([each[1] for each in self._mimics], minlength=len(arm.ids))

    def _shape(self, geom: int) -> int:
        bullet = self._bullet
        kind = self._model.geom_type[geom]
        size = self._model.geom_size[geom]
        if kind == _GEOM.mjGEOM_BOX:
            return int(bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=size))
        round_ones = {
            _GEOM.mjGEOM_PLANE: bullet.GEOM_PLANE,
            _GEOM.mjGEOM_SPHERE: bullet.GEOM_SPHERE,
            _GEOM.mjGEOM_CAPSULE: bullet.GEOM_CAPSULE,
            _GEOM.mjGEOM_CYLINDER: bullet.GEOM_CYLINDER,
        }
        for own, theirs in round_ones.items():
            if kind == own:
                return int(bullet.createCollisionShape(theirs, radius=size[0], height=2 * size[1]))
        raise InputError("PyBullet can take only planes, boxes, spheres, capsules and cylinders from a model")

    def _set_contact(self, body: int, link: int, geom: int) -> None:
        """Bullet's contacts are rigid unless they are given a spring, like a pad's."""
        self._geoms[body, link] = geom
        self._bullet.changeDynamics(
            body,
            link,
            lateralFriction=self._model.geom_friction[geom, 0],
            spinningFriction=0.002,
            contactStiffness=4e4,
            contactDamping=200,
            linearDamping=0,
            angularDamping=0,
        )


def _pose_at_zero(model: Any, body: int) -> tuple[Floats, list[float]]:
    """In its parent. Bullet takes a link's pose with its joint at 0, and MuJoCo states it at the joint's ``ref``."""
    place = model.body_pos[body]
    turn = model.body_quat[body]
    joint = model.body_jntadr[body]
    if joint < 0:
        return place, _xyzw(turn)
    back = -model.qpos0[model.jnt_qposadr[joint]] * model.jnt_axis[joint]
    if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE:
        return place + matrix_of(turn) @ back, _xyzw(turn)
    return place, _xyzw(product(turn, quaternion_of_vector(back)))


def _xyzw(quaternion: Floats) -> list[float]:
    return [*quaternion[1:].tolist(), float(quaternion[0])]
