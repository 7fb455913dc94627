"""Fewer points to draw, with no spike hidden."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.logs.timeline import GAP_SECONDS


def envelope(times: Floats, values: Floats, width: float, gap: float = 0.0) -> tuple[Floats, Floats]:
    """The least and greatest value in each ``width`` of time, with NaN across gaps. A slow signal has a longer ``gap``.

    Bins sit at fixed times, so a curve does not shimmer as it scrolls.
    """
    times, values = _without_padding(times, values)
    if len(times) < 2:
        return times, values
    edges = np.arange(math.floor(times[0] / width), math.floor(times[-1] / width) + 1) * width
    if 2 * len(edges) < len(times):
        starts = np.minimum(times.searchsorted(edges), len(times) - 1)
        starts = np.concatenate([[0], starts[1:][starts[1:] > starts[:-1]]])
        low = np.fmin.reduceat(values, starts)
        high = np.fmax.reduceat(values, starts)
        first = values[starts]
        values = np.where(first - low < high - first, (low, high), (high, low)).T.ravel()
        times = times[starts].repeat(2)
    gaps = (times[1:] - times[:-1] > max(GAP_SECONDS, gap, 3 * width)).nonzero()[0] + 1
    if not len(gaps):
        return times, values
    return np.insert(times, gaps, times[gaps - 1]), np.insert(values, gaps, np.nan)


def _without_padding(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A slow column in a fast table is mostly blank. Its samples make one line, though no two are neighbours."""
    measured = ~np.isnan(values)
    count = np.count_nonzero(measured)
    if count == len(values) or count <= 2 * np.count_nonzero(measured[1:] & measured[:-1]):
        return times, values
    return times[measured], values[measured]
