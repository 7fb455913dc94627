"""The expert of the push: it comes down behind the block, and slides it along y to the mark with the paddle."""

from typing import Any

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.experts.expert import Expert, Recipe
from twindeck.twin.physics import rotations
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.manifest import Manifest
from twindeck.twin.world.world import World

_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
_SPEED = 0.16  # m/s
_GAIN = 6.0  # 1/s
_SLACK = np.array([0.04, 0.07, 0.06, 0.04, 0.04, 0.0])  # rad by which friction and weight keep a joint from its command
_STAND_OFF = 0.05  # m behind the block's centre
_LOW, _HIGH = 0.012, 0.048  # m, of the paddle's lower edge
_TURN_AS_METRES = np.array([1, 1, 1, 0.1, 0.1, 0.1])


def _manifest(note: str) -> dict[str, Any]:
    joints = ", ".join(_JOINTS)
    inputs = {
        "joints": [f"joint_position({joints})", f"joint_command({joints}) - joint_position({joints})"],
        "scene": ["to_block", "to_mark"],
    }
    actions = [{"type": "position", "joints": _JOINTS}]
    return {"note": note, "rate": 20, "horizon": 2, "spread_floor": 0.02, "inputs": inputs, "actions": actions}


_RECIPES = {
    "v1": Recipe(_manifest("First release: little data, narrow randomisation"), 8, 2, 20, 0.3),
    "v2": Recipe(_manifest("More data, wider randomisation"), 8, 4, 40, 0.7),
}


class PushExpert(Expert):
    recipes = _RECIPES

    def __init__(self, world: World, model: Model, manifest: Manifest, steps: int, recipe: str) -> None:
        self._world = world
        self._action = manifest.actions[0]
        self._period = 1 / manifest.rate
        self._steps = steps
        self._block = world.quantities.compile("position(block)")
        self._to_mark = world.quantities.compile("to_mark")
        self._kinematics = Kinematics(world.arm)
        self._kinematics.move(world.home)
        self._upright = rotations.quaternion_of(self._kinematics.tool_rotation)

    @staticmethod
    def knows(model: Model) -> bool:
        task = model.cell.task
        if task is None or model.arm.joints[: model.arm.chain] != _JOINTS:
            return False
        return list(task.objects) == ["block"] and {"to_mark", "to_block"} <= task.quantities.keys()

    @staticmethod
    def speaks(manifest: Manifest, steps: int) -> bool:
        return [(each.type, each.names) for each in manifest.actions] == [("position", _JOINTS)]

    def advise(self, command: Floats) -> Floats:
        """It steers from where the arm will come to rest, which is its command, give or take the slack."""
        position = self._world.simulation.position
        tool = self._kinematics.move(position)
        resting = self._kinematics.move(command - np.clip(command - position, -_SLACK, _SLACK))
        turn = rotations.product(
            self._upright, rotations.inverse(rotations.quaternion_of(self._kinematics.tool_rotation))
        )
        block = self._block()
        aside, behind = (block - tool)[:2].tolist()
        beside = np.clip((0.02 - behind) / 0.01, 0, 1)  # and so unable to push it
        waiting = np.array([block[0], block[1] - _STAND_OFF, _LOW + beside * (_HIGH - _LOW)])
        pushed = np.append(tool[:2] + self._to_mark(), _LOW)
        leeway = np.interp(behind, [0.033, 0.045], [0.03, 0.008])  # once it pushes, to centre it would drag the block
        amiss = max(abs(aside) - leeway, 0) + max(tool[2] - _LOW - 0.01, 0)
        ready = (1 - beside) * np.clip(1 - amiss / 0.008, 0, 1)
        path = np.zeros((self._steps + 1, 6))
        for step in range(self._steps):
            point = resting + path[step, :3]
            velocity = ready * _towards(pushed - point) + (1 - ready) * _towards(waiting - point)
            path[step + 1, :3] = path[step, :3] + self._period * velocity
        left = (1 - min(_GAIN * self._period, 1)) ** np.arange(self._steps + 1)
        path[:, 3:] = np.outer(1 - left, rotations.rotation_vector(turn))
        return self._targets(command, path[1:])

    def astray(self, command: Floats, actions: Floats, direction: Floats) -> Floats:
        x, y, z, yaw = direction.tolist()
        twist = np.array([0.06 * x, 0.04 * (y - 0.5), 0.02 * (z + 0.5), 0, 0, 0.4 * yaw])
        self._kinematics.move(self._world.simulation.position)
        return self._targets(command, np.outer(np.arange(1, self._steps + 1) * self._period, twist))

    def _targets(self, command: Floats, path: Floats) -> Floats:
        """For the tool's shifts and turns from the last pose, of which five joints make what they can."""
        jacobian = self._kinematics.jacobian() * _TURN_AS_METRES[:, None]
        moves = np.linalg.solve(
            jacobian.T @ jacobian + 1e-5 * np.eye(len(_JOINTS)), jacobian.T @ (path * _TURN_AS_METRES).T
        )
        targets: Floats = (command[: len(_JOINTS)] + moves.T - self._action.offset) / self._action.scale
        return targets


def _towards(gap: Floats) -> Floats:
    """A velocity."""
    return gap * (_GAIN * _SPEED / max(_SPEED, _GAIN * float(np.linalg.norm(gap))))
