"""The robot and the things around it at one instant, as far as they can be read: frames, sensors and contacts."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import FloatingBase
from twindeck.twin.physics.fixtures import fixtures
from twindeck.twin.physics.joint_groups import limb_of
from twindeck.twin.physics.rotations import matrix_of, quaternion_of

_OWN = "twindeck_"
_FAR = 10.0  # m
_OF_MOTION = ["GYRO", "VELOCIMETER", "MAGNETOMETER", "JOINTPOS", "JOINTVEL", "FRAMEPOS", "FRAMEQUAT"]
_OF_MOTION += ["FRAMEXAXIS", "FRAMEYAXIS", "FRAMEZAXIS", "FRAMELINVEL", "FRAMEANGVEL"]
"""The sensors that need no more than the bodies' poses and speeds."""


class Frame:
    """Of a body or a site. It reads the state as it is at each call."""

    def __init__(self, state: "SceneState", body: int, site: int | None) -> None:
        self._state = state
        self.body = body
        data, model = state.data, state.arm.model
        self._position: Floats = data.xpos[body] if site is None else data.site_xpos[site]
        self._rotation: Floats = (data.xmat[body] if site is None else data.site_xmat[site]).reshape(3, 3)
        # After a step, a free body's own coordinates are newer than its frame.
        self._pose = state.coordinates(body) if site is None else None
        self._jacobian = np.zeros((6, model.nv))

    def position(self) -> Floats:
        return (self._position if self._pose is None else self._pose[0]).copy()

    def rotation(self) -> Floats:
        return self._rotation.copy() if self._pose is None else matrix_of(self._pose[1])

    def orientation(self) -> Floats:
        return quaternion_of(self._rotation) if self._pose is None else self._pose[1].copy()

    def twist(self) -> Floats:
        """Its linear, then its angular velocity, in the world frame."""
        model, data = self._state.arm.model, self._state.data
        mujoco.mj_comPos(model, data)
        mujoco.mj_jac(model, data, self._jacobian[:3], self._jacobian[3:], self._position, self.body)
        twist: Floats = self._jacobian.dot(data.qvel)
        return twist


class SceneState:
    """On a simulation's own ``data`` it is the truth. Otherwise it is what ``place`` was told, and nothing steps it."""

    def __init__(self, arm: Arm, data: Any = None) -> None:
        self.arm = arm
        self.stepped = data is not None
        self.data = data if self.stepped else mujoco.MjData(arm.model)
        self.contacts: Callable[[], list[list[int]]] = lambda: self.data.contact.geom.tolist()
        """Pairs of geoms. Another engine gives its own."""
        self.fixtures = fixtures(arm, self.data)
        self.base = FloatingBase(arm, self.data) if arm.floating and arm.model.body_jntnum[arm.base] else None
        self._solved = self._sensed = False
        self._streamed: Mapping[str, Sequence[float]] = {}
        self._objects: dict[str, tuple[Floats, Floats, Floats]] = {}

    @classmethod
    def of(cls, mjcf: str) -> "SceneState":
        return cls(_with_free_bodies(mjcf))

    def place(
        self,
        position: Floats,
        velocity: Floats,
        objects: Mapping[str, Sequence[float]],
        sensors: Mapping[str, Sequence[float]],
        base: Floats | None = None,
    ) -> None:
        """``objects`` are as ``place_object`` takes them. ``sensors`` are those that no pose tells, such as forces."""
        self.arm.pose(self.data.qpos, position)
        self.arm.pose(self.data.qvel, velocity, speeds=True)
        if self.base is not None and base is not None:
            self.base.place(base)
        for name, state in objects.items():
            self.place_object(name, state)
        mujoco.mj_kinematics(self.arm.model, self.data)
        self._streamed = sensors
        self._solved = self._sensed = False

    def place_object(self, name: str, state: Sequence[float] | Floats) -> None:
        """x, y, z, then a quaternion, then perhaps the six speeds of a free joint."""
        if name in self.fixtures:
            self.fixtures[name].place(state)
            return
        position, orientation, speeds = self._object(name)
        position[:] = state[:3]
        orientation[:] = state[3:7]
        speeds[:] = state[7 : 7 + len(speeds)] if len(state) > 7 else 0

    def object_state(self, name: str) -> Floats:
        return self.fixtures[name].state() if name in self.fixtures else np.concatenate(self._object(name))

    def coordinates(self, body: int) -> tuple[Floats, Floats, Floats] | None:
        """Views of a free or mocap body's position, orientation and speeds. None for any other body."""
        model, data = self.arm.model, self.data
        if (mocap := model.body_mocapid[body]) >= 0:
            return data.mocap_pos[mocap], data.mocap_quat[mocap], np.zeros(0)
        joint = model.body_jntadr[body]
        if joint < 0 or model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE:
            return None
        own = data.joint(joint)
        return own.qpos[:3], own.qpos[3:], own.qvel

    def frame(self, name: str) -> Frame:
        """``tool`` and a joint group's name stand for their tools, and ``base`` for the robot's first body."""
        model, groups = self.arm.model, {group.name: group for group in self.arm.groups}
        if name in _names(model, "body"):
            return Frame(self, model.body(name).id, None)
        if group := self.arm.groups[0] if name == "tool" else groups.get(name):
            return Frame(self, group.body, group.site)
        if name in _names(model, "site"):
            return Frame(self, int(model.site(name).bodyid[0]), model.site(name).id)
        if name == "base":
            return Frame(self, self.arm.base, None)
        known = dict.fromkeys(["tool", *groups, *_names(model, "body")[:0:-1], *_names(model, "site")])
        raise InputError(f"there is no body or site {name!r}; there are {listed(known, 30)}")

    def sensor(self, name: str) -> Callable[[], Floats]:
        model = self.arm.model
        if name not in _names(model, "sensor"):
            raise InputError(f"there is no sensor {name!r}; the model's are {listed(_names(model, 'sensor'), 30)}")
        values: Floats = self.data.sensor(name).data
        if not self.stepped and name in self.force_sensors:
            return lambda: np.array(self._streamed.get(name, [np.nan] * len(values)), float)

        kind = mujoco.mjtSensor(model.sensor(name).type[0]).name.removeprefix("mjSENS_")
        update = self._sense_motion if kind in _OF_MOTION else self._solve

        def read() -> Floats:
            update()
            return values.copy()

        return read

    def carrier(self, body: int) -> str:
        """The name of the jointed body that this one is fixed to. Empty if that is the world, or part of the robot."""
        model = self.arm.model
        own = int(model.body_weldid[body])
        if not model.body_jntnum[own] or bodies_of(self.arm, "robot")[own]:
            return ""
        return str(model.body(own).name) or f"body {own}"

    def sensed_bodies(self, name: str) -> list[int]:
        model, kinds = self.arm.model, mujoco.mjtObj
        sensor = model.sensor(name)
        owners = {
            kinds.mjOBJ_BODY: np.arange(model.nbody),
            kinds.mjOBJ_XBODY: np.arange(model.nbody),
            kinds.mjOBJ_SITE: model.site_bodyid,
            kinds.mjOBJ_GEOM: model.geom_bodyid,
            kinds.mjOBJ_JOINT: model.jnt_bodyid,
        }
        ends = (kinds(sensor.objtype[0]), sensor.objid[0]), (kinds(sensor.reftype[0]), sensor.refid[0])
        return [int(owners[kind][index]) for kind, index in ends if kind in owners]

    @property
    def force_sensors(self) -> list[str]:
        """The names of those that need the forces to be known."""
        model = self.arm.model
        return [name for name in _names(model, "sensor") if model.sensor(name).needstage == mujoco.mjtStage.mjSTAGE_ACC]

    def touching(self, first: Mask, second: Mask) -> bool:
        """Each is a set of geoms, from ``geoms_of``."""
        self._solve()
        return any((first[one] and second[other]) or (first[other] and second[one]) for one, other in self.contacts())

    def distance(self, first: Mask, second: Mask) -> float:
        """Between their nearest shapes, in m. It is negative where they overlap."""
        model = self.arm.model
        pairs = ((one, other) for one in np.flatnonzero(first) for other in np.flatnonzero(second) if one != other)
        return min((mujoco.mj_geomDistance(model, self.data, *pair, _FAR, None) for pair in pairs), default=_FAR)

    def _sense_motion(self) -> None:
        if not (self.stepped or self._solved or self._sensed):
            for stage in (mujoco.mj_comPos, mujoco.mj_comVel, mujoco.mj_sensorPos, mujoco.mj_sensorVel):
                stage(self.arm.model, self.data)
            self._sensed = True

    def _solve(self) -> None:
        if not (self.stepped or self._solved):
            mujoco.mj_forward(self.arm.model, self.data)
            self._solved = True

    def _object(self, name: str) -> tuple[Floats, Floats, Floats]:
        if name not in self._objects:
            model = self.arm.model
            movable = {each: own for each in _names(model, "body") if (own := self.coordinates(model.body(each).id))}
            if name not in movable:
                known = listed([*movable, *self.fixtures])
                raise InputError(f"{name!r} is not a free body, a mocap body or a fixture; those are {known}")
            self._objects[name] = movable[name]
        return self._objects[name]


def bodies_of(arm: Arm, name: str) -> Mask:
    """Those of ``robot``, of a joint group, of a body with all that hangs on it, or the one that has a geom."""
    model, groups = arm.model, {group.name: group for group in arm.groups}
    if name == "robot":
        driven = model.jnt_bodyid[arm.ids]
        tops = np.array([limb_of(model, body) for body in range(model.nbody)])
        bases = np.isin(model.body_rootid, model.body_rootid[driven]) & (tops == 0)
        return np.asarray(np.isin(tops, tops[driven]) | bases)
    if name in _names(model, "geom") and name not in _names(model, "body") and name not in groups:
        return np.isin(np.arange(model.nbody), model.geom(name).bodyid)
    if name not in groups and name not in _names(model, "body"):
        known = dict.fromkeys(["robot", *groups, *_names(model, "body")[:0:-1], *_names(model, "geom")])
        raise InputError(f"there is no body or geom {name!r}; there are {listed(known, 30)}")
    if name in groups and groups[name].rolls:
        wheels = model.jnt_bodyid[arm.ids[list(groups[name].joints)]]
        return np.isin(model.body_weldid, [arm.base, *wheels])
    top = model.jnt_bodyid[arm.ids[groups[name].joints[0]]] if name in groups else model.body(name).id
    inside: Mask = np.arange(model.nbody) == top
    for body in range(top + 1, model.nbody if top else 0):
        inside[body] = inside[model.body_parentid[body]]
    return inside


def geoms_of(arm: Arm, name: str) -> Mask:
    """As ``bodies_of``, but a geom's name stands for that geom alone."""
    model = arm.model
    inside: Mask = bodies_of(arm, name)[model.geom_bodyid]
    if name in _names(model, "geom") and name not in _names(model, "body"):
        inside &= np.arange(model.ngeom) == model.geom(name).id
    return inside


@lru_cache(32)
def _names(model: Any, kind: str) -> list[str]:
    every = (getattr(model, kind)(index).name for index in range(getattr(model, f"n{kind}")))
    return [name for name in every if name and not name.startswith(_OWN)]


@lru_cache(4)
def _with_free_bodies(mjcf: str) -> Arm:
    return Arm(mjcf, free=True)
