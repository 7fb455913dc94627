"""Where a moving base has been: the path that the 3D view draws, and the point that its camera follows."""

import math

import numpy as np

from twindeck.console.model.holders import holder
from twindeck.twin.arrays import Floats
from twindeck.twin.history.base_columns import BASE_POSE
from twindeck.twin.history.store import Store

_PLACE = BASE_POSE[:3]
_PATH_SECONDS = 120.0
_MOST_POINTS = 600
_FASTEST = 15.0  # m/s. A base that moves faster has been put elsewhere.
_SMOOTHING_SECONDS = 1.2  # about two strides


def path(store: Store, time: float) -> Floats:
    """(points, 3), up to that time and since it was last put elsewhere."""
    _, points = _recent(store, time, _PATH_SECONDS)
    return points[:: -(len(points) // _MOST_POINTS + 1)][::-1]


def followed_point(store: Store, time: float, leash: float) -> Floats | None:
    """The base's position without the sway of its gait, and no further than ``leash`` from it."""
    times, points = _recent(store, time, _SMOOTHING_SECONDS)
    if not len(times):
        return None
    weights = np.sin(np.pi * (time - times) / _SMOOTHING_SECONDS) ** 2 + 1e-9
    lag = weights @ points / weights.sum() - points[-1]
    return np.asarray(points[-1] + lag * leash / math.hypot(leash, *lag))


def _recent(store: Store, time: float, seconds: float) -> tuple[Floats, Floats]:
    """From the twin's frames or, where it has not got that far, from the log's own signals."""
    store = holder(store, time)
    is_framed = _PLACE[0] in store.frames.index and time <= store.frames.end + 0.5
    series = store.frames if is_framed else store.signals.get(_PLACE[0])
    if series is None or not set(_PLACE) <= series.index.keys():
        return np.zeros(0), np.zeros((0, 3))
    times, columns = series.between(_PLACE, time - seconds, time)
    known = np.isfinite(columns).all(axis=0)
    return since_last_leap(times[known], columns.T[known])


def since_last_leap(times: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Of anything on a robot that a simulation may put elsewhere."""
    leaps = np.linalg.norm(np.diff(points, axis=0), axis=1) > _FASTEST * np.clip(np.diff(times), 0.02, 0.2)
    first = np.flatnonzero(leaps).max(initial=-1) + 1
    return times[first:], points[first:]
