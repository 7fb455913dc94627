"""Fewer points to draw, with no spike hidden."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.logs.timeline import GAP_SECONDS


def envelope(times: Floats, values: Floats, width: float) -> tuple[Floats, Floats]:
    """The least and greatest value in each ``width`` of time, with NaN across gaps.

    Bins sit at fixed times, so a curve does not shimmer as it scrolls.
    """
    if len(times) < 2:
        return times, values
    edges = np.arange(math.floor(times[0] / width), math.floor(times[-1] / width) + 1) * width
    starts = np.unique(np.searchsorted(times, edges).clip(max=len(times) - 1)) if 2 * len(edges) < len(times) else None
    if starts is not None:
        starts[0] = 0
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        rising = (values[starts] - low < high - values[starts])[:, None]
        values = np.where(rising, np.stack([low, high], axis=1), np.stack([high, low], axis=1)).ravel()
        times = np.repeat(times[starts], 2)
    gaps = np.flatnonzero(np.diff(times) > max(GAP_SECONDS, 3 * width)) + 1
    if not len(gaps):
        return times, values
    return np.insert(times, gaps, times[gaps - 1]), np.insert(values, gaps, np.nan)
