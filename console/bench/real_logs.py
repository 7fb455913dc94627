"""The public logs of real robots, and a calibration fitted on some of them."""

import time
from dataclasses import dataclass
from pathlib import Path

from twindeck.resources import ROOT
from twindeck.twin.calibration.calibrating import calibrate
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions


@dataclass(frozen=True)
class RealRobot:
    folder: Path
    choices: SourceOptions

    def path(self, name: str) -> Path:
        return min(self.folder.glob(f"*{name}*"), default=self.folder / name)

    def log(self, name: str, model: Model) -> JointLog:
        return LogSource(self.path(name), self.choices).table_for(model)

    def fit(self, *names: str) -> tuple[Model, float]:
        """The calibrated model, and the seconds that it took to read the logs, fit, and learn the limits."""
        began = time.perf_counter()
        model, _ = calibrate([self.path(name) for name in names], self.choices, lambda share: None)
        return model, time.perf_counter() - began


def ur10e(data: Path) -> RealRobot:
    return RealRobot(data / "logs/ur10e", SourceOptions("ur10e", map=ROOT / "maps/ur10e.toml"))
