"""The scripted expert. It knows where the part really is, and keeps no state, so it can advise from anywhere."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.policy.conventions import quarter_turn, yaw_of
from twindeck.twin.spec.cell import Task
from twindeck.twin.world.world import World

TURN_RATE = 1.8
_PART_HALF_WIDTH = 0.02


@dataclass(frozen=True)
class ExpertStyle:
    speed: float  # m/s
    gain: float  # 1/s
    funnel: float  # how high the tool stays for each metre that it is off centre
    tolerance: float  # m, within which it closes the gripper

    @property
    def action_scale(self) -> tuple[float, ...]:
        return (self.speed, self.speed, self.speed, TURN_RATE, 1.0)


class ScriptedExpert:
    def __init__(self, world: World, task: Task, style: ExpertStyle) -> None:
        self._world = world
        self._task = task
        self._style = style
        self._kinematics = Kinematics(world.arm)

    def advise(self, command: Floats) -> Floats:
        """The action to take. It steers from the commanded pose, which keeps it stable under any delay."""
        simulation = self._world.simulation
        style = self._style
        clear = self._task.clear_height
        aim = self._kinematics.move(command)
        aim_yaw = yaw_of(self._kinematics.tool_rotation)
        tool = self._kinematics.move(simulation.position)
        part = simulation.part_position
        opening = simulation.position[-1]
        closing = command[-1] < simulation.position[-1] - 0.002
        off_centre = float(np.linalg.norm((part - tool)[:2]))
        above = tool[2] - part[2]
        around_part = off_centre < 0.02 and abs(above) < 0.025 and opening > _PART_HALF_WIDTH - 0.003
        goal = np.array([*self._task.goal.centre[:2], clear + 0.01])
        over_goal = float(np.linalg.norm((goal - tool)[:2]))
        turn = 0.0

        if float(np.linalg.norm((goal - part)[:2])) < 0.07 and (over_goal < 0.035 or not (around_part and closing)):
            target = goal
            grip = -1.0
        elif around_part and closing and opening < _PART_HALF_WIDTH + 0.003:
            lifted = np.clip((aim[2] - 0.03) / (0.6 * clear), 0, 1)
            target = np.append(aim[:2] + (goal - aim)[:2] * lifted**2, goal[2])
            grip = 1.0
        else:
            turn = quarter_turn(simulation.part_yaw - aim_yaw)
            askew = off_centre + 0.04 * abs(turn)
            height = np.clip(style.funnel * (askew - style.tolerance), 0, clear)
            ready = askew < 1.5 * style.tolerance and above < style.tolerance
            grip = 1.0 if around_part and (ready or (closing and above < 0.015)) else -1.0
            if grip < 0 and opening < _PART_HALF_WIDTH + 0.006 and not around_part:
                height = max(height, 0.06)
            target = part + np.array([0, 0, height])
        velocity = style.gain * (target - aim)
        velocity /= max(style.speed, float(np.linalg.norm(velocity)))
        return np.array([*velocity, np.clip(style.gain * turn / TURN_RATE, -1, 1), grip])
