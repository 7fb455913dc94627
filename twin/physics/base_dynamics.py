"""What the motion of a robot with a moving base needs, and where the ground can supply it.

    M(q) q̈ + h(q, q̇) = τ + Σ Jᵀ f

The rows are the base's six, as a free joint has them, and then those of the joints that bear it.
"""

import copy
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.feet import Feet
from twindeck.twin.physics.scene_state import SceneState

_ALOFT = (0.0, 0.0, 1000.0)
_NEAR = 0.02  # of its height: two of its own shapes may touch within a block
_ROCKING = 0.2  # rad
_FLAT = 0.05  # of its height: a sole that reaches this far bears moments


def bearing_joints(arm: Arm) -> Indices:
    """The wheels, or every joint of a walker but its grippers'. A fixed arm has none."""
    if arm.wheels is not None:
        return arm.wheels.joints
    return arm.moving if arm.walks else arm.moving[:0]


def trunk_of(model: Any, base: int) -> int:
    """The heaviest body that is fixed to the base, which itself is often only a frame."""
    return int(np.argmax(model.body_mass * (model.body_weldid == base)))


@dataclass(frozen=True)
class Stature:
    """The robot's own scales, from which every bound on it follows."""

    mass: float
    gravity: float
    height: float  # of the base, at home

    @classmethod
    def of(cls, arm: Arm, home: Floats) -> "Stature":
        feet = Feet(arm)
        feet.place(home, rotations.about_z(0.0))
        free = SceneState.of(arm.mjcf).arm
        reach = arm.wheels.radii.max() if arm.wheels else free.model.stat.meansize
        gravity = np.linalg.norm(free.model.opt.gravity) or 9.81
        return cls(float(free.model.body_subtreemass[free.base]), float(gravity), float(max(feet.height, reach)))

    @property
    def weight(self) -> float:
        return self.mass * self.gravity

    @property
    def seconds(self) -> float:
        """In which an error in its balance grows by a factor of e."""
        return float(np.sqrt(self.height / self.gravity))

    @property
    def speed(self) -> float:
        return self.height / self.seconds


def gait_horizon(arm: Arm) -> float:
    """For how long a walker's twin can follow its commands blind, in an even number of 20 ms blocks."""
    return round(max(round(Stature.of(arm, arm.rest).seconds / 0.04), 3) * 0.04, 2)


@dataclass(slots=True)
class BaseTerms:
    """At one state. Places are from the base's origin, along the world's axes."""

    inertia: Floats  # (rows, 6 + all joints)
    bias: Floats  # h, with the joints' viscous friction
    rotation: Floats  # of the base
    centre: Floats  # (3, 6): the linear Jacobian of the trunk's centre of mass
    pushed: Floats  # likewise, of where a push is taken to act: that centre, or the tool of an arm on wheels
    soles: Floats  # (feet, 3)
    feet: Floats  # (feet, 6, rows): each sole's linear, then angular, Jacobian
    touches: Floats  # (n, rows): the relative motion wherever the robot is about to touch itself


class BaseDynamics:
    def __init__(self, arm: Arm, home: Floats) -> None:
        self._arm = free = SceneState.of(arm.mjcf).arm
        self.stature = Stature.of(arm, home)
        self.joints = bearing_joints(arm)
        self._model = model = copy.copy(free.model)
        model.geom_margin += _NEAR * self.stature.height
        model.pair_margin += _NEAR * self.stature.height
        self._data = mujoco.MjData(model)
        joint = model.body_jntadr[free.base]
        self._base = self._data.joint(joint)
        self._base.qpos[:3] = _ALOFT
        own = np.eye(model.nv)[:, model.jnt_dofadr[joint] :][:, :6]
        self._every = np.hstack([own, free.coupling(np.arange(len(arm.joints)))])
        self._rows = np.hstack([own, free.coupling(self.joints)])
        self._trunk = trunk_of(model, free.base)
        self._of_robot = model.body_rootid[model.geom_bodyid] == free.base
        self._inertia = np.zeros((model.nv, model.nv))
        self._feet = Feet(arm)
        self.bodies: list[int] = model.jnt_bodyid[free.ids[self.joints]].tolist() if arm.wheels else self._feet.bodies
        """The feet or the wheels."""
        self.reaches = np.zeros(len(self.bodies)) if arm.wheels else self._sole_reaches(home)
        """How far (m) each sole extends, or 0 for one that touches at a point."""

    def at(self, orientation: Floats, position: Floats, speeds: Floats) -> BaseTerms:
        """``speeds`` are the base's six, and then every joint's."""
        model = self._model
        data = self._data
        self._base.qpos[3:] = orientation
        self._arm.pose(data.qpos, position)
        data.qvel[:] = self._every.dot(speeds)
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_fwdVelocity(model, data)
        mujoco.mj_fullM(model, data, self._inertia)
        soles = self._soles(orientation, position)
        feet = [self._jacobian(sole + _ALOFT, body) for sole, body in zip(soles, self.bodies, strict=True)]
        centre = self._jacobian(data.xipos[self._trunk], self._trunk)[:3, :6]
        return BaseTerms(
            self._rows.T @ self._inertia @ self._every,
            (data.qfrc_bias - data.qfrc_passive).dot(self._rows),
            data.xmat[self._arm.base].reshape(3, 3).copy(),
            centre,
            self._jacobian(data.site_xpos[self._arm.tool], self._arm.base)[:3, :6] if self._arm.wheels else centre,
            soles,
            np.reshape(feet, (len(feet), 6, self._rows.shape[1])),
            self._touches(),
        )

    def _soles(self, orientation: Floats, position: Floats) -> Floats:
        if (wheels := self._arm.wheels) is not None:
            axles = self._data.xanchor[self._arm.ids[wheels.joints]] - _ALOFT
            return np.asarray(axles - np.outer(wheels.radii, (0, 0, 1)))
        self._feet.place(position, orientation)
        return self._feet.soles()

    def _jacobian(self, point: Floats, body: int) -> Floats:
        jacobian = np.empty((6, self._model.nv))
        mujoco.mj_jac(self._model, self._data, jacobian[:3], jacobian[3:], point, body)
        return np.asarray(jacobian.dot(self._rows))

    def _touches(self) -> Floats:
        contacts = self._data.contact
        rows = [np.zeros((0, self._rows.shape[1]))]
        for index in np.flatnonzero(self._of_robot[contacts.geom].all(axis=1)):
            one, other = (
                self._jacobian(contacts.pos[index], body) for body in self._model.geom_bodyid[contacts.geom[index]]
            )
            rows.append((one - other)[:3])
        return np.concatenate(rows)

    def _sole_reaches(self, home: Floats) -> Floats:
        """Rocked from side to side, a flat foot touches with one edge and then with the other."""
        places = []
        for axis in (*np.eye(3)[:2], *-np.eye(3)[:2]):
            turn = rotations.quaternion_of_vector(_ROCKING * axis)
            places.append(self._soles(turn, home) @ rotations.matrix_of(turn))
        reaches = np.ptp(places, axis=0).max(axis=1, initial=0.0)
        return np.where(reaches > 2 * _FLAT * self.stature.height, reaches, 0.0)
