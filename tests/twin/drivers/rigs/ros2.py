"""The ROS 2 driver against real rclpy nodes. Give a case's name. Needs a network namespace.

UR's and ros2_control's message packages have no wheels, so standard types with the same field names stand in.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Bool, Float64MultiArray, UInt8
from trajectory_msgs.msg import JointTrajectory

from twindeck.comms import messages
from twindeck.twin.drivers import conformance
from twindeck.twin.drivers.registry import opener
from twindeck.twin.errors import InputError
from twindeck.twin.spec.cell import Connection
from twindeck.twin.spec.universal_robots import JOINTS

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Robot:
    """It publishes its joints in alphabetical order, as joint_state_broadcaster may."""

    def __init__(self):
        self.node, self.position, self.sent, self.stopped = rclpy.create_node("robot"), np.zeros(6), None, False
        states = self.node.create_publisher(JointState, "/joint_states", 10)
        stops = self.node.create_publisher(Bool, "/stopped", 10)
        self.node.create_subscription(Float64MultiArray, "/arm/commands", lambda got: self._hear(JOINTS, got.data), 10)
        self.node.create_subscription(
            JointTrajectory,
            "/arm/joint_trajectory",
            lambda got: self._hear(got.joint_names, got.points[0].positions),
            10,
        )

        def publish():
            state = JointState(name=sorted(JOINTS), position=self.position[np.argsort(JOINTS)].tolist())
            state.effort = [1.0] * len(JOINTS)
            state.header.stamp = self.node.get_clock().now().to_msg()
            states.publish(state)
            stops.publish(Bool(data=self.stopped))

        self.timer, self.executor = self.node.create_timer(0.008, publish), SingleThreadedExecutor()
        self.executor.add_node(self.node)
        threading.Thread(target=self.executor.spin, daemon=True).start()

    def _hear(self, names, values):
        self.sent = np.array([values[list(names).index(joint)] for joint in JOINTS])

    def place(self, position):
        self.position = position

    def targets(self):
        return self.sent

    def stop(self, stopped):
        self.stopped = stopped
        return True

    def holding(self):
        return True

    def unplug(self):
        self.timer.cancel()


def connect(**options):
    motion = "controller" in options
    return closing(opener(Connection("ros2", motion, options=options | {"joints": JOINTS}), JOINTS)())


def first(driver, wanted=lambda blocked: True):
    """The cause in the first reading whose cause is ``wanted``."""
    deadline = time.monotonic() + 10
    while (reading := driver.read()) is None or not wanted(reading.blocked):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.004)
    return reading.blocked


def clears(driver):
    first(driver, lambda blocked: not blocked)


def refusal(**options):
    try:
        connect(**options)
    except InputError as error:
        return str(error)
    return ""


def conforms():
    for controller in ("", "/arm/commands", "/arm/joint_trajectory"):
        options, robot.sent = {"stopped": "/stopped", "controller": controller, "joints": JOINTS}, None
        conformance.check(
            opener(Connection("ros2", bool(controller), options=options), JOINTS), robot, motion=bool(controller)
        )
        robot.timer.reset()


def status_of_an_agent(*changes):
    with tempfile.TemporaryDirectory() as folder:
        command, cell = [Path(sys.executable).with_name("twindeck")], Path(folder, "cell.toml")
        subprocess.run([*command, "init", "ur5e", cell, "--driver", "ros2"], check=True)
        for old, new in changes:
            cell.write_text(cell.read_text().replace(old, new, 1))
        with subprocess.Popen([*command, "agent", cell, "--no-monitor"], stdout=subprocess.PIPE, text=True) as agent:
            try:
                assert agent.stdout.readline()
                time.sleep(0.5)
                status = subprocess.check_output([*command, "status", "tcp://127.0.0.1:7450", "--json"])
            finally:
                agent.terminate()
    assert agent.returncode == 0
    return json.loads(status)


def in_the_agent():
    assert status_of_an_agent()["mode"] == "policy" and robot.sent is None
    motion = ("motion = false", "motion = true"), ("# controller =", "controller ="), ("# joints = [", "joints = [")
    status = status_of_an_agent(*motion)
    assert status["mode"] == "stopped" and "forward_position_controller" in status["reason"], status


def given_effort_gains():
    for gains, expected in (({}, np.ones(6)), ({JOINTS[0]: -2.0}, [-2, *[np.nan] * 5])):
        with connect(effort_gains=gains) as driver:
            deadline = time.monotonic() + 10
            while (reading := driver.read()) is None:
                assert time.monotonic() < deadline, "it never happened"
                time.sleep(0.004)
            np.testing.assert_array_equal(reading.effort, expected)
            assert reading.effort_is_torque == bool(gains)
    assert "no joint 'knee'" in refusal(effort_gains={"knee": 1.0})


def an_imu_and_odometry():
    imu, odometry = Imu(), Odometry()
    imu.orientation_covariance[0] = -1
    imu.angular_velocity.y, imu.linear_acceleration.z = 0.5, 9.8
    pose, twist = odometry.pose.pose, odometry.twist.twist
    pose.position.x, pose.orientation.z, pose.orientation.w = 3.0, 1.0, 1.0
    twist.linear.x, twist.angular.z = 0.4, 0.2
    imus, poses = robot.node.create_publisher(Imu, "/imu", 10), robot.node.create_publisher(Odometry, "/odom", 10)
    with connect(imu="/imu", imu_frame="head", odometry="/odom") as driver:
        heard, deadline = {}, time.monotonic() + 10
        while len(heard) < 2:
            assert time.monotonic() < deadline, "it never happened"
            imus.publish(imu)
            poses.publish(odometry)
            time.sleep(0.01)
            if reading := driver.read():
                heard |= {type(each): each for each in reading.news}
        assert heard[messages.Imu] == messages.Imu(0.0, None, (0, 0.5, 0), (0, 0, 9.8), "head")
        half = np.sqrt(0.5)
        state = [3, 0, 0, half, 0, 0, half, 0, 0.4, 0, 0, 0, 0.2]
        np.testing.assert_allclose(heard[messages.BasePose].state, state, atol=1e-9)
        while (reading := driver.read()) is None or reading.news:
            assert time.monotonic() < deadline, "an old measurement is told again"
            time.sleep(0.01)


def a_latched_stop():
    stops = robot.node.create_publisher(Bool, "/latched", LATCHED)
    stops.publish(Bool(data=True))
    with connect(stopped="/latched") as driver:
        assert "protective stop" in first(driver)
        stops.publish(Bool(data=False))
        clears(driver)
    with connect(stopped="/latched") as driver:
        assert not first(driver)


def an_input_is_shown_and_stops_nothing():
    def becomes(value):
        deadline = time.monotonic() + 10
        while (reading := driver.read()) is None or reading.inputs != {"door closed": value}:
            assert time.monotonic() < deadline
            time.sleep(0.005)
        assert not reading.blocked

    door = robot.node.create_publisher(Bool, "/door", LATCHED)
    with connect(inputs={"door closed": "/door"}) as driver:
        becomes(None)
        for value in (True, False):
            door.publish(Bool(data=value))
            becomes(value)
        robot.node.destroy_publisher(door)
        becomes(None)


def a_stop_that_is_told_once_and_briefly():
    for profile in (10, qos_profile_sensor_data, LATCHED):
        stops = robot.node.create_publisher(Bool, "/rare", profile)
        with connect(stopped="/rare") as driver:
            assert not first(driver)
            for stopped in (True, False):
                stops.publish(Bool(data=stopped))
            time.sleep(0.1)
            assert "protective stop" in first(driver)
            clears(driver)
            robot.node.destroy_publisher(stops)
            assert "nothing publishes /rare" in first(driver, bool)


def a_stop_topic_that_cannot_be_heard():
    robot.node.create_publisher(UInt8, "/number", 10)
    with connect(stopped="/number") as driver:
        assert "carries std_msgs/msg/UInt8" in first(driver)
    with connect(stopped="/misspelt") as driver:
        assert "nothing publishes /misspelt" in first(driver)


def the_topics_of_a_ur():
    assert "give it as running" in refusal(stopped="/io/robot_program_running")
    assert "needs ur_dashboard_msgs" in refusal(safety_mode="/io/safety_mode")
    running = robot.node.create_publisher(Bool, "/io/robot_program_running", LATCHED)
    with connect(running="/io/robot_program_running") as driver:
        assert "has not yet said" in first(driver)
        running.publish(Bool(data=True))
        clears(driver)
    UInt8.mode = UInt8.data
    sys.modules["ur_dashboard_msgs.msg"] = SimpleNamespace(SafetyMode=UInt8)
    modes = robot.node.create_publisher(UInt8, "/io/safety_mode", LATCHED)
    modes.publish(UInt8(data=5))
    with connect(running="/io/robot_program_running", safety_mode="/io/safety_mode") as driver:
        assert "safeguard stop" in first(driver)
        modes.publish(UInt8(data=2))
        clears(driver)
        running.publish(Bool(data=False))
        assert "not running" in first(driver, bool)


def an_absent_controller():
    with connect(controller="/other/commands") as driver:
        assert "the controller other is not there" in first(driver)
        listener = robot.node.create_subscription(Float64MultiArray, "/other/commands", print, 10)
        clears(driver)
        robot.node.destroy_subscription(listener)
        assert "the controller other is not there" in first(driver, bool)


def an_inactive_controller():
    states = {"arm": "inactive", "another": "active"}

    def answer(request, response):
        response.result.names, response.result.prefixes = list(states), list(states.values())
        return response

    def controllers(response):
        pairs = zip(response.result.names, response.result.prefixes, strict=True)
        return [SimpleNamespace(name=name, state=state) for name, state in pairs]

    service = robot.node.create_service(ListParameters, "/controller_manager/list_controllers", answer)
    with connect(controller="/arm/commands") as driver:
        assert "install controller_manager_msgs" in first(driver)
    with connect(controller="/arm/commands", manager="") as driver:
        assert not first(driver)
    ListParameters.Response.controller = property(controllers)
    sys.modules["controller_manager_msgs.srv"] = SimpleNamespace(ListControllers=ListParameters)
    with connect(controller="/arm/commands") as driver:
        assert first(driver) == "the controller arm is inactive"
        states["arm"] = "active"
        clears(driver)
        states["arm"] = "inactive"
        assert first(driver, bool) == "the controller arm is inactive"
        states["arm"] = "active"
        clears(driver)
        robot.node.destroy_service(service)
        assert "does not answer" in first(driver, bool)


def an_outage_withdraws_the_last_target():
    with connect(controller="/arm/commands") as driver:
        clears(driver)
        driver.write(np.zeros(6))
        robot.unplug()
        try:
            first(driver, bool)
        except OSError as error:
            assert "/joint_states has fallen silent" in str(error)


with socket.socket() as probe:  # bring the loopback interface up
    fcntl.ioctl(probe, 0x8914, struct.pack("16sH22x", b"lo", 0x41))
rclpy.init()
robot = Robot()
globals()[sys.argv[1]]()
robot.executor.shutdown()
print("passed")
