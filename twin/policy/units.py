"""The units in which a served policy takes and gives joint positions."""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.tool import GRIPPER_JOINT
from twindeck.twin.spec.cell import JointUnit, Server

SO_GRIPPER_TRAVEL = math.radians(-10), math.radians(100)
"""What LeRobot's 0 and 100 are on the gripper of an SO-100 or SO-101."""
SO_JOINTS = (
    ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"),  # as LeRobot names them
    ("Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"),  # as MuJoCo Menagerie's SO-100 does
)
_ANGLES = {"rad": 1.0, "deg": math.pi / 180}
_LENGTHS = {"m": 1.0, "mm": 0.001}
_NORMALISED = (-100.0, 100.0)
_PERCENT = (0.0, 100.0)
_SECTION = "policies.servers"


@dataclass(frozen=True)
class JointKey:
    """The joints of one state or action key, where ``SI = value * scale + offset``."""

    joints: list[int]  # into the arm's
    scale: Floats
    offset: Floats
    question: str = ""
    """What the cell file must say before this key can be used."""

    def state(self, position: Floats) -> Floats:
        """From the positions of all of the arm's joints."""
        return (position[self.joints] - self.offset) / self.scale

    def targets(self, action: Floats) -> Floats:
        return action * self.scale + self.offset


def joint_keys(server: Server, arm: Arm) -> dict[str, JointKey]:
    """Raises ``WrongValue`` for what the cell file says wrongly. What it leaves unsaid is a key's ``question``."""
    named = dict.fromkeys(joint for group in server.joints.values() for joint in group)
    if unknown := [joint for joint in named if joint not in arm.joints]:
        raise WrongValue(f"there is no joint {unknown[0]!r}; the joints are {listed(arm.joints)}", _SECTION)
    for field, names, valid in (("units", server.units, [*server.joints, *named]), ("travel", server.travel, [*named])):
        if unknown := [name for name in names if name not in valid]:
            raise WrongValue(f"{field} names {unknown[0]!r}, but joints lists only {listed(valid)}", _SECTION)
    return {key: _joint_key(server, arm, key) for key in server.joints}


def _joint_key(server: Server, arm: Arm, key: str) -> JointKey:
    joints = [arm.joints.index(joint) for joint in server.joints[key]]
    scale, offset = np.full((2, len(joints)), np.nan)
    unsaid = []
    for column, index in enumerate(joints):
        if (unit := _unit(server, arm, key, index)) is None:
            unsaid.append(arm.joints[index])
        else:
            scale[column], offset[column] = _conversion(server, arm, index, unit)
    if not unsaid:
        return JointKey(joints, scale, offset)
    example = f'units = {{ "{unsaid[0]}" = [0, 100] }}'
    question = f"which unit has the policy for {listed(unsaid, 4)}? Say it in the cell file, such as {example}"
    return JointKey(joints, scale, offset, question)


def _unit(server: Server, arm: Arm, key: str, index: int) -> JointUnit | None:
    """A joint's own, else its key's, else ``angles``. An arm's unit says nothing of its gripper's, unless it is SI."""
    joint = arm.joints[index]
    if joint in server.units:
        return server.units[joint]
    if key in server.units and all(GRIPPER_JOINT.search(each) for each in server.joints[key]):
        return server.units[key]
    unit = server.units.get(key, server.angles)
    if GRIPPER_JOINT.search(joint) and unit != "rad":
        return _PERCENT if _is_so_gripper(arm, joint) and unit in ("deg", "normalised", _NORMALISED) else None
    return "m" if arm.slides[index] and unit in _ANGLES else unit


def _conversion(server: Server, arm: Arm, index: int, unit: JointUnit) -> tuple[float, float]:
    """The scale and the offset."""
    joint = arm.joints[index]
    if isinstance(unit, str) and unit != "normalised":
        verb, factors = ("slides", _LENGTHS) if arm.slides[index] else ("turns", _ANGLES)
        if unit not in factors:
            raise WrongValue(f"{joint} {verb}, so its unit is {listed(factors)} or a range, and not {unit}", _SECTION)
        return factors[unit], 0.0
    first, last = _NORMALISED if isinstance(unit, str) else unit
    usual = SO_GRIPPER_TRAVEL if _is_so_gripper(arm, joint) else (arm.low.item(index), arm.high.item(index))
    low, high = server.travel.get(joint, usual)
    if not math.isfinite(high - low):
        raise WrongValue(
            f'{joint} has no limits for its unit to span: give travel = {{ "{joint}" = [LOW, HIGH] }}', _SECTION
        )
    if first == last or low == high:
        raise WrongValue(f"the unit and the travel of {joint} each need two different ends", _SECTION)
    scale = (high - low) / (last - first)
    return scale, low - first * scale


def _is_so_gripper(arm: Arm, joint: str) -> bool:
    """Known by the names of its arm's joints, which may all have one prefix, such as ``left_``."""
    return any(
        joint.endswith(names[-1]) and all(joint.removesuffix(names[-1]) + name in arm.joints for name in names)
        for names in SO_JOINTS
    )
