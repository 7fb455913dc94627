"""The values of a task's reward terms through one episode."""

import math
from collections.abc import Sequence

import numpy as np

from twindeck.twin.task.expressions import Quantity
from twindeck.twin.task.quantities import Quantities

_LARGEST = 1e30


class TermReader:
    """``terms`` were compiled on ``quantities``, which no judge shares: their memories are kept up here."""

    def __init__(self, quantities: Quantities, terms: Sequence[Quantity]) -> None:
        self._quantities = quantities
        self._terms = terms
        self.begin()

    def begin(self) -> None:
        for memory in self._quantities.memories:
            memory.begin()

    def read(self, elapsed: float) -> list[float]:
        """So many seconds into the episode."""
        self._quantities.time = elapsed
        try:
            with np.errstate(all="ignore"):
                for memory in self._quantities.memories:
                    memory.advance(elapsed)
        except ValueError:  # an action or a streamed sensor has changed its size
            self.begin()
        return self.values()

    def values(self) -> list[float]:
        """NaN for a term that gives no number, as by a division by zero."""
        with np.errstate(all="ignore"):
            return [_value(term) for term in self._terms]


def _value(term: Quantity) -> float:
    try:
        value: float = sum(term().tolist())
    except ValueError:  # a streamed sensor has another size than the model's
        return math.nan
    return value if abs(value) < _LARGEST else math.nan
