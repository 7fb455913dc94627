"""What the operator is holding, on whatever devices, as the jog to send."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Literal

import numpy as np
from msgspec.structs import replace

from twindeck.comms.requests import BASE, Jog
from twindeck.console.model.steering import SHARES, Steering
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm

Frame = Literal["base", "tool", "view", "joint"]
FRAMES: tuple[Frame, ...] = ("base", "tool", "view", "joint")
SPEEDS = (0.01, 0.04, 0.1, 0.24)
"""m/s at the tool. Turning goes at four times the number, in rad/s."""
STEPS = ((0.0, 0.0), (0.01, 5.0), (0.001, 1.0), (0.0001, 0.1))
"""How far one press goes, in metres and in degrees. With the first, it goes for as long as it is held."""
Control = int | Literal["open", "close", "home"]
"""An axis, or joint, by its number, or a button."""
_LONGEST_DRAG = 0.15
_TURN = 4.0
_FEWEST_FOR_A_POSE = 5


def natural_frame(arm: Arm) -> Frame:
    """A few hinges, such as a finger's, cannot move their tool without turning it."""
    joints = list(arm.groups[0].joints)
    return "base" if len(joints) >= _FEWEST_FOR_A_POSE or arm.slides[joints].any() else "joint"


class Jogger:
    def __init__(self) -> None:
        self.frame: Frame = "base"
        self.speed = SPEEDS[2]
        self.step = STEPS[0]
        self._group = ""
        self.view_heading = 0.0
        """The direction in which the 3D view looks, about the vertical."""
        self.target: Floats | None = None
        self.base: Steering | None = None
        """Of a robot whose base moves."""
        self._held: dict[object, Mapping[Control, float]] = {}
        self._sent: deque[tuple[float, Floats]] = deque(maxlen=200)

    def hold(self, source: object, controls: Mapping[Control, float]) -> None:
        """What one key, button or device holds now, each from -1 to 1. Nothing means that it has let go."""
        if controls:
            self._held[source] = controls
        else:
            self._held.pop(source, None)

    @property
    def group(self) -> str:
        """Of joints. No name stands for the first."""
        return self._group

    @property
    def steering(self) -> Steering | None:
        """While the controls drive the base."""
        return self.base if self._group == BASE else None

    def choose_group(self, name: str) -> None:
        """Whatever is held was meant for the group before, so it needs a new press."""
        self.release_all()
        self._sent.clear()
        self._group = name

    def release_all(self) -> None:
        self._held.clear()
        self.target = None

    @property
    def holding(self) -> bool:
        return bool(self._held) or self.target is not None

    def amount(self, control: Control) -> float:
        return min(1.0, max(-1.0, sum(held.get(control, 0.0) for held in self._held.values())))

    def jog(self, now: float, joints: int, tool: Floats, rotation: Floats, slides: Sequence[bool] = ()) -> Jog:
        """``tool`` and ``rotation`` are the tool's pose as the operator sees it. ``slides`` is for each joint."""
        if self.steering is not None:
            return Jog(velocity=self.steering.twist(self.amount, SHARES[SPEEDS.index(self.speed)]), group=BASE)
        jog = self._compose(joints, tool)
        jog = replace(jog, group=self._group, step=self._step_of(jog, slides))
        linear = np.zeros(3)
        if jog.velocity and jog.frame != "joint" and not jog.step:
            linear = rotation @ jog.velocity[:3] if jog.frame == "tool" else np.array(jog.velocity[:3])
        self._sent.append((now, linear))
        return jog

    def on_the_way(self, now: float, round_trip: float) -> Floats:
        """The tool motion that has been asked for, but cannot yet show in what the robot reports."""
        recent = [linear for time, linear in self._sent if now - time <= round_trip]
        return np.mean(recent, axis=0) * round_trip if recent else np.zeros(3)

    def _step_of(self, jog: Jog, slides: Sequence[bool]) -> float:
        """A jog that both moves and turns goes by the length, which is the smaller number."""
        if not jog.velocity:
            return 0.0
        metres, degrees = self.step
        linear = compress(jog.velocity, slides) if jog.frame == "joint" else jog.velocity[:3]
        return metres if any(linear) else math.radians(degrees)

    def _compose(self, joints: int, tool: Floats) -> Jog:
        squeeze = self.amount("close") - self.amount("open")
        grip: Literal["open", "close"] | None = None
        if squeeze:
            grip = "close" if squeeze > 0 else "open"
        if self.amount("home"):
            return Jog(home=True, speed=self.speed, grip=grip)
        if self.target is not None:
            reach = self.target - tool
            x, y, z = (tool + reach * min(1.0, _LONGEST_DRAG / max(math.hypot(*reach), 1e-9))).tolist()
            return Jog(target=(x, y, z), speed=self.speed, grip=grip)
        axes = np.array([self.amount(axis) for axis in range(joints if self.frame == "joint" else 6)])
        if not axes.any():
            return Jog(grip=grip)
        if self.frame == "joint":
            return Jog("joint", tuple((axes * self.speed * _TURN).tolist()), grip=grip)
        twist = axes.reshape(2, 3) / np.maximum(np.linalg.norm(axes.reshape(2, 3), axis=1, keepdims=True), 1)
        if self.frame == "view":
            cos, sin = math.cos(self.view_heading), math.sin(self.view_heading)
            twist = twist @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        velocity = (twist * [[self.speed], [self.speed * _TURN]]).ravel()
        return Jog("tool" if self.frame == "tool" else "base", tuple(velocity.tolist()), grip=grip)
