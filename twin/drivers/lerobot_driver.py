"""SO-100 and SO-101 arms, through LeRobot's ``Robot``. It is always asked for degrees, and a gripper from 0 to 100."""

import time
from contextlib import suppress

import numpy as np
from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig

from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.errors import WrongValue
from twindeck.twin.spec.cell import Connection, Section

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
_SCALE, _OFFSET = np.radians([1, 1, 1, 1, 1, 1.1]), np.radians([0, 0, 0, 0, 0, -10])


class _Options(Section, frozen=True):
    port: str
    id: str  # under which lerobot-calibrate saved the arm's calibration


class LeRobotArm:
    """The servos have no watchdog, and hold their last target. No other program may use the port meanwhile."""

    joints: tuple[str, ...] = JOINTS

    def __init__(self, connection: Connection, joints: tuple[str, ...]) -> None:
        options, self._motion = connection.read_options(_Options), connection.motion
        self._robot = robot = SO101Follower(
            SO101FollowerConfig(port=options.port, id=options.id, use_degrees=True, disable_torque_on_disconnect=False)
        )
        if not robot.calibration:
            raise WrongValue(
                f"{robot.calibration_fpath} does not exist: run lerobot-calibrate first", "driver.options.id"
            )
        try:
            robot.bus.connect()  # the robot's own connect() switches the torque off for a moment, and the arm would sag
            if connection.motion and not all(robot.bus.sync_read("Torque_Enable", normalize=False).values()):
                robot.bus.sync_write(
                    "Goal_Position", robot.bus.sync_read("Present_Position", normalize=False), normalize=False
                )
                robot.configure()
        except (OSError, RuntimeError) as error:
            self.close()
            raise ConnectionError(" ".join(str(error).split())) from error

    def read(self) -> Reading | None:
        began, seen, nothing = time.monotonic(), self._robot.get_observation(), np.full(len(JOINTS), np.nan)
        position = np.array([seen[f"{joint}.pos"] for joint in JOINTS]) * _SCALE + _OFFSET
        goals = None if self._motion else self._robot.bus.sync_read("Goal_Position")
        command = None if goals is None else np.array([goals[joint] for joint in JOINTS]) * _SCALE + _OFFSET
        return Reading(began, position, nothing, nothing, command=command)

    def write(self, targets: Floats) -> None:
        values = ((targets - _OFFSET) / _SCALE).tolist()
        self._robot.send_action({f"{joint}.pos": value for joint, value in zip(JOINTS, values, strict=True)})

    def close(self) -> None:
        if self._robot.is_connected:
            with suppress(Exception):  # a port that has gone raises whatever the system does
                self._robot.disconnect()
