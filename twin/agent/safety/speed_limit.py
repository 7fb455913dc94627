"""Keeps the tools and the joints below their speeds."""

import math

from twindeck.comms.events import Code, Event
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats, largest
from twindeck.twin.spec.cell import Safety

_TOOL_SHARE = 0.97  # of the tool's limit, because the Jacobian changes during a period
_WORTH_TELLING = 1.15
_JOINT_AS_METRES = 0.5


class SpeedLimit:
    """|Jp v| ≤ the intent's ``tool_speed`` (m/s), and |v|∞ ≤ ``joint_speed`` (rad/s). v is scaled as a whole."""

    def __init__(self, safety: Safety) -> None:
        self._joint_speed = safety.joint_speed

    def apply(self, velocity: Floats, jacobian: Floats, intent: Intent, clips: list[Event]) -> tuple[Floats, float]:
        """The velocity, and its pace: about how fast (m/s) any part of the arm then moves."""
        speeds = jacobian.dot(velocity).tolist()
        tool_speed = max(map(math.hypot, speeds[::3], speeds[1::3], speeds[2::3]))
        joint_speed = largest(velocity)
        tool_excess = tool_speed / (_TOOL_SHARE * intent.tool_speed)
        joint_excess = joint_speed / (intent.joint_share * self._joint_speed)
        excess = max(tool_excess, joint_excess, 1.0)
        if excess > _WORTH_TELLING and not intent.may_saturate:
            clips.append(Code.TOOL_SPEED_LIMIT() if tool_excess > joint_excess else Code.JOINT_SPEED_LIMIT())
        pace = max(tool_speed, _JOINT_AS_METRES * joint_speed) / excess
        return velocity / excess if excess > 1 else velocity, pace
