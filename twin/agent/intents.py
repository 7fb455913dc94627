"""Intents that are not the policy's: the operator's jog, and the way home."""

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.comms.phrases import phrase
from twindeck.comms.requests import Jog
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats
from twindeck.twin.spec.cell import Safety, Task

MAX_TARGET_DISTANCE = 0.3
TELEOP_TURN_RATE = 1.0  # rad/s, of the tool and of any joint
_AT_HOME = 0.02  # rad
_DRAG_RATE = 5.0
_GIVING_RATE, _GIVING_SPEED = 8.0, 0.4
_CREEP_SPEED = 0.02  # m/s
_FRAMES = {"base": phrase("base"), "tool": phrase("tool"), "joint": phrase("joint")}


def jog_refusal(jog: Jog, motion: Motion) -> Event | None:
    expected = motion.arm.chain if jog.frame == "joint" else 6
    if len(jog.velocity) not in (0, expected):
        return Code.JOG_WRONG_SIZE(_FRAMES[jog.frame], expected)
    if jog.target is not None and np.linalg.norm(jog.target - motion.pose()[0]) > MAX_TARGET_DISTANCE:
        return Code.TARGET_TOO_FAR(f"{MAX_TARGET_DISTANCE * 1000:.0f}")
    return None


def jog_intent(jog: Jog, motion: Motion, task: Task | None, safety: Safety) -> Intent | None:
    limit = min(safety.teleop_speed, safety.tool_speed)
    if jog.home or jog.target is not None:
        speed = max(min(limit, jog.speed), 1e-3)
        if jog.target is None:
            return homing(motion, task, safety, speed, TELEOP_TURN_RATE) if task else None
        pull = _DRAG_RATE * (jog.target - motion.pose()[0])
        return Intent(np.concatenate([pull, np.zeros(3)]), False, speed, may_saturate=True)
    if not jog.velocity:
        return None
    velocity = np.array(jog.velocity, float)
    turning = velocity if jog.frame == "joint" else velocity[3:]
    turning /= max(1.0, float(np.abs(turning).max()) / TELEOP_TURN_RATE)
    if jog.frame == "tool":
        velocity = (velocity.reshape(2, 3) @ motion.pose()[1].T).ravel()
    return Intent(velocity, jog.frame == "joint", limit)


def giving_way(motion: Motion, measured: Floats, way_out: Floats) -> Intent:
    """The command goes to where the arm is, which lets the servos' pull out, and creeps on along the force."""
    speeds = _GIVING_RATE * (measured - motion.command)[: motion.arm.chain] + _CREEP_SPEED * way_out
    return Intent(speeds / max(1.0, float(np.abs(speeds).max()) / _GIVING_SPEED), True, 0.1, may_saturate=True)


def at_home(motion: Motion, task: Task) -> bool:
    return bool(np.abs(task.home - motion.command[: motion.arm.chain]).max() < _AT_HOME)


def homing(motion: Motion, task: Task, safety: Safety, tool_speed: float, joint_speed: float) -> Intent | None:
    """Straight up until the tool is clear, then straight home in joint space."""
    gap = task.home - motion.command[: motion.arm.chain]
    distance = float(np.abs(gap).max())
    if distance < _AT_HOME / 4:
        return None
    if motion.pose()[0][2] < task.clear_height and distance > 5 * _AT_HOME:
        return Intent(np.array([0, 0, 0.3, 0, 0, 0]), False, tool_speed, may_saturate=True)
    speed = min(joint_speed, (0.6 * safety.joint_acceleration * distance) ** 0.5, 12 * distance)
    return Intent(gap * (speed / distance), True, tool_speed, may_saturate=True)
