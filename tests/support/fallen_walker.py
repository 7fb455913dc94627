"""A walker that is pushed over, and the forms in which people log that."""

import functools
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial.transform import Rotation
from small_walker import TASK, scene, trot, write_cell

from twindeck.console.bench.base_state import imu_readings, pushed_over
from twindeck.twin.fidelity.base_track import base_along
from twindeck.twin.logs.base_signals import BASE_STATE, CONTACT
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.imu_mounts import ImuMounts
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.task.checking import checked_model

WALKING = 2.5
_TURNED_IMU = '<site name="imu" pos="0.05 0.02 0.03" euler="3.1416 0 1.5708"/>'
_folder = tempfile.TemporaryDirectory()


@dataclass
class Fall:
    """At 100 Hz. ``imu`` is at the model's own."""

    cell: Path
    model: Model
    log: JointLog
    imu: np.ndarray

    @classmethod
    def simulated(cls, cell, policy):
        model = checked_model(cell)
        log = pushed_over(model, policy, WALKING, 1.5)
        log = log.take(np.arange(0, len(log.time), round(0.01 / log.time[1])))
        return cls(cell, model, log, imu_readings(model, log, ImuMounts(model.arm).usual[0]))

    @property
    def state(self):
        return np.column_stack([self.log.base[name] for name in BASE_STATE])

    @property
    def turn(self):
        return Rotation.from_quat(self.state[:, 3:7], scalar_first=True)

    @property
    def contacts(self):
        return np.column_stack([each for name, each in self.log.base.items() if name.startswith(CONTACT)])

    def table(self, path, columns):
        joints = {name: each for name, each in self.log.columns().items() if name not in self.log.base}
        pl.DataFrame(joints | columns).write_csv(path)
        return path

    def source(self, path, plan=None):
        if plan is not None:
            (path.parent / "map.toml").write_text(f"format = 1\n{plan}")
        return LogSource(path, SourceOptions(str(self.cell), None, plan and path.parent / "map.toml"))

    def read(self, path, plan=None):
        """The base as the twin gets it, and the warnings."""
        source = self.source(path, plan)
        return base_along(source.table_for(self.model), self.model.arm), "\n".join(source.warnings)

    def tilt_errors(self, run):
        known = np.isfinite(run.state[:, 3])
        assert known.mean() > 0.95
        turns = Rotation.from_quat(run.state[known, 3:7], scalar_first=True), self.turn[known]
        ours, true = (each.inv().apply([0, 0, 1]) for each in turns)
        assert true[:, 2].min() < 0.5, "it must fall"
        return np.linalg.norm(ours - true, axis=1)


def named(pattern, axes, values):
    return {pattern.format(axis): column for axis, column in zip(axes, np.asarray(values).T, strict=True)}


@functools.cache
def small_fall():
    """Its IMU is mounted upside down and sideways."""
    cell = write_cell(
        Path(_folder.name),
        TASK.replace("[0.3, 0, 0]", "[0.3, 0, 0.4]"),
        mjcf=scene().replace('<site name="imu"/>', _TURNED_IMU),
    )
    return Fall.simulated(cell, trot())
