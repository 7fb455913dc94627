"""Joint friction: s (coulomb + root √|q̇| + stribeck e^(-|q̇|/vₛ) + load |τ|) + viscous q̇, with s = tanh(q̇/v₀)."""

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.spec.calibration import EffortModel

SLIDING_SPEED = 0.005
"""v₀ until it is fitted: dry friction builds up over about this joint speed (rad/s)."""
STRIBECK_SPEED = 0.03
STUCK_SPEED = 0.02
_BREAKAWAY = 1.25


def terms(velocity: Floats, load: Floats, sliding_speed: float) -> Floats:
    """What each coefficient multiplies, along a new last axis."""
    speed = np.abs(velocity)
    found = np.empty((*velocity.shape, 5))
    found[..., 0] = sign = np.tanh(velocity / sliding_speed)
    found[..., 1] = velocity
    found[..., 2] = sign * np.sqrt(speed)
    found[..., 3] = sign * np.exp(speed / -STRIBECK_SPEED)
    found[..., 4] = sign * np.abs(load)
    return found


def stuck(velocity: Floats) -> Floats:
    """1 at rest, where friction may be anything up to its breakaway value, fading to 0 once the joint slides."""
    return np.array(np.exp(-np.square(velocity / STUCK_SPEED)))


class Friction:
    """For all of an arm's joints. But for a ``limb`` that is ``fitted``, it is the model's own dry and viscous."""

    def __init__(self, arm: Arm, limb: Limb, fitted: EffortModel | None) -> None:
        self._coefficients = np.zeros((len(arm.joints), 5))
        self._sliding_speed = SLIDING_SPEED
        self._coefficients[:, 0] = arm.model.dof_frictionloss[arm.dofs]
        self._coefficients[:, 1] = arm.model.dof_damping[arm.dofs]
        self._warming, self._reference = np.zeros((2, len(arm.joints)))
        if fitted is not None:
            self._coefficients[limb.joints] = fitted.friction
            self._sliding_speed = fitted.sliding_speed
            self._warming[limb.joints] = fitted.warming
            self._reference[limb.joints] = fitted.temperature
        self._creeping = self._coefficients @ terms(np.array(STRIBECK_SPEED), np.zeros(()), SLIDING_SPEED)

    def effort(self, velocity: Floats, load: Floats, temperature: Floats | None = None) -> Floats:
        """``load`` is the effort that the joint passes on to its links."""
        return self.from_terms(self.terms(velocity), load, temperature)

    def sign(self, velocity: Floats) -> Floats:
        return np.tanh(velocity / self._sliding_speed)

    def terms(self, velocity: Floats) -> Floats:
        """For a load of one."""
        return terms(velocity, np.ones(()), self._sliding_speed)

    def from_terms(self, unit_terms: Floats, load: Floats, temperature: Floats | None) -> Floats:
        parts = unit_terms * self._coefficients
        friction = parts[..., :4].sum(axis=-1) + parts[..., 4] * np.abs(load)
        if temperature is not None and self._warming.any():
            friction *= np.clip(1 + self._warming * np.nan_to_num(temperature - self._reference), 0.3, 3.0)
        return np.array(friction)

    def per_load(self, unit_terms: Floats, load: Floats) -> Floats:
        """How much friction comes with each further Nm of load."""
        return np.array(unit_terms[..., 4] * self._coefficients[:, 4] * np.sign(load))

    def hidden(self, velocity: Floats, load: Floats) -> Floats:
        """How much effort each joint could be holding unseen."""
        creeping = self._creeping + self._coefficients[:, 4] * np.abs(load)
        return np.array(np.abs(creeping) * _BREAKAWAY * stuck(velocity))
