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


def direction_of(vector: Floats) -> tuple[float, float, float] | None:
    """A unit vector, to three decimals. None for no length."""
    length = float(np.linalg.norm(vector))
    x, y, z = (vector / (length or 1.0)).round(3).tolist()
    return (x, y, z) if length > 0 else None


def largest(values: Floats) -> float:
    """|values|∞. For a handful of numbers this is quicker than numpy."""
    return float(max(map(abs, values.tolist())))
