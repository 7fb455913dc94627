"""What the twin foresees, and the warnings that follow from it. Times are on the timeline."""

import numpy as np
from msgspec import Struct

from twindeck.comms.messages import Finite, Moment, Name, Seconds
from twindeck.comms.phrases import Phrase
from twindeck.twin.arrays import Floats
from twindeck.twin.spec.cell import Task

RISK = "risk"
RISK_LIMIT = "risk.limit"
RISK_NEEDS = "risk.need"
"""How many more successful episodes it takes until there is a limit."""
RISK_VERDICT = "risk.verdict"
"""It is ``ALARM`` for as long as a warning stands."""
RISK_COLUMNS = (RISK, RISK_LIMIT, RISK_NEEDS, RISK_VERDICT)


def is_endless(task: Task | None) -> bool:
    """Whether its episodes are only windows of one run, which forecasts reach across."""
    return task is not None and task.reset == "none" and task.lasts_its_time


class Forecast(Struct, frozen=True, tag=True):
    """One run of the policy in the twin, from the robot's state at ``start`` to ``end``. It was ready at ``time``.

    ``success`` is None if the episode was still going on at ``end``.
    """

    time: Moment
    start: Moment
    end: Moment
    success: bool | None
    missed: tuple[Name, ...]  # criteria
    paths: tuple[tuple[tuple[Finite, Finite, Finite], ...], ...]  # of each tool, or a walker's base, evenly in time

    def ahead_of(self, time: float) -> list[Floats]:
        """What is left of each path, as (points, 3)."""
        share = (time - self.start) / max(self.end - self.start, 1e-6)
        return [np.array(path[max(int(share * (len(path) - 1)), 0) :]).reshape(-1, 3) for path in self.paths]


class EarlyWarning(Struct, frozen=True, tag=True):
    """The risk has passed its limit in the ``episode`` of that number, when the robot's data clock read ``sensed``."""

    time: Moment
    sensed: Seconds
    episode: int
    policy: Name
    risk: Finite
    limit: Finite
    why: Phrase
