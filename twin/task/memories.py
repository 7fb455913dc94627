"""The quantities that remember an episode. Whoever reads them calls ``begin`` and ``advance``."""

import math
from collections import deque

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.task.expressions import Quantity, is_true, truth


class RunningMean:
    """Over the last ``seconds``, or since the episode began."""

    def __init__(self, quantity: Quantity, seconds: float) -> None:
        self._quantity = quantity
        self._seconds = seconds
        self._earlier: deque[tuple[float, Floats]] = deque()
        self._total = np.zeros(1)

    def begin(self) -> None:
        self._earlier.clear()
        self._total = np.zeros(1)

    def advance(self, time: float) -> None:
        """What was not measured is left out."""
        values = self._quantity()
        if math.isfinite(sum(values.tolist())):
            self._earlier.append((time, values))
            self._total = self._total + values
        while self._earlier and self._earlier[0][0] <= time - self._seconds:
            self._total = self._total - self._earlier.popleft()[1]

    def __call__(self) -> Floats:
        return self._total / float(len(self._earlier)) if self._earlier else self._quantity()


class Ever:
    """Whether a condition has held in this episode."""

    def __init__(self, condition: Quantity) -> None:
        self._condition = condition
        self._has_held = False

    def begin(self) -> None:
        self._has_held = False

    def advance(self, time: float) -> None:
        self._has_held = is_true(self())

    def __call__(self) -> Floats:
        return truth(self._has_held or is_true(self._condition()))


Memory = RunningMean | Ever
