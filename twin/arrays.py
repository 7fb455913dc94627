"""Array types, and arrays as they are stored."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def interpolated(at: Floats, time: Floats, values: Floats) -> Floats:
    """``values`` (samples, columns), given at ``time``, on straight lines between those. ``at`` may have any shape."""
    return np.stack([np.interp(at, time, column) for column in values.T], axis=-1)


def rounded(values: Floats) -> tuple[float, ...]:
    return tuple(float(f"{value:.7g}") for value in values)


def largest(values: Floats) -> float:
    """|values|∞. For a handful of numbers this is quicker than numpy."""
    return float(max(map(abs, values.tolist())))
