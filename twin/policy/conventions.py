"""How a policy's observation is built from the robot's state, and how its action becomes a tool motion."""

import math
from collections.abc import Sequence

import numpy as np

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.spec.cell import Task

ACTIONS = 5
FEATURES = {
    "part_offset": 3,  # the part less the tool, m
    "part_offset_near": 3,  # tanh of that over 20 mm, which magnifies the last few millimetres
    "part_yaw_error": 1,  # to the nearest face of a square part, rad
    "goal_offset": 2,  # the goal's centre less the tool, horizontally
    "tool_height": 1,
    "tool_velocity": 3,
    "command_lead": 4,  # commanded less measured tool position and yaw
    "gripper": 2,  # measured and commanded position
}
_LEVELLING_RATE = 4.0


def yaw_of(rotation: Floats) -> float:
    return math.atan2(rotation[1, 0], rotation[0, 0])


def quarter_turn(angle: float) -> float:
    """The same angle modulo 90°, between -45° and 45°."""
    return (angle + math.pi / 4) % (math.pi / 2) - math.pi / 4


class Observer:
    def __init__(self, arm: Arm, task: Task) -> None:
        self._kinematics = Kinematics(arm)
        self._goal = task.goal.centre

    def observe(
        self, layout: Sequence[str], position: Floats, velocity: Floats, command: Floats, percept: Percept
    ) -> Floats:
        kinematics = self._kinematics
        arm = self._kinematics.arm
        aim = kinematics.move(command)
        aim_yaw = yaw_of(kinematics.tool_rotation)
        tool = kinematics.move(position)
        yaw = yaw_of(kinematics.tool_rotation)
        x, y, z = tool.tolist()
        part_x, part_y, part_z = percept.position
        offset = [part_x - x, part_y - y, part_z - z]
        features: dict[str, list[float]] = {
            "part_offset": offset,
            "part_offset_near": [math.tanh(each / 0.02) for each in offset],
            "part_yaw_error": [quarter_turn(percept.yaw - yaw)],
            "goal_offset": [self._goal[0] - x, self._goal[1] - y],
            "tool_height": [z],
            "tool_velocity": (kinematics.jacobian()[:3] @ velocity[: arm.chain]).tolist(),
            "command_lead": [*(aim - tool).tolist(), math.remainder(aim_yaw - yaw, math.tau)],
            "gripper": [0.0, 0.0] if arm.gripper is None else [position.item(arm.gripper), command.item(arm.gripper)],
        }
        return np.array([value for name in layout for value in features[name]])


def tool_twist(action: Floats, rotation: Floats) -> Floats:
    """A scaled action as linear and angular velocity, plus the turn that brings the tool to point straight down."""
    x, y, z, turn, _ = action.tolist()
    roll, pitch = -_LEVELLING_RATE * rotation.item(1, 2), _LEVELLING_RATE * rotation.item(0, 2)
    return np.array((x, y, z, min(max(roll, -0.6), 0.6), min(max(pitch, -0.6), 0.6), turn))
