"""The units of LeRobot's servos: degrees, encoder ticks, or shares of each joint's range."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.meaning.garbage import sampled
from twindeck.twin.meaning.names import Joints, so_arm_roles
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.units import SO_GRIPPER_TRAVEL

TICKS = 4096
_LIFT = 1
_ELBOW = 2
_GRIPPER = 5
_BEYOND_DEGREES = 20


def with_so_ranges(joints: Joints) -> Joints:
    """An SO arm's nominal ranges, which its normalised values stand for whichever model shows it."""
    roles = so_arm_roles(joints.own)
    if roles is None:
        return joints
    low, high = _ranges()
    return replace(joints, low=low[roles], high=high[roles], grippers=np.equal(roles, _GRIPPER))


def servo_unit(position: Floats, *, is_arm: bool) -> str:
    """Of the joints but the gripper, where the encoder's steps or the values' extent give it away.

    The extent says little unless they are known to be an arm's, since pixels and millimetres reach as far.
    """
    position = sampled(position, 20_000)
    known = position[np.isfinite(position)]
    if (known == known.round()).all() and known.min() >= 0 and (360 if is_arm else TICKS / 4) < known.max() < 2 * TICKS:
        return "ticks"
    steps = [np.diff(np.unique(joint[np.isfinite(joint)])) for joint in position.T]
    ticks = np.concatenate(steps) * TICKS / 360
    ticks = ticks[ticks < 20]
    in_degrees = len(ticks) >= 20 and ((ticks > 0.5) & (np.abs(ticks - ticks.round()) < 0.01)).mean() > 0.95
    if in_degrees or (is_arm and 100 < np.abs(known).max() <= 360):
        return "deg"
    return "normalised" if np.abs(known).max() == 100 or any(map(_in_shares, steps)) else ""


def has_old_zeros(joints: Joints, highest: Floats) -> bool:
    """Until mid-2025, LeRobot's zero was the arm stretched out, and its names began with ``main_``.

    ``highest`` is each joint's, in degrees.
    """
    roles = so_arm_roles(joints.own)
    if roles is None:
        return False
    beyond = highest > np.degrees(joints.high) + _BEYOND_DEGREES
    return all(name.startswith("main_") for name in joints.own) or bool(beyond[np.isin(roles, (_LIFT, _ELBOW))].any())


def from_old_zeros(roles: list[int]) -> tuple[Floats, Floats]:
    """Signs, and offsets in radians, as LeRobot's own migration has them."""
    lift = np.equal(roles, _LIFT)
    return np.where(lift, -1.0, 1.0), math.pi / 2 * (lift.astype(float) - np.equal(roles, _ELBOW))


@cache
def _ranges() -> tuple[Floats, Floats]:
    arm = Model.load("so101").stock
    low = arm.low.copy()
    high = arm.high.copy()
    low[_GRIPPER], high[_GRIPPER] = SO_GRIPPER_TRAVEL
    return low, high


def _in_shares(steps: Floats) -> bool:
    """Whether a joint moves in whole steps of 200 over its range in ticks, which are not steps of degrees."""
    if len(steps) < 20 or not 1000 < 200 / steps.min() < TICKS + 1:
        return False
    counts = steps[steps < 20 * steps.min()] / steps.min()
    return bool((np.abs(counts - counts.round()) < 0.02).all() and abs(steps.min() * TICKS / 360 - 1) > 0.01)
