"""A cell's twin as plain data, which can go to another process or computer, or be kept beside a gate's result."""

import hashlib
import math
from pathlib import Path
from typing import Literal

from msgspec import Struct

from twindeck.twin.errors import InputError
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.policy.registry import Version, register
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.loading import from_json, to_json
from twindeck.twin.task.checking import checked_model


class PackedTwin(Struct, frozen=True):
    cell: str
    mjcf: str
    calibration: bytes = b""
    format: Literal[1] = 1

    @classmethod
    def of(cls, model: Model) -> "PackedTwin":
        if model.cell.task is None:
            raise InputError(f"{model.cell.name} has no task, so no policy can be tried in its twin")
        return cls(to_json(model.cell), model.stock.mjcf, model.calibration.to_bytes() if model.calibration else b"")

    @property
    def hash(self) -> str:
        """Of the model, as a robot's description has it."""
        return hashlib.sha256(self.mjcf.encode()).hexdigest()

    def unpacked(self) -> Model:
        arm = Arm(self.mjcf)
        calibration = Calibration.from_bytes(self.calibration, "it") if self.calibration else None
        return Model(from_json(self.cell), arm, arm).using(calibration)


def open_cell(robot: str, calibration: Path | None = None, time: float = math.inf) -> tuple[Model, list[Version]]:
    """``robot`` may also be a recording, taken as it was at ``time``. The cell's policies join the registry."""
    # Not at the top: the agent's installation deploys through this module, and cannot read recordings.
    from twindeck.twin.logs.parts import labels_of
    from twindeck.twin.logs.recording import Recording

    if Path(robot).is_file() and labels_of(Path(robot)):
        description, assets = Recording(Path(robot)).described(time)
        if not description.model:
            raise InputError(f"{robot} has no model of its robot")
        model = Model.described(description, assets)
        bundles = [assets[each.hash] for each in description.policies if each.hash in assets]
    else:
        model = checked_model(robot)
        bundles = [Path(name).read_bytes() for name in model.cell.policies.bundles]
    if calibration:
        model = model.using(Calibration.read(calibration))
    return model, [register(data) for data in bundles]


def demo_hashes() -> set[str]:
    """Of the demo's policies, which join the registry."""
    _, versions = open_cell("demo")
    return {each.hash for each in versions}
