"""What the agent needs from a robot, and what its controller needs from a whole cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from twindeck.comms.messages import Imu, Percept, Received
from twindeck.twin.arrays import Floats, Mask


@dataclass(slots=True)
class Reading:
    """One set of measurements in SI units, in the order of the joints. NaN means not measured."""

    time: float  # on the robot's own clock
    position: Floats
    velocity: Floats
    effort: Floats
    percept: Percept | None = None  # the newest one
    blocked: str = ""  # why the hardware or the cell forbids motion: a protective stop, an open door
    command: Floats | None = None  # the targets of whatever program drives the robot
    temperature: Floats | None = None
    fresh: bool = True  # false when the agent repeats an old one
    news: Sequence[Received] = ()  # what else the robot has told since the last: episodes, objects, its base's pose
    writable: bool = True  # false while targets would not arrive, and once after any has not
    absent: Sequence[int] = ()  # the model's joints that the driver does not have; the agent fills it in
    inputs: Mapping[str, bool | None] = field(default_factory=dict)  # a door or the like, for show; None if unknown
    effort_is_torque: bool = False  # if the driver knows that for certain; otherwise it is checked against gravity
    effort_in_doubt: bool = False  # that check has set the efforts aside; the agent fills it in
    base: Floats | None = None  # the state of one that moves, as ``physics/base.py`` has it
    contacts: tuple[str, ...] | None = None  # the bodies that are on the ground, if that is known
    draw: int = 0  # the seed of what the task draws in this episode
    imu: Imu | None = None  # where a driver has no ``base``, the agent estimates it from this and the legs or wheels
    base_estimated: bool = False  # the agent fills it in


@dataclass(frozen=True, slots=True)
class ServoTargets:
    """In the order of the joints. Each is to give stiffness × (position − q) + damping × (velocity − q̇)."""

    position: Floats
    velocity: Floats
    stiffness: Floats
    damping: Floats


class Driver(Protocol):
    """A robot. Its class is called with the cell file's ``Connection`` and the model's joint names.

    That call may block, and no method may. Each raises ``OSError`` if the connection is lost, and the agent then
    closes this driver and makes another.
    """

    joints: tuple[str, ...]
    """Those that it reads and writes, as the model names them."""

    def read(self) -> Reading | None:
        """The newest measurements. None if there have been none since the last call."""

    def write(self, targets: Floats) -> None:
        """Called on every tick while the robot takes commands, and only where the cell file allows motion.

        It also feeds the robot's own watchdog.
        """

    def close(self) -> None:
        """Leaves the arm where it is, with its torque on."""


@runtime_checkable
class ControlOnRequest(Protocol):
    """A driver for which taking control has effects of its own, such as replacing the robot's program.

    It opens for reading alone. Its readings are not ``writable`` until it has control, nor after it has lost it.
    If control cannot be had, or is lost, the next reading gives the cause in ``blocked``.
    """

    def open_control(self) -> None:
        """Called when an operator asks for Run or Take over, and at no other time. It must not block."""


@runtime_checkable
class TakesServoTargets(Protocol):
    """A driver whose servos take their gains and a speed with each position. This is called in place of ``write``."""

    def write_servos(self, targets: ServoTargets) -> None: ...


class Workcell(Protocol):
    """A simulated world, or a driver with what is known from outside about the task."""

    period: float
    """Seconds from one tick to the next."""
    simulated: bool

    def read(self) -> Reading: ...

    def write(self, command: Floats) -> None:
        """Set the joint targets for this tick."""

    def damp(self, command: Floats, limp: Mask) -> None:
        """In place of ``write``: the ``limp`` joints only resist motion. Their targets are where they are."""

    def open_control(self) -> None:
        """An operator has asked for motion. Until the readings are ``writable``, no write has any effect.

        A simulated walker that lies limp is put back on its feet.
        """

    def prepare_episode(self) -> bool:
        """The robot is ready for the next one. Returns whether a simulation has put it at its start."""

    def may_begin(self) -> bool:
        """False while the episode waits for a word from outside."""

    def criteria(self) -> dict[str, bool]:
        """Which of the task's success criteria the world meets now."""

    def finished(self) -> bool:
        """Whether the episode has succeeded, or no longer can."""

    def inject(self, fault: str, value: float, joint: str) -> None:
        """Raises InputError unless this is a simulation that has the fault."""
