"""The quantities of which a base's velocity command is made."""

import math
from functools import lru_cache

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.base import heading_of

USUAL_SPEED = 0.5  # m/s
_SLOWING_SECONDS = 0.6
_TURNING_GAIN = 2.0  # rad/s for each rad
_FASTEST_TURN = 0.8  # rad/s
_WIDEST_BEARING = math.pi / 4  # beyond it, a robot that turns slowly would circle the point
_NEAR = 0.7  # m; a walker that turns on the spot wanders about as far
_THERE = 0.1  # m, within which a bearing means less and less


def towards(base: Floats, point: Floats, speed: float, *, sidesteps: bool) -> Floats:
    """Forward, to the left and turning. It faces the point and goes there, or ``sidesteps`` to one that is near."""
    if len(point) not in (2, 3):
        raise ValueError(f"a point has 2 or 3 numbers, not {len(point)}")
    east, north = (point[:2] - base[:2]).tolist()
    distance = math.hypot(east, north)
    bearing = (math.atan2(north, east) - heading_of(base) + math.pi) % math.tau - math.pi
    speed = min(speed, distance / _SLOWING_SECONDS)
    turn = min(max(_TURNING_GAIN * bearing, -_FASTEST_TURN), _FASTEST_TURN) * min(distance / _THERE, 1.0)
    if sidesteps and distance < _NEAR:
        return np.array([speed * math.cos(bearing), speed * math.sin(bearing), turn * distance / _NEAR])
    return np.array([speed * max(1 - (bearing / _WIDEST_BEARING) ** 2, 0.0), 0.0, turn])


def scheduled(time: float, times: Floats, values: list[Floats]) -> Floats:
    """Each value holds from its time on, and the first also before."""
    if len(times) != len(values) or len({len(each) for each in values}) > 1 or (times[1:] <= times[:-1]).any():
        raise ValueError("a schedule needs rising times, and then a value of one size for each")
    return values[max(int(times.searchsorted(time, "right")) - 1, 0)]


def drawn(low: Floats, high: Floats, seed: tuple[int, ...]) -> Floats:
    return np.asarray(low + (high - low) * _shares(seed, max(len(low), len(high))))


@lru_cache(64)
def _shares(seed: tuple[int, ...], count: int) -> Floats:
    return np.random.default_rng(seed).random(count)
