"""Which rows each member of an ensemble goes without, and which are held out to judge it."""

import numpy as np

from twindeck.twin.arrays import Floats, Indices

MEMBERS = 5
_MOST_HELD_OUT = 0.75
"""A fit on less than the rest would say little about one on the whole."""
_NOISE = 0.03


def stretches(count: int, most: int = MEMBERS) -> Indices:
    """Equal runs of rows, since neighbouring rows are too alike to split."""
    return np.arange(count) * min(most, count) // max(count, 1)


def held_out(log: Indices, most: int = MEMBERS) -> Indices:
    """Each row's fold, from the ``log`` that it is in. Logs stay whole, but for one that has nearly all the rows."""
    _, own, counts = np.unique(log, return_inverse=True, return_counts=True)
    if counts.max() <= _MOST_HELD_OUT * len(log):
        return np.asarray(own % most)
    largest = own == counts.argmax()
    others = int(not largest.all())
    fold = np.zeros(len(log), np.intp)
    fold[largest] = others + stretches(counts.max(), most - others)
    return fold


def helps(physics: Floats, learned: Floats, fold: Indices, hurdle: float) -> bool:
    """Whether the rows' errors fall to this share of the physics' own, and rise by no more than noise in any fold."""
    before = np.bincount(fold, physics)
    after = np.bincount(fold, learned)
    noise = _NOISE * np.maximum(before, before.mean() / 4)
    return bool(after.sum() < hurdle * before.sum() and (after <= before + noise).all())
