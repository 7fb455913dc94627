"""How the user wants a robot or a log to be read."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Choices:
    """What the user gave as ``--robot``, ``--calibration`` and ``--map``."""

    robot: str | None = None
    calibration: Path | None = None
    map: Path | None = None

    def arguments(self) -> list[str]:
        return [f"--{name}={value}" for name, value in vars(self).items() if value]
