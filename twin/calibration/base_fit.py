"""Fits the servos, delay and trunk of a robot that walks or rolls, to the residual that the ground cannot explain."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import lsq_linear

from twindeck.twin.arrays import Floats, rounded
from twindeck.twin.fidelity.base_comparison import BaseComparison
from twindeck.twin.fidelity.base_parameters import DELAYS, FITTED, BaseParameters
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.physics.base_dynamics import Stature, bearing_joints, trunk_of
from twindeck.twin.physics.floor_friction import FloorFriction
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.calibration import BaseModel, Calibration, Parameter, ServoModel
from twindeck.twin.task.starts import home_pose

_OF_JOINTS = {
    "stiffness": ("servo stiffness", "Nm/rad"),
    "damping": ("servo damping", "Nm·s"),
    "dry": ("dry friction", "Nm"),
    "viscous": ("viscous friction", "Nm·s"),
    "armature": ("armature", "kg·m²"),
}
_LEAST_SHARE = 0.2  # of a stiffness or of the trunk's mass, that one step leaves
_SCALE_DOUBT = 0.015  # of what sets the scale: the measured efforts, or else the stiffness as given
_FIRMLY = 100.0
_SUPPORTED = 0.4  # of the spread that a parameter had before the fit
_EITHER_SIDE = 1.96 * np.array([0, -1, 1])


def as_given(model: Model, found: Calibration) -> Calibration:
    """With the model's own figures for the base and its bearing joints, and the rest as they were ``found``."""
    arm = model.stock
    free = SceneState.of(arm.mjcf).arm
    trunk = trunk_of(free.model, free.base)
    robot = model.cell.robot
    passive = (each[arm.dofs] for each in (arm.model.dof_frictionloss, arm.model.dof_damping, arm.model.dof_armature))
    nothing = np.zeros(len(arm.joints))
    figures = map(rounded, (arm.stiffness, arm.servo_damping, nothing, nothing, *passive))
    stock = ServoModel(robot.delay, robot.feed_forward, True, *figures)
    servos = found.servos or stock
    for name in (*_OF_JOINTS, "backlash", "offset"):
        servos = _with_values(
            servos, name, bearing_joints(arm).tolist(), np.array(getattr(stock, name))[bearing_joints(arm)]
        )
    x, y, z = rounded(free.model.body_ipos[trunk])
    base = BaseModel(float(free.model.body_mass[trunk]), (x, y, z), FloorFriction(free).coefficient, servos.delay)
    return replace(found, servos=servos, base=base)


def _with_values(servos: ServoModel, name: str, joints: Sequence[int], values: Floats) -> ServoModel:
    every = np.array(getattr(servos, name))
    every[joints] = values
    return replace(servos, **{name: rounded(every)})


class BaseFit:
    """Gauss-Newton from ``start``. Each ``measure`` gives every piece's normal equations about the present figures."""

    def __init__(self, model: Model, start: Calibration, pieces: Sequence[BlockRun], *, shared_delay: bool) -> None:
        assert start.servos and start.base
        self._model = model
        self._pieces = pieces
        self._shared_delay = shared_delay
        self._start = start
        self._servos, self._base = start.servos, start.base
        self._joints = bearing_joints(model.stock).tolist()
        stature = Stature.of(model.stock, home_pose(model.cell.task, model.stock))
        self._mass = stature.mass
        self._columns = columns = BaseParameters(model.stock, stature)
        self._spread = columns.uncalibrated_spread()
        self._moved = np.zeros(columns.count)
        self._doubts = self._spread.copy()
        self._grams: Floats = np.zeros((0, columns.count + 1, columns.count + 1))

    @property
    def calibration(self) -> Calibration:
        doubts = {name: rounded(self._doubts[getattr(self._columns, name)]) for name in FITTED}
        servos = replace(self._servos, delay=self._base.delay) if self._shared_delay else self._servos
        return replace(self._start, servos=servos, base=replace(self._base, doubts=doubts))

    @property
    def has_efforts(self) -> bool:
        """And commands too, to hold against them."""
        return any(np.isfinite((run.effort + run.command)[:, self._joints]).any() for run in self._pieces)

    def measure(self) -> None:
        comparison = BaseComparison(self._model.using(self.calibration))
        self._grams = np.zeros((len(self._pieces), *self._grams.shape[1:]))
        for gram, piece in zip(self._grams, self._pieces, strict=True):
            for view in comparison.of(piece):
                if view.comparable and view.residual is not None:
                    gram += view.residual.white.T @ view.residual.white

    def improve(self, used: Sequence[int]) -> None:
        """On those pieces. The intervals are the wider of the posterior's and a jackknife's over them."""
        columns = self._columns
        scales = np.append(self._spread, 1.0)
        grams = self._grams[list(used)] * np.outer(scales, scales)
        whole = grams.sum(axis=0)
        if not self.has_efforts:  # nothing else sets the scale, so the stiffness stays as given on the whole
            weights = np.zeros(len(whole))
            weights[columns.stiffness] = np.diag(whole)[columns.stiffness]
            whole += _FIRMLY * np.outer(weights, weights) / max(weights.sum(), 1.0)
        step = self._spread * self._bounded_step(whole)
        folds = [whole - grams[fold::5].sum(axis=0) for fold in range(min(len(grams), 5))]
        others = [np.linalg.solve(each[:-1, :-1] + np.eye(columns.count), self._pull(each)) for each in folds]
        variance = np.diag(np.linalg.inv(whole[:-1, :-1] + np.eye(columns.count)))
        self._doubts = self._spread * np.sqrt(np.maximum(variance, (len(folds) - 1) * np.var(others, axis=0)))
        self._take(step)

    def _pull(self, gram: Floats) -> Floats:
        """Of the data, and of the prior back towards the model as given."""
        return np.asarray(gram[:-1, -1] - self._moved / self._spread)

    def _bounded_step(self, gram: Floats) -> Floats:
        """In units of the spread. Nothing goes below zero."""
        columns = self._columns
        lowest = np.full(columns.count, -np.inf)
        for name in _OF_JOINTS:
            lowest[getattr(columns, name)] = -self._values(name)
        lowest[columns.stiffness] = _LEAST_SHARE - 1
        lowest[columns.mass] = (_LEAST_SHARE - 1) * self._base.trunk_mass
        lowest[columns.delay.start] = -self._base.delay / DELAYS[0]
        root = np.linalg.cholesky(gram[:-1, :-1] + np.eye(columns.count))
        target = np.linalg.solve(root, self._pull(gram))
        return np.asarray(lsq_linear(root.T, target, (lowest / self._spread, np.inf), method="bvls").x)

    def _take(self, step: Floats) -> None:
        columns = self._columns
        base = self._base
        for name in _OF_JOINTS:
            values = self._values(name)
            change = step[getattr(columns, name)] * (values if name == "stiffness" else 1)
            self._servos = _with_values(self._servos, name, self._joints, np.maximum(values + change, 0))
        mass = base.trunk_mass + step.item(columns.mass.start)
        x, y, z = rounded(base.trunk_centre + np.append(step[columns.moment], 0) / mass)
        delay = min(max(base.delay + step[columns.delay].dot(DELAYS), 0.0), 1.0)
        self._base = replace(base, trunk_mass=round(mass, 5), trunk_centre=(x, y, z), delay=round(float(delay), 6))
        self._moved += step
        # Once the delay is roughly known, its first column is the derivative, and the others only add doubt.
        self._moved[columns.delay] = 0
        self._spread[columns.delay][1:] = self._spread[columns.delay][-1]

    def _values(self, name: str) -> Floats:
        values: Floats = np.array(getattr(self._servos, name))[self._joints]
        return values

    @property
    def parameters(self) -> list[Parameter]:
        columns = self._columns
        supported = (self._doubts < _SUPPORTED * self._spread).tolist()
        doubts = self._doubts.copy()
        doubts[columns.stiffness] = np.hypot(doubts[columns.stiffness], _SCALE_DOUBT)
        doubts[columns.mass] = np.hypot(doubts[columns.mass], _SCALE_DOUBT * self._mass)

        def parameter(name: str, value: float, column: int, scale: float, unit: str, joint: str = "") -> Parameter:
            ends = np.maximum(value + scale * doubts[column] * _EITHER_SIDE, 0)
            return Parameter.of(name, ends, unit, joint, supported[column])

        delay = "delay" if self._shared_delay else "wheels' delay"
        found = [
            parameter(delay, 1000 * self._base.delay, columns.delay.start, 1000 * DELAYS[0], "ms"),
            parameter("trunk mass", self._base.trunk_mass, columns.mass.start, 1, "kg"),
        ]
        for kind, (name, unit) in _OF_JOINTS.items():
            for index, (joint, value) in enumerate(zip(self._joints, self._values(kind).tolist(), strict=True)):
                scale = value if kind == "stiffness" else 1
                column = getattr(columns, kind).start + index
                found.append(parameter(name, value, column, scale, unit, self._model.stock.joints[joint]))
        return found
