"""Rows that no robot made: a logger's uninitialised memory, and a spreadsheet's sums."""

import numpy as np

from twindeck.twin.arrays import Floats, Mask

_ABSURD = 1e6
_ABSURD_COUNT = 1e12
_STEADY_ROWS = 5
_STEADY_ZEROS = 50
_BRIEF_SECONDS = 0.05
_SAMPLED_ROWS = 2000


def sampled(values: Floats, rows: int = _SAMPLED_ROWS) -> Floats:
    """At most that many rows, spread evenly."""
    return values[:: len(values) // rows + 1]


def largest(values: Floats) -> float:
    """Magnitude, or 0 if nothing is measured."""
    return float(max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0)))


def absurd(values: Floats) -> Mask | None:
    """The cells that are too large for any unit, if there are any. Encoder counts are given more room."""
    if largest(values) <= _ABSURD:
        return None
    sizes = np.abs(values)
    are_counts = ((sizes > 1e3) & (sizes < _ABSURD_COUNT)).sum() > (sizes <= 1e3).sum()
    cells = sizes > (_ABSURD_COUNT if are_counts else _ABSURD)
    return cells if cells.any() else None


def scattered(wild: Mask) -> Mask:
    """The rows that have an absurd cell. A column that is mostly absurd says nothing of the others."""
    return np.asarray(wild[:, wild.mean(axis=0) <= 0.5].any(axis=1))


def garbled(time: Floats, position: Floats, wild: Mask | None) -> Mask:
    """The rows of garbage among (rows, joints) in any unit. ``wild`` has the cells that are absurd.

    Garbage also looks like zeros or small numbers, so it reaches from an absurd cell to the next steady motion.
    Without one, it is a leap of most joints that is over at once. One joint's leap is left to the diagnosis.
    """
    found = np.zeros(len(position), bool)
    seeds = found.copy() if wild is None else scattered(wild)
    tame = position if wild is None else np.where(wild, np.nan, position)
    steps = np.diff(tame, axis=0)
    leap = max(0.2 * _usual(tame), 50 * _usual(steps))
    if not seeds.any() and largest(steps) <= leap:
        return found
    leaping = np.abs(steps) > leap
    starts = np.flatnonzero(np.append(True, leaping.any(axis=1) | seeds[1:] | seeds[:-1]))
    lengths = np.diff(starts, append=len(tame))
    blank = ~(np.abs(tame[starts]) > 1e-30).any(axis=1)
    steady = np.repeat(lengths >= np.where(blank, _STEADY_ZEROS, _STEADY_ROWS), lengths)
    if not steady.any():
        return seeds
    for first, end in np.flatnonzero(np.diff(~steady, prepend=False, append=False)).reshape(-1, 2):
        found[first:end] = seeds[first:end].any() or _is_spike(time, tame, leaping, first, end, leap)
    return found


def is_sum(columns: Floats) -> bool:
    """Whether the last of (rows, columns) leaps to the sum, or the mean, of those above it, in each that it fills."""
    if len(columns) < 4 or np.isinf(columns[-12:]).any():
        return False
    filled = np.isfinite(columns[-1])
    last = columns[-1, filled]
    steps = np.abs(np.diff(columns[-12:, filled], axis=0))
    if not (steps[-1] > 5 * np.fmax.reduce(steps[:-1]) + 0.01 * np.abs(last)).any():
        return False
    total = np.nansum(columns[:-1, filled], axis=0)
    rounding = 1e-3 * largest(columns[-2])
    return any(np.allclose(last, each, rtol=1e-3, atol=rounding) for each in (total, total / (len(columns) - 1)))


def _is_spike(time: Floats, position: Floats, leaping: Mask, first: int, end: int, leap: float) -> bool:
    before = max(first - 1, 0)
    after = min(end, len(time) - 1)
    brief = end - first < _STEADY_ROWS and np.abs(np.diff(time[before : after + 1])).max() <= _BRIEF_SECONDS
    joints = leaping[before:after].any(axis=0).sum()
    if first == 0 or end == len(time):  # where nothing shows a return, only a buffer that was never filled is certain
        return bool(brief and joints >= 3 and not position[first:end].any())
    returns = largest(position[after] - position[before]) <= leap
    return bool(brief and returns and joints >= max(2, position.shape[1] / 2))


def _usual(values: Floats) -> float:
    """The median of each row's largest magnitude."""
    sizes = np.fmax.reduce(np.abs(sampled(values, 200)), axis=1, initial=0)
    return float(np.median(sizes)) if len(sizes) else 0.0
