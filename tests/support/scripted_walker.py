"""A walker's controller on legs that are where they were told to be, and a base that is wherever a test says."""

import dataclasses

import numpy as np
from perfect_cell import PerfectRobot
from small_walker import JOINTS, scene, small_walker
from walker_rig import ANA

from twindeck.comms.requests import Reset, Run, Stop
from twindeck.twin.agent.versions import Versions
from twindeck.twin.agent.walker_controller import WalkerController
from twindeck.twin.policy.manifest import PolicyAnswer
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.task.starts import home_pose

FOLDED = np.array([0, 1.3, -2.7] * 4)
MAST = """<body name="mast" pos="0 0 0.04"><joint name="swing" axis="0 0 1" range="-3 3"/>
<geom type="capsule" size="0.01" fromto="0 0 0 0.1 0 0.05" mass="0.1"/><site name="hand" pos="0.1 0 0.05"/>
<body pos="0.1 0 0.05"><joint name="jaw" range="0 1"/><geom size="0.01" mass="0.01"/></body></body>"""


def walker_with_mast(folder):
    """Its joints 12 and 13 are an arm that holds, and a gripper."""
    mjcf = scene(MAST, '<position joint="swing" kp="20"/><position joint="jaw" kp="5"/>')
    return small_walker(folder, more='safety.base.safe_states.mast = "hold"', mjcf=mjcf)


def base_state(roll=0.0, forward=0.0):
    return np.array([0, 0, 0.2, np.cos(roll / 2), np.sin(roll / 2), 0, 0, forward, 0, 0, 0, 0, 0])


class Gait:
    """It keeps the legs at home, and any ``more`` joints 0.5 rad below it. It raises while it is ``broken``."""

    steps = 1

    def __init__(self, name, observes="velocity_command", more=(), **keys):
        actions = [{"type": "position_offset", "joints": [*JOINTS, *more]}]
        keys |= {"name": name, "rate": 50, "inputs": {"told": observes}, "actions": actions}
        self.manifest = manifest_from(keys)
        self.hash, self.broken = name, False
        self.action = np.array([[0.0] * len(JOINTS) + [-0.5] * len(more)])

    def act(self, inputs, memory):
        if self.broken:
            raise ZeroDivisionError("broken")
        return PolicyAnswer(self.action)


class Legs(PerfectRobot):
    def __init__(self, position, period, simulated):
        super().__init__(position, period, simulated)
        self.base, self.limp, self.seeing, self.draw = base_state(), False, False, 0

    def read(self):
        return dataclasses.replace(super().read(), base=self.base, draw=self.draw)

    def write(self, command):
        super().write(command)
        self.limp = False

    def damp(self, command, limp):
        super().write(command)
        self.limp = True


class ScriptedWalker:
    """Its versions are ``gaits``, of which the last is active."""

    def __init__(self, model, *gaits, simulated=False, mode="hold", period=0.01):
        gaits = gaits or (Gait("trot"),)
        self.robot, self.messages = Legs(home_pose(model.cell.task, model.arm), period, simulated), []
        versions = Versions(gaits, [each.manifest.name for each in gaits])
        self.controller = WalkerController(model.cell, model.arm, self.robot, versions, self.messages.append, mode=mode)

    @property
    def status(self):
        return self.controller.status(self.robot.time, {})

    @property
    def reason(self):
        return self.controller.supervisor.reason.code

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def sense(self, **changes):
        """The next tick acts on these changes to the robot."""
        vars(self.robot).update(changes)
        self.controller.reading = self.robot.read()
        return self

    def ask(self, order):
        refusal = self.controller.request(ANA, order, self.robot.time, self.robot.time)
        return refusal and refusal.code

    def must(self, *orders):
        for order in orders:
            assert self.ask(order) is None
        return self

    def tick(self, count=1):
        for _ in range(count):
            now, self.robot.time = self.robot.time, round(self.robot.time + self.robot.period, 9)
            self.controller.tick(now)
        return self

    def until_it_holds(self):
        assert any(self.tick().status.mode != "policy" for _ in range(20))
        return self


def march():
    return Gait("march", "[0]")


def walker_in(stance, model, *gaits, **options):
    """A real one, unless the options say otherwise. It is driven if it rises or balances."""
    walker = ScriptedWalker(model, *gaits, **options)
    if stance in ("damp", "rise"):
        walker.must(Stop(damp=True), Reset()).sense(position=FOLDED).tick()
    if stance in ("rise", "balance"):
        walker.must(Run()).tick(5)
    assert walker.status.stance == stance
    return walker
