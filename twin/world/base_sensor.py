"""How a base that moves is measured."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.world.conditions import Conditions


def uphill_turn(slope: tuple[float, float, float]) -> Floats:
    """The quaternion that tips a level floor, so that it rises by the length of ``slope`` (rad) in its direction."""
    return rotations.quaternion_of_vector(np.array([slope[1], -slope[0], 0.0]))


class BaseSensor:
    """A slope is simulated in the floor's frame, by tilting gravity.

    A walker's state is told against the true vertical, as its IMU has it, with the floor tipped about ``pivot``.
    """

    def __init__(self, conditions: Conditions, walks: bool, pivot: Floats) -> None:
        self.slope = conditions.slope
        self.pivot = pivot
        self._turn = uphill_turn(self.slope) if walks and any(self.slope) else None
        sizes = conditions.base_position_noise, conditions.tilt_noise, conditions.base_speed_noise
        self._noise = np.repeat([*sizes, conditions.gyro_noise], 3)
        self._bias = np.concatenate([np.zeros(3), conditions.tilt_bias, conditions.speed_bias, conditions.gyro_bias])
        self._exact = not (self._noise.any() or self._bias.any())

    def measured(self, state: Floats, random: np.random.Generator) -> Floats:
        if self._turn is not None:
            state = self._tipped(state, self._turn)
        if self._exact:
            return state
        error = self._bias + self._noise * random.standard_normal(12)
        state[:3] += error[:3]
        state[3:7] = rotations.product(state[3:7], rotations.quaternion_of_vector(error[3:6]))
        state[7:] += error[6:]
        return state

    def _tipped(self, state: Floats, turn: Floats) -> Floats:
        matrix = rotations.matrix_of(turn)
        position = self.pivot + matrix.dot(state[:3] - self.pivot)
        return np.concatenate([position, rotations.product(turn, state[3:7]), matrix.dot(state[7:10]), state[10:]])
