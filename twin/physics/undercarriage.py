"""Finds what a floating base rolls on, and makes its model ready to be driven by velocity."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.physics.floating_models import base_of
from twindeck.twin.physics.joint_groups import moves
from twindeck.twin.physics.wheels import WHEEL_RADIUS, wheel_radii

_FAR_BELOW = 100.0  # m
_LEVEL = 0.3  # the most of an axle that may point up
_ON_THE_GROUND = 0.4  # of a wheel's radius
_SERVO_RAD_S = 25.0
_ROTOR = 0.3  # of the inertia that a wheel moves; it keeps one that has lost its grip from chattering


def fit_wheels(spec: Any, named: Sequence[str] | None) -> set[str]:
    """Marks the wheels, which are found unless they are ``named``, and gives each a position servo.

    Returns the joints of casters and suspensions, which are to stay free.
    """
    shape = _Undercarriage(spec)
    wheels = shape.found() if named is None else [shape.wheel_named(name) for name in named]
    for numeric in [each for each in spec.numerics if each.name.startswith(WHEEL_RADIUS)]:
        spec.delete(numeric)
    if not wheels:
        return set()
    model = shape.model
    free = shape.passive(wheels)
    base = base_of(spec)
    if any(moves(model, joint, model.site(spec.text("tool").data).bodyid.item()) for joint in (*wheels, *free)):
        spec.text("tool").data = base.add_site(name="twindeck_base").name
    joints = list(spec.joints)
    for index in (*wheels, *free):
        joints[index].name = joints[index].name or f"joint_{index}"
    motors = list(spec.actuators)
    for index in wheels:
        radius = shape.radius(index)
        spec.add_numeric(name=WHEEL_RADIUS + joints[index].name, data=[radius], size=1)
        inertia = model.body_subtreemass[shape.base] * radius**2 / len(wheels)
        _give_servo(spec, joints[index], [motors[each] for each in shape.motors(index)], inertia)
    for index in {each for wheel in wheels for each in shape.motors(wheel)}:
        if not _is_servo(motors[index]):
            spec.delete(motors[index])
    return {joints[index].name for index in free}


def _is_servo(motor: Any) -> bool:
    on_joint = motor.trntype == mujoco.mjtTrn.mjTRN_JOINT and motor.gear[0] == 1
    return bool(on_joint and motor.gainprm[0] > 0 and motor.biasprm[1] == -motor.gainprm[0] and not motor.dyntype)


def _give_servo(spec: Any, joint: Any, motors: list[Any], inertia: float) -> None:
    """It is no stronger than the motor that it stands in for, where that says how strong it is."""
    if servo := next(filter(_is_servo, motors), None):
        servo.ctrllimited = mujoco.mjtLimited.mjLIMITED_FALSE
        return
    servo = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.set_to_position(kp=inertia * _SERVO_RAD_S**2, kv=2 * inertia * _SERVO_RAD_S)
    joint.armature = max(joint.armature, _ROTOR * inertia)
    for motor in (each for each in motors if each.trntype == mujoco.mjtTrn.mjTRN_JOINT):
        by_command = 0 if any(motor.biasprm) else motor.ctrlrange[1] * motor.gainprm[0]
        most = abs((motor.forcerange[1] or by_command) * motor.gear[0])
        servo.forcerange = [-most, most]


class _Undercarriage:
    """Of the robot as its model poses it. Joints are given by their ids."""

    def __init__(self, spec: Any) -> None:
        probe = spec.copy()
        floor = probe.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, -_FAR_BELOW])
        self.model = model = probe.compile()
        self.base: int = base_of(probe).id
        self._data = data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        own = np.flatnonzero(model.body_rootid[model.geom_bodyid] == self.base).tolist()
        paired = {*model.pair_geom1.tolist(), *model.pair_geom2.tolist()}
        solid = [geom for geom in own if model.geom_contype[geom] or model.geom_conaffinity[geom] or geom in paired]
        self._bottoms = {
            geom: mujoco.mj_geomDistance(model, data, floor.id, geom, 2 * _FAR_BELOW, None) - _FAR_BELOW
            for geom in solid or own
        }
        self._ground = min(self._bottoms.values(), default=0.0)
        kinds = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE
        on_robot = model.body_rootid[model.jnt_bodyid] == self.base
        self._joints: list[int] = np.flatnonzero(on_robot & np.isin(model.jnt_type, kinds)).tolist()

    def found(self) -> list[int]:
        """None for a robot that has its wheels on legs, or that has to balance on them."""
        if marked := wheel_radii(self.model):
            return list(marked)
        rolling = [joint for joint in self._joints if self._rolls(joint) and self._on_base(joint)]
        wheels = [joint for joint in rolling if self.motors(joint) or not self.model.nu]
        wheels = [joint for joint in wheels if self._is_low(self._carried(joint), self.radius(joint))]
        return wheels if len(wheels) > 1 and self._stands_on(wheels) else []

    def wheel_named(self, name: str) -> int:
        by_name = {self.model.joint(joint).name: joint for joint in self._joints}
        if name not in by_name:
            raise WrongValue(f"there is no joint {name!r}; the joints are {listed(by_name, 40)}", "robot.wheels")
        if not self._rolls(by_name[name]):
            raise WrongValue(f"{name} is no wheel, which is a level hinge without limits, with a shape", "robot.wheels")
        return by_name[name]

    def radius(self, joint: int) -> float:
        bottom = min(self._bottoms[geom] for geom in self._carried(joint))
        return round(float(self._data.xanchor[joint, 2] - bottom), 6)

    def motors(self, joint: int) -> list[int]:
        """The actuators that turn it, also through a tendon."""
        model = self.model
        wrapped = (model.wrap_type == mujoco.mjtWrap.mjWRAP_JOINT) & (model.wrap_objid == joint)
        tendons = np.searchsorted(model.tendon_adr, np.flatnonzero(wrapped), "right") - 1
        kinds, targets = model.actuator_trntype, model.actuator_trnid[:, 0]
        direct = (kinds == mujoco.mjtTrn.mjTRN_JOINT) & (targets == joint)
        through = (kinds == mujoco.mjtTrn.mjTRN_TENDON) & np.isin(targets, tendons)
        found: list[int] = np.flatnonzero(direct | through).tolist()
        return found

    def passive(self, wheels: list[int]) -> list[int]:
        """Joints without a motor that carry something on the ground, or that a wheel carries, such as rollers."""
        model, radius = self.model, max(map(self.radius, wheels))
        return [
            joint
            for joint in self._joints
            if joint not in wheels and not self.motors(joint)
            if self._is_low(self._carried(joint), radius)
            or any(moves(model, wheel, model.jnt_bodyid[joint]) for wheel in wheels)
        ]

    def _carried(self, joint: int) -> list[int]:
        return [geom for geom in self._bottoms if moves(self.model, joint, self.model.geom_bodyid[geom])]

    def _is_low(self, geoms: list[int], radius: float) -> bool:
        return any(self._bottoms[geom] < self._ground + _ON_THE_GROUND * radius for geom in geoms)

    def _rolls(self, joint: int) -> bool:
        model = self.model
        turns_freely = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE and not model.jnt_limited[joint]
        level = abs(self._data.xaxis[joint, 2]) < _LEVEL
        return bool(turns_freely and level and self._carried(joint) and self.radius(joint) > 0)

    def _on_base(self, joint: int) -> bool:
        """Between it and the base there is at most a suspension: no swivel, no steering and no leg."""
        model = self.model
        above = [each for each in self._joints if each != joint and moves(model, each, model.jnt_bodyid[joint])]
        return all(model.jnt_stiffness[each] and not self.motors(each) for each in above)

    def _stands_on(self, wheels: list[int]) -> bool:
        """Whether anything is on the ground beside the line of the first axle."""
        data, radius = self._data, self.radius(wheels[0])
        low = [geom for geom in self._bottoms if self._is_low([geom], radius)]
        beside = (data.geom_xpos[low] - data.xanchor[wheels[0]]) @ np.cross(data.xaxis[wheels[0]], [0, 0, 1])
        return bool(np.abs(beside).max() > radius / 2)
