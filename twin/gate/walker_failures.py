"""Which stretch of a walker's log is run again. Its windows begin anywhere in the gait, and so they do not decide."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import Decision
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt
from twindeck.twin.spec.cell import Task
from twindeck.twin.task.criteria import NO_FALL
from twindeck.twin.world.scenario import Scenario

_LEAD_IN = 3.0  # s before a failure, so that it begins before all is lost
_BEFORE_ONSET = 0.3  # s
_OLDEST_ONSET = 10.0  # s before the failure
_LONGEST = 12.0  # s after a chosen moment, within which a failure belongs to it
_GRACE = 5.0  # s; the twin does not fall on the very same step
_SETTLED = 0.03  # s after it was put on its feet, by when its policy has acted
_MOST_CHANGES = 50  # of the command, which is what an expression has room for


@dataclass(frozen=True)
class WalkerFailure:
    """From ``start`` to ``end`` on the timeline. ``episode`` is that of a task which has to be done, if it drove."""

    start: float
    end: float
    failed: bool
    fell: bool
    episode: EpisodeAt | None

    @classmethod
    def found(cls, store: Store, task: Task, since: float, *, chosen: bool) -> "WalkerFailure":
        """The first fall ``since`` then, or else the first failure. It starts then if that moment was ``chosen``."""
        until = since + _LONGEST if chosen else math.inf
        failures = [each for each in store.episodes if each.episode.failed]
        falls = [each.time for each in failures if each.episode.criteria.get(NO_FALL) is False]
        falls += [each.raised for each in store.alarms.values() if each.cause == "fall"]
        falls = [time for time in falls if since - 1e-3 <= time <= until]
        times = falls or [each.time for each in failures if since - 1e-3 <= each.time <= until]
        end = min(times, default=min(since + _LONGEST, store.end))
        start = since if chosen else _lead_in(store, end)
        moment = since if chosen else end - 0.1
        episode = next((each for each in store.episodes if each.start <= moment < each.time), None)
        if episode is not None and task.reset != "none" and not chosen:  # a simulated robot was put there
            start = max(start, episode.start + _SETTLED)
        if episode is None or task.lasts_its_time or not episode.episode.counts:
            return cls(start, end, bool(times), bool(falls), None)
        start = since if chosen else max(start, episode.start + _SETTLED)
        failed = episode.episode.failed
        return cls(start, episode.time, failed, failed and bool(falls), episode)

    def commanded(self, scenario: Scenario, decisions: Sequence[tuple[float, Decision]]) -> Scenario:
        """With the recorded commands in place of the task's, and judged only by a fall if there was one."""
        if self.episode is not None:
            return scenario
        told = [(time - self.start, each.velocity_command) for time, each in decisions if each.velocity_command]
        seconds = round(min(self.end - self.start + _GRACE, 600), 1)
        return replace(scenario, command=_schedule(told), criteria={} if self.fell else None, time_budget=seconds)


def _lead_in(store: Store, end: float) -> float:
    onsets = [each.time for each in store.alarms.values() if end - _OLDEST_ONSET < each.time < end]
    start = min([end - _LEAD_IN, *(onset - _BEFORE_ONSET for onset in onsets)])
    on_its_feet = [
        after.time
        for before, after in pairwise(store.statuses)
        if after.time < end and before.status.stance != "balance" == after.status.stance
    ]
    return min(max(start, *(time + _SETTLED for time in (store.start, *on_its_feet))), end)


def _schedule(told: Sequence[tuple[float, Sequence[float]]]) -> str:
    """The commands from time zero on. Small changes are left out, as far as is needed to keep it short."""
    told = told[max(sum(time <= 0 for time, _ in told) - 1, 0) :]
    tolerance = 0.005
    while True:
        kept = list(told[:1])
        for time, command in told:
            if np.abs(np.subtract(command, kept[-1][1])).max() > tolerance and time > max(kept[-1][0], 0) + 0.011:
                kept.append((time, command))
        if len(kept) <= _MOST_CHANGES:
            break
        tolerance *= 2
    values = [str([round(each, 3) for each in command]) for _, command in kept]
    if len(values) < 2:
        return "".join(values)
    return f"schedule({[round(max(time, 0), 2) for time, _ in kept]}, {', '.join(values)})"
