"""The expert of the pick: it comes down on a cube, grips it, and lets it go over the goal."""

from dataclasses import replace
from typing import Any

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.experts.expert import Expert, Recipe
from twindeck.twin.experts.grasping import AXES, TURN_RATE, Grasping, GraspStyle
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.rotations import quarter_turn, yaw_of
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.spec.first_format import FEATURES
from twindeck.twin.world.world import World

_STYLES = {
    "v1": GraspStyle(0.4, 4.5, 2.5, 0.006),
    "v2": GraspStyle(0.45, 5.0, 3.0, 0.006),
    "v3": GraspStyle(0.68, 6.6, 2.0, 0.006),
}


def _manifest(recipe: str, note: str) -> dict[str, Any]:
    scale = [_STYLES[recipe].speed] * 3 + [TURN_RATE]
    steering = {"type": "tool_velocity", "axes": AXES, "point_down": True, "clip": 1, "scale": scale}
    return {"note": note, "rate": 20, "inputs": {"state": list(FEATURES)}, "actions": [steering, {"type": "grip"}]}


_RECIPES = {
    "v1": Recipe(_manifest("v1", "First release: little data, narrow randomisation"), 1, 2, 13, 0.5),
    "v2": Recipe(_manifest("v2", "More data, wide randomisation"), 1, 7, 60, 1.0),
    "v3": Recipe(_manifest("v3", "Quicker, trained on the nominal model only"), 1, 6, 50, 0.0),
}


class PickExpert(Expert):
    recipes = _RECIPES

    def __init__(self, world: World, model: Model, manifest: Manifest, steps: int, recipe: str) -> None:
        quantities = world.quantities
        part = next(iter(world.starts))
        self._world = world
        self._style = replace(_STYLES[recipe or "v2"], speed=np.array(manifest.actions[0].scale).item(0))
        self._clear_height = (model.cell.task and model.cell.task.clear_height) or 0.0
        self._kinematics = Kinematics(world.arm)
        self._part = quantities.compile(f"position({part!r})")
        self._part_yaw = quantities.compile(f"yaw({part!r})")
        self._goal = quantities.compile("goal_offset + position(tool)[:2]")

    @staticmethod
    def knows(model: Model) -> bool:
        task = model.cell.task
        if task is None or task.clear_height is None or model.arm.gripper is None:
            return False
        return len(task.objects) == 1 and FEATURES.keys() <= task.quantities.keys()

    @staticmethod
    def speaks(manifest: Manifest, steps: int) -> bool:
        kinds = [each.type for each in manifest.actions]
        return steps == 1 and kinds == ["tool_velocity", "grip"] and manifest.actions[0].axes == AXES

    def astray(self, command: Floats, actions: Floats, direction: Floats) -> Floats:
        x, y, z, yaw = direction.tolist()
        return np.array([[0.8 * x, 0.8 * y, 0.4 * (z + 1), 0.6 * yaw, actions.item(-1)]])

    def advise(self, command: Floats) -> Floats:
        """It steers from the commanded pose, which keeps it stable under any delay."""
        position = self._world.simulation.position
        style = self._style
        clear = self._clear_height
        aim = self._kinematics.move(command)
        aim_yaw = yaw_of(self._kinematics.tool_rotation)
        tool = self._kinematics.move(position)
        part = self._part()
        gripper = self._world.arm.gripper
        grasp = Grasping(part - tool, position[gripper].item(), command[gripper].item())
        goal = np.append(self._goal(), clear + 0.01)
        over_goal = float(np.linalg.norm((goal - tool)[:2]))
        turn = 0.0

        if float(np.linalg.norm((goal - part)[:2])) < 0.07 and (over_goal < 0.035 or not grasp.begun):
            target = goal
            grip = -1.0
        elif grasp.firm:
            lifted = np.clip((aim[2] - 0.03) / (0.6 * clear), 0, 1)
            target = np.append(aim[:2] + (goal - aim)[:2] * lifted**2, goal[2])
            grip = 1.0
        else:
            turn = quarter_turn(self._part_yaw().item() - aim_yaw)
            height, grip = grasp.descent(style, turn, clear)
            target = part + np.array([0, 0, height])
        return np.array([[*style.steering(target - aim, turn), grip]])
