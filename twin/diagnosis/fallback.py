"""What watches a limb whenever no learned torque limits do: how it follows its commands, and gross pushes."""

from collections.abc import Iterator

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.diagnosis.gross_contact import GrossContact
from twindeck.twin.diagnosis.limb_watch import LimbWatch
from twindeck.twin.diagnosis.position_watch import PositionWatch
from twindeck.twin.fidelity.blocks import BlockRun
from twindeck.twin.fidelity.residual import Residual
from twindeck.twin.fidelity.tracking import Posture, Postures
from twindeck.twin.physics.model import Model


class FallbackWatch:
    def __init__(self, model: Model, watch: LimbWatch) -> None:
        self.limb = limb = watch.limb
        self._watch = watch
        self._task = model.cell.task
        self._postures = Postures(model, limb)
        self.positions = PositionWatch(model, limb, self._postures.length)
        self.contact = GrossContact(model, limb)

    @property
    def findings(self) -> Iterator[Finding]:
        """But for a lag."""
        if self.contact.finding:
            yield self.contact.finding
        yield from self.positions.findings

    def begin(self, run: BlockRun) -> None:
        """Each of its blocks then goes to ``update``."""
        self._run = run
        self._block = -1
        self._own: list[Posture | None] = []
        self._speeds: Floats | None = None

    def update(
        self, position: Floats, command: Floats, tool: Floats, residual: Residual | None, *, touching: bool
    ) -> None:
        """With the state at the block's end. A limb that is ``touching`` what its task allows may press on it."""
        self._block += 1
        if residual is not None and self._watch.torque is not None and self._watch.torque.watching:
            self.contact.restart()
            self.positions.dismiss()
            return
        at_work = touching or (self._task is not None and self._task.may_press_at(tool.tolist()))
        if residual is None or at_work:
            self.contact.restart()
        else:
            self.contact.update(residual, self._speed())
        self._own = self._own or self._postures.of(self._run)
        posture = self._own[self._block]
        if posture is None or at_work:
            self.positions.pause()
        else:
            self.positions.update(posture, position, command, tool)

    def _speed(self) -> float:
        """Of the quickest joint, from its positions."""
        run = self._run
        if self._speeds is None:
            self._speeds = np.abs(run.position[run.ends] - run.position[run.starts])[:, self.limb.joints].max(axis=1)
        return self._speeds.item(self._block) / run.spans.item(self._block)
