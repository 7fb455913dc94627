"""Universal Robots arms, through RTDE."""

import math
import time
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, field

from twindeck.comms.messages import Name
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.drivers.ur_control import ControlProcess, watchdog_seconds
from twindeck.twin.drivers.ur_outputs import ControllerState, Outputs
from twindeck.twin.spec.cell import Connection, Positive, Section
from twindeck.twin.spec.universal_robots import JOINTS, NM_PER_AMP


class _UrOptions(Section, frozen=True):
    host: str
    arm: Literal["", "ur5e", "ur10e"] = ""  # whose figures turn motor currents into torques
    nm_per_amp: Annotated[tuple[Positive, ...], Meta(min_length=6, max_length=6)] | None = None
    # 0 to 7 are the standard ones, 8 to 15 the configurable ones, and the last two the tool's.
    inputs: dict[Name, Annotated[int, Meta(ge=0, le=17)]] = field(default_factory=dict)


class UniversalRobot:
    """It reads RTDE's outputs, beside any program. Control runs a program of ours, if the controller has no other."""

    joints: tuple[str, ...] = JOINTS

    def __init__(self, connection: Connection, joints: tuple[str, ...]) -> None:
        options = connection.read_options(_UrOptions)
        self._host = options.host
        self._inputs = options.inputs
        self._motion = connection.motion
        self._period = 1 / connection.rate
        self._gains = np.array(options.nm_per_amp or NM_PER_AMP.get(options.arm, (math.nan,) * 6))
        self._control: ControlProcess | None = None
        self._wanted = self._writable = False
        self._written = math.inf
        self._outputs = Outputs(options.host, connection.rate)

    def open_control(self) -> None:
        self._wanted = self._motion and (self._control is None or self._control.released)

    def read(self) -> Reading | None:
        if not (states := self._outputs.receive()):
            return None
        state = states[-1]
        stop = next((each.blocked for each in reversed(states) if each.blocked), "")  # even one that is over
        blocked = self._tend_control(states, stop)
        return Reading(
            state.timestamp,
            np.array(state.actual_q),
            np.array(state.actual_qd),
            np.array(state.actual_current) * self._gains,
            blocked=blocked,
            command=np.array(state.target_q),
            temperature=np.array(state.joint_temperatures),
            writable=self._writable,
            effort_is_torque=True,
            inputs={name: bool(state.actual_digital_input_bits >> bit & 1) for name, bit in self._inputs.items()},
        )

    def write(self, targets: Floats) -> None:
        if self._writable and self._control is not None:
            self._control.send(targets.tolist())
            self._written = time.monotonic()

    def close(self) -> None:
        self._writable = False
        self._outputs.close()
        if self._control is not None:
            self._control.close()
            self._control = None

    def _tend_control(self, states: Sequence[ControllerState], stop: str) -> str:
        """Opens, keeps or gives up control. Returns what forbids motion."""
        if self._control is not None and self._control.released and self._control.ended:
            self._control.close()
            self._control = None
        if self._control is None and self._wanted:
            self._wanted = False
            self._written = math.inf
            self._control = ControlProcess(self._host, self._period)
        control = self._control
        if control is None or control.released:
            self._wanted = self._wanted and not stop
            return stop
        cause = stop or self._loss(control, states)
        self._writable = not cause and control.opened and states[-1].playing
        if cause:
            control.release()
        return cause

    def _loss(self, control: ControlProcess, states: Sequence[ControllerState]) -> str:
        if not self._writable:
            return control.failure()
        cause = next((each.interruption for each in states if each.interruption), control.failure())
        patience = watchdog_seconds(self._period)
        if cause and time.monotonic() - self._written > patience:
            return f"no target was sent for {patience:g} s, so the robot's watchdog ended twindeck's program"
        return cause
