"""Every watch on a base that walks or rolls."""

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.balance_watch import BalanceWatch
from twindeck.twin.diagnosis.falls import FallWatch
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.slips import SlipWatch
from twindeck.twin.fidelity.base_comparison import BaseView
from twindeck.twin.physics.model import Model


class BaseDiagnosis:
    def __init__(self, model: Model) -> None:
        self.balance = BalanceWatch(model)
        self.slips = SlipWatch(model)
        self.falls = FallWatch(model)

    @property
    def causes(self) -> list[Finding]:
        """All but a fall."""
        return [*self.balance.findings, *filter(None, [self.slips.finding])]

    def update(self, now: float, position: Floats, base: BaseView) -> None:
        residual = base.residual if base.comparable else None
        self.balance.update(now, residual)
        if self.balance.pushed:  # that can make a foot slide on any floor
            self.slips.pause()
        elif residual is not None:
            self.slips.update(residual)
        if not base.comparable:
            self.balance.pause()
            self.slips.pause()
        self.falls.update(now, position, base, self.causes)
