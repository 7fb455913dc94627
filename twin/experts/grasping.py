"""How the experts come down on a cube with a parallel gripper, and grip it."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats

TURN_RATE = 1.8  # rad/s
AXES = ("x", "y", "z", "yaw")
_PART_HALF_WIDTH = 0.02


@dataclass(frozen=True)
class GraspStyle:
    speed: float  # m/s
    gain: float  # 1/s
    funnel: float  # how high the tool stays for each metre that it is off centre
    tolerance: float  # m, within which it closes the gripper

    def steering(self, way: Floats, turn: float) -> list[float]:
        """Along ``AXES``, as shares of the speed and of ``TURN_RATE``."""
        velocity = self.gain * way
        velocity /= max(self.speed, float(np.linalg.norm(velocity)))
        return [*velocity.tolist(), min(max(self.gain * turn / TURN_RATE, -1), 1)]


class Grasping:
    """One moment of it. ``offset`` leads from the tool to the part, and ``opening`` is one finger's travel."""

    def __init__(self, offset: Floats, opening: float, commanded_opening: float) -> None:
        self._opening = opening
        self._off_centre = float(np.linalg.norm(offset[:2]))
        self._above = -offset.item(2)
        self._closing = commanded_opening < opening - 0.002
        self._around = self._off_centre < 0.02 and abs(self._above) < 0.025 and opening > _PART_HALF_WIDTH - 0.003
        self.begun = self._around and self._closing
        self.firm = self.begun and opening < _PART_HALF_WIDTH + 0.003

    def descent(self, style: GraspStyle, turn: float, highest: float) -> tuple[float, float]:
        """How high over the part the tool should be, and the grip, while it has yet to ``turn`` by so much."""
        askew = self._off_centre + 0.04 * abs(turn)
        height = min(max(style.funnel * (askew - style.tolerance), 0), highest)
        ready = askew < 1.5 * style.tolerance and self._above < style.tolerance
        if self._around and (ready or (self._closing and self._above < 0.015)):
            return height, 1.0
        if self._opening < _PART_HALF_WIDTH + 0.006 and not self._around:
            height = max(height, 0.06)
        return height, -1.0
