"""Fewer points to draw, with no spike hidden."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.logs.timeline import GAP_SECONDS


def envelope(times: Floats, values: Floats, width: float) -> tuple[Floats, Floats]:
    """The least and greatest value in each ``width`` of time, with NaN across gaps.

    Bins sit at fixed times, so a curve does not shimmer as it scrolls.
    """
    if len(times) < 2:
        return times, values
    starts = np.flatnonzero(np.diff(np.floor(times / width), prepend=-np.inf))
    if 2 * len(starts) < len(times):
        low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        rising = (values[starts] - low < high - values[starts])[:, None]
        values = np.where(rising, np.stack([low, high], axis=1), np.stack([high, low], axis=1)).ravel()
        times = np.repeat(times[starts], 2)
    gaps = np.flatnonzero(np.diff(times) > max(GAP_SECONDS, 3 * width)) + 1
    return np.insert(times, gaps, times[gaps - 1]), np.insert(values, gaps, np.nan)


def round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10 ** np.floor(np.log10(max(value, 1e-9)))
    return float(next(step * power for step in (1, 2, 5, 10) if step * power >= value))
