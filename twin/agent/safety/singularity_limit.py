"""Turns a tool twist into joint speeds, which stay bounded near a singularity."""

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.kinematics import solved

_TURN_AS_METRES = np.array([1, 1, 1, 0.3, 0.3, 0.3])
_SINGULAR = 0.05  # m/rad
_MOST_DAMPING = 0.02  # m/rad
_SLOWEST, _WORTH_TELLING = 0.25, 0.85


class SingularityLimit:
    """Damped least squares. With J = U S Vᵀ, and the health h = min(1, smallest singular value / 0.05 m/rad):

    v = max(h, 0.25) V S (S² + λ²)⁻¹ Uᵀ twist,  λ² = (1 − h²) (0.02 m/rad)².

    A turn of 1 rad counts as 0.3 m.
    """

    def joint_speeds(self, jacobian: Floats, twist: Floats, clips: list[Event]) -> Floats:
        weighted, wanted = jacobian * _TURN_AS_METRES[:, None], twist * _TURN_AS_METRES
        if (exact := solved(weighted, wanted, _SINGULAR)) is not None:
            return exact
        left, values, right = np.linalg.svd(weighted, full_matrices=False)
        health = min(1.0, float(values[-1]) / _SINGULAR)
        if health < _WORTH_TELLING:
            clips.append(Code.NEAR_SINGULARITY())
        damping = (1 - health**2) * _MOST_DAMPING**2 + 1e-12
        speeds: Floats = max(health, _SLOWEST) * (values / (values**2 + damping) * (wanted @ left)) @ right
        return speeds
