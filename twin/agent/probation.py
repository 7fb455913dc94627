"""Wald's sequential test on a new policy's episodes. A few failures that a physical fault may explain are excused."""

import math
from collections.abc import Collection, Iterable
from typing import Literal

from msgspec.structs import replace

from twindeck.comms.events import Event
from twindeck.comms.messages import EpisodeEnded
from twindeck.comms.release_texts import counts_event
from twindeck.comms.staged_release import EpisodeCounts
from twindeck.twin.agent.state_file import ProbationRecord

WORSE_BY = 0.3
"""The test tells a success rate at the cell's limit from one that is this share lower."""
FEWEST, MOST = 20, 200
MOST_EXCUSED = 8
_FALSE_ROLLBACK, _MISS = 0.005, 0.05
_FOUND_LATE = 15.0

Ruling = Literal["", "passed", "failed", "out of excuses"]


def sequential_verdict(successes: int, failures: int, limit: float, fewest: int = FEWEST) -> Ruling:
    worse = limit * (1 - WORSE_BY)
    evidence = successes * math.log(worse / limit) + failures * math.log((1 - worse) / (1 - limit))
    if evidence >= math.log((1 - _MISS) / _FALSE_ROLLBACK):
        return "failed"
    sound = successes + failures >= fewest and evidence <= math.log(_MISS / (1 - _FALSE_ROLLBACK))
    return "passed" if sound or successes + failures >= MOST else ""


class Probation:
    """An excused failure does not count towards a rollback. It does count against passing."""

    def __init__(self, record: ProbationRecord) -> None:
        self.record = record
        self._failed_at: list[float] = []

    @property
    def counts(self) -> EpisodeCounts:
        return EpisodeCounts(self.record.successes, self.record.failures, self.record.excused)

    @property
    def standing(self) -> Event:
        return counts_event(self.counts)

    def count_held(self) -> Ruling:
        """Nobody knows how an episode that was held on a warning would have ended, so it is excused."""
        self.record = replace(self.record, excused=self.record.excused + 1)
        return "out of excuses" if self.record.excused >= MOST_EXCUSED else ""

    def count(self, episode: EpisodeEnded, limit: float, *, faulty: bool, fewest: int = FEWEST) -> Ruling:
        """``faulty`` is whether the robot had a fault during the episode."""
        if episode.success:
            self.record = replace(self.record, successes=self.record.successes + 1)
        else:
            self.record = replace(self.record, failures=self.record.failures + 1)
            self._failed_at.append(episode.time)
        excused = self._excuse(episode.time) if faulty else 0
        record = self.record
        if sequential_verdict(record.successes, record.failures, limit) == "failed":
            return "failed"
        if excused and record.excused >= MOST_EXCUSED:
            return "out of excuses"
        passed = sequential_verdict(record.successes, record.failures + record.excused, limit, fewest) == "passed"
        return "passed" if passed else ""

    def _excuse(self, now: float) -> int:
        """Also the failures just before, since a fault takes a while to show."""
        count = sum(time >= now - _FOUND_LATE for time in self._failed_at)
        self._failed_at.clear()
        self.record = replace(self.record, failures=self.record.failures - count, excused=self.record.excused + count)
        return count


class Probations:
    """One for each version that was deployed and is undecided. It goes on whenever that version is active again."""

    def __init__(self, records: Iterable[ProbationRecord]) -> None:
        self._open = {record.version: Probation(record) for record in records}

    @property
    def records(self) -> tuple[ProbationRecord, ...]:
        return tuple(probation.record for probation in self._open.values())

    def of(self, version: str) -> Probation | None:
        return self._open.get(version)

    def begin(self, version: str) -> None:
        self._open.setdefault(version, Probation(ProbationRecord(version)))

    def begin_afresh(self, version: str) -> None:
        self._open[version] = Probation(ProbationRecord(version))

    def end(self, version: str) -> None:
        del self._open[version]

    def keep_only(self, versions: Collection[str]) -> None:
        self._open = {version: probation for version, probation in self._open.items() if version in versions}
