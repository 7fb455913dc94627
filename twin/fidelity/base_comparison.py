"""The part of the physical layer that is about a base that moves."""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.base_residual import BaseResidual, BaseResiduals
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.fidelity.parking import PinnedBase
from twindeck.twin.physics.footing import Footing
from twindeck.twin.physics.model import Model
from twindeck.twin.task.starts import home_pose

_SECONDS = 0.25  # over which torques and forces are filtered
_LARGEST_FORCE = 0.5  # of its weight, as a prior for where the ground could be supplying any


@dataclass(slots=True)
class BaseView:
    """At a block's end."""

    state: Floats  # NaN if it was not measured
    walks: bool
    limp: bool
    upright: bool  # it stands on its feet or wheels, and on nothing else
    residual: BaseResidual | None
    turn: Floats  # from the frame in which the base is pinned to the world

    @property
    def comparable(self) -> bool:
        return self.upright and not self.limp

    @property
    def sliding(self) -> float:
        """The speed of the foot that bears most, or of the wheel that slides most."""
        if self.residual is None or not self.comparable or not len(self.residual.slides):
            return math.nan
        speeds = np.hypot(*self.residual.slides[:, :2].T)
        return float(speeds[self.residual.forces[:, 2].argmax()] if self.walks else speeds.max())


class BaseComparison:
    def __init__(self, model: Model) -> None:
        self._arm = arm = model.arm
        self.residuals = BaseResiduals(model)
        self._footing = Footing(arm.mjcf, home_pose(model.cell.task, arm), model.cell.safety.of_base)
        columns = self.residuals.parameters
        self._wrench = [*range(columns.force.start, columns.torque.stop), columns.count]
        stature = self.residuals.stature
        self._prior = np.diag((np.repeat([1, stature.height], 3) * _LARGEST_FORCE * stature.weight) ** -2)
        self.pinned = PinnedBase(arm)
        self.forget()

    def forget(self) -> None:
        self._gram = np.zeros((7, 7))
        self._filled = 0.0
        self.unexplained: Floats = np.zeros(len(self.residuals.joints))
        """The filtered torque at each bearing joint, once the ground has taken what it could."""

    def of(self, run: BlockRun) -> list[BaseView]:
        arm = self._arm
        joints = self.residuals.joints
        states = run.base.state[run.ends] if run.base else np.full((len(run.ends), 13), np.nan)
        # A limp joint is told to be where it has just been.
        limp = (run.command[run.ends] == run.position[run.ends - 1])[:, joints].all(axis=1) & (run.spans > 0)
        views = []
        rows = states, filled(run.position[run.ends], arm.rest), (limp & arm.walks).tolist(), self.residuals.of(run)
        for state, position, is_limp, residual in zip(*rows, strict=True):
            known = bool(np.isfinite(state[:7]).all())
            upright = (
                known and self._footing.may_rise(state) and (not arm.walks or self._footing.stands(position, state))
            )
            views.append(BaseView(state, arm.walks, is_limp, upright, residual, self.pinned.turn(state)))
        return views

    def force(self, residual: BaseResidual) -> Floats:
        """On the trunk, that would explain the last moments. Also brings ``unexplained`` up to date."""
        blend = 1 - math.exp(-residual.span / _SECONDS)
        white = residual.white[:, self._wrench]
        self._gram += white.T @ white - blend * self._gram
        self.unexplained += blend * (residual.unexplained - self.unexplained)
        self._filled += blend * (1 - self._filled)  # the first blocks alone would be mostly noise
        return np.asarray(self._filled * np.linalg.solve(self._gram[:6, :6] + self._prior, self._gram[:6, 6])[:3])


def motion_errors(state: Floats, twin: Floats) -> tuple[float, float]:
    """The distance (m) between two bases, and the angle (rad) between their orientations."""
    alike = abs(float(state[3:7].dot(twin[3:7]))) / math.hypot(*state[3:7].tolist())
    return math.dist(state[:3].tolist(), twin[:3].tolist()), 2 * math.acos(min(alike, 1.0))
