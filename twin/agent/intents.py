"""Intents that are not the policy's: the operator's jog, giving way after a collision, and the way home."""

from collections.abc import Sequence

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.comms.phrases import phrase
from twindeck.comms.requests import Jog
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats, Indices, largest
from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Safety, Task
from twindeck.twin.task.starts import placed_joints

MAX_TARGET_DISTANCE = 0.3
TELEOP_TURN_RATE = 1.0  # rad/s, of the tool and of any joint
_AT_HOME = 0.02  # rad
_DRAG_RATE = 5.0
_GIVING_RATE, _GIVING_SPEED = 8.0, 0.4
_CREEP_SPEED = 0.02  # m/s
_FRAMES = {"base": phrase("base"), "tool": phrase("tool"), "joint": phrase("joint")}


def jog_refusal(jog: Jog, motion: Motion) -> Event | None:
    try:
        group = motion.arm.group_named(jog.group)
    except InputError as error:
        return Code.BAD_REQUEST(error)
    expected = len(motion.arm.groups[group].joints) if jog.frame == "joint" else 6
    if len(jog.velocity) not in (0, expected):
        return Code.JOG_WRONG_SIZE(_FRAMES[jog.frame], expected)
    if jog.target is not None and np.linalg.norm(jog.target - motion.pose(group)[0]) > MAX_TARGET_DISTANCE:
        return Code.TARGET_TOO_FAR(f"{MAX_TARGET_DISTANCE * 1000:.0f}")
    return None


def jog_intent(jog: Jog, motion: Motion, task: Task | None, safety: Safety) -> Intent | None:
    arm, limit = motion.arm, min(safety.teleop_speed, safety.tool_speed)
    group = arm.group_named(jog.group)
    if jog.home or jog.target is not None:
        speed = max(min(limit, jog.speed), 1e-3)
        if jog.target is None:
            return homing(motion, task, safety, speed, TELEOP_TURN_RATE) if task else None
        pull = _DRAG_RATE * (jog.target - motion.pose(group)[0])
        return Intent(np.concatenate([pull, np.zeros(3)]), False, speed, may_saturate=True, group=group)
    if not jog.velocity:
        return None
    velocity = np.array(jog.velocity, float)
    turning = velocity if jog.frame == "joint" else velocity[3:]
    turning /= max(1.0, largest(turning) / TELEOP_TURN_RATE)
    if jog.frame == "joint":
        speeds = np.zeros(len(arm.joints))
        speeds[list(arm.groups[group].joints)] = velocity
        return Intent(speeds[arm.moving], True, limit)
    if jog.frame == "tool":
        velocity = (velocity.reshape(2, 3) @ motion.pose(group)[1].T).ravel()
    return Intent(velocity, False, limit, group=group)


def giving_way(motion: Motion, measured: Floats, joints: Indices, way_out: Floats) -> Intent:
    """The command goes to where these joints are, which lets the servos' pull out, and creeps on along the force."""
    speeds = np.zeros(len(measured))
    speeds[joints] = _GIVING_RATE * (measured - motion.command)[joints] + _CREEP_SPEED * way_out
    return Intent(speeds[motion.arm.moving] / max(1.0, largest(speeds) / _GIVING_SPEED), True, 0.1, may_saturate=True)


def require_joints(intent: Intent, arm: Arm, absent: Sequence[int]) -> None:
    """Or the safety filter would take a limb to have moved that has not."""
    moved = arm.moving[intent.velocity != 0] if intent.in_joint_space else arm.groups[intent.group].joints
    if arm.wheels and intent.base is not None and intent.base.any():
        moved = (*moved, *arm.wheels.joints)
    if lacking := [arm.joints[joint] for joint in moved if joint in absent]:
        raise DrivingFault(Code.JOINT_NOT_DRIVEN(lacking[0]))


def at_home(motion: Motion, task: Task) -> bool:
    return largest(_way_home(motion, task)) < _AT_HOME


def homing(motion: Motion, task: Task, safety: Safety, tool_speed: float, joint_speed: float) -> Intent | None:
    """Each tool that has far to go rises until it is clear. Then all go straight home in joint space."""
    arm, gap = motion.arm, _way_home(motion, task)
    distance = largest(gap)
    if distance < _AT_HOME / 4:
        return None
    for index, group in enumerate(arm.groups if task.clear_height is not None else ()):
        far = largest(gap[np.searchsorted(arm.moving, group.joints)]) > 5 * _AT_HOME
        if far and motion.pose(index)[0][2] < task.clear_height:
            return Intent(np.array([0, 0, 0.3, 0, 0, 0]), False, tool_speed, may_saturate=True, group=index)
    speed = min(joint_speed, (0.6 * safety.joint_acceleration * distance) ** 0.5, 12 * distance)
    return Intent(gap * (speed / distance), True, tool_speed, may_saturate=True)


def _way_home(motion: Motion, task: Task) -> Floats:
    """Of the moving joints. One that the task does not place stays where it is, and so do wheels."""
    gap = np.zeros(len(motion.command))
    for joint, position in placed_joints(task, motion.arm).items():
        gap[joint] = position - motion.command.item(joint)
    if motion.arm.wheels:
        gap[motion.arm.wheels.joints] = 0.0
    return gap.take(motion.arm.moving)
