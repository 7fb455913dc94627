"""The commands of the joints that neither move the tool nor are its gripper. They rest unless they are given goals."""

import math
from collections.abc import Mapping

from twindeck.comms.events import Event
from twindeck.twin.agent.safety.limit_check import LimitCheck
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Safety

_FOLLOW_RATE = 15.0  # 1/s


class FingerMotion:
    """A joint at the distance d from its goal goes there at min(speed, √(a d / 2), rate d), so it never overshoots."""

    def __init__(self, arm: Arm, safety: Safety, period: float) -> None:
        self.joints = [joint for joint in range(arm.chain, len(arm.joints)) if joint != arm.gripper]
        self._arm, self._safety, self._period = arm, safety, period
        self._rate = min(_FOLLOW_RATE, 0.25 / period)
        ranges = arm.low[self.joints].tolist(), arm.high[self.joints].tolist()
        self._check = LimitCheck(*ranges, safety.joint_speed, safety.joint_acceleration, period)
        self._goals: dict[int, float] = {}
        self._speeds = [0.0] * len(self.joints)

    @property
    def resting(self) -> bool:
        return not any(self._speeds)

    def aim(self, goals: Mapping[int, float]) -> None:
        """The joints that are not among them brake."""
        low, high = self._arm.low.tolist(), self._arm.high.tolist()
        self._goals = {joint: min(max(goal, low[joint]), high[joint]) for joint, goal in goals.items()}

    def halt_at(self, position: Floats) -> None:
        self._goals, self._speeds = {}, [0.0] * len(self.joints)
        self._check.anchor(position[self.joints].tolist())

    def advance(self, command: Floats, may_move: bool) -> Event | None:
        """Moves its joints in ``command`` on by a tick. Returns what the last-line check found wrong, if anything."""
        most, places = self._safety.joint_acceleration * self._period, command[self.joints].tolist()
        planned = []
        for joint, place, speed in zip(self.joints, places, self._speeds, strict=True):
            wanted = self._speed_towards(self._goals.get(joint, place) - place) if may_move else 0.0
            planned.append(place + min(max(wanted, speed - most), speed + most) * self._period)
        checked, breach = self._check.check(planned, may_move)
        self._speeds = [(new - old) / self._period for new, old in zip(checked, places, strict=True)]
        command[self.joints] = checked
        return breach

    def _speed_towards(self, gap: float) -> float:
        braking = math.sqrt(self._safety.joint_acceleration * abs(gap) / 2)
        return math.copysign(min(self._safety.joint_speed, braking, self._rate * abs(gap)), gap)
