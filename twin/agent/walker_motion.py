"""The commanded motion of a walker, whose balance would not survive a filter between its policy and its legs."""

from dataclasses import replace

import numpy as np

from twindeck.comms.events import Event
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats, Mask, clipped, largest
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Cell
from twindeck.twin.task.safe_states import safe_states


class WalkerMotion(Motion):
    """The joints that balance take their targets at once, within their servos' ranges.

    The others go through the safety filter as an arm's do. To the filter, those that balance are at rest.
    """

    planning_seconds = 0.0
    _filtered: Floats

    def __init__(self, arm: Arm, cell: Cell, period: float, measured: Floats) -> None:
        states = safe_states(arm, cell.safety.of_base)
        self._legs = states == "balance"
        self._limp_when_stopped = states == "damp" if "damp" in states else None
        self._all_but_grippers = np.isin(np.arange(len(states)), arm.moving)
        self._only_legs = bool(self._legs.all())
        super().__init__(arm, cell, period, measured)
        low, high = arm.target_range
        self.lowest = np.where(self._legs, low, arm.low)
        self.highest = np.where(self._legs, high, arm.high)
        self.moving_legs = self._legs[arm.moving]

    def following_error(self, measured: Floats) -> float:
        """A leg bears its load by being far from its target."""
        if self._only_legs:
            return 0.0
        return largest(np.where(self._legs, 0.0, self.command - measured)[self._moving])

    def towards(self, target: Floats, tool_speed: float) -> Intent:
        if self._only_legs:
            return Intent(np.zeros(len(target)), True, tool_speed, targets=target)
        intent = super().towards(np.where(self.moving_legs, self._filtered[self._moving], target), tool_speed)
        return replace(self._without_legs(intent), targets=target)

    def legs_alone(self, intent: Intent) -> Intent:
        """The other joints brake."""
        speeds = intent.velocity * self.moving_legs if intent.in_joint_space else np.zeros(len(self._moving))
        return replace(intent, velocity=speeds, in_joint_space=True)

    def limp_joints(self, *, fallen: bool, driven: bool) -> Mask | None:
        """None if there are none. A gripper keeps hold even in a fall."""
        if fallen:
            return self._all_but_grippers
        return None if driven else self._limp_when_stopped

    def give_up_on_arms(self, measured: Floats) -> None:
        """They stay where they are. A target that was far from there would be refused, and the legs' with it."""
        self.let_go(self._all_but_grippers & ~self._legs, measured)
        self._goal = self.velocity

    def let_go(self, joints: Mask, measured: Floats) -> None:
        """These joints' targets follow where they are, so that none jumps when they are driven again."""
        joints = joints & np.isfinite(measured)
        self.command = np.where(joints, measured, self.command)
        self._targets = self.command.copy()
        self._filtered = np.where(joints, measured, self._filtered)
        self.velocity = np.where(joints[self._moving], 0.0, self.velocity)
        self._check.anchor(self._filtered[self._moving].tolist())
        self._check.carry_on((self.velocity * self._period).tolist())

    def plan(self, intent: Intent | None, measured: Floats) -> None:
        if intent is not None and intent.in_joint_space:
            targets = self._targets[self._moving] if intent.targets is None else intent.targets
            self._targets[self._moving] = targets + intent.velocity * self._period
        if not self._only_legs:
            super().plan(self._without_legs(intent) if intent else None, measured)

    def advance(self, may_move: bool, may_yield: bool = False) -> Event | None:
        """The legs go on whether or not anybody drives."""
        # One that lies beyond its servo's range is not snatched back.
        lowest = np.minimum(self.lowest, self.command)
        highest = np.maximum(self.highest, self.command)
        self._targets = clipped(self._targets, lowest, highest)
        if self._only_legs:
            self.command = self._targets.copy()
            return None
        self.command = self._filtered
        breach = super().advance(may_move, may_yield)
        self._filtered = self.command
        self.command = np.where(self._legs, self._targets, self._filtered)
        return breach

    def _without_legs(self, intent: Intent) -> Intent:
        if not intent.in_joint_space:
            return intent
        return replace(intent, velocity=np.where(self.moving_legs, 0.0, intent.velocity))

    def _halt_at(self, position: Floats) -> None:
        super()._halt_at(position)
        self._filtered = position
        self._targets = position.copy()
