"""Where the arm is now, for whoever jogs it."""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.comms.messages import Status
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm

_NEAR = 0.05  # of the joint's range


@dataclass(frozen=True)
class JointReading:
    """``share`` is its place from the lower limit to the upper, or NaN for one that has no limits or no reading."""

    text: str
    limits: str
    share: float

    @property
    def near_limit(self) -> bool:
        return self.share < _NEAR or self.share > 1 - _NEAR


def joint_readings(arm: Arm, group: int, position: Floats) -> list[JointReading]:
    """They are numbered as the jog buttons are."""
    readings = []
    for number, joint in enumerate(arm.groups[group].joints, 1):
        scale, unit = (1000.0, " mm") if arm.slides[joint] else (180 / math.pi, "°")
        value, low, high = (scale * each.item(joint) for each in (position, arm.low, arm.high))
        text = f"J{number} –" if math.isnan(value) else f"J{number} {value:z.1f}{unit}"
        if math.isfinite(high - low) and high > low:
            share = float(np.clip((value - low) / (high - low), 0, 1))
            readings.append(JointReading(text, f"{arm.joints[joint]}: {low:z.0f}{unit} … {high:z.0f}{unit}", share))
        else:
            readings.append(JointReading(text, arm.joints[joint], math.nan))
    return readings


def tool_text(point: Floats) -> Phrase:
    """In the base frame."""
    if not np.isfinite(point).all():
        return phrase("Tool position unknown")
    return phrase("Tool at x %1  y %2  z %3 mm", *(f"{1000 * each:z.1f}" for each in point))


def grip_text(status: Status) -> Phrase:
    if status.holding:
        return phrase("● holding something")
    if not status.grip_closed:
        return phrase("○ gripper open")
    return phrase("● gripper closed") if status.holding is None else phrase("○ gripper closed, empty")
