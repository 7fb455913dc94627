import dataclasses
from concurrent.futures import Future
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from perfect_cell import PerfectCell

from twindeck.comms.events import text_of
from twindeck.comms.messages import Sample
from twindeck.comms.requests import Deploy, Inject, Jog, RollBack, TakeOver
from twindeck.twin.agent.arm_controller import ArmController
from twindeck.twin.agent.inference import Inference
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.agent.versions import Versions
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.plant.plant import Plant
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import PolicyAnswer


class Bench:
    """The real controller on the real plant, in simulated time. ``surprise`` is MJCF that only the plant has."""

    console = Console(b"1", "a", "ana")

    def __init__(self, model, policies, mode="policy", threaded=False, seed=1, surprise=""):
        self.cell, self.messages, self.kinematics = model.cell, [], Kinematics(model.arm)
        built = Arm(model.stock.mjcf.replace("<worldbody>", "<worldbody>" + surprise)) if surprise else model.stock
        self.plant = Plant(dataclasses.replace(model, stock=built), seed)
        versions = Versions(policies, [policy.manifest.name for policy in policies[:2]])
        self.controller = ArmController(
            model.cell, model.stock, self.plant, versions, self.messages.append, mode=mode, threaded=threaded
        )
        self.supervisor, self.reasons = self.controller.supervisor, set()

    def ask(self, order):
        match order:
            case Deploy():
                self.controller.deploy(order.version)
            case RollBack() if self.controller.versions.previous:
                self.controller.roll_back(order.version)
            case Inject():
                self.plant.inject(order.fault, order.value, order.joint)
            case _ if not isinstance(order, RollBack):
                return text_of(self.controller.request(self.console, order, self.plant.time, self.plant.time))
        return ""

    def run(self, seconds, jog=None, until=lambda: False):
        for tick in range(round(seconds / 0.002)):
            if jog is not None and tick % 10 == 0:
                self.ask(jog)
            self.controller.tick(self.plant.time)
            self.reasons.update(map(str, self.controller.motion.limiting))
            if until():
                return True
        return False

    def take_over(self):
        assert self.ask(TakeOver()) == ""
        self.run(0.04, Jog())

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    @property
    def tool(self):
        return self.kinematics.move(self.controller.motion.command)

    @property
    def commands(self):
        return np.array([sample.command[:6] for sample in self.of(Sample)])

    def assert_smooth(self):
        speeds, safety = np.diff(self.commands, axis=0) / 0.002, self.cell.safety
        assert np.abs(speeds).max() <= safety.joint_speed * 1.001
        assert np.abs(np.diff(speeds, axis=0)).max() / 0.002 <= safety.joint_acceleration * 1.002
        assert "a command" not in str(self.supervisor.reason), "the last-line check had to step in"


@pytest.fixture(scope="session")
def bundles(demo):
    return [Bundle.read(Path(name)) for name in demo.cell.policies.bundles]


@pytest.fixture
def bench(demo, bundles):
    return lambda model=demo, policies=bundles, **options: Bench(model, policies, **options)


_read_once = cache(Bundle.read)


class Puppet:
    """Answers for every bundle, with ``action`` and after ``delay`` seconds of the cell's time."""

    def __init__(self):
        self.action, self.spread, self.delay = [0.0, 0.0, 0.0, 0.0, -1.0], [0.1] * 5, 0.0
        self.asked, self.robot, self.let_go = [], None, 0
        self.memory = []

    def submit(self, policy, inputs, memory):
        self.asked.append((self.robot.time, policy.manifest.name, np.concatenate([*inputs.values(), memory])))
        answer, due = Future(), self.robot.time + self.delay - 1e-6
        if isinstance(self.action, Exception):
            answer.set_exception(self.action)
        else:
            actions = np.array(self.action, float, ndmin=2)
            answer.set_result(PolicyAnswer(actions, np.array(self.spread, float), np.array(self.memory, float)))
        answer.done = lambda: self.robot.time >= due
        return answer

    def close(self):
        self.let_go += 1


@pytest.fixture
def puppet(monkeypatch):
    made = Puppet()
    monkeypatch.setattr(Inference, "submit", made.submit)
    monkeypatch.setattr(Inference, "close", made.close)
    return made


@pytest.fixture
def perfect(puppet, monkeypatch):
    """Makes a ``PerfectCell``, in ``hold``, whose bundles answer as ``puppet`` says."""

    def make(*arguments, **options):
        made = PerfectCell(*arguments, **options)
        puppet.robot = made.robot
        return made

    monkeypatch.setattr(Bundle, "read", _read_once)
    return make
