"""A push that stands out by any standard, on a limb for which no calibration says what is normal.

The model may lack a tool, its friction or the true direction of gravity. Such errors change only as the limb moves, so
what counts is a sudden change in the force that would explain the torques, against the limb's own weight.
"""

import math

import numpy as np

from twindeck.twin.arrays import Floats, direction_of
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.physics.calibrated import moving_mass
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model

_LEAST_FORCE = 30.0
_AT_REST = 0.2  # of the limb's weight
_IN_MOTION = 0.2  # by which the limit grows, besides twice the force that the model is usually off by
_BRISK = 0.1  # rad/s
_FILTER_SECONDS = 0.04
_USUAL_SECONDS = 1.0
_CONFIRMING_SECONDS = 0.08
_LONGEST_SECONDS = 10.0
"""A force that lasts longer has become the usual."""
_DAMPING = 0.01 * np.eye(3)


class GrossContact:
    def __init__(self, model: Model, limb: Limb) -> None:
        self._limb = limb
        self._least = max(_LEAST_FORCE, _AT_REST * 9.81 * moving_mass(model.stock, limb.joints.item(0)))
        self.finding: Finding | None = None
        self.share = 0.0
        """The newest force, over the least that stands out."""
        self.restart()

    def restart(self) -> None:
        self.finding = None
        self._usual: Floats | None = None
        self._motion = 1.0
        self._misfit = 0.0
        self._above = 0.0

    def update(self, residual: Residual, speed: float) -> None:
        """``speed`` is the quickest joint's."""
        if not (residual.error + residual.expected[self._limb.joints]).round(6).any():
            self.restart()  # the drives are off, and the brakes hold
            return
        if self._usual is None:
            self._usual = self._error = residual.error
        self._error = self._error + (1 - math.exp(-residual.span / _FILTER_SECONDS)) * (residual.error - self._error)
        levers = residual.levers[-1]
        square = levers @ levers.T
        to_force = -np.linalg.solve(square + _DAMPING * (np.trace(square) + 1e-9), levers)
        force = to_force @ (self._error - self._usual)
        size = math.hypot(*force)
        slowly = 1 - math.exp(-residual.span / _USUAL_SECONDS)
        self._motion = max(self._motion * (1 - slowly), min(speed / _BRISK, 1.0))
        self._misfit = max(self._misfit * (1 - slowly / 10), math.hypot(*(to_force @ self._usual)))
        least = self._least + self._motion * (_IN_MOTION * self._least + 2 * self._misfit)
        self.share = size / least
        self._above = self._above + residual.span if size > least * (0.6 if self.finding else 1) else 0.0
        if not self._above:
            self.finding = None
            self._usual = self._usual + slowly * min(1.0, (0.3 / (self.share + 1e-9)) ** 2) * (
                self._error - self._usual
            )
        elif self._above > _LONGEST_SECONDS:
            self.restart()
        elif self._above > _CONFIRMING_SECONDS and (self.finding is None or size > (self.finding.estimate or 0.0)):
            self.finding = Finding(
                f"gross contact {self._limb.name}",
                self.finding.onset if self.finding else residual.time - self._above,
                "collision",
                estimate=size,
                rival="payload" if abs(force[2]) > 0.9 * size else None,
                variant="somewhere",
                group=self._limb.name,
                direction=direction_of(force),
            )
