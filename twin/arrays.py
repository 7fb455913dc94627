"""Array types, and arrays as they are stored."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def rounded(values: Floats) -> tuple[float, ...]:
    return tuple(float(f"{value:.7g}") for value in values)


def largest(values: Floats) -> float:
    """|values|∞. For a handful of numbers this is quicker than numpy."""
    return float(max(map(abs, values.tolist())))
