"""The action that would have moved the commands as they were recorded to move: ``ActionDecoder`` backwards."""

from collections.abc import Sequence

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.policy.action_layout import ActionPart
from twindeck.twin.policy.manifest import AXES, BASE_AXES


class ActionEncoder:
    def __init__(self, parts: Sequence[ActionPart], arm: Arm, home: Floats, rate: float) -> None:
        self._parts = parts
        self._arm = arm
        self._home = home
        self._rate = rate
        self._kinematics = Kinematics(arm)

    def action(self, before: Floats, after: Floats) -> Floats:
        """From every joint's command at one step, and at the next."""
        return np.concatenate([part.numbers(self._values(part, before, after)) for part in self._parts])

    def _values(self, part: ActionPart, before: Floats, after: Floats) -> Floats:
        joints = part.joints
        match part.action.type:
            case "position":
                return after[joints]
            case "position_offset":
                return (after - self._home)[joints]
            case "position_increment":
                return (after - before)[joints]
            case "velocity":
                return (after - before)[joints] * self._rate
            case "base_velocity":
                odometry = self._arm.wheels.odometry if self._arm.wheels else np.zeros((3, len(joints)))
                velocity = odometry @ (after - before)[joints] * self._rate
                return np.take(velocity, [BASE_AXES.index(axis) for axis in part.action.base_axes])
            case "grip":
                return np.array([1.0 if self._closes(joints[0], before, after) else -1.0])
            case "tool_pose":
                return np.concatenate(self._pose(part.group, after))
            case "tool_velocity":
                (start, turned), (end, turns) = (self._pose(part.group, each) for each in (before, after))
                turn = rotations.rotation_vector(rotations.product(turns, rotations.inverse(turned)))
                twist = np.concatenate([end - start, turn]) * self._rate
                return twist[[AXES.index(axis) for axis in part.action.axes]]

    def _closes(self, joint: int, before: Floats, after: Floats) -> bool:
        """By the way that it moves or, at rest, by the end that it is nearer to."""
        shut, opened = self._arm.shut.item(joint), self._arm.opened.item(joint)
        moved = after.item(joint) - before.item(joint)
        return (moved or after.item(joint) - (shut + opened) / 2) * (shut - opened) > 0

    def _pose(self, group: int, command: Floats) -> tuple[Floats, Floats]:
        """A quaternion and its negative are one turn. This is the one nearer to that at home, so it does not jump."""
        self._kinematics.move(self._home)
        at_home = rotations.quaternion_of(self._kinematics.tool_of(group)[1])
        self._kinematics.move(command)
        point, rotation = self._kinematics.tool_of(group)
        quaternion = rotations.quaternion_of(rotation)
        return point, quaternion if quaternion @ at_home >= 0 else -quaternion
