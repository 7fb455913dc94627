"""A cell that is cheap enough to run for days in an hour: a two-axis gantry with a slow tick, under the real agent."""

import math
import multiprocessing
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from multiprocessing.sharedctypes import RawArray, RawValue
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from twindeck.comms.address import Address
from twindeck.comms.messages import Decision, EpisodeEnded, Percept, Picture, Sample, Streamed
from twindeck.comms.server import RobotServer
from twindeck.twin.agent import service
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.journal import DiskJournal
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.cameras.jpeg import jpeg_of
from twindeck.twin.driver import Reading
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.bundle import pack
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.storage import home, key_ring
from twindeck.twin.task.checking import checked_model

RATE = 4
PART_SECONDS = 30
PICTURE_SECONDS = 3
FAULT_EVERY = 600
FAULT_SECONDS = 70
AHEAD_SECONDS = 40.0
"""Of the window, so that the monitor always has work."""
COUNTED = (Sample, Decision, Picture, EpisodeEnded)
CAMERA = "front"
FAULTS = {
    "payload": {"unknown"},
    "door": {"stop"},
    "part_offset": {"failure"},
    "push": {"unknown"},
    "sensor_dropout": {"sensor_fault", "hold"},
}
"""Each with the alarms' causes and the triggers that tell of it. A twin without a calibration names no load."""
_WEIGHT = np.array([0.0, 9.81])
_LOADS = {"payload": np.array([0.0, 20.0]), "push": np.array([30.0, 0.0])}
_MISPLACED = 0.06
_MARKS = (0.05, -0.06), (0.1, 0.06)
_HEIGHT = 0.5
_NEAR = 0.02
_RESENT_SECONDS = 20.0  # less than the frames that a window gets when it connects
_TURN_SECONDS = 0.03
_PATIENCE_SECONDS = 10.0
_SCENE = """<mujoco><worldbody>
  <body pos="0 0 0.5">
    <joint name="x" type="slide" axis="1 0 0" range="-1 1"/><geom size="0.04" mass="1" contype="0" conaffinity="0"/>
    <body>
      <joint name="z" type="slide" axis="0 0 1" range="-0.4 0.4"/><geom size="0.03" mass="1"/><site name="tool"/>
    </body>
  </body>
  <body name="mark" mocap="true" pos="0.1 0 0.4"><geom size="0.01" contype="0" conaffinity="0"/></body>
</worldbody><actuator><position joint="x" kp="3000" kv="150"/><position joint="z" kp="3000" kv="110"/></actuator>
</mujoco>"""
_CELL = f"""format = 2
name = "Gantry"
robot = {{ model = "scene.xml", feed_forward = true }}
safety = {{ joint_acceleration = 20.0, tool_speed = 0.08 }}
limits = {{ tool_error = 0.05, torque_residual = 8.0, success_rate = 0.8 }}
policies.bundles = ["v1.bundle"]

[task]
time_budget = 3.0
reset = "home"
physics_step = 0.01
objects.mark = {{ low = [0.05, 0.0, 0.44], high = [0.1, 0.0, 0.56] }}
criteria.there = "norm(position(tool) - position(mark)) < {_NEAR}"
"""
_MANIFEST = {
    "name": "v1",
    "rate": RATE,
    "inputs": {"mark": {"quantities": ["position(mark) - [0, 0, 0.5]"]}},
    "actions": [{"type": "position"}],
}


@dataclass(frozen=True)
class Line:
    """What the run's processes share. Times are on the cell's timeline, whose zero is the Unix time ``epoch``."""

    address: Address
    epoch: float
    reached: Any = field(default_factory=lambda: RawValue("d", 0.0))
    """By the robot."""
    shown: Any = field(default_factory=lambda: RawValue("d", 0.0))
    """By the window."""
    until: Any = field(default_factory=lambda: RawValue("d", math.inf))
    """Where the robot's clock stands still."""
    unwatched_until: Any = field(default_factory=lambda: RawValue("d", 0.0))
    """Up to here, it waits for neither monitor nor window."""
    sent: Any = field(default_factory=lambda: RawArray("q", len(COUNTED)))
    """How many of each of ``COUNTED``."""
    parts: Any = field(default_factory=lambda: RawValue("q", 0))
    """Good and bad."""


def is_orphan() -> bool:
    parent = multiprocessing.parent_process()
    return parent is not None and not parent.is_alive()


def fault_at(moment: float) -> str:
    """One kind after the other, each in the middle of its turn. Empty while there is none."""
    turn, since = divmod(moment - FAULT_EVERY / 2, FAULT_EVERY)
    return list(FAULTS)[int(turn) % len(FAULTS)] if since < FAULT_SECONDS else ""


def write_cell(folder: Path) -> Path:
    """Its policy goes straight to the mark."""
    weights = numpy_helper.from_array(np.array([[1, 0], [0, 0], [0, 1]], np.float32), "weights")
    given, action = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, size]) for name, size in (("mark", 3), ("action", 2))
    )
    node = helper.make_node("MatMul", ["mark", "weights"], ["action"])
    graph = helper.make_graph([node], "reach", [given], [action], [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    folder.mkdir(parents=True)
    (folder / "v1.bundle").write_bytes(pack(manifest_from(_MANIFEST), model.SerializeToString()))
    (folder / "scene.xml").write_text(_SCENE)
    (folder / "cell.toml").write_text(_CELL)
    return folder / "cell.toml"


class _Gantry:
    """A ``Workcell`` without a physics engine: its servos reach each command by the next tick."""

    period = 1 / RATE
    simulated = True

    def __init__(self, start: float) -> None:
        self.moment = start
        """On the timeline."""
        self._start = start
        self._random = np.random.default_rng(round(start))
        self._position, self._velocity, self._mark = np.zeros((3, 2))
        self._percept: Percept | None = None

    def read(self) -> Reading:
        now = self.moment - self._start
        fault = fault_at(self.moment)
        if fault != "sensor_dropout":
            x, z = (self._mark + (_MISPLACED if fault == "part_offset" else 0.0)).tolist()
            self._percept = Percept(now, now, (x, 0.0, _HEIGHT + z), 0.0)
        noise = self._random.normal(size=(3, 2))
        effort = _WEIGHT + _LOADS.get(fault, 0.0) + 0.1 * noise[2]
        blocked = "the cell's door is open" if fault == "door" else ""
        position = self._position + 1e-5 * noise[0]
        return Reading(now, position, self._velocity + 1e-3 * noise[1], effort, self._percept, blocked)

    def write(self, command: Floats) -> None:
        self._velocity = (command - self._position) * RATE
        self._position = command
        self.moment += self.period

    def damp(self, command: Floats, limp: Mask) -> None:
        self.write(command)

    def open_control(self) -> None:
        """It always takes commands."""

    def prepare_episode(self) -> bool:
        self._mark = self._random.uniform(*_MARKS)
        return False

    def may_begin(self) -> bool:
        return self.moment % PART_SECONDS < 1

    def criteria(self) -> dict[str, bool]:
        return {"there": self.finished()}

    def finished(self) -> bool:
        return math.dist(self._position, self._mark) < _NEAR

    def inject(self, fault: str, value: float, joint: str) -> None:
        raise InputError("this simulation's faults come on schedule")


class _UnpacedAgent(Agent):
    """Each turn of the real outer loop is as many ticks as the window has made room for.

    Its pictures go with the samples, since at this speed a link of their own would make them seconds late.
    """

    def __init__(self, model: Model, line: Line, start: float) -> None:
        self._gantry = _Gantry(start)
        journal = DiskJournal(home() / "cells" / "gantry")
        super().__init__(model, self._gantry, journal, secrets.token_hex(8), line.epoch + start)
        self.period = _TURN_SECONDS
        self.controller.runner.patience = _PATIENCE_SECONDS  # or its thread would be late by the simulated clock
        self._line = line
        self._noise = np.random.default_rng(round(start))
        self._view = np.random.default_rng(0).uniform(40, 200, (9, 12)).repeat(8, axis=0).repeat(8, axis=1)
        self.link = RobotServer(line.address, key_ring(), self.description, self.assets)

    def tick(self, now: float) -> None:
        line = self._line
        self.emit = self._send
        limit = line.unwatched_until.value
        if self.link.watched:
            limit = max(limit + _RESENT_SECONDS, line.shown.value + AHEAD_SECONDS)
        while self._gantry.moment < min(limit, line.until.value):
            super().tick(time.monotonic())
            if self.time % PICTURE_SECONDS == 0:
                pixels = (self._view + self._noise.normal(0, 2, self._view.shape)).astype(np.uint8)
                self._send(Picture(self.time, CAMERA, jpeg_of(Image.fromarray(pixels).convert("RGB"))))
        line.reached.value = self._gantry.moment

    def _send(self, message: Streamed) -> None:
        if isinstance(message, COUNTED):
            self._line.sent[COUNTED.index(type(message))] += 1
        if isinstance(message, EpisodeEnded):
            self._line.parts.value += message.success or message.failed
        self.link.publish(message)


def serve_cell(cell: Path, line: Line, start: float) -> None:
    """Until it is killed. Its clock begins at ``start`` on the timeline."""
    agent = _UnpacedAgent(checked_model(cell), line, start)
    service.serve(agent, agent.link, is_orphan, deque())
