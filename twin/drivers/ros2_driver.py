"""ROS 2 robots, through rclpy: ``JointState`` in, and a position or trajectory controller out."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import rclpy
from builtin_interfaces.msg import Duration
from msgspec import field
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Bool, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from twindeck.comms.messages import Finite, Name, Received
from twindeck.twin.arrays import Floats
from twindeck.twin.driver import Reading
from twindeck.twin.drivers.ros2_base import imu_of, pose_of, stamp_of
from twindeck.twin.drivers.ros2_conditions import Condition, ControllerActivity, StopTopic
from twindeck.twin.drivers.ur_outputs import safety_stop
from twindeck.twin.errors import WrongValue, listed
from twindeck.twin.spec.cell import Connection, Section

_OLDEST, _MOST_CALLBACKS = 0.5, 100
_LOOK_SECONDS, _DISCOVERY_SECONDS, _OUTAGE_SECONDS = 0.1, 3.0, 1.0
_UR_TOPICS = {"robot_program_running": "running", "safety_mode": "safety_mode"}


class _Ros2Options(Section, frozen=True):
    topic: str = "/joint_states"
    commands: str = ""  # a JointState topic with what the robot's own program commands
    stopped: str = ""  # a Bool topic that is true during a protective stop
    running: str = ""  # a Bool topic that is true while the robot may move, as UR's robot_program_running is
    safety_mode: str = ""  # UR's topic of that name
    controller: str = ""  # /NAME/commands or /NAME/joint_trajectory
    manager: str | None = None  # the controller manager's node, if not the usual one; empty asks none
    joints: tuple[str, ...] = ()  # in the controller's order
    effort_gains: dict[str, Finite] = field(default_factory=dict)  # Nm for a unit of each joint's effort, if known
    inputs: dict[Name, str] = field(default_factory=dict)  # Bool topics that are only shown
    imu: str = ""  # an Imu topic
    imu_frame: Name = ""  # the model's site or body at which that is mounted, if not the model's own IMU
    odometry: str = ""  # an Odometry topic, of the model's base


class Ros2Robot:
    """Neither controller has a watchdog, but each stays at its last target, which is never far from the arm."""

    def __init__(self, connection: Connection, joints: tuple[str, ...]) -> None:
        self._options = options = connection.read_options(_Ros2Options)
        if connection.motion and not (
            options.joints and options.controller.endswith(("/commands", "/joint_trajectory"))
        ):
            advice = (
                "motion needs the controller's topic, /NAME/commands or /NAME/joint_trajectory, and its joints in order"
            )
            raise WrongValue(advice, "driver.motion")
        if key := _UR_TOPICS.get(options.stopped.rpartition("/")[2]):
            raise WrongValue(f"{options.stopped} is not true during a stop: give it as {key}", "driver.options.stopped")
        stop_topics = _stop_topics(options)
        odometry = _odometry_type() if options.odometry else None
        self.joints, self._period = options.joints or joints, 1 / connection.rate
        if strangers := [name for name in options.effort_gains if name not in self.joints]:
            advice = f"there is no joint {strangers[0]!r}; the joints are {listed(self.joints)}"
            raise WrongValue(advice, "driver.options.effort_gains")
        unnamed = math.nan if options.effort_gains else 1.0
        self._gains = np.array([options.effort_gains.get(joint, unnamed) for joint in self.joints])
        self._values = np.full((4, len(self.joints)), np.nan)
        self._heard = np.full((2, len(self.joints)), -np.inf)
        self._stamp: float | None = None
        self._looked = -math.inf
        self._first_heard = math.inf
        self._written = False
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = node = rclpy.create_node(f"twindeck_{os.getpid()}", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)
        # Best effort, because that matches both kinds of publisher.
        node.create_subscription(JointState, options.topic, partial(self._hear, False), qos_profile_sensor_data)
        if options.commands:
            node.create_subscription(JointState, options.commands, partial(self._hear, True), qos_profile_sensor_data)
        self._of_base: dict[str, Received | None] = {}
        if options.imu:
            node.create_subscription(Imu, options.imu, self._hear_imu, qos_profile_sensor_data)
        if odometry is not None:
            node.create_subscription(odometry, options.odometry, self._hear_odometry, qos_profile_sensor_data)
        self._conditions: list[Condition] = [subscribe(node) for subscribe in stop_topics]
        self._inputs = {name: StopTopic(node, topic, Bool, _off) for name, topic in options.inputs.items()}
        self._nameless = options.controller.endswith("/commands")
        kind = Float64MultiArray if self._nameless else JointTrajectory
        self._out = node.create_publisher(kind, options.controller, 1) if connection.motion else None
        if self._out is not None:
            self._conditions.append(ControllerActivity(node, self._out, options.manager))

    def read(self) -> Reading | None:
        self._run_callbacks()
        now = time.monotonic()
        if now - self._looked > _LOOK_SECONDS:
            self._looked = now
            for condition in (*self._conditions, *self._inputs.values()):
                condition.look(now)
        stamp, self._stamp = self._stamp, None
        if stamp is None:
            if self._written and now - self._heard[0, 0] > _OUTAGE_SECONDS:
                # Only closing withdraws the last target, which DDS would otherwise deliver after the outage.
                raise ConnectionError(f"{self._options.topic} has fallen silent")
            return None
        self._first_heard = min(self._first_heard, now)
        findings = [finding for condition in self._conditions if (finding := condition.finding()).cause]
        findings.sort(key=lambda finding: not finding.certain)
        if findings and not findings[0].certain and now - self._first_heard < _DISCOVERY_SECONDS:
            return None
        self._first_heard = -math.inf  # from the first reading on, none is held back
        position, velocity, effort, command = np.where(now - self._heard[[0, 0, 0, 1]] < _OLDEST, self._values, np.nan)
        blocked = findings[0].cause if findings else ""
        inputs = {name: topic.clear for name, topic in self._inputs.items()}
        known = bool(self._options.effort_gains)
        effort = effort * self._gains
        news = list(filter(None, self._of_base.values()))
        self._of_base.clear()
        measured = position, velocity, effort
        return Reading(stamp, *measured, None, blocked, command, news=news, inputs=inputs, effort_is_torque=known)

    def write(self, targets: Floats) -> None:
        self._written = True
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

    def _run_callbacks(self) -> None:
        with suppress(TimeoutException):
            for _ in range(_MOST_CALLBACKS):
                handler, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                handler()
                handler.result()  # raises what the callback did

    def _hear(self, commanded: bool, state: Any) -> None:
        now = time.monotonic()
        rows = {3: state.position} if commanded else dict(enumerate((state.position, state.velocity, state.effort)))
        for place, name in enumerate(state.name):
            if name in self.joints:
                self._heard[int(commanded), column := self.joints.index(name)] = now
                for row, values in rows.items():
                    self._values[row, column] = values[place] if len(values) == len(state.name) else np.nan
        if not commanded and self.joints[0] in state.name:
            self._stamp = stamp_of(state) or now

    def _hear_imu(self, message: Any) -> None:
        self._of_base["imu"] = imu_of(message, self._options.imu_frame)

    def _hear_odometry(self, message: Any) -> None:
        self._of_base["odometry"] = pose_of(message)


def _odometry_type() -> Any:
    try:
        from nav_msgs.msg import Odometry
    except ImportError as error:
        raise WrongValue("odometry needs nav_msgs where the agent runs", "driver.options.odometry") from error
    return Odometry


def _stop_topics(options: _Ros2Options) -> list[Callable[[Any], StopTopic]]:
    """Each subscribes on a node. The most telling comes first."""
    topics: list[Callable[[Any], StopTopic]] = []
    if options.safety_mode:
        try:
            from ur_dashboard_msgs.msg import SafetyMode
        except ImportError as error:
            advice = "safety_mode needs ur_dashboard_msgs where the agent runs; without it, give running instead"
            raise WrongValue(advice, "driver.options.safety_mode") from error
        topics.append(partial(StopTopic, topic=options.safety_mode, kind=SafetyMode, meaning=_safety_mode))
    if options.stopped:
        topics.append(partial(StopTopic, topic=options.stopped, kind=Bool, meaning=_stopped, may_be_quiet=True))
    if options.running:
        topics.append(partial(StopTopic, topic=options.running, kind=Bool, meaning=_running))
    return topics


def _safety_mode(message: Any) -> str:
    return safety_stop(message.mode)


def _stopped(message: Any) -> str:
    return "the robot is in a protective stop" if message.data else ""


def _off(message: Any) -> str:
    return "" if message.data else "off"


def _running(message: Any) -> str:
    return "" if message.data else "the robot's own control program is not running"
