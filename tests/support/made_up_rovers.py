"""Wheeled robots as other people write them, and a perfect base for trying the limits quickly."""

import math
from collections import deque

import numpy as np

from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.agent.wheeled_motion import WheeledMotion
from twindeck.twin.driver import Reading
from twindeck.twin.physics.model import Model
from twindeck.twin.task.starts import home_pose

PERIOD = 0.02
BALL = '<geom pos="-.2 0 -.04" size=".02" condim="1" priority="1"/>'
SWIVEL = """<body pos="-.2 0 -.01"><joint name="swivel" axis="0 0 1"/><geom size=".01"/>
<body pos="-.02 0 -.025"><joint name="roller" axis="0 1 0"/><geom size=".025"/></body></body>"""
VELOCITY_MOTORS = '<velocity joint="left" kv="5" forcerange="-3 3"/><velocity joint="right" kv="5" forcerange="-3 3"/>'


def wheel(name, x, y, axis="0 1 0"):
    shape = f'<geom type="ellipsoid" size=".06 .06 .01" zaxis="{axis}" mass=".3"/>'
    return f'<body name="{name}" pos="{x} {y} 0"><joint name="{name}" axis="{axis}"/>{shape}</body>'


PAIR = wheel("left", 0.1, 0.17) + wheel("right", 0.1, -0.17, "0 -1 0")


def rover(folder, parts=PAIR + BALL, motors=VELOCITY_MOTORS, more="", pose='pos="0 0 .06"', cell=""):
    (folder / "rover.xml").write_text(
        f"""<mujoco><worldbody><geom type="plane" size="9 9 1"/><body name="hull" {pose}><freejoint/>
        <geom type="box" pos="0 0 .03" size=".22 .15 .03" mass="6"/>{parts}</body></worldbody>
        {more}<actuator>{motors}</actuator></mujoco>"""
    )
    (folder / "cell.toml").write_text(f'format = 2\nname = "Rover"\n[robot]\nmodel = "rover.xml"\n{cell}')
    return Model.load(folder / "cell.toml")


def state_at(x, y, heading, height=0.1):
    return np.array([x, y, height, math.cos(heading / 2), 0, 0, math.sin(heading / 2), 0, 0, 0, 0, 0, 0])


class PerfectBase:
    """Its joints are where they were told to be ``late`` ticks ago, and its wheels never slip."""

    def __init__(self, model, x=0.0, y=0.0, heading=0.0, late=0):
        self.arm, self.pose = model.arm, np.array([x, y, heading], float)
        self.position = home_pose(model.cell.task, model.arm)
        self.velocity = np.zeros_like(self.position)
        self.motion = WheeledMotion(model.arm, model.cell, PERIOD, self.position)
        self._commands = deque([self.position] * late)
        self.told = set()

    @property
    def state(self):
        state = state_at(*self.pose)
        forward, left, state[12] = self.arm.wheels.odometry @ self.velocity[self.arm.wheels.joints]
        speed = complex(forward, left) * np.exp(1j * self.pose[2])
        state[7:9] = speed.real, speed.imag
        return state

    def drive(self, seconds, forward=0.0, left=0.0, turn=0.0):
        wanted = np.array([forward, left, turn], float)
        self.follow(seconds, Intent(np.zeros(len(self.arm.moving)), True, 1.0, base=wanted))

    def follow(self, seconds, intent):
        wheels = self.arm.wheels
        for _ in range(round(seconds / PERIOD)):
            self.motion.sense(Reading(0.0, self.position, self.velocity, self.velocity, base=self.state))
            self.motion.plan(intent() if callable(intent) else intent, self.position)
            assert self.motion.advance(may_move=True) is None
            self.told.update(each.code for each in self.motion.limiting)
            self._commands.append(self.motion.command)
            step = self._commands.popleft() - self.position
            self.position, self.velocity = self.position + step, step / PERIOD
            forward, left, turn = wheels.odometry @ step[wheels.joints]
            way = complex(forward, left) * np.exp(1j * (self.pose[2] + turn / 2))
            self.pose += way.real, way.imag, turn
