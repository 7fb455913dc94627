"""A fall, from the base's orientation and the joints alone. It needs no calibration."""

import math
from collections.abc import Iterable

from twindeck.comms.events import Code
from twindeck.comms.messages import Status
from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.base_comparison import BaseView
from twindeck.twin.physics.base import tilt_of
from twindeck.twin.physics.base_dynamics import Stature
from twindeck.twin.physics.footing import Footing
from twindeck.twin.physics.model import Model
from twindeck.twin.task.starts import home_pose

_LIMP_SECONDS = 0.1  # the robot goes limp on a fall by itself, and may see it that much sooner
_QUICK = 4.0  # times the stature's seconds: a robot that takes longer from standing to lying has lain down
_RECENT_SECONDS = 4.0  # within which a cause that is over may still have brought it down


class FallWatch:
    """It takes the agent's own measure of a fall. A robot that was made limp, or that lies down, has not fallen."""

    def __init__(self, model: Model) -> None:
        self._walks = model.arm.walks
        home = home_pose(model.cell.task, model.arm)
        self._footing = Footing(model.arm.mjcf, home, model.cell.safety.of_base)
        self._quick = _QUICK * Stature.of(model.arm, home).seconds
        self._causes: dict[str, tuple[float, Finding]] = {}
        self.finding: Finding | None = None
        self._told = False
        self.restart()

    def restart(self) -> None:
        self._stood_at = self._driven_at = -math.inf
        self._may_fall = False

    def update(self, now: float, position: Floats, base: BaseView, others: Iterable[Finding]) -> None:
        """``others`` are the findings that stand now."""
        self._causes |= {each.source: (now, each) for each in others}
        if not base.limp:
            self._driven_at = now
        if base.comparable:
            self._stood_at = now
            self._may_fall = True
            self.finding = None
        elif self._may_fall and now - self._driven_at < _LIMP_SECONDS and not math.isnan(base.state[:7].sum()):
            sank = self._walks and now - self._stood_at < self._quick and self._footing.fallen(position, base.state)
            if sank or self._footing.toppled(base.state):
                self._fall(now, tilt_of(base.state))

    def told(self, now: float, status: Status) -> None:
        """A fall that the robot has stopped for is one, however slow it was."""
        fallen = status.events.reason is not None and status.events.reason.code is Code.FALLEN
        if fallen and not self._told:
            self._fall(now, None)
        self._told = fallen

    def _fall(self, now: float, tilt: float | None) -> None:
        """What went before it is the cause that began last."""
        if not self._may_fall:
            return
        self._may_fall = False
        recent = [each for seen, each in self._causes.values() if now - seen < _RECENT_SECONDS]
        after = max(recent, key=lambda each: each.onset, default=None)
        self._causes = {}
        self.finding = Finding("fall", now, "fall", estimate=tilt and math.degrees(tilt), after=after)
