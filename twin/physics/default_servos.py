"""A joint without a position servo gets a critically damped one that carries the arm's weight."""

from fnmatch import fnmatchcase
from typing import Any

import mujoco
import numpy as np
from msgspec import UNSET, UnsetType

from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.joint_groups import limb_of
from twindeck.twin.physics.mimic import followers, servo_of
from twindeck.twin.physics.model_notes import Lack, notes_on
from twindeck.twin.spec.cell import Gains, Robot

_SERVO_RAD_S = 60.0
_MOST_DRAG_SECONDS = 0.005
_MOST_STUCK_RAD = 0.005
_MOST_STUCK_M = 0.001
_FULL_ACCELERATION = 300.0
"""What a joint without masses does under its greatest effort. It is too quick to limit any real motion."""
_USUAL_EFFORT = 100.0
_GUESSED = "twindeck_guessed "
"""Begins the name of a walker's servo for which nobody has given the gains."""


def add_servos(spec: Any, model: Any, loose: set[int], free: set[str], *, walks: bool) -> None:
    """But not to the ``loose`` limbs, nor to the ``free`` joints, nor to those that a walker's model leaves passive.

    A servo that works through a tendon, as a gripper's often does, would pull against these. It is taken out.
    """
    unpowered = _unpowered(model) if walks else set()
    for actuator in list(spec.actuators):
        if actuator.trntype == mujoco.mjtTrn.mjTRN_TENDON and actuator.biasprm[1]:
            spec.delete(actuator)
    mimics = followers(model)
    joints = {joint.id: joint for joint in spec.joints}
    lacks_masses = bool(notes_on(spec, Lack.MASSES))
    for index, joint in joints.items():
        if joint.type not in (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE):
            continue
        joint.name = joint.name or f"joint_{index}"
        passive = joint.name in free or index in unpowered or limb_of(model, model.jnt_bodyid[index]) in loose
        if passive or index in mimics or servo_of(model, index) is not None:
            continue
        ratios = {index: 1.0} | {each: mimic.ratio for each, mimic in mimics.items() if mimic.leader == index}
        inertia = sum(ratio**2 * model.dof_M0.item(model.jnt_dofadr[each]) for each, ratio in ratios.items())
        if lacks_masses:  # a rotor gives the servo something to move, and has no weight
            rotor = max((joint.actfrcrange[1] or _USUAL_EFFORT) / _FULL_ACCELERATION - inertia, 0.0)
            joint.armature += rotor
            inertia += rotor
        _tune(_new_servo(spec, joint.name, _GUESSED + joint.name if walks else ""), joint, inertia)
        for link in (joints[each].parent for each in ratios if not walks):
            for body in (link, *link.find_all("body")):
                body.gravcomp = 1.0


def set_gains(spec: Any, robot: Robot) -> None:
    """Those of the cell file. A servo that stands in for a motor is then no stronger than that motor."""
    if robot.stiffness is UNSET and robot.damping is UNSET:
        return
    model = spec.compile()
    found = {joint: servo_of(model, joint) for joint in range(model.njnt)}
    servos = {model.joint(joint).name: spec.actuators[servo] for joint, servo in found.items() if servo is not None}
    stiffnesses = _by_joint(robot.stiffness, list(servos), "robot.stiffness")
    for name, stiffness in stiffnesses.items():
        if not stiffness:
            raise WrongValue("a servo needs a stiffness above zero", "robot.stiffness")
        servos[name].gainprm[0] = stiffness
        servos[name].biasprm[1] = -stiffness
    for name, damping in _by_joint(robot.damping, list(servos), "robot.damping").items():
        servos[name].biasprm[2] = -damping
        if name in stiffnesses and servos[name].name.startswith(_GUESSED):
            servos[name].name = ""
    for motor in spec.actuators:
        servo = servos.get(motor.target)
        if servo is not None and servo.id != motor.id and not any(motor.biasprm):
            limits = [each for each in (motor.ctrlrange * motor.gainprm[0], motor.forcerange) if each.any()]
            if limits:
                servo.forcerange = sorted(min(limits, key=np.ptp) * motor.gear[0])


def guessed_gains(arm: Arm) -> list[str]:
    """A walker's joints, but for its grippers, whose gains neither its model nor its cell file gives."""
    return [arm.joints[each] for each in arm.moving if arm.model.actuator(arm.servos[each]).name.startswith(_GUESSED)]


def _new_servo(spec: Any, joint: str, name: str) -> Any:
    """The model's default gear and range of controls are those of its own motors."""
    servo = spec.add_actuator(name=name, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    servo.gear[0] = 1
    servo.ctrlrange = [0, 0]
    servo.ctrllimited = mujoco.mjtLimited.mjLIMITED_AUTO
    return servo


def _unpowered(model: Any) -> set[int]:
    """The joints without an actuator. None where the model has no actuators, or some that may move any joint."""
    if not model.nu or (model.actuator_trntype != mujoco.mjtTrn.mjTRN_JOINT).any():
        return set()
    powered = set(model.actuator_trnid[:, 0].tolist())
    leaders = {mimic.leader for joint, mimic in followers(model).items() if joint in powered}
    return set(range(model.njnt)) - powered - leaders


def _by_joint(gains: Gains | UnsetType, joints: list[str], key: str) -> dict[str, float]:
    """A later pattern wins."""
    if gains is UNSET:
        return {}
    if isinstance(gains, tuple):
        if len(gains) != len(joints):
            raise WrongValue(f"there are {len(gains)} gains for the {len(joints)} joints {listed(joints, 40)}", key)
        return dict(zip(joints, gains, strict=True))
    found: dict[str, float] = {}
    for pattern, gain in (gains if isinstance(gains, dict) else {"*": gains}).items():
        if not (named := [joint for joint in joints if joint == pattern or fnmatchcase(joint, pattern)]):
            raise WrongValue(f"no joint is named like {pattern!r}; the joints are {listed(joints, 40)}", key)
        found |= dict.fromkeys(named, gain)
    return found


def adopt_masses(spec: Any, arm: Arm, *, whole: bool) -> None:
    """Once a calibration has written masses into the ``spec`` of an ``arm`` without any, for some limbs or all."""
    model = spec.compile()
    for name, servo, dof in zip(arm.joints, arm.servos, arm.dofs, strict=True):
        _tune(spec.actuators[servo], spec.joint(name), model.dof_M0.item(dof))
    for text in notes_on(spec, Lack.MASSES) if whole else ():
        spec.delete(text)


def _tune(servo: Any, joint: Any, inertia: float) -> None:
    """A light joint gets the stiffness that its friction calls for, or it would hardly follow."""
    stuck = _MOST_STUCK_M if joint.type == mujoco.mjtJoint.mjJNT_SLIDE else _MOST_STUCK_RAD
    stiffness = max(inertia * _SERVO_RAD_S**2, joint.damping[0] / _MOST_DRAG_SECONDS, joint.frictionloss / stuck)
    joint.armature += max(1e-8 * stiffness - inertia, 0.0)  # or MuJoCo takes its acceleration for an instability
    servo.set_to_position(kp=stiffness, kv=2 * stiffness / _SERVO_RAD_S)
