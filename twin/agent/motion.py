"""The commanded motion: intents go in once a planning period, and checked joint targets come out every tick."""

import math
from functools import lru_cache

import numpy as np

from twindeck.comms.events import Event
from twindeck.twin.agent.safety.filter import SafetyFilter
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.safety.limit_check import LimitCheck
from twindeck.twin.arrays import Floats, clipped, largest
from twindeck.twin.driver import Reading
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.spec.cell import Cell

GRIP_SECONDS = 0.2
_SQUEEZE = 0.05  # of a gripper's travel
_GRIPPER_AT_REST = 0.5  # of its travel a second
_SAME_PLACE = 0.005  # rad
_INSIDE = 1e-9  # rad, so that rounding never takes a target past its joint's limit

# Building these takes longer than an episode in the twin. They keep nothing between plans, so motions can share them.
_clearance = lru_cache(4)(Clearance)
_kinematics = lru_cache(4)(Kinematics)


def located_base(reading: Reading) -> Floats | None:
    """Its state, if that says where it is in the cell. An estimate counts from wherever the agent began, and drifts."""
    if reading.base is None or reading.base_estimated or not math.isfinite(sum(reading.base[:7].tolist())):
        return None
    return reading.base


class Motion:
    """The command is only ever integrated, so it cannot jump, whoever takes control and whatever they last wanted.

    Velocities are those of ``arm.moving``, which is every joint but the grippers'.
    """

    planning_seconds = 0.01

    def __init__(self, arm: Arm, cell: Cell, period: float, measured: Floats) -> None:
        self.arm = arm
        self._safety = safety = cell.safety
        self._period = period
        self._moving = moving = arm.moving
        self.ticks_per_plan = max(1, round(self.planning_seconds / period))
        self.planning_period = self.ticks_per_plan * period
        allowed = cell.task.contacts if cell.task else ()
        self._geometry = _clearance(arm.mjcf, safety.keep_out, allowed)
        self._filter = SafetyFilter(self._geometry, safety, self.planning_period)
        self.base: Floats | None = None
        """The state of one that moves, if it is known."""
        self._kinematics = _kinematics(arm)
        self.lowest, self.highest = arm.low, arm.high
        """Of each joint's target."""
        self._low, self._high = arm.low[moving] + _INSIDE, arm.high[moving] - _INSIDE
        ranges = arm.low[moving].tolist(), arm.high[moving].tolist()
        self._check = LimitCheck(*ranges, safety.joint_speed, safety.joint_acceleration, period)
        self.command = measured.copy()
        self.velocity: Floats
        self.shut: set[int] = set()
        """The gripper joints that were last told to be nearer shut than open."""
        self.restart_at(measured)

    @property
    def resting(self) -> bool:
        return not self.velocity.any() and not self._goal.any()

    def pose(self, group: int = 0, position: Floats | None = None) -> tuple[Floats, Floats]:
        """The position and rotation of a joint group's tool, by default as commanded."""
        self._kinematics.move(self.command if position is None else position)
        return self._kinematics.tool_of(group)

    def halt(self) -> Floats:
        """Where the joints would come to rest if they braked now."""
        halt = self.command.copy()
        halt[self._moving] += self._filter.braking_path(self.velocity)
        return halt

    def holding(self, group: int, reading: Reading) -> bool | None:
        """Whether its gripper has come to rest short of where it was told to close. None if it has no measured one."""
        arm = self.arm
        joints = [joint for joint in arm.groups[group].grippers if joint not in reading.absent]
        if not joints:
            return None
        travel = (arm.opened - arm.shut)[joints]
        short = (reading.position - self.command)[joints] / travel > _SQUEEZE
        return bool((short & (np.abs(reading.velocity[joints] / travel) < _GRIPPER_AT_REST)).any())

    def following_error(self, measured: Floats) -> float:
        """Of the worst joint. Grippers are left out, since they squeeze by being told to go further than they can."""
        return largest((self.command - measured)[self._moving])

    def joint_speeds(self, group: int, twist: Floats) -> Floats:
        """Those that give one tool this twist, for an intent that moves several groups."""
        self._kinematics.move(self.command)
        return self._filter.joint_speeds(self._kinematics.tool_jacobians(), group, twist, [])

    def towards(self, target: Floats, tool_speed: float) -> Intent:
        """The quickest way to a target for the moving joints, without passing it.

        If the limits allow the whole step, it takes two planning periods: one to speed up, and one to brake.
        """
        period, ticks = self.planning_period, self.ticks_per_plan
        gap = clipped(target, self._low, self._high) - self.command[self._moving]
        whole_step = gap / period - self.velocity * ((ticks - 1) / (2 * ticks))
        most = self._safety.joint_acceleration * period
        if largest(whole_step) <= most and largest(whole_step - self.velocity) <= most:
            return Intent(whole_step, True, tool_speed, arrives=True)
        # At this rate, the speed is one from which the furthest joint can brake within its gap.
        rate = math.sqrt(self._safety.joint_acceleration / max(largest(gap), _INSIDE))
        return Intent(min(rate, 0.5 / period) * gap, True, tool_speed)

    def anchor(self, measured: Floats) -> None:
        """Start from where the arm really is, if it was moved while the command rested. The grip is kept."""
        if self.resting and self.following_error(measured) > _SAME_PLACE:
            position = self.command.copy()
            position[self._moving] = measured[self._moving]
            self._halt_at(position)

    def restart_at(self, measured: Floats) -> None:
        """Every joint is at rest where it was measured, with no goal. One that was not measured stays as it is."""
        self._halt_at(np.where(np.isfinite(measured), measured, self.command))
        self.freeze_grippers()
        self.limiting: tuple[Event, ...] = ()

    def resume(self, command: Floats, velocity: Floats) -> None:
        """For a simulation that begins in motion. Both have every joint."""
        self._halt_at(command.copy())
        speeds = velocity[self._moving]
        self.velocity = self._goal = speeds / max(largest(speeds) / self._safety.joint_speed, 1.0)
        self._check.carry_on((self.velocity * self._period).tolist())

    def grip(self, *, closed: bool, group: int = 0) -> None:
        """All the way, in ``GRIP_SECONDS``."""
        for joint in self.arm.groups[group].grippers:
            self.grip_slowly_to(joint, (self.arm.shut if closed else self.arm.opened).item(joint))

    def grip_slowly_to(self, joint: int, position: float) -> None:
        self._aim_gripper(joint, position, 0.0)

    def grip_to(self, joint: int, position: float) -> None:
        """As fast as any other joint may move, if that is faster."""
        self._aim_gripper(joint, position, self._safety.joint_speed)

    def freeze_grippers(self) -> None:
        """One that is caught half way stays there, so that the next to take control does not see it move unasked."""
        self._gripper_goals: dict[int, tuple[float, float]] = {}

    def sense(self, reading: Reading) -> None:
        """Before each plan."""
        self.base = located_base(reading)

    def plan(self, intent: Intent | None, measured: Floats) -> None:
        if self.arm.floating:
            self._geometry.stand(self.base)
        shape = measured.copy()
        shape[self._moving] = self.command[self._moving]
        self._goal, clips = self._filter.next_velocity(shape, self.velocity, intent)
        self._ticks_left = self.ticks_per_plan
        self.limiting = tuple(dict.fromkeys(clips))

    def advance(self, may_move: bool, may_yield: bool = False) -> Event | None:
        """Update ``command`` for the next tick. Returns what the last-line check found wrong, if anything."""
        moving, command, left = self._moving, self.command.copy(), self._ticks_left
        self._ticks_left = max(left - 1, 1)
        self.velocity = self._goal if left == 1 else self.velocity + (self._goal - self.velocity) / left
        planned = command[moving] + self.velocity * self._period
        command[moving], breach = self._check.check(planned.tolist(), may_move or may_yield)
        if breach:
            self.velocity = self._goal = (command - self.command)[moving] / self._period
        elif may_move:
            for joint, (goal, most) in self._gripper_goals.items():
                now = command.item(joint)
                command[joint] = now + min(max(goal - now, -most), most)
        self.command = command
        return breach

    def _aim_gripper(self, joint: int, position: float, speed: float) -> None:
        low, high = self.arm.low.item(joint), self.arm.high.item(joint)
        step = max((high - low) * self._period / GRIP_SECONDS, speed * self._period)
        self._gripper_goals[joint] = min(max(position, low), high), step
        if abs(position - self.arm.shut.item(joint)) < abs(position - self.arm.opened.item(joint)):
            self.shut.add(joint)
        else:
            self.shut.discard(joint)

    def _halt_at(self, position: Floats) -> None:
        self.command = position
        self.velocity = np.zeros(len(self._moving))
        self._goal = self.velocity
        self._ticks_left = 1
        self._check.anchor(position[self._moving].tolist())
