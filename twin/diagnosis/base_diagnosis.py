"""Every watch on a base that walks or rolls."""

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.balance_watch import BalanceWatch
from twindeck.twin.diagnosis.falls import FallWatch
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.slips import SlipWatch
from twindeck.twin.fidelity.base_comparison import BaseView
from twindeck.twin.physics.base_dynamics import Stature
from twindeck.twin.physics.model import Model
from twindeck.twin.task.starts import home_pose

_LEANING = 0.08  # of the robot's weight


class BaseDiagnosis:
    def __init__(self, model: Model) -> None:
        self.balance = BalanceWatch(model)
        self.slips = SlipWatch(model)
        self.falls = FallWatch(model)
        self._most_lean = _LEANING * Stature.of(model.arm, home_pose(model.cell.task, model.arm)).weight

    @property
    def causes(self) -> list[Finding]:
        """All but a fall."""
        return [*self.balance.findings, *filter(None, [self.slips.finding])]

    def update(self, now: float, position: Floats, base: BaseView, lean: float = 0.0) -> None:
        """``lean`` is the force (N) of an arm on what it touches, which unloads the wheels and holds them back."""
        comparable = base.comparable and lean < self._most_lean
        residual = base.residual if comparable else None
        self.balance.update(now, residual)
        if self.balance.pushed:  # that can make a foot slide on any floor
            self.slips.pause()
        elif residual is not None:
            self.slips.update(residual)
        if not comparable:
            self.balance.pause()
            self.slips.pause()
        self.falls.update(now, position, base, self.causes)
