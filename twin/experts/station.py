"""The expert of the station: it drives onto the dock along the dock's x axis, and then lifts the part."""

import math
from typing import Any

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.experts.expert import Expert, Recipe
from twindeck.twin.experts.grasping import AXES, TURN_RATE, Grasping, GraspStyle
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.rotations import quarter_turn, yaw_of
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.world.world import World

_INPUTS = ("dock_pose", "dock_near", "base_motion", "part_offset", "part_near", "part_yaw_error", "arm_state")
_STYLE = GraspStyle(0.35, 4.5, 3.0, 0.006)
_SPEED, _TURNING = 0.6, 1.3  # m/s and rad/s
_DRIVE_GAIN, _TURN_GAIN = 2.0, 3.0  # 1/s
_LOOK_AHEAD = 0.3  # m
_REACH_FROM, _GRASP_FROM = 0.2, 0.04  # m from the dock
_HOVER = 0.12  # m over where the part lies


def _manifest(note: str) -> dict[str, Any]:
    driving = {"type": "base_velocity", "axes": ["x", "yaw"], "clip": 1, "scale": [_SPEED, _TURNING]}
    scale = [_STYLE.speed] * 3 + [TURN_RATE]
    steering = {"type": "tool_velocity", "axes": AXES, "point_down": True, "clip": 1, "scale": scale}
    actions = [driving, steering, {"type": "grip"}]
    return {"note": note, "rate": 20, "inputs": {"state": list(_INPUTS)}, "actions": actions}


class StationExpert(Expert):
    recipes = {  # noqa: RUF012
        "v1": Recipe(_manifest("First release: little data, narrow randomisation"), 1, 4, 18, 0.5),
        "v2": Recipe(_manifest("More data, wide randomisation"), 1, 5, 40, 1.0),
    }

    def __init__(self, world: World, model: Model, manifest: Manifest, steps: int, recipe: str) -> None:
        self._world = world
        self._kinematics = Kinematics(model.arm)
        self._stowed = self._kinematics.move(world.home)
        self._off_dock, self._travel, self._part, self._part_yaw_error = map(
            world.quantities.compile,
            ("off_dock", "base_velocity", "position(part, base) - position(tool, base)", "part_yaw_error"),
        )

    @staticmethod
    def knows(model: Model) -> bool:
        task, arm = model.cell.task, model.arm
        if task is None or arm.wheels is None or arm.gripper is None:
            return False
        return "part" in task.objects and {"off_dock", *_INPUTS} <= task.quantities.keys()

    @staticmethod
    def speaks(manifest: Manifest, steps: int) -> bool:
        kinds = [(each.type, each.axes) for each in manifest.actions]
        return (
            steps == 1 and len(kinds) == 3 and kinds[:2] == [("base_velocity", ("x", "yaw")), ("tool_velocity", AXES)]
        )

    def astray(self, command: Floats, actions: Floats, direction: Floats) -> Floats:
        """The base while it is on its way, and then the tool."""
        x, y, z, yaw = direction.tolist()
        astray = actions.copy()
        if math.hypot(*self._off_dock()[:2]) > _REACH_FROM:
            astray[0, :2] = 0.5 + 0.5 * x, y
        else:
            astray[0, 2:6] = 0.8 * x, 0.8 * y, 0.4 * (z + 1), 0.6 * yaw
        return astray

    def advise(self, command: Floats) -> Floats:
        x, y, heading = self._off_dock().tolist()
        return np.array([[*self._driving(x, y, heading), *self._picking(command, math.hypot(x, y))]])

    def _driving(self, x: float, y: float, heading: float) -> tuple[float, float]:
        """It aims at a point on the dock's axis. If it has come in beside that, it backs onto it."""
        backing = self._travel().item(0) < -0.05 and abs(y) > 0.005 and x > -0.6
        if backing or (x > -0.05 and abs(y) > 0.018):
            speed, aim = -_SPEED / 2, math.atan2(y, _LOOK_AHEAD / 2)
        else:
            speed, aim = (
                min(-_DRIVE_GAIN * x, 0.12 - x, _SPEED),
                math.atan2(-y, _LOOK_AHEAD) * min(-x / _LOOK_AHEAD + 0.2, 1),
            )
        turn = math.remainder(aim - heading, math.tau)
        return speed / _SPEED * max(math.cos(turn), 0) ** 2, min(max(_TURN_GAIN * turn / _TURNING, -1), 1)

    def _picking(self, command: Floats, from_dock: float) -> list[float]:
        """In the frame that rides with the base. It steers from the commanded pose, which is stable under any delay."""
        position, gripper = self._world.simulation.position, self._world.arm.gripper
        aim = self._kinematics.move(command)
        aim_yaw = yaw_of(self._kinematics.tool_rotation)
        tool = self._kinematics.move(position)
        grasp = Grasping(self._part(), position[gripper].item(), command[gripper].item())
        if grasp.firm:
            return [*_STYLE.steering(np.array([0, 0, self._stowed[2] - aim[2]]), 0.0), 1.0]
        if from_dock > _REACH_FROM:
            return [*_STYLE.steering(self._stowed - aim, -aim_yaw), -1.0]
        turn = quarter_turn(self._part_yaw_error().item() + yaw_of(self._kinematics.tool_rotation) - aim_yaw)
        height, grip = grasp.descent(_STYLE, turn, _HOVER) if from_dock < _GRASP_FROM else (_HOVER, -1.0)
        return [*_STYLE.steering(tool + self._part() + [0, 0, height] - aim, turn), grip]
