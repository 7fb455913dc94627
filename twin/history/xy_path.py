"""One signal against another, as few enough points to draw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.history.derived import Operand, fastest

_PIECES = 32
_BINS = 32
_LONGEST_CHORD = 0.05
_ROWS_AT_ONCE = 50_000


class XyPoints(NamedTuple):
    times: Floats
    x: Floats
    y: Floats
    joined: Mask  # to the next


_NO_POINTS = XyPoints(np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, bool))


class XyPath:
    """Worked out in pieces at fixed times, so that following a robot costs only the newest, and a long log no pause."""

    def __init__(self, operands: Sequence[Operand], breaks: Floats) -> None:
        self.operands = operands
        self.points = _NO_POINTS
        self._breaks = breaks
        self._base = fastest(operands)
        self._pieces: dict[tuple[float, float], XyPoints] = {}

    def advance(self, start: float, end: float) -> bool:
        """Towards the ``points`` of that stretch. Returns whether they have changed."""
        length = 2.0 ** math.floor(math.log2(max(end - start, 1e-3) / _PIECES))
        end = min(end, *(each.series.end for each in self.operands)) + 1e-6
        places = range(math.floor(start / length), math.ceil(end / length))
        spans = [(max(place * length, start), min((place + 1) * length, end)) for place in places]
        if spans == list(self._pieces):
            return False
        pieces = {}
        rows = 0.0
        for span in spans:
            if span in self._pieces:
                pieces[span] = self._pieces[span]
            elif rows < _ROWS_AT_ONCE:
                pieces[span] = self._piece(*span)
                rows += length / self.operands[self._base].series.period + 2000
        self._pieces = pieces
        self.points = XyPoints(*map(np.concatenate, zip(_NO_POINTS, *pieces.values(), strict=True)))
        return True

    def _piece(self, start: float, end: float) -> XyPoints:
        """Points that are far apart only because others were left out are not joined."""
        lines = [each.line(start, end, self._breaks) for each in self.operands]
        base = lines[self._base]
        x, y = (each.at(base.times) for each in lines)
        known = np.isfinite(x + y)
        rows = np.flatnonzero(known & (base.times >= start) & (base.times < end))
        if not len(rows):
            return _NO_POINTS
        unbroken = known & np.roll(known, -1) & np.isfinite(base.slopes)
        stop = rows[-1] + 1
        if len(rows) > 4 * _BINS:
            rows = _outermost(rows, x, y)
            unbroken &= (end - start) / _BINS <= _LONGEST_CHORD
        joined = np.logical_and.reduceat(unbroken[:stop], rows)
        return XyPoints(base.times[rows], x[rows], y[rows], joined)


def _outermost(rows: Indices, x: Floats, y: Floats) -> Indices:
    """Those with the least and the greatest x and y of each bin, so that no spike is hidden."""
    bins = np.pad(rows, (0, -len(rows) % _BINS), "edge").reshape(_BINS, -1)
    chosen = [pick(values[bins], axis=1) for values in (x, y) for pick in (np.argmin, np.argmax)]
    return np.unique(bins[np.arange(_BINS), chosen])
