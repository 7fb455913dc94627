"""Which limbs can be taken for a fixed arm, and when."""

import math

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.wheels import Wheels

_CREEPING = 0.03  # m/s at a wheel's rim
_SETTLING_SECONDS = 0.2


def arms_of(arm: Arm) -> tuple[Limb, ...]:
    """Every limb, or none if the robot walks or has only wheels."""
    return () if arm.walks or arm.groups[0].rolls else limbs_of(arm)


class Parking:
    def __init__(self, wheels: Wheels) -> None:
        self._wheels = wheels
        self._rolled_at = -math.inf

    def of(self, time: Floats, velocity: Floats) -> Mask:
        """For each sample, whether the base has stood long enough to have stopped rocking."""
        rolling = (np.abs(velocity[:, self._wheels.joints]) * self._wheels.radii > _CREEPING).any(axis=1)
        rolled_at = np.maximum.accumulate(np.where(rolling, time, self._rolled_at))
        self._rolled_at = rolled_at.item(-1)
        return np.asarray(time - rolled_at > _SETTLING_SECONDS)


class PinnedBase:
    """An arm's kinematics have its base where the model pins it."""

    def __init__(self, arm: Arm) -> None:
        self._place: Floats = np.array(arm.model.body_pos[arm.base])
        self._rotation = rotations.matrix_of(arm.model.body_quat[arm.base])

    def turn(self, state: Floats) -> Floats:
        """From that frame to the world, for a base in this state."""
        return np.asarray(rotations.matrix_of(state[3:7]) @ self._rotation.T)

    def in_the_world(self, state: Floats, point: Floats, rotation: Floats) -> tuple[Floats, Floats]:
        turn = self.turn(state)
        return state[:3] + turn.dot(point - self._place), turn @ rotation
