"""The commanded motion: intents go in once a planning period, and checked joint targets come out every tick."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from twindeck.comms.events import Event
from twindeck.twin.agent.finger_motion import FingerMotion
from twindeck.twin.agent.safety.filter import SafetyFilter
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.safety.limit_check import LimitCheck
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.clearance import Clearance
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.spec.cell import Safety

PLANNING_SECONDS = 0.01
GRIP_SECONDS = 0.2
_SAME_PLACE = 0.005  # rad


# Building one takes longer than an episode in the twin. It keeps nothing between plans, so motions can share it.
_clearance = lru_cache(4)(Clearance)


class Motion:
    """The command is only ever integrated, so it cannot jump, whoever takes control and whatever they last wanted."""

    def __init__(self, arm: Arm, safety: Safety, period: float, measured: Floats) -> None:
        self.arm, self._period = arm, period
        self.ticks_per_plan = max(1, round(PLANNING_SECONDS / period))
        self._filter = SafetyFilter(_clearance(arm.mjcf, safety.keep_out), safety, self.ticks_per_plan * period)
        self._kinematics = Kinematics(arm)
        ranges = arm.low[: arm.chain].tolist(), arm.high[: arm.chain].tolist()
        self._check = LimitCheck(*ranges, safety.joint_speed, safety.joint_acceleration, period)
        self._fingers = FingerMotion(arm, safety, period)
        self._guarded = [joint for joint in range(len(arm.joints)) if joint not in arm.grippers]
        self.command = measured.copy()
        self.velocity: Floats = np.zeros(arm.chain)
        self.grip_closed = False
        self._grip_step = (
            0.0 if arm.gripper is None else float((arm.high - arm.low)[arm.gripper]) * period / GRIP_SECONDS
        )
        self._grip_goal: float | None = None  # until someone works the gripper, it stays as it was found
        self.limiting: tuple[Event, ...] = ()
        self.restart_at(measured)

    @property
    def resting(self) -> bool:
        return not self.velocity.any() and not self._goal.any() and self._fingers.resting

    def pose(self) -> tuple[Floats, Floats]:
        """The commanded tool position and rotation."""
        return self._kinematics.move(self.command), self._kinematics.tool_rotation

    def heading(self) -> Floats:
        """Where the tool would come to rest if it braked now."""
        halt = self.command.copy()
        halt[: self.arm.chain] += self._filter.braking_path(self.velocity)
        return self._kinematics.move(halt)

    def following_error(self, measured: Floats) -> float:
        """Of the worst joint. Grippers are left out, since they squeeze by being told to go further than they can."""
        gaps = (self.command - measured).tolist()
        return float(max(abs(gaps[joint]) for joint in self._guarded))

    def anchor(self, measured: Floats) -> None:
        """Start from where the arm really is, if it was moved while the command rested. The grip is kept."""
        if self.resting and self.following_error(measured) > _SAME_PLACE:
            position = self.command.copy()
            position[self._guarded] = measured[self._guarded]
            self._halt_at(position)

    def restart_at(self, measured: Floats) -> None:
        """Every joint is at rest where it was measured, with no goal. One that was not measured stays as it is."""
        self._halt_at(np.where(np.isfinite(measured), measured, self.command))
        self.freeze_grip()
        self.limiting = ()

    def grip(self, closed: bool) -> None:
        if (joint := self.arm.gripper) is not None:
            self.grip_closed = closed
            self._grip_goal = float(self.arm.low[joint] if closed else self.arm.high[joint])

    def grip_to(self, position: float) -> None:
        if (joint := self.arm.gripper) is not None:
            low, high = float(self.arm.low[joint]), float(self.arm.high[joint])
            self._grip_goal = min(max(position, low), high)
            self.grip_closed = position < (low + high) / 2

    def move_others(self, targets: Mapping[int, float]) -> None:
        """Goals for joints outside the chain, by their place in ``arm.joints``. Nothing checks them for collisions."""
        self._fingers.aim(targets)

    def plan(self, intent: Intent | None, measured: Floats) -> None:
        shape = self.command.copy()
        shape[self.arm.chain :] = measured[self.arm.chain :]
        self._goal, clips = self._filter.next_velocity(shape, self.velocity, intent)
        self._ticks_left = self.ticks_per_plan
        self.limiting = tuple(dict.fromkeys(clips))

    def advance(self, may_move: bool, may_yield: bool = False) -> Event | None:
        """Update ``command`` for the next tick. Returns what the last-line check found wrong, if anything."""
        chain, command = self.arm.chain, self.command.copy()
        left = self._ticks_left
        self._ticks_left = max(left - 1, 1)
        self.velocity = self._goal if left == 1 else self.velocity + (self._goal - self.velocity) / left
        command[:chain], breach = self._check.check(
            (command[:chain] + self.velocity * self._period).tolist(), may_move or may_yield
        )
        if breach:
            self.velocity = self._goal = (command - self.command)[:chain] / self._period
        elif may_move and self._grip_goal is not None and (joint := self.arm.gripper) is not None:
            most, now = self._grip_step, command.item(joint)
            command[joint] = now + min(max(self._grip_goal - now, -most), most)
        if self._fingers.joints:
            breach = self._fingers.advance(command, may_move) or breach
        self.command = command
        return breach

    def freeze_grip(self) -> None:
        """A gripper caught half way stays there, so that the next to take control does not see it move unasked."""
        self._grip_goal = None
        self._fingers.aim({})

    def _halt_at(self, position: Floats) -> None:
        chain = self.arm.chain
        self.command = position
        self.velocity = np.zeros(chain)
        self._goal = self.velocity
        self._ticks_left = 1
        self._check.anchor(position[:chain].tolist())
        self._fingers.halt_at(position)
