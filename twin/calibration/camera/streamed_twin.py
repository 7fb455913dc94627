"""A twin as a window knows it from a robot's stream, in a file that a job can be given as its ``--robot``."""

from pathlib import Path

import msgspec

from twindeck.twin.errors import InputError
from twindeck.twin.history.updates import Layout
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.loading import from_json

TWIN_SUFFIX = ".twin"


class _StreamedTwin(msgspec.Struct, frozen=True):
    format: int
    cell: str
    mjcf: str  # with the calibration already written into it
    calibration: Calibration | None


def write_twin(layout: Layout, path: Path) -> None:
    path.write_bytes(msgspec.json.encode(_StreamedTwin(1, layout.description.cell, layout.mjcf, layout.calibration)))


def read_twin(path: Path) -> Model:
    try:
        twin = msgspec.json.decode(path.read_bytes(), type=_StreamedTwin)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a twin that the window saved: {error}") from error
    arm = Arm(twin.mjcf)
    return Model(from_json(twin.cell), arm, arm, twin.calibration)
