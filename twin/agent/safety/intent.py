"""What whoever drives wants of the arm, before any limit."""

from dataclasses import dataclass, replace

from twindeck.twin.arrays import Floats


@dataclass(slots=True)
class Intent:
    velocity: Floats  # a tool twist in the base frame (m/s, then rad/s), or the moving joints' speeds (rad/s)
    in_joint_space: bool
    tool_speed: float  # m/s, the most that is allowed
    may_saturate: bool = False  # reaching the speed limit is planned, and not worth a report
    group: int = 0  # whose tool the twist is for
    arrives: bool = False  # braking after one period of it ends on a target inside the joints' ranges
    joint_share: float = 1.0  # of the joints' speed limit, that is allowed
    targets: Floats | None = None  # of the moving joints, for those of a walker that take theirs at once
    base: Floats | None = None  # the velocity of one on wheels: forward, to the left (m/s), and turning (rad/s)

    def slowed(self, share: float) -> "Intent":
        """The same path at a share of the pace, whether or not a speed limit holds it back."""
        if share == 1:
            return self
        velocity, tool_speed = share * self.velocity, share * self.tool_speed
        base = None if self.base is None else share * self.base
        return replace(self, velocity=velocity, tool_speed=tool_speed, arrives=False, joint_share=share, base=base)
