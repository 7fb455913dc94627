"""The friction that a calibration has learned beyond ``friction.py``: a weighted sum of terms for each joint.

Every term changes its sign with the direction of motion. A payload, a push and an encoder's offset do not, so no
weights can stand in for one. Neither a measured effort nor a command is an input.
"""

import math
from collections.abc import Sequence

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.spec.calibration_residual import TERMS, JointFriction

TRAVELS = np.array([1e-4, 1e-3, 1e-2])
"""Friction takes some travel to turn round. Each memory z goes from 0 to ±1 over one of these (rad)."""
BY_LOAD = np.isin(np.arange(TERMS), (1, 4))
"""The terms whose weights are shares of the load. The others' are efforts."""
_CREEPING = 0.02  # rad/s
_SLOW = 0.2
_SETTLING_SECONDS = 0.03
_FADES = 2.0
"""From this many times the highest speed or load of the logs. At twice that it is gone."""


def terms(sign: Floats, velocity: Floats, load: Floats, memory: Floats) -> Floats:
    """s times 1, |τ|, e^(-|q̇|/v₁), e^(-|q̇|/v₂) and |τ| e^(-|q̇|/v₂), and then z - s for each memory.

    They lie along a new last axis. s is the ``sign`` of the motion, and τ the ``load``.
    """
    speed = np.abs(velocity)
    load = np.abs(load)
    found = np.empty((*velocity.shape, TERMS))
    found[..., 0] = sign
    found[..., 1] = sign * load
    found[..., 2] = sign * np.exp(speed / -_CREEPING)
    found[..., 3] = slow = sign * np.exp(speed / -_SLOW)
    found[..., 4] = slow * load
    found[..., 5:] = memory - sign[..., None]
    return found


def remembered(memory: Floats, travel: Floats) -> Floats:
    """The memories (..., joints, TRAVELS) after the joints have moved by ``travel``."""
    return np.asarray(np.minimum(np.maximum(memory + travel[..., None] / TRAVELS, -1.0), 1.0))


def recent_speed(before: Floats, velocity: Floats, span: float) -> Floats:
    """What a simulated joint's friction goes by. Stiction breaks at once, and takes a moment to come back."""
    speed = np.abs(velocity)
    return np.asarray(np.maximum(speed, speed + (before - speed) * math.exp(-span / _SETTLING_SECONDS)))


def memories(first: Floats, travels: Floats) -> Floats:
    """After each row of ``travels``."""
    found = np.empty((*travels.shape, len(TRAVELS)))
    for row, travel in enumerate(travels):
        found[row] = first = remembered(first, travel)
    return found


class LearnedFriction:
    """For these ``joints``, which are among the ``names``. Its arrays have those joints alone."""

    def __init__(self, learned: Sequence[JointFriction], names: Sequence[str]) -> None:
        self.joints = np.array([names.index(each.joint) for each in learned])
        members = np.array([each.members for each in learned])
        mean = members.mean(axis=1, keepdims=True)
        count = members.shape[1]
        # Each member lacks only a part of the data, so their scatter is scaled up as a jackknife's.
        self._weights = np.concatenate([mean, (members - mean) * np.sqrt((count - 1) / count)], axis=1)
        self._speed, self._load, self._most = np.array([(each.speed, each.load, each.most) for each in learned]).T

    def blank_memory(self) -> Floats:
        return np.zeros((len(self.joints), len(TRAVELS)))

    def effort(self, sign: Floats, velocity: Floats, load: Floats, memory: Floats) -> Floats:
        """The members' mean m, times m² / (m² + their variance), within a bound that falls away from the data."""
        answers = np.matvec(self._weights, terms(sign, velocity, load, memory))
        mean = answers[..., 0]
        agreed = mean * mean * mean / (np.vecdot(answers, answers) + 1e-30)
        beyond = np.maximum(np.abs(velocity) / self._speed, np.abs(load) / self._load)
        bound = self._most * np.minimum(np.maximum(2 - beyond / _FADES, 0.0), 1.0)
        return np.asarray(np.minimum(np.maximum(agreed, -bound), bound))

    def dry(self, pulled: Floats, velocity: Floats, load: Floats, memory: Floats) -> Floats:
        """As further dry friction, for a simulation. It is ``pulled`` to the side of that sign, even while it holds."""
        sign = np.copysign(1.0, pulled)
        return sign * self.effort(sign, velocity, load, memory)
