"""ROS 2 robots, through rclpy: ``JointState`` in, and a position or trajectory controller out."""

import os
import time
from functools import partial
from typing import Any

import numpy as np
import rclpy
from builtin_interfaces.msg import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.errors import WrongValue
from twindeck.twin.spec.cell import Connection, Section

_OLDEST, _MOST_CALLBACKS = 0.5, 20


class _Options(Section, frozen=True):
    topic: str = "/joint_states"
    commands: str = ""  # a JointState topic with what the robot's own program commands
    stopped: str = ""  # a Bool topic that is true during a protective stop
    controller: str = ""  # /NAME/commands or /NAME/joint_trajectory
    joints: tuple[str, ...] = ()  # in the controller's order


class Ros2Robot:
    """Neither controller has a watchdog, but each stays at its last target, which is never far from the arm."""

    def __init__(self, connection: Connection, joints: tuple[str, ...]) -> None:
        self._options = options = connection.read_options(_Options)
        if connection.motion and not (
            options.joints and options.controller.endswith(("/commands", "/joint_trajectory"))
        ):
            advice = (
                "motion needs the controller's topic, /NAME/commands or /NAME/joint_trajectory, and its joints in order"
            )
            raise WrongValue(advice, "driver.motion")
        self.joints, self._period = options.joints or joints, 1 / connection.rate
        self._values = np.full((4, len(self.joints)), np.nan)
        self._heard = np.full((2, len(self.joints)), -np.inf)
        self._stamp: float | None = None
        self._blocked, self._calls = "", 0
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = node = rclpy.create_node(f"twindeck_{os.getpid()}", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)
        # Best effort, because that matches both kinds of publisher.
        node.create_subscription(JointState, options.topic, partial(self._hear, False), qos_profile_sensor_data)
        if options.commands:
            node.create_subscription(JointState, options.commands, partial(self._hear, True), qos_profile_sensor_data)
        if options.stopped:
            node.create_subscription(Bool, options.stopped, self._hear_stop, qos_profile_sensor_data)
        self._nameless = options.controller.endswith("/commands")
        kind = Float64MultiArray if self._nameless else JointTrajectory
        self._out = node.create_publisher(kind, options.controller, 1) if connection.motion else None

    def read(self) -> Reading | None:
        for _ in range(_MOST_CALLBACKS):
            before = self._calls
            self._executor.spin_once(timeout_sec=0)
            if self._calls == before:
                break
        stamp, self._stamp = self._stamp, None
        if stamp is None:
            return None
        position, velocity, effort, command = np.where(
            time.monotonic() - self._heard[[0, 0, 0, 1]] < _OLDEST, self._values, np.nan
        )
        return Reading(stamp, position, velocity, effort, None, self._blocked, command)

    def write(self, targets: Floats) -> None:
        if self._out is not None and self._nameless:
            self._out.publish(Float64MultiArray(data=targets.tolist()))
        elif self._out is not None:
            seconds, nanoseconds = divmod(round(2e9 * self._period), 10**9)
            point = JointTrajectoryPoint(
                positions=targets.tolist(), time_from_start=Duration(sec=seconds, nanosec=nanoseconds)
            )
            self._out.publish(JointTrajectory(joint_names=list(self.joints), points=[point]))

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()

    def _hear(self, commanded: bool, state: Any) -> None:
        self._calls, now = self._calls + 1, time.monotonic()
        rows = {3: state.position} if commanded else dict(enumerate((state.position, state.velocity, state.effort)))
        for place, name in enumerate(state.name):
            if name in self.joints:
                self._heard[int(commanded), column := self.joints.index(name)] = now
                for row, values in rows.items():
                    self._values[row, column] = values[place] if len(values) == len(state.name) else np.nan
        if not commanded and self.joints[0] in state.name:
            self._stamp = state.header.stamp.sec + state.header.stamp.nanosec / 1e9 or now

    def _hear_stop(self, stopped: Any) -> None:
        self._calls, self._blocked = self._calls + 1, "the robot is in a protective stop" * stopped.data
