"""Drivers by name: ours, and any that a package offers under the entry point group ``twindeck.drivers``."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import EntryPoint, entry_points

from twindeck.twin.driver import Driver
from twindeck.twin.errors import InputError, WrongValue, listed
from twindeck.twin.spec.cell import Connection

GROUP = "twindeck.drivers"
Opener = Callable[[], Driver]
_OURS = {"ur": "UniversalRobot", "ros2": "Ros2Robot", "lerobot": "LeRobotArm", "zmq": "StreamedRobot"}
_NEEDS = {
    "ur": "pip install ur_rtde",
    "ros2": "install the agent where rclpy is",
    "lerobot": "install the agent where LeRobot is",
}


def opener(connection: Connection, joints: tuple[str, ...]) -> Opener:
    offered = {each.name.lower(): each for each in entry_points(group=GROUP)}
    offered |= {name: EntryPoint(name, f"{__package__}.{name}_driver:{own}", GROUP) for name, own in _OURS.items()}
    if (kind := connection.kind.lower()) not in offered:
        raise WrongValue(f"there is no driver {connection.kind!r}; the drivers are {listed(offered)}", "driver.kind")
    try:
        return partial(offered[kind].load(), connection, joints)
    except ImportError as error:
        advice = _NEEDS.get(kind, "install it")
        raise InputError(f"the {connection.kind} driver needs {error.name or error}: {advice}") from error
