"""The robot's clocks as a console can know them, from the times at which questions left and answers came."""

from collections import deque
from dataclasses import dataclass

_MEMORY_SECONDS = 2.0


@dataclass(frozen=True)
class _Exchange:
    received: float
    round_trip: float
    least_offset: float
    wall_offset: float


class RobotClock:
    def __init__(self) -> None:
        self._recent: deque[_Exchange] = deque()

    @property
    def known(self) -> bool:
        return bool(self._recent)

    def observe(self, sent: float, received: float, robot_clock: float, wall_ahead: float) -> None:
        """``wall_ahead`` is the robot's wall clock in the answer, less ours on receiving it."""
        trip = received - sent
        self._recent.append(_Exchange(received, trip, robot_clock - received, wall_ahead + trip / 2))
        while self._recent[0].received < received - _MEMORY_SECONDS:
            self._recent.popleft()

    def at_least(self, now: float) -> float:
        """A reading that the robot's monotonic clock has certainly reached.

        A request stamped with it can only look older than it is, however lopsided the link's delay.
        """
        return now + max(exchange.least_offset for exchange in self._recent)

    @property
    def round_trip(self) -> float:
        """The quickest of the last few, since slower ones include the time that the console took to look."""
        return min(exchange.round_trip for exchange in list(self._recent)[-12:])

    @property
    def wall_offset(self) -> float:
        """How far the robot's time of day is ahead of ours, good to half a round trip."""
        return min(self._recent, key=lambda exchange: exchange.round_trip).wall_offset
