"""Turns a policy's actions into intents, and into goals for the grippers."""

from collections.abc import Sequence

import numpy as np

from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats, Indices, clipped
from twindeck.twin.physics import rotations
from twindeck.twin.policy.action_layout import ActionPart
from twindeck.twin.policy.manifest import AXES, BASE_AXES

_LEVELLING_RATE = 4.0  # 1/s
_FASTEST_LEVELLING = 0.6  # rad/s
_POSE_RATE = 12.0  # 1/s
_POSITIONS = ("position", "position_offset", "position_increment")


class ActionDecoder:
    """For one stretch of driving. ``apply`` takes each action once, and ``intent`` follows the last."""

    def __init__(
        self, parts: Sequence[ActionPart], motion: Motion, home: Floats, rate: float, tool_speed: float
    ) -> None:
        self._parts, self._motion = parts, motion
        self._home, self._rate, self._tool_speed = home, rate, tool_speed
        self._target = motion.command.copy()
        self._joints = [np.array(part.joints) for part in parts]
        aimed = [joint for part in parts if part.action.type in _POSITIONS for joint in part.joints]
        self._aimed = np.isin(motion.arm.moving, aimed)
        """Which of the moving joints are given positions."""
        self._some_aimed = bool(self._aimed.any())
        self._all_aimed = bool(self._aimed.all())
        self._speeds = np.zeros(len(home))
        self._has_speeds = False
        self._tools: list[tuple[ActionPart, Floats]] = []
        wheels = set(motion.arm.wheels.joints.tolist()) if motion.arm.wheels else set()
        self._base = np.zeros(3) if any(wheels.intersection(part.joints) for part in parts) else None

    def apply(self, action: Floats) -> None:
        motion = self._motion
        if motion.limiting:  # or increments would pile up behind whatever holds the arm back
            self._target = motion.command.copy()
        self._tools = []
        for part, joints in zip(self._parts, self._joints, strict=True):
            values = part.values(action)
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
                    self._has_speeds = any(self._speeds[motion.arm.moving].tolist())
                    self._move_grippers(joints, motion.command[joints] + values / self._rate)
                case kind:
                    origins = {"position_offset": self._home, "position_increment": self._target}
                    goals = values + origins[kind][joints] if kind in origins else values
                    self._target[joints] = goals = clipped(goals, motion.lowest[joints], motion.highest[joints])
                    self._move_grippers(joints, goals)

    def shift(self, by: Floats) -> None:
        """The command has been moved, and increments go on from there."""
        for part in self._parts:
            if part.action.type == "position_increment":
                self._target[part.joints] += by[part.joints]

    def intent(self) -> Intent:
        intent = self._joints_intent()
        intent.base = self._base
        return intent

    def _joints_intent(self) -> Intent:
        if len(self._tools) == 1 and not (self._some_aimed or self._has_speeds):
            part, values = self._tools[0]
            return Intent(self._twist(part, values), False, self._tool_speed, group=part.group)
        motion, moving = self._motion, self._motion.arm.moving
        target = self._target[moving]
        if not self._all_aimed:
            target = np.where(self._aimed, target, motion.command[moving])
        intent = motion.towards(target, self._tool_speed)
        if not (self._tools or self._has_speeds):
            return intent
        speeds = np.where(self._aimed, intent.velocity, self._speeds[moving])
        for part, values in self._tools:
            speeds += motion.joint_speeds(part.group, self._twist(part, values))
        return Intent(speeds, True, self._tool_speed, targets=intent.targets)

    def _move_grippers(self, joints: Indices, goals: Floats) -> None:
        if not (grippers := self._motion.arm.grippers):
            return
        for joint, goal in zip(joints.tolist(), goals.tolist(), strict=True):
            if joint in grippers:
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
