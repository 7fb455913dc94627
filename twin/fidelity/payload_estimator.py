"""Weighs a payload, and finds where it sits: one that overhangs the tool point would otherwise read too heavy."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.change_detector import SIGMAS
from twindeck.twin.fidelity.smoothing import CORRELATION_SECONDS, Smoothed, Unexplained

_MEMORY_SECONDS = 30.0
_USUAL_OVERHANG = 0.1  # m


class PayloadEstimator:
    """Least squares, with a fading memory, for the mass and its first moment about the tool point."""

    def __init__(self, mass: float = 0.0) -> None:
        self.mass = mass
        self._moment = np.zeros(3)
        self._prior = np.diag([1e-3, *[(_USUAL_OVERHANG * max(abs(mass), 0.1)) ** -2] * 3])
        self._normal = np.zeros((4, 4))
        self._pull = np.zeros(4)

    def overhang_torque(self, row: Smoothed) -> Floats:
        return np.array(self._moment @ row.per_moment)

    def add(self, left: Unexplained, torque: Floats, *, trusted: bool) -> None:
        """``torque`` is the row's error, with the known load still in it. Unless ``trusted``, spikes are cut."""
        row = left.row
        spread = left.loose_spread(_MEMORY_SECONDS)
        shapes = np.vstack([row.per_kilogram, row.per_moment]) / spread
        sigmas = torque / spread
        if not trusted:
            expected = np.append(self.mass, self._moment) @ shapes
            sigmas = expected + np.clip(sigmas - expected, -SIGMAS, SIGMAS)
        keep = math.exp(-row.span / _MEMORY_SECONDS)
        weight = min(row.span / CORRELATION_SECONDS, 1.0)
        self._normal = keep * self._normal + weight * shapes @ shapes.T
        self._pull = keep * self._pull + weight * shapes @ sigmas
        found = np.linalg.solve(self._normal + self._prior, self._pull + self._prior[0] * self.mass)
        self.mass = float(found[0])
        self._moment = found[1:]
