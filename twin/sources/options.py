"""How the user wants a robot or a log to be read."""

from dataclasses import dataclass
from pathlib import Path

from twindeck.twin.settings import Settings


@dataclass(frozen=True)
class SourceOptions:
    """What the user gave as ``--robot``, ``--calibration`` and ``--map``."""

    robot: str | None = None
    calibration: Path | None = None
    map: Path | None = None

    def arguments(self) -> list[str]:
        return [f"--{name}={value}" for name, value in vars(self).items() if value]


def recent_logs() -> list[tuple[Path, SourceOptions]]:
    """Those that still exist, each as it was opened."""
    return [
        (
            Path(each.path),
            SourceOptions(each.robot, *(Path(name) if name else None for name in (each.calibration, each.map))),
        )
        for each in Settings.read().recent
        if Path(each.path).exists()
    ]
