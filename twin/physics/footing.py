"""Whether a walker is on its feet."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.base import tilt_of
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.cell import BaseSafety

_UPRIGHT = np.array([0, 0, 0, 1, 0, 0, 0], float)
_PLUNGING = 4.0  # m/s, after a drop of 0.8 m
_STANDING = 0.8  # of its height at home
_MOST_TILT_TO_RISE = 0.5  # of the tilt that is a fall


class Footing:
    """From the base's orientation and the joints alone, so that it holds on stairs, and without a base position."""

    def __init__(self, mjcf: str, home: Floats, safety: BaseSafety) -> None:
        self._scene = SceneState.of(mjcf)
        self._safety = safety
        self._at_rest = np.zeros_like(home)
        self._home_height = self._height(home, _UPRIGHT)

    def fallen(self, position: Floats, base: Floats) -> bool:
        if self.toppled(base) or base.item(9) < -_PLUNGING:
            return True
        return self._height(position, base) < self._safety.fall_height * self._home_height

    def toppled(self, base: Floats) -> bool:
        return tilt_of(base) > self._safety.fall_tilt

    def may_rise(self, base: Floats) -> bool:
        return tilt_of(base) <= _MOST_TILT_TO_RISE * self._safety.fall_tilt

    def stands(self, position: Floats, base: Floats) -> bool:
        return self._height(position, base) >= _STANDING * self._home_height

    def _height(self, position: Floats, base: Floats) -> float:
        self._scene.place(position, self._at_rest, {}, {}, base)
        return self._scene.base.height() if self._scene.base else 0.0
