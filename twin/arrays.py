"""Array types, and arrays as they are stored."""

import math
from collections.abc import Sequence
from typing import Any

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
    numbers: list[float] = values.tolist()
    return max(map(abs, numbers))


def clipped(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """As ``np.clip``, in a third of its time for a handful of numbers."""
    return np.minimum(np.maximum(values, low), high)


def stacked(parts: Sequence[Floats]) -> Floats:
    """As ``np.concatenate``, but a single part is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def all_within(numbers: Sequence[float], bound: float) -> bool:
    """Whether each is nearer to zero than that. NaN is not."""
    return math.hypot(*numbers) < bound or all(abs(each) < bound for each in numbers)


def median_of(values: NDArray[Any]) -> Any:
    """Along the first axis, of values without NaN. For a few hundred, NumPy's own is several times slower."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
