"""What the agent needs from a robot, simulated or real."""

from dataclasses import dataclass
from typing import Protocol

from twindeck.comms.messages import Percept
from twindeck.twin.arrays import Floats


@dataclass(slots=True)
class Reading:
    """One control tick's measurements, in the order of the model's joints."""

    time: float
    position: Floats
    velocity: Floats
    effort: Floats
    percept: Percept | None = None  # the newest one
    blocked: str = ""  # why the hardware or the cell forbids motion: a protective stop, an open door


class Driver(Protocol):
    period: float
    """Seconds from one tick to the next."""
    simulated: bool

    def read(self) -> Reading: ...

    def write(self, command: Floats) -> None:
        """Set the joint targets for this tick."""

    def present_part(self) -> None:
        """The arm is clear, and the next episode may begin."""

    def criteria(self) -> dict[str, bool]:
        """Which of the task's success criteria the world meets now."""

    def finished(self) -> bool:
        """Whether the episode has succeeded, or no longer can."""

    def inject(self, fault: str, value: float, joint: str) -> None:
        """Raises InputError unless this is a simulation that has the fault."""
