"""What whoever drives wants of the arm, before any limit."""

from dataclasses import dataclass

from twindeck.twin.arrays import Floats


@dataclass(slots=True)
class Intent:
    velocity: Floats  # a tool twist in the base frame (m/s, then rad/s), or the moving joints' speeds (rad/s)
    in_joint_space: bool
    tool_speed: float  # m/s, the most that is allowed
    may_saturate: bool = False  # reaching the speed limit is planned, and not worth a report
    group: int = 0  # whose tool the twist is for
    arrives: bool = False  # braking after one period of it ends on a target inside the joints' ranges
