"""SO-100 and SO-101 arms, through LeRobot's ``Robot``. It is always asked for degrees, and a gripper from 0 to 100."""

import time
from contextlib import nullcontext, suppress
from operator import attrgetter

import numpy as np
from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig

from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.policy.units import SO_GRIPPER_TRAVEL
from twindeck.twin.spec.cell import Connection, Section

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
_SCALE = np.append(np.radians(np.ones(5)), np.ptp(SO_GRIPPER_TRAVEL) / 100)
_OFFSET = np.append(np.zeros(5), SO_GRIPPER_TRAVEL[0])


class _LeRobotOptions(Section, frozen=True):
    port: str
    id: str  # under which lerobot-calibrate saved the arm's calibration


class LeRobotArm:
    """The servos have no watchdog, and hold their last target. No other program may use the port meanwhile.

    Taking control switches on the torque of each servo that has none, with the place where it is as its target.
    """

    joints: tuple[str, ...] = JOINTS

    def __init__(self, connection: Connection, joints: tuple[str, ...]) -> None:
        options, self._motion = connection.read_options(_LeRobotOptions), connection.motion
        self._wanted = self._writable = False
        self._robot = robot = SO101Follower(
            SO101FollowerConfig(port=options.port, id=options.id, use_degrees=True, disable_torque_on_disconnect=False)
        )
        if not robot.calibration:
            raise WrongValue(
                f"{robot.calibration_fpath} does not exist: run lerobot-calibrate first", "driver.options.id"
            )
        try:
            robot.bus.connect()  # the robot's own connect() switches the torque off for a moment, and the arm would sag
            self._check_calibration()
            if connection.motion and len(self._limp()) == len(JOINTS):
                robot.bus.torque_disabled = nullcontext  # or configuring would end by switching the torque on
                robot.configure()
        except WrongValue:
            self.close()
            raise
        except (OSError, RuntimeError) as error:
            self.close()
            raise ConnectionError(" ".join(str(error).split())) from error

    def open_control(self) -> None:
        self._wanted = self._motion

    def read(self) -> Reading | None:
        blocked = ""
        if self._wanted:
            self._wanted = False
            self._switch_on(self._limp())
            self._writable = True
        began = time.monotonic()
        position = self._radians("Present_Position")
        limp = self._limp()
        if limp and self._writable:
            self._writable = False
            blocked = f"the torque is off in {listed(limp)}, as after a power cut or an overload"
        command = None
        if not self._motion:
            command = np.where(np.isin(JOINTS, limp), np.nan, self._radians("Goal_Position"))
        nothing = np.full(len(JOINTS), np.nan)
        return Reading(began, position, nothing, nothing, blocked=blocked, command=command, writable=self._writable)

    def write(self, targets: Floats) -> None:
        if self._writable:
            values = ((targets - _OFFSET) / _SCALE).tolist()
            self._robot.send_action({f"{joint}.pos": value for joint, value in zip(JOINTS, values, strict=True)})

    def close(self) -> None:
        if self._robot.is_connected:
            with suppress(Exception):  # a port that has gone raises whatever the system does
                self._robot.disconnect()

    def _check_calibration(self) -> None:
        """A servo applies its own copy, so with another in the file each angle would be wrong, read or written."""
        saved, held = self._robot.calibration, self._robot.bus.read_calibration()
        fields = attrgetter("homing_offset", "range_min", "range_max")
        if differing := [
            joint for joint in JOINTS if joint not in saved or fields(saved[joint]) != fields(held[joint])
        ]:
            raise WrongValue(
                f"the calibration in the servos of {listed(differing)} is not that in {self._robot.calibration_fpath}: "
                "give this arm's id, or run lerobot-calibrate",
                "driver.options.id",
            )

    def _radians(self, register: str) -> Floats:
        values = self._robot.bus.sync_read(register)
        radians: Floats = np.array([values[joint] for joint in JOINTS]) * _SCALE + _OFFSET
        return radians

    def _limp(self) -> list[str]:
        torque = self._robot.bus.sync_read("Torque_Enable", normalize=False)
        return [joint for joint in JOINTS if not torque[joint]]

    def _switch_on(self, joints: list[str]) -> None:
        if joints:
            bus = self._robot.bus
            here = bus.sync_read("Present_Position", joints, normalize=False)
            for joint in joints:  # one by one, because only such a write is acknowledged
                bus.write("Goal_Position", joint, here[joint], normalize=False)
            bus.sync_write("Torque_Enable", dict.fromkeys(joints, 1), normalize=False)
