"""Whether one reward term pays otherwise on the robot than in the twin, from episodes that both ran.

No twin is exact, so a gap counts only beyond a tolerance. A wide one holds about zero, and finds what was there from
the start. A narrow one holds about the gap that the run has had so far, and finds a change.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.fidelity.reward_inputs import Need
from twindeck.twin.fidelity.reward_meter import TermValues

_Z_ALARM = 4.0
"""At most one false alarm in 1,000 pairs, while the true gap is within half its tolerance and scatters normally."""
_Z_SUSPECT = 1.5
_Z_ODD = 2.5
_FEWEST = 3  # pairs that show a drift, or its end
_WINDOWS = (1, 2, 3, 4, 6, 8)  # of the newest pairs
_KEPT = 20
_CLOSER_LOOK = 2  # episodes that the twin runs on a suspicion
# Tolerances are shares of the spread of what a step pays, and of its mean.
_WIDE_SPREAD = 0.4
_WIDE_LEVEL = 0.1
_UNCALIBRATED = 1.5
_NARROW_SPREADS = (0.1, 0.4)
_NARROW_LEVEL = 0.08
_CLEARS_BELOW = 0.8
# A few gaps say little of their own scatter, so it starts from a usual one, with the weight of so many. That is
# a share of the spread, for sampling, and a share of how much the twin's episodes differ, for chance.
_USUAL_WEIGHT = 4
_SAMPLING = 0.1
_CHANCE = 0.5


@dataclass(frozen=True)
class _EpisodePair:
    began: float
    robot: TermValues
    twin: TermValues

    @property
    def gap(self) -> float:
        return self.robot.mean - self.twin.mean


@dataclass(frozen=True)
class _GapShift:
    """Of the newest pairs' gap, from a ``reference``. ``z`` is how surely it is more than half the tolerance."""

    beyond: list[_EpisodePair]  # those of them that are past the tolerance
    reference: float
    tolerance: float
    scatter: float
    z: float


class TermDrift:
    """For one term, and one policy."""

    def __init__(self, name: str, *, calibrated: bool) -> None:
        self._name = name
        self._width = 1.0 if calibrated else _UNCALIBRATED
        self._pairs: deque[_EpisodePair] = deque(maxlen=_KEPT)
        self._own: deque[float] = deque(maxlen=_KEPT)
        self._lack: Need | None = Need.EPISODE
        self._shift: _GapShift | None = None
        self._closer_looks = 0
        self.finding: Finding | None = None

    @property
    def is_suspect(self) -> bool:
        return self._closer_looks > 0

    @property
    def need(self) -> Need | None:
        return self._lack or (None if self._pairs else Need.TWIN)

    @property
    def verdict(self) -> Verdict:
        if self.finding is not None:
            return Verdict.ALARM
        if self.need is not None:
            return Verdict.NOT_MEASURABLE
        return Verdict.OK if len(self._pairs) >= _FEWEST else Verdict.COLLECTING

    @property
    def levels(self) -> tuple[float, float]:
        """What a step has lately paid on the robot and in the twin, in the same episodes if there are any."""
        if self._lack is not None:
            return math.nan, math.nan
        if not self._pairs:
            return fmean(list(self._own)[-_FEWEST:]), math.nan
        return _levels(list(self._pairs)[-_FEWEST:])

    def pause(self) -> None:
        """A robot that has stood for long is colder, so its usual gap is learned anew."""
        if self.finding is None:
            self._pairs.clear()

    def screen(self, values: TermValues | Need) -> None:
        """With each episode of the robot. The twin runs only some, and more after one that is unlike those before."""
        self._closer_looks = max(self._closer_looks - 1, 0)
        if isinstance(values, Need):
            self._lack = values
            return
        self._lack = None
        if len(self._own) >= _FEWEST:
            usual = fmean(self._own)
            scatter = math.sqrt(_squares(self._own) / (len(self._own) - 1))
            if abs(values.mean - usual) > _Z_ODD * scatter + _NARROW_SPREADS[0] * values.spread / 2:
                self._closer_looks = _CLOSER_LOOK
        self._own.append(values.mean)

    def compare(self, began: float, robot: TermValues, twin: TermValues) -> None:
        """With an episode that began then, and the twin's run of it."""
        self._pairs.append(_EpisodePair(began, robot, twin))
        if self._shift is not None and self.finding is not None:
            self._follow(self._shift, self.finding)
            return
        shifts = [shift for count in _WINDOWS for shift in self._shifts(count)]
        sure = [each for each in shifts if each.z > _Z_ALARM and len(each.beyond) >= _FEWEST]
        if sure:
            self._shift = shift = max(sure, key=lambda each: len(each.beyond))
            found = Finding(f"reward {self._name}", shift.beyond[0].began, "reward_drift", subject=self._name)
            self.finding = _shown_by(found, shift.beyond)
        elif any(each.z > _Z_SUSPECT for each in shifts):
            self._closer_looks = _CLOSER_LOOK

    def _follow(self, shift: _GapShift, finding: Finding) -> None:
        newest = list(self._pairs)[-_FEWEST:]
        allowed = max(_CLEARS_BELOW * shift.tolerance, shift.scatter)
        if abs(fmean(each.gap for each in newest) - shift.reference) < allowed:
            self._shift = self.finding = None
            self._pairs = deque(newest, _KEPT)
        elif abs(newest[-1].gap - shift.reference) < allowed:
            self._closer_looks = _CLOSER_LOOK
        elif all(abs(each.gap - shift.reference) >= allowed for each in newest):
            self.finding = _shown_by(finding, newest)

    def _shifts(self, count: int) -> Iterator[_GapShift]:
        """Student's test of the newest pairs: against zero, and against those before if they have moved apart."""
        pairs = list(self._pairs)
        if count > len(pairs):
            return
        before = [each.gap for each in pairs[:-count]]
        newest = pairs[-count:]
        gaps = [each.gap for each in newest]
        mean = fmean(gaps)
        usual, wide, narrow = _scales([each.twin for each in pairs], [each.robot for each in newest])
        freedom = _USUAL_WEIGHT + count - 1 + max(len(before) - 1, 0)
        squares = _USUAL_WEIGHT * usual**2 + _squares(gaps) + _squares(before)
        scatter = math.sqrt(squares / freedom)
        tests = [(0.0, self._width * wide, 1 / count)]
        if before and abs(mean) > abs(fmean(before)):
            tests.append((fmean(before), narrow, 1 / count + 1 / len(before)))
        for reference, tolerance, variance in tests:
            size = abs(mean - reference)
            if size > tolerance:
                side = math.copysign(1, mean - reference)
                beyond = [each for each in newest if side * (each.gap - reference) > tolerance]
                t = (size - tolerance / 2) / (scatter * math.sqrt(variance))
                yield _GapShift(beyond, reference, tolerance, scatter, normal_deviate(t, freedom))


def normal_deviate(t: float, freedom: int) -> float:
    """With about the tail that Student's ``t`` has. It is tested against scipy, whose import would stall a monitor."""
    return math.sqrt((freedom - 0.5) * math.log1p(t * t / freedom))


def _scales(twin: Sequence[TermValues], robot: Sequence[TermValues]) -> tuple[float, float, float]:
    """The usual scatter of gaps, and the wide and the narrow tolerance. Neither is finer than sensors are."""
    level = fmean(abs(each.mean) for each in twin)
    within = fmean(fmean(each.spread**2 for each in side) for side in (twin, robot))
    between = _squares([each.mean for each in twin]) / len(twin)
    spread = math.sqrt(within + between) + 1e-6 * level + 1e-12
    resolution = fmean(each.resolution for each in twin)
    least, most = (share * spread for share in _NARROW_SPREADS)
    narrow = max(min(_NARROW_LEVEL * level, most), least, resolution)
    usual = math.hypot(_SAMPLING * spread, _CHANCE * math.sqrt(between))
    return usual, _WIDE_SPREAD * spread + _WIDE_LEVEL * level + resolution, narrow


def _squares(values: Sequence[float]) -> float:
    """About their mean."""
    mean = fmean(values) if values else 0.0
    return sum((each - mean) ** 2 for each in values)


def _levels(pairs: Sequence[_EpisodePair]) -> tuple[float, float]:
    return fmean(each.robot.mean for each in pairs), fmean(each.twin.mean for each in pairs)


def _shown_by(finding: Finding, pairs: Sequence[_EpisodePair]) -> Finding:
    robot, twin = _levels(pairs)
    return replace(finding, estimate=robot - twin, expected=twin, last_shown=pairs[-1].began)
