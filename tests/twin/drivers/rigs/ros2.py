"""The ROS 2 driver in the kit, and then in the agent, against real rclpy nodes. Needs a network namespace."""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from twindeck.twin.drivers import conformance
from twindeck.twin.drivers.finding import opener
from twindeck.twin.spec.cell import Connection
from twindeck.twin.spec.universal_robots import JOINTS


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


with socket.socket() as probe:  # bring the loopback interface up
    fcntl.ioctl(probe, 0x8914, struct.pack("16sH22x", b"lo", 0x41))
rclpy.init()
robot = Robot()
for controller in ("", "/arm/commands", "/arm/joint_trajectory"):
    options, robot.sent = {"stopped": "/stopped", "controller": controller, "joints": JOINTS}, None
    conformance.check(
        opener(Connection("ros2", bool(controller), options=options), JOINTS), robot, motion=bool(controller)
    )
    robot.timer.reset()

with tempfile.TemporaryDirectory() as folder:
    command, cell, robot.sent = [Path(sys.executable).with_name("twindeck")], Path(folder, "cell.toml"), None
    subprocess.run([*command, "init", "ur5e", cell, "--driver", "ros2"], check=True)
    with subprocess.Popen([*command, "agent", cell], stdout=subprocess.PIPE, text=True) as agent:
        try:
            assert "watch only" in agent.stdout.readline()
            time.sleep(0.5)
            status = subprocess.check_output([*command, "status", "tcp://127.0.0.1:7450", "--json"])
        finally:
            agent.terminate()
assert json.loads(status)["mode"] == "policy" and robot.sent is None and agent.returncode == 0
robot.executor.shutdown()
print("conforms")
