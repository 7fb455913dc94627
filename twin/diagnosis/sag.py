"""A load at the tool, from how far the servos give under it."""

import math

import numpy as np

from twindeck.twin.fidelity.tracking import Deviation

_CONFIRMING_SECONDS = 1.0
_MEMORY_SECONDS = 10.0
_LEAST = 0.8  # margins, over all joints together
_AT_REST = 0.05
"""The weight of a joint that stands still, where friction may hold a part of the load."""


class Sag:
    """A load bends every joint that carries it, and so it must explain more than the worst joint alone does."""

    def __init__(self) -> None:
        self.mass = 0.0
        self.onset = math.nan
        self.in_doubt = False
        """Whether the load seems to have just changed."""
        self._changed = 0.0
        self._pull = 0.0
        self._weight = 0.0

    def update(self, seen: Deviation) -> None:
        span = seen.posture.span
        shape = seen.per_kilogram / seen.margin
        errors = seen.steady / seen.margin
        per_kilogram = math.sqrt(shape @ shape) + 1e-9  # margins
        explained = float(shape @ errors) / per_kilogram
        left = self.mass * per_kilogram + explained
        beats_one_joint = abs(explained) > np.abs(errors).max()
        is_gone = self.mass > 0 and left < 0.4 * min(self.mass * per_kilogram, 2.0) and explained < -0.4
        self.in_doubt = is_gone or bool(beats_one_joint and abs(explained) > _LEAST and left > -1)
        if self.in_doubt and not self._changed:
            self._change = [0.0, 0.0]
            if not self.mass:
                self.onset = seen.posture.time
        self._changed = self._changed + span if self.in_doubt else max(self._changed - span, 0.0)
        weights = span * np.where(seen.moving, 1.0, _AT_REST) * ~seen.hurrying * shape
        weight = float(weights @ shape)
        pull = float(weights @ np.clip(seen.error / seen.margin, errors - 1, errors + 1)) + self.mass * weight
        if self._changed:
            self._change = [self._change[0] + pull, self._change[1] + weight]
            if self._changed > _CONFIRMING_SECONDS:
                self._changed = 0.0
                self._pull, self._weight = self._change
                self._estimate(per_kilogram)
        elif self.mass and np.abs(errors).max() < 1:
            keep = math.exp(-span / _MEMORY_SECONDS)
            self._pull = keep * self._pull + pull
            self._weight = keep * self._weight + weight
            self._estimate(per_kilogram)

    def _estimate(self, per_kilogram: float) -> None:
        mass = self._pull / (self._weight + 1e-12)
        if not self.mass:
            self._least = 0.4 / per_kilogram
        self.mass = mass if mass > self._least else 0.0
