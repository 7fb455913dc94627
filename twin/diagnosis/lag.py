"""Latency: the arm does what its twin did, only later."""

import math
from collections import deque
from itertools import islice

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Finding

_LONGEST = 2.2
_WINDOW = 0.4
_STEP = 0.01
_EVERY = 0.1
_EXPLAINS = 0.8
_LEAST_TRAVEL = 0.01  # rad, RMS about the window's mean
_AGREEING = 3
_CLEARING = 8


class LagWatch:
    """``least`` is the lag that is a fault, beyond the ``usual``. At rest, a finding neither comes nor goes."""

    def __init__(self, least: float, usual: float = 0.0) -> None:
        self._least = least
        self._usual = usual
        self._history: deque[tuple[float, Floats, Floats]] = deque(maxlen=round((_LONGEST + _WINDOW) / 0.02) + 5)
        self._due = -math.inf
        self._lags: deque[tuple[float, float]] = deque(maxlen=9)
        self._on_time = 0
        self.lag = math.nan
        """The newest estimate."""
        self.finding: Finding | None = None

    def update(self, time: float, measured: Floats, twin: Floats | None) -> None:
        if twin is None or (self._history and time - self._history[-1][0] > _WINDOW):
            self._history.clear()
        if twin is None:
            return
        self._history.append((time, measured, twin))
        if time < self._due or time - self._history[0][0] < 2 * _WINDOW:
            return
        self._due = time + _EVERY - 1e-6
        shift = self._match(time)
        if shift is None:
            return
        self.lag = lag = shift - self._usual
        if lag > self._least * (0.6 if self.finding else 1):
            self._on_time = 0
            self._lags.append((time, lag))
        else:
            self._on_time += 1
            if self.finding is None or self._on_time >= _CLEARING:
                self.finding = None
                self._lags.clear()
        if len(self._lags) >= _AGREEING and not self._on_time:
            onset = self.finding.onset if self.finding else self._lags[0][0] - _WINDOW / 2
            seconds = float(np.median([each for _, each in self._lags]))
            self.finding = Finding("lag", onset, "latency", estimate=1000 * seconds)

    def _match(self, now: float) -> float | None:
        """The shift that explains the mismatch, zero if none is needed, and None if nothing can be said."""
        newest = islice(reversed(self._history), round(_WINDOW / 0.02))
        recent = [each for each in newest if each[0] > now - _WINDOW][::-1]
        measured, twin = np.array([each[1] for each in recent]), np.array([each[2] for each in recent])
        if _mean_square(measured - measured.sum(axis=0) / len(recent)) < _LEAST_TRAVEL**2:
            return None
        mismatch = _mean_square(measured - twin)
        steps = len(recent) - 1
        period = (recent[-1][0] - recent[0][0]) / steps
        squared_speed = _mean_square(measured[1:] - measured[:-1]) / period**2
        if mismatch < squared_speed * (0.3 * (self._usual + self._least)) ** 2:
            return 0.0
        times, *tracks = (np.array(each) for each in zip(*self._history, strict=True))
        grid = np.arange(now, times[0], -_STEP)
        count = round(_WINDOW / _STEP)
        measured, twin = (np.stack([np.interp(grid, times, joint) for joint in each.T]) for each in tracks)
        costs = np.square(sliding_window_view(twin, count, axis=1) - measured[:, None, :count]).sum(axis=(0, 2))
        best = int(costs.argmin())
        if best == len(costs) - 1:
            return None
        # The parabola through the best shift and its neighbours.
        middle = max(best, 1)
        before, at, after = costs[middle - 1 : middle + 2].tolist()
        bend = max(before - 2 * at + after, 1e-18)
        shift = min(max((before - after) / (2 * bend), -1.0), 1.0)
        least_cost = at + shift * (after - before) / 2 + bend * shift**2 / 2
        return (middle + shift) * _STEP if least_cost < (1 - _EXPLAINS) * costs[0] else None


def _mean_square(rows: Floats) -> float:
    """Of their lengths."""
    return float(np.vdot(rows, rows)) / len(rows)
