"""The task layer: does the work get done, and as often as the twin predicts?"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from functools import lru_cache

from twindeck.comms.messages import EpisodeEnded
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.stages import in_order, stages_of

ENOUGH_EPISODES = 20
_DECISIVE = 0.002
_Z = 1.959964


def wilson(successes: int, count: int) -> tuple[float, float]:
    """The 95% Wilson score interval.

    This and the binomial tail below are tested against scipy, whose import would slow every start.
    """
    centre = (successes + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(successes * (count - successes) / count + _Z**2 / 4) / (count + _Z**2)
    return max(0.0, centre - half), min(1.0, centre + half)


@lru_cache(256)
def verdict(successes: int, count: int, limit: float | None) -> Verdict:
    """With few episodes, only a result that a policy at the limit would hardly ever give is an alarm."""
    if not count:
        return Verdict.NOT_MEASURABLE
    if limit is None:
        return Verdict.UNCALIBRATED
    if count >= ENOUGH_EPISODES:
        return Verdict.OK if successes / count >= limit else Verdict.ALARM
    chance = sum(math.comb(count, k) * limit**k * (1 - limit) ** (count - k) for k in range(successes + 1))
    return Verdict.ALARM if chance < _DECISIVE else Verdict.COLLECTING


def stage_rates(task: Task | None, criteria: Mapping[str, tuple[float | None, float | None]]) -> list[Phrase]:
    """Of each stage, among the episodes that got to it. ``criteria`` has the robot's share, and the twin's."""
    rates = []
    for name in stages_of(task):
        robot, twin = ("–" if each is None else f"{each:.0%}" for each in criteria.get(name, (None, None)))
        rates.append(phrase("%1 %2 (twin %3)", name, robot, twin))
    return rates


class SuccessRecord:
    """One policy's most recent episodes, on the robot and in the twin."""

    def __init__(self, length: int) -> None:
        self.robot: deque[EpisodeEnded] = deque(maxlen=length)
        self.twin: deque[EpisodeEnded] = deque(maxlen=length)
        self.total = 0
        self._takeovers: deque[int] = deque(maxlen=length)
        """How many began in each episode. One may last for several."""
        self._new_takeovers = 0

    def add_takeover(self) -> None:
        self._new_takeovers += 1

    def add(self, episode: EpisodeEnded) -> None:
        if episode.criteria:
            self._takeovers.append(self._new_takeovers)
            self._new_takeovers = 0
        if episode.counts:
            self.robot.append(episode)
            self.total += 1

    def metrics(self) -> dict[str, float]:
        takeovers = sum(self._takeovers) + self._new_takeovers
        found = {"interventions": float(takeovers)} if self._takeovers or takeovers else {}
        if self.twin:
            found["twin_success_rate"] = sum(episode.success for episode in self.twin) / len(self.twin)
        if not self.robot:
            return found
        count = len(self.robot)
        durations = [episode.duration for episode in self.robot if episode.success]
        failures = count - len(durations)
        exposure = max(sum(episode.duration for episode in self.robot), 1e-3)
        found["success_low"], found["success_high"] = wilson(len(durations), count)
        found |= {"success_rate": len(durations) / count, "episodes": count, "failure_rate": failures / exposure}
        if durations:
            found["cycle_time"] = sum(durations) / len(durations)
        if failures:
            found["time_between_failures"] = exposure / failures
        return found

    def criteria(self) -> dict[str, tuple[float | None, float | None]]:
        """How often each success criterion was met, on the robot and in the twin."""

        def share(episodes: Sequence[EpisodeEnded], name: str) -> float | None:
            judged = [each.criteria[name] for each in episodes if name in each.criteria]
            return sum(judged) / len(judged) if judged else None

        names = in_order(each.criteria for each in self.robot)
        return {name: (share(self.robot, name), share(self.twin, name)) for name in names}
