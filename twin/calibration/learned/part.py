"""One thing that was tried beyond the physics, with how it did on data that it had not seen."""

from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.spec.calibration import (
    MAX_CALIBRATION_BYTES,
    PHYSICS_ALONE,
    Calibration,
    Parameter,
    Score,
    ServoModel,
)
from twindeck.twin.spec.calibration_residual import JointFriction, LearnedResidual, Surface
from twindeck.twin.spec.calibration_text import noted

_LIMIT_BYTES = 200
"""That each joint's limits will take. The rest of them take as much as twenty joints'."""


class ResidualPart(NamedTuple):
    """It holds friction or a surface only if that is to be kept."""

    name: Phrase
    unit: str
    physics_error: float
    learned_error: float
    friction: tuple[JointFriction, ...] = ()
    surfaces: tuple[Surface, ...] = ()
    servos: ServoModel | None = None  # that were fitted with the friction
    parameters: tuple[Parameter, ...] = ()  # theirs

    def added_to(self, found: Calibration) -> Calibration:
        added = self._added_to(found)
        if len(added.to_bytes()) + _LIMIT_BYTES * (len(found.joints) + 20) > MAX_CALIBRATION_BYTES:
            return noted(found, phrase("A residual is left out: a calibration has no room for one of so many joints."))
        return added

    def _added_to(self, found: Calibration) -> Calibration:
        kept = bool(self.friction or self.surfaces)
        score = Score(str(self.name), self.unit, self.learned_error, {PHYSICS_ALONE: self.physics_error}, kept)
        before = found.residual or LearnedResidual(1)
        residual = LearnedResidual(1, before.friction + self.friction, before.surfaces + self.surfaces)
        parameters = {(each.name, each.joint): each for each in (*found.parameters, *self.parameters)}
        return replace(
            found,
            servos=self.servos or found.servos,
            parameters=tuple(parameters.values()),
            scores=(*found.scores, score),
            residual=residual if residual.joints else UNSET,
        )
