"""The real agent on a pretended robot and a pretended disk, in simulated time."""

import dataclasses
import errno
import os
from functools import cache
from pathlib import Path
from types import MappingProxyType

import numpy as np
from msgspec.structs import replace

from twindeck.comms.events import text_of
from twindeck.comms.messages import Percept
from twindeck.twin.agent import journal, state_file
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.driver import Reading
from twindeck.twin.drivers.hardware import Hardware
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Safety

ANA = Console(b"1", "a", "ana")
RATE = 50


def _limb(name, y):
    return f"""
    <body pos="0 {y} 0.3"><joint name="{name}_pan" range="-170 170"/><geom size="0.03"/>
      <body pos="0.2 0 0"><joint name="{name}_lift" axis="0 1 0" range="-170 170"/><geom size="0.03"/>
        <body pos="0.2 0 0"><joint name="{name}_elbow" axis="0 1 0" range="-170 170"/><geom size="0.03"/>
          <site name="{name}_tool" pos="0.1 0 0"/>
          <body pos="0.1 0 0"><joint name="{name}_gripper" range="0 90"/><geom size="0.01"/></body>
    </body></body></body>"""


_JOINTS = [f"{side}_{joint}" for side in ("left", "right") for joint in ("pan", "lift", "elbow", "gripper")]
TWO_ARMS = f"""<mujoco><custom><text name="tool" data="left_tool"/></custom>
  <worldbody>{_limb("left", 0.8)}{_limb("right", -0.8)}</worldbody>
  <actuator>{"".join(f'<position joint="{joint}" kp="100"/>' for joint in _JOINTS)}</actuator></mujoco>"""


@cache
def robot_model(name):
    """``demo`` has a task and policies. ``so101`` and ``two arms`` are only jogged."""
    if name == "two arms":
        arm = Arm(TWO_ARMS)
        return Model(replace(robot_model("so101").cell, safety=Safety()), arm, arm)
    return Model.load(name).using(None)


def with_cell(model, **changes):
    return dataclasses.replace(model, cell=replace(model.cell, **changes))


def start_pose(model):
    arm = model.arm
    middle = (np.maximum(arm.low, -1) + np.minimum(arm.high, 1)) / 2 + 0.3 * (np.arange(len(arm.joints)) < arm.chain)
    return np.array([*model.cell.task.home, *arm.high[arm.chain :]]) if model.cell.task else middle


class PretendRobot:
    """Its servos are perfect unless it is ``held``. ``executed`` has each target, with the position that it met."""

    may_skip = 0
    """How many targets in a row its protocol may pass over."""
    reading_age = 1
    """In ticks, at most, when a target that was made from it arrives."""
    can_be_held = True

    def __init__(self, joints, position):
        self.joints, self.position = joints, np.array(position, float)
        self.executed = []
        self.stopped = self.held = False
        self.plugged = self.talking = True
        self.time = 0.0

    def receive(self, target):
        self.executed.append((np.array(target), self.position))
        if not (self.stopped or self.held):
            self.position = np.array(target)

    def cycle(self, time):
        self.time = time

    def drain(self):
        """Takes in the targets that are on their way."""

    def place(self, position):
        self.position = np.array(position, float)

    def stop(self, stopped):
        self.stopped = stopped

    def unplug(self, silent=False):
        self.plugged, self.talking = silent, False

    def plug(self):
        self.plugged = self.talking = True

    def open_driver(self):
        if not self.plugged:
            raise ConnectionRefusedError
        return DirectDriver(self)

    def close(self):
        pass


class DirectDriver:
    def __init__(self, robot):
        self.robot, self.joints = robot, robot.joints

    def read(self):
        robot, unknown = self.robot, np.full(len(self.joints), np.nan)
        if not robot.plugged:
            raise ConnectionResetError
        if not robot.talking:
            return None
        return Reading(robot.time, robot.position, unknown, unknown, blocked="a protective stop" * robot.stopped)

    def write(self, targets):
        if self.robot.talking:
            self.robot.receive(targets)

    def close(self):
        pass


class Disk:
    """When ``full``, no file can grow. When ``dead``, none can be written at all."""

    def __init__(self, monkeypatch):
        self.state, self.boots = "well", 0
        write_state, write_log = state_file._write, journal.DiskJournal._write_backlog

        def state(path, content):
            grows = not path.exists() or path.stat().st_size < state_file.RESERVED_BYTES
            path.touch()
            self._refuse(grows)
            write_state(path, content)

        def log(own):
            self._refuse(bool(own._backlog))
            write_log(own)

        monkeypatch.setattr(state_file, "_write", state)
        monkeypatch.setattr(journal.DiskJournal, "_write_backlog", log)
        monkeypatch.setattr(os, "fsync", lambda descriptor: None)
        for module in (journal, state_file):
            monkeypatch.setattr(module, "boot_id", lambda: f"boot {self.boots}")

    def _refuse(self, grows):
        if self.state == "dead" or (self.state == "full" and grows):
            code = errno.EIO if self.state == "dead" else errno.ENOSPC
            raise OSError(code, os.strerror(code))


class Vision:
    """The ``outside`` stream."""

    inputs = MappingProxyType({})

    def __init__(self):
        self.seeing, self.news = True, []

    def receive(self, timeout):
        news, self.news = self.news, []
        return [Percept(0.0, 0.0, (0.45, -0.1, 0.02), 0.0), *news] if self.seeing else news

    def close(self):
        pass


class PretendCell:
    def __init__(self, model, robot=None, folder=None, rate=RATE):
        self.model, self.folder, self.rate = model, folder, rate
        self.robot = robot or PretendRobot(model.arm.joints, start_pose(model))
        self.now, self.vision, self.messages = 100.0, Vision(), []
        self.start()

    def start(self):
        self.robot.cycle(self.now)
        self.journal = journal.DiskJournal(Path(self.folder), threaded=False) if self.folder else journal.Journal()
        arm, safety = self.model.stock, self.model.cell.safety
        self.hardware = Hardware(
            self.robot.open_driver, arm, self.rate, self.vision, safety, lambda: self.now, self.model.cell.task
        )
        self.agent = Agent(self.model, self.hardware, self.journal, "session", None)
        self.agent.emit = self.messages.append

    def kill(self):
        self.journal._lock.release()
        self.hardware.close()

    def close(self):
        self.agent.close()
        self.hardware.close()

    @property
    def status(self):
        return self.agent.status(self.now)

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def ask(self, order):
        return text_of(self.agent.request(ANA, order, self.now, self.now))

    def tick(self):
        self.now += 1 / self.rate
        self.robot.cycle(self.now)
        self.agent.tick(self.now)
        while self.hardware.news:
            self.agent.hear(self.hardware.news.popleft())

    def run(self, seconds, jog=None, until=lambda: False):
        for _ in range(round(seconds * self.rate)):
            if jog is not None:
                self.ask(jog)
            self.tick()
            if until():
                return True
        return False
