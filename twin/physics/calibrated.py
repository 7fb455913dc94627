"""A model with a calibration written into it."""

import math
import warnings
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.arm import TIMESTEP, Arm
from twindeck.twin.physics.base_dynamics import bearing_joints, trunk_of
from twindeck.twin.physics.default_servos import adopt_masses
from twindeck.twin.physics.ground import write_floor_friction
from twindeck.twin.physics.regressor import COLUMNS, ROWS, point_mass, set_inertia
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.calibration import BaseModel, Calibration, EffortModel, JointZero, ServoModel

# MuJoCo's default friction is soft: a joint creeps under any load, where a real one sticks.
_FIRM_FRICTION = [0.999, 0.999, 0.001, 0.5, 2]


def moving_mass(arm: Arm, joint: int = 0) -> float:
    """Of all that this joint carries."""
    return round(float(arm.model.body_subtreemass[arm.model.jnt_bodyid[arm.ids[joint]]]), 4)


def calibrated(arm: Arm, calibration: Calibration) -> Arm:
    """Its ``mjcf`` stands alone. It has no place for further friction, delay, backlash or the commands' offsets."""
    if (arm.joints, arm.chain) != (calibration.joints, calibration.chain):
        raise InputError(
            f"the calibration is for the joints {listed(calibration.joints, 8)}, not {listed(arm.joints, 8)}"
        )
    if arm.has_masses and abs(moving_mass(arm) - calibration.model_mass) > 0.02 * calibration.model_mass:
        masses = f"{calibration.model_mass:.3g} kg, and this one's weigh {moving_mass(arm):.3g} kg"
        raise InputError(f"the calibration is for another model, whose moving links weigh {masses}")
    try:
        with warnings.catch_warnings(action="ignore"):
            spec = mujoco.MjSpec.from_string(arm.mjcf)
            for limb in calibration.limbs:
                if limb.efforts is not None:
                    _write_efforts(spec, limb.joints, limb.efforts)
            if not arm.has_masses and any(limb.efforts for limb in calibration.limbs):
                adopt_masses(spec, arm, whole=all(limb.efforts for limb in calibration.limbs))
            if calibration.servos is not None:
                _write_servos(spec, arm, calibration.servos, [each.joints[0] for each in calibration.limbs])
            for zero in calibration.zeros or ():
                _write_zero(spec, zero)
            if calibration.base:
                _write_base(spec, arm, calibration.base)
            spec.compile()
            return Arm(spec.to_xml())
    except (ValueError, np.linalg.LinAlgError) as error:
        raise InputError(f"the calibration does not give a physical model: {error}") from error


def _write_efforts(spec: Any, joints: tuple[str, ...], efforts: EffortModel) -> None:
    spec.option.gravity = efforts.gravity
    for index, name in enumerate(joints):
        joint = spec.joint(name)
        link = np.array(efforts.links[index])
        _write_joint(joint, efforts.dry[index], efforts.viscous[index], efforts.armature[index])
        if link[0] <= 0:
            raise ValueError(f"the link of {name} has no mass")
        centre = link[1:4] / link[0]
        inertia = np.zeros((3, 3))
        inertia[ROWS, COLUMNS] = inertia[COLUMNS, ROWS] = (link - link[0] * point_mass(centre))[4:]
        body = joint.parent
        body.mass = link[0]
        body.ipos = centre
        set_inertia(body, inertia)


def _write_servos(spec: Any, arm: Arm, servos: ServoModel, fitted: list[str]) -> None:
    bearing = bearing_joints(arm).tolist()
    for index, name in enumerate(arm.joints):
        joint = spec.joint(name)
        servo = spec.actuators[arm.servos[index]]
        _write_joint(joint, servos.dry[index], servos.viscous[index], servos.armature[index])
        servo.gainprm[0] = servos.stiffness[index]
        servo.biasprm[1:3] = -servos.stiffness[index], -servos.damping[index]
        if index in bearing:  # fitted with the friction and the force limit that the model gives it
            continue
        joint.solimp_friction = _FIRM_FRICTION
        joint.solref_friction = [0.004, 1]
        # At its force limit a servo's damping is no longer integrated implicitly, and a light joint would chatter.
        own = arm.model.dof_M0[arm.dofs[index]] - arm.model.dof_armature[arm.dofs[index]]
        if servos.damping[index] * TIMESTEP > 2 * (own + servos.armature[index]):
            servo.forcelimited = joint.actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
    for name in (each for each in fitted if arm.joints.index(each) not in bearing):
        link = spec.joint(name).parent
        for body in (link, *link.find_all("body")):
            body.gravcomp = float(servos.compensates_gravity)


def _write_zero(spec: Any, zero: JointZero) -> None:
    """MuJoCo moves a link by its joint's position less ``ref``."""
    joint = spec.joint(zero.joint)
    in_degrees = spec.compiler.degree and joint.type == mujoco.mjtJoint.mjJNT_HINGE
    joint.ref -= np.degrees(zero.value) if in_degrees else zero.value


def _write_base(spec: Any, arm: Arm, base: BaseModel) -> None:
    trunk = trunk_of(SceneState.of(arm.mjcf).arm.model, arm.base)
    body = list(spec.bodies)[trunk]
    body.inertia = arm.model.body_inertia[trunk] * base.trunk_mass / arm.model.body_mass[trunk]
    body.iquat = arm.model.body_iquat[trunk]
    body.fullinertia = [math.nan, 0, 0, 0, 0, 0]
    body.mass = base.trunk_mass
    body.ipos = base.trunk_centre
    write_floor_friction(spec, base.floor_friction)


def _write_joint(joint: Any, dry: float, viscous: float, armature: float) -> None:
    joint.frictionloss = dry
    joint.armature = armature
    joint.damping[0] = viscous
