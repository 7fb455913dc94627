"""Keeps the joints below their acceleration."""

from twindeck.twin.arrays import Floats, largest
from twindeck.twin.spec.cell import Safety


class AccelerationLimit:
    """|v − v₀|∞ ≤ ``joint_acceleration`` (rad/s²) × ``period`` (s). The change is scaled, so braking keeps its way."""

    def __init__(self, safety: Safety, period: float) -> None:
        self._acceleration, self._period = safety.joint_acceleration, period

    def towards(self, velocity: Floats, goal: Floats) -> Floats:
        """The velocity one period later."""
        change = goal - velocity
        wanted, most = largest(change), self._acceleration * self._period
        return goal if wanted <= most else velocity + change * (most / wanted)

    def braking_time(self, velocity: Floats) -> float:
        """Times the velocity, this is how far the joints go at most if they brake now."""
        return (largest(velocity) / self._acceleration + self._period) / 2
