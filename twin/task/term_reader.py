"""The values of a task's reward terms through one episode."""

import math
from collections.abc import Sequence

import numpy as np

from twindeck.twin.task.expressions import Quantity
from twindeck.twin.task.quantities import Quantities

_LARGEST = 1e30


class TermReader:
    """``terms`` were compiled on ``quantities``, which no judge shares: their means are kept up here, and so seldom."""

    def __init__(self, quantities: Quantities, terms: Sequence[Quantity]) -> None:
        self._quantities = quantities
        self._terms = terms
        for mean in quantities.means:
            mean.begin()

    def read(self, elapsed: float) -> list[float]:
        """So many seconds into the episode. NaN for a term that gives no number, as by a division by zero."""
        self._quantities.time = elapsed
        with np.errstate(all="ignore"):
            for mean in self._quantities.means:
                mean.advance(elapsed)
            values = [sum(term().tolist()) for term in self._terms]
        return [value if abs(value) < _LARGEST else math.nan for value in values]
