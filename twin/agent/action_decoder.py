"""Turns a policy's actions into intents, and into goals for the grippers."""

from collections.abc import Sequence

import numpy as np

from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.policy.action_layout import ActionPart
from twindeck.twin.policy.manifest import AXES, BASE_AXES

_LEVELLING_RATE = 4.0  # 1/s
_FASTEST_LEVELLING = 0.6  # rad/s
_POSE_RATE = 12.0  # 1/s


class ActionDecoder:
    """For one stretch of driving. ``apply`` takes each action once, and ``intent`` follows the last."""

    def __init__(
        self, parts: Sequence[ActionPart], motion: Motion, home: Floats, rate: float, tool_speed: float
    ) -> None:
        self._parts, self._motion = parts, motion
        self._home, self._rate, self._tool_speed = home, rate, tool_speed
        self._target = motion.command.copy()
        self._aimed = np.zeros(len(home), bool)
        self._speeds = np.zeros(len(home))
        self._tools: list[tuple[ActionPart, Floats]] = []
        self._one_tool_alone = False
        wheels = set(motion.arm.wheels.joints.tolist()) if motion.arm.wheels else set()
        self._base = np.zeros(3) if any(wheels.intersection(part.joints) for part in parts) else None

    def apply(self, action: Floats) -> None:
        motion, arm = self._motion, self._motion.arm
        if motion.limiting:  # or increments would pile up behind whatever holds the arm back
            self._target = motion.command.copy()
        self._tools = []
        for part in self._parts:
            values, joints = part.values(action), part.joints
            match part.action.type:
                case "grip":
                    motion.grip(closed=values.item() > 0, group=part.group)
                case "tool_velocity" | "tool_pose":
                    self._tools.append((part, values))
                case "base_velocity":
                    given = dict(zip(part.action.base_axes, values.tolist(), strict=True))
                    self._base = np.array([given.get(axis, 0.0) for axis in BASE_AXES])
                case "velocity":
                    self._speeds[joints] = values
                    self._move_grippers(joints, motion.command[joints] + values / self._rate)
                case kind:
                    origins = {"position_offset": self._home, "position_increment": self._target}
                    goals = values + origins[kind][joints] if kind in origins else values
                    self._target[joints] = np.clip(goals, motion.lowest[joints], motion.highest[joints])
                    self._aimed[joints] = True
                    self._move_grippers(joints, self._target[joints])
        in_joint_space = any(self._aimed[arm.moving].tolist()) or any(self._speeds[arm.moving].tolist())
        self._one_tool_alone = len(self._tools) == 1 and not in_joint_space

    def intent(self) -> Intent:
        intent = self._joints_intent()
        intent.base = self._base
        return intent

    def _joints_intent(self) -> Intent:
        if self._one_tool_alone:
            part, values = self._tools[0]
            return Intent(self._twist(part, values), False, self._tool_speed, group=part.group)
        motion, moving = self._motion, self._motion.arm.moving
        aimed, speeds = self._aimed[moving], self._speeds[moving]
        intent = motion.towards(np.where(aimed, self._target[moving], motion.command[moving]), self._tool_speed)
        if not (self._tools or speeds.any()):
            return intent
        speeds = np.where(aimed, intent.velocity, speeds)
        for part, values in self._tools:
            speeds += motion.joint_speeds(part.group, self._twist(part, values))
        return Intent(speeds, True, self._tool_speed, targets=intent.targets)

    def _move_grippers(self, joints: list[int], goals: Floats) -> None:
        for joint, goal in zip(joints, goals.tolist(), strict=True):
            if joint in self._motion.arm.grippers:
                self._motion.grip_to(joint, goal)

    def _twist(self, part: ActionPart, values: Floats) -> Floats:
        point, rotation = self._motion.pose(part.group)
        if part.action.type == "tool_pose":
            # The quaternion's length does not matter to the rotation vector.
            turn = rotations.product(values[3:], rotations.inverse(rotations.quaternion_of(rotation)))
            return _POSE_RATE * np.concatenate([values[:3] - point, rotations.rotation_vector(turn)])
        twist = dict.fromkeys(AXES, 0.0)
        if part.action.point_down:
            twist["roll"] = _levelling(-rotation.item(1, 2))
            twist["pitch"] = _levelling(rotation.item(0, 2))
        twist |= zip(part.action.axes, values.tolist(), strict=True)
        return np.array(list(twist.values()))


def _levelling(tilt: float) -> float:
    return min(max(_LEVELLING_RATE * tilt, -_FASTEST_LEVELLING), _FASTEST_LEVELLING)
