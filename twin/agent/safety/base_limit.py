"""Keeps a base that walks or rolls out of the keep-out zones, and one that rolls off the scene too."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from twindeck.comms.events import Event
from twindeck.twin.agent.safety.collision_limit import held_back_by
from twindeck.twin.arrays import Floats, largest
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base import travel_of
from twindeck.twin.physics.base_clearance import BaseClearance
from twindeck.twin.spec.cell import Cell

_SHAPE_MARGIN = 0.02  # m
_SPACING = 0.05  # m between the poses that are tried
_MOST_POSES = 60
_WORTH_TELLING = 0.85  # of the velocity
_ROUNDING = 1e-6  # m

_clearance = lru_cache(4)(BaseClearance)


@dataclass(frozen=True)
class Response:
    """How well a base does as it is told."""

    lag: float  # s for which it goes on before it brakes
    margin: float  # m that it keeps from a zone
    stray: float  # m by which it may leave its path, for each that it travels
    coasting: float  # s for which it keeps its measured velocity, whatever it is told


EXACT = Response(lag=0.15, margin=0.05, stray=0.0, coasting=0.0)
LOOSE = Response(lag=0.5, margin=0.25, stray=0.3, coasting=0.3)
"""Of a walker, and of wheels that skid."""


class BaseLimit:
    """A velocity v, slowed to any share s, follows the same arc. It covers as much of it as v would in

        s × lag + s² × |v / ``acceleration``|∞ seconds,

    if it brakes half as hard as it can. That stretch has to stay outside the margins, or go no deeper into one.
    """

    def __init__(self, cell: Cell, arm: Arm) -> None:
        self._model = _clearance(arm.mjcf, cell.safety.keep_out, cell.task.contacts if cell.task else ())
        self.response = LOOSE if arm.walks else EXACT
        self._acceleration = np.array(cell.safety.of_base.acceleration)
        self.is_idle = self._model.is_empty
        """If so, it does not matter where the base is."""

    def share(self, velocity: Floats, position: Floats, base: Floats, under_way: Floats) -> tuple[float, Event | None]:
        """How much of the velocity is allowed, and what holds it back.

        ``under_way`` is how far the base will still go by what it was told before: forward, to the left, and turning.
        """
        lag, braking = self.response.lag, largest(velocity / self._acceleration)
        free, event = self._free_share(velocity * (lag + braking), position, base, under_way, 1.0)
        if event is None:
            return 1.0, None
        seconds = free * (lag + braking)
        share = 2 * seconds / (lag + math.sqrt(lag * lag + 4 * braking * seconds))
        return share, event if share < _WORTH_TELLING else None

    def objection(self, velocity: Floats, position: Floats, base: Floats, under_way: Floats) -> Event | None:
        """To a velocity that it has while it changes from one allowed arc to another. This leaves half the reserves."""
        seconds = self.response.lag / 2 + 0.75 * largest(velocity / self._acceleration)
        return self._free_share(velocity * seconds, position, base, under_way, 0.5)[1]

    def _free_share(
        self, path: Floats, position: Floats, base: Floats, under_way: Floats, margins: float
    ) -> tuple[float, Event | None]:
        """Of the ``path``, which is a velocity times its seconds, with that share of the ``margins``."""
        forward, left, turn = path.tolist()
        if self.is_idle or not (forward or left or turn):
            return 1.0, None
        model, response = self._model, self.response
        model.place(position, base)
        if response.coasting:
            under_way = under_way + response.coasting * np.nan_to_num(travel_of(base))
        travel = math.hypot(forward, left)
        length = travel + abs(turn) * model.radius
        ahead = math.hypot(*under_way[:2]) + abs(under_way[2]) * model.radius
        if not model.narrow(ahead + length + response.stray * travel + response.margin):
            return 1.0, None
        times = np.linspace(0, 1, min(math.ceil(length / _SPACING), _MOST_POSES) + 1)
        zones, shapes = model.gaps(_arc(under_way, path, times))
        strayed = response.stray * travel * times[:, None]
        room = np.hstack([zones - strayed - margins * response.margin, shapes - margins * _SHAPE_MARGIN])
        room -= np.minimum(room[0], 0.0)
        breached = room < -_ROUNDING
        if not breached.any():
            return 1.0, None
        first = int(breached.any(axis=1).argmax())
        gaps = np.flatnonzero(breached[first])
        before = np.maximum(room[first - 1, gaps], 0.0)
        shares = before / (before - room[first, gaps])
        free = float(times[first - 1] + times[1] * shares.min())
        return free, held_back_by(model.obstacle(int(gaps[shares.argmin()])))


def _arc(start: Floats, velocity: Floats, times: Floats) -> Floats:
    """(times, 3): where a base gets to from the ``start``, at a steady velocity in its own frame."""
    turned = velocity[2] * times
    chord = times * np.sinc(turned / (2 * np.pi)) * np.exp(1j * (start[2] + turned / 2)) * complex(*velocity[:2])
    return np.column_stack([start[0] + chord.real, start[1] + chord.imag, start[2] + turned])
