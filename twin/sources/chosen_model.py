"""The model and calibration that the user chose, in place of those that a robot or a log brings."""

import msgspec

from twindeck.comms.messages import (
    Asset,
    Description,
    Received,
)
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.joint_matching import described
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration


def load_chosen(options: SourceOptions) -> tuple[Model | None, Calibration | None]:
    model = Model.load(options.robot) if options.robot else None
    return model, Calibration.read(options.calibration) if options.calibration else None


def described_with(description: Description, model: Model | None, calibration: Calibration | None) -> list[Received]:
    *assets, last = described(description, model)
    if calibration is None or not isinstance(last, Description):
        return [*assets, last]
    asset = Asset(calibration.hash, calibration.to_bytes())
    return [*assets, asset, msgspec.structs.replace(last, calibration=asset.hash)]
