"""Universal Robots arms, through ``ur_rtde``."""

import math
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from rtde_control import RTDEControlInterface
from rtde_receive import RTDEReceiveInterface

from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.spec.cell import Connection, Positive, Section
from twindeck.twin.spec.universal_robots import JOINTS, NM_PER_AMP

VARIABLES = (
    "timestamp",
    "actual_q",
    "actual_qd",
    "actual_current",
    "target_q",
    "joint_temperatures",
    "safety_mode",
    "robot_mode",
)
_PORT, _RUNNING = 30004, 7
_SAFETY = {
    1: "",
    2: "",  # reduced speed
    3: "the robot is in a protective stop",
    5: "the robot is in a safeguard stop",
    6: "an emergency stop is pressed",
    7: "an emergency stop is pressed",
}
_WATCHDOG_HZ, _LOOKAHEAD, _GAIN = 10.0, 0.04, 600.0


class _Options(Section, frozen=True):
    host: str
    arm: Literal["", "ur5e", "ur10e"] = ""  # whose figures turn motor currents into torques
    nm_per_amp: Annotated[tuple[Positive, ...], Meta(min_length=6, max_length=6)] | None = None


class UniversalRobot:
    """Watching uses RTDE's outputs alone, so the robot's own program goes on. Motion replaces that program."""

    joints: tuple[str, ...] = JOINTS

    def __init__(self, connection: Connection, joints: tuple[str, ...]) -> None:
        options, self._period, self._time = connection.read_options(_Options), 1 / connection.rate, math.nan
        self._gains = np.array(options.nm_per_amp or NM_PER_AMP.get(options.arm, (math.nan,) * 6))
        self._control: Any = None
        # The library holds Python's lock while it connects, so an absent robot would freeze the agent for minutes.
        socket.create_connection((options.host, _PORT), timeout=1.0).close()
        with _as_lost():
            self._state = RTDEReceiveInterface(options.host, connection.rate, list(VARIABLES))
            if connection.motion:
                self._control = RTDEControlInterface(options.host, connection.rate)
                self._control.setWatchdog(_WATCHDOG_HZ)

    def read(self) -> Reading | None:
        state = self._state
        with _as_lost():
            if not state.isConnected():
                raise ConnectionError("the controller closed the connection")
            if (time := state.getTimestamp()) == self._time:
                return None
            arrays = (
                state.getActualQ(),
                state.getActualQd(),
                state.getActualCurrent(),
                state.getTargetQ(),
                state.getJointTemperatures(),
            )
            blocked = _SAFETY.get(state.getSafetyMode(), "the robot's safety system has stopped it")
            blocked = blocked or (
                "" if state.getRobotMode() == _RUNNING else "the arm is not powered, or its brakes are on"
            )
            if state.getTimestamp() != time:  # a new packet came between two of those calls
                return None
        self._time, (position, velocity, current, target, temperature) = time, map(np.array, arrays)
        return Reading(time, position, velocity, current * self._gains, None, blocked, target, temperature)

    def write(self, targets: Floats) -> None:
        with _as_lost():
            if not (
                self._control.servoJ(targets.tolist(), 0.0, 0.0, self._period, _LOOKAHEAD, _GAIN)
                and self._control.kickWatchdog()
            ):
                raise ConnectionError("the control script has stopped")

    def close(self) -> None:
        with suppress(RuntimeError):
            if self._control is not None:
                self._control.servoStop()
                self._control.stopScript()
                self._control.disconnect()
        self._state.disconnect()


@contextmanager
def _as_lost() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(str(error)) from error
