"""The public logs of real robots, and a calibration fitted on some of them."""

import time
from dataclasses import dataclass
from pathlib import Path

from twindeck.comms.messages import Asset, Description
from twindeck.resources import ROOT
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.calibration.calibrating import calibrate
from twindeck.twin.history.updates import Update
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline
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

    def fit(self, *names: str, learn_residual: bool = False) -> tuple[Model, float]:
        """The calibrated model, and the seconds that it took to read the logs, fit, and learn the limits."""
        began = time.perf_counter()
        paths = [self.path(name) for name in names]
        model, _ = calibrate(paths, self.choices, lambda share: None, learn_residual=learn_residual)
        return model, time.perf_counter() - began


def ur10e(data: Path, folder: str = "ur10e") -> RealRobot:
    return RealRobot(data / "logs" / folder, SourceOptions("ur10e", map=ROOT / "maps/ur10e.toml"))


def updates_from(model: Model, log: JointLog) -> list[Update]:
    pipeline = Pipeline()
    for name, data in model.assets.items():
        pipeline.feed(Asset(name, data))
    pipeline.feed(model.describe(Description("bench", "bench", log.joints)))
    for message in log.messages():
        pipeline.feed(message)
    pipeline.finish()
    return list(pipeline.drain())


def alarms_in(model: Model, log: JointLog) -> list[Alarm]:
    """As ``twindeck check`` would list them."""
    return list({each.number: each for each in updates_from(model, log) if isinstance(each, Alarm)}.values())
