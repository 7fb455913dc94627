"""A load at the tool, from how far the servos give under it."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.tracking import Deviation

_LEAST = 0.8  # margins, over all joints together
_GONE = 0.4  # likewise
_OTHERS_SHARE = 0.35
_CONFIRMING_SECONDS = 1.0
_MEMORY_SECONDS = 10.0
_AT_REST = 0.05
"""The weight of a joint that stands still, where friction may hold a part of the load."""


class Sag:
    """The mass is a least-squares fit to the joints' errors, over the time since it last changed."""

    def __init__(self) -> None:
        self.mass = 0.0
        self.onset = math.nan
        self.in_doubt = False
        """Whether the load seems to have just changed."""
        self._changed = 0.0  # seconds
        self._least_mass = 0.0
        self._sums: Floats = np.zeros(2)  # of the fit: mass times weight, and weight
        self._new_sums: Floats = np.zeros(2)

    def update(self, seen: Deviation) -> None:
        span = seen.posture.span
        shape = seen.per_kilogram / seen.margin
        errors = seen.steady / seen.margin
        per_kilogram = math.sqrt(shape @ shape) + 1e-9
        change = float(shape @ errors) / per_kilogram
        known = self.mass * per_kilogram
        is_gone = change < -_GONE and known + change < _GONE * min(known, 2.0) and known > 0
        self.in_doubt = is_gone or (abs(change) > _LEAST and known + change > 0 and _is_shared(shape, errors))
        if self.in_doubt and not self._changed:
            self._new_sums = np.zeros(2)
            if not self.mass:
                self.onset = seen.posture.time
                self._least_mass = _GONE / per_kilogram
        self._changed = self._changed + span if self.in_doubt else max(self._changed - span, 0.0)
        if not (self._changed or self.mass):
            return
        weights = span * np.where(seen.moving, 1.0, _AT_REST) * ~seen.hurrying * shape
        without_jolts = np.clip(seen.error / seen.margin, errors - 1, errors + 1)
        sums = np.array([weights @ (without_jolts + self.mass * shape), weights @ shape])
        if self._changed:
            self._new_sums += sums
            if self._changed > _CONFIRMING_SECONDS:
                self._changed = 0.0
                self._fit(self._new_sums)
        elif np.abs(errors).max() < 1:
            self._fit(math.exp(-span / _MEMORY_SECONDS) * self._sums + sums)

    def _fit(self, sums: Floats) -> None:
        self._sums = sums
        mass = sums.item(0) / (sums.item(1) + 1e-12)
        self.mass = mass if mass > self._least_mass else 0.0


def _is_shared(shape: Floats, errors: Floats) -> bool:
    """A load bends every joint that carries it. The others must show a share of what the worst one does."""
    worst = int(np.abs(errors).argmax())
    others = np.arange(len(shape)) != worst
    own = shape[worst] * errors[worst]
    theirs = shape[others] @ errors[others]
    weight = shape[others] @ shape[others]
    tells = min(weight, shape[worst] ** 2) > 0.1 * (shape @ shape)
    return bool(tells and theirs * np.sign(own) / weight > _OTHERS_SHARE * abs(own) / shape[worst] ** 2)
