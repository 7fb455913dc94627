"""The gate's verdict, and where it needs more trials. A pair is one seed, run by the candidate and by the incumbent.

Each check is a sequential test, whose error rates hold however often it is looked at. While none has failed, those
that are undecided get twice the trials, in their own scenarios only.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from msgspec import Struct

from twindeck.comms.phrases import NOTHING, Phrase, phrase

MARGIN = 0.05
"""The candidate must be less than this much worse over all the scenarios,"""
DROP = 0.3
"""and less than this much worse in each."""
MOST_TRIALS = 320

_MISS = 0.04  # the most often that a check is met by a candidate that is as bad as it looks for
_FALSE_DROP = 0.02  # the most often that an equal candidate fails in any one of the scenarios
_FALSE_SHORTFALL = 0.01  # the most often that a candidate with exactly the success that it needs fails for lack of it
_Z_PASS = 2.33  # one-sided, at each of up to five looks: 5% in all
_Z_FAIL = 2.65  # likewise, 2%
_STAKE = 0.6  # the bets grow fastest near this where outcomes are most random, and 20 ties are enough
_SHORT = 5 / 6  # the share of a needed success rate that is told from the rate itself


@dataclass(frozen=True)
class Paired:
    """One scenario's trials so far: whether the candidate succeeded, and whether the incumbent did."""

    name: str
    pairs: Sequence[tuple[bool, bool]]
    nominal: bool = False
    required: float = 0.0


class Judgement(Struct, frozen=True):
    """``low`` and ``high`` bound the candidate's success less the incumbent's, each with 95% confidence."""

    verdict: Literal["pass", "fail", "inconclusive"]
    reason: str
    difference: float
    low: float
    high: float
    margin: float = MARGIN
    reason_phrase: Phrase | None = None  # what ``reason`` was made from


class _Standing(Enum):
    MET = auto()
    UNDECIDED = auto()
    FAILED = auto()


@dataclass(frozen=True)
class _Check:
    standing: _Standing
    objection: Phrase  # unless it is met
    scenarios: Sequence[Paired]


def judge(scenarios: Sequence[Paired], floor: float, pybullet: Sequence[Paired] = ()) -> Judgement:
    """``floor`` is the success that the nominal scenarios need. PyBullet can only veto a pass."""
    difference, centre, error = _difference(scenarios)
    figures = difference, centre - _Z_PASS * error, centre + _Z_PASS * error

    def judged(verdict: Literal["pass", "fail", "inconclusive"], reason: Phrase) -> Judgement:
        return Judgement(verdict, str(reason), *figures, reason_phrase=reason)

    if unmet := _unmet(_checks(scenarios, floor)):
        failed = unmet[0].standing is _Standing.FAILED
        return judged("fail" if failed else "inconclusive", unmet[0].objection)
    if unmet := _unmet(_comparisons(pybullet)):
        return judged("inconclusive", phrase("on PyBullet %1", unmet[0].objection))
    return judged("pass", phrase("it is not worse by the margin of %1 points", f"{100 * MARGIN:.0f}"))


def trials_wanted(
    scenarios: Sequence[Paired], floor: float, pybullet: Sequence[Paired] = ()
) -> tuple[dict[str, int], dict[str, int]]:
    """How many trials in all each suspect scenario should have: on MuJoCo, and on PyBullet. None, once it is final."""
    if unmet := _unmet(_checks(scenarios, floor)):
        return _doubled(unmet), {}
    return {}, _doubled(_unmet(_comparisons(pybullet)))


def _doubled(unmet: Sequence[_Check]) -> dict[str, int]:
    wanted: dict[str, int] = {}
    for check in unmet:
        fewest = min((len(each.pairs) for each in check.scenarios), default=MOST_TRIALS)
        if check.standing is _Standing.FAILED or fewest >= MOST_TRIALS:
            return {}
        for each in check.scenarios:
            if len(each.pairs) == fewest:
                wanted[each.name] = min(2 * fewest, MOST_TRIALS)
    return wanted


def _unmet(checks: Iterator[_Check]) -> list[_Check]:
    """Those that failed or, if none did, those that are undecided."""
    unmet = [each for each in checks if each.standing is not _Standing.MET]
    return [each for each in unmet if each.standing is _Standing.FAILED] or unmet


def _checks(scenarios: Sequence[Paired], floor: float) -> Iterator[_Check]:
    yield from _comparisons(scenarios)
    yield _reaches(floor, [each for each in scenarios if each.nominal])
    for each in scenarios:
        if each.required:
            yield _reaches(each.required, [each], each.name)


def _comparisons(scenarios: Sequence[Paired]) -> Iterator[_Check]:
    if scenarios:
        yield _within_margin(scenarios)
    for each in scenarios:
        yield _has_not_dropped(each, _FALSE_DROP / len(scenarios))


def _within_margin(scenarios: Sequence[Paired]) -> _Check:
    difference, centre, error = _difference(scenarios)
    if centre - _Z_PASS * error > -MARGIN:
        return _Check(_Standing.MET, NOTHING, scenarios)
    if centre + _Z_FAIL * error < 0:
        return _Check(
            _Standing.FAILED, phrase("it succeeds %1 points less often", f"{-100 * difference:.0f}"), scenarios
        )
    return _Check(_Standing.UNDECIDED, phrase("it could be worse by more than the margin"), scenarios)


def _difference(scenarios: Sequence[Paired]) -> tuple[float, float, float]:
    """As measured, then its interval's centre and standard error.

    Only as many trials count as every scenario has. The rest were run because of their results, and would bias it.
    """
    fewest = min(len(each.pairs) for each in scenarios)
    pairs = [pair for each in scenarios for pair in each.pairs[:fewest]]
    wins, losses = _discordant(pairs)
    # Agresti and Min (2005): half a pair in each cell keeps the interval honest when few pairs differ.
    count = len(pairs) + 2
    error = math.sqrt(wins + losses + 1 - (wins - losses) ** 2 / count) / count
    return (wins - losses) / len(pairs), (wins - losses) / count, error


def _has_not_dropped(scenario: Paired, false_alarm: float) -> _Check:
    """Two bets on each pair's difference d, which is 1, 0 or -1: one that its mean is above -DROP, one below 0.

    Each multiplies its capital by 1 + stake × excess. By Ville's inequality, a wrong bet ever grows to 1/p with a
    chance of at most p, whatever the base rate, and however closely the two policies' outcomes go together.
    """
    differences = [ours - theirs for ours, theirs in scenario.pairs]
    if sum(math.log1p(-_STAKE * each) for each in differences) > -math.log(false_alarm):
        return _Check(_Standing.FAILED, phrase("it is clearly worse in %1", scenario.name), [scenario])
    if sum(math.log1p(_STAKE * (each + DROP)) for each in differences) > -math.log(_MISS):
        return _Check(_Standing.MET, NOTHING, [scenario])
    return _Check(
        _Standing.UNDECIDED, phrase("it could be %1 points worse in %2", f"{100 * DROP:.0f}", scenario.name), [scenario]
    )


def _reaches(needed: float, scenarios: Sequence[Paired], name: str = "") -> _Check:
    """Wald's test of that success rate against a lower one. To meet it, the measured rate must reach it too.

    ``name`` is the scenario's. Without one, they are the nominal scenarios.
    """
    outcomes = [ours for each in scenarios for ours, _ in each.pairs]
    successes = sum(outcomes)
    counts = f"{100 * needed:.4g}%", successes, len(outcomes)
    if name:
        objection = phrase("%1 needs %2, and it has %3 of %4", name, *counts)
    else:
        objection = phrase("the nominal scenarios need %1, and it has %2 of %3", *counts)
    of_failure = math.log((1 - needed) / (1 - _SHORT * needed)) if needed < 1 else -math.inf
    evidence = sum(-math.log(_SHORT) if success else of_failure for success in outcomes)
    if evidence < math.log(_FALSE_SHORTFALL):
        return _Check(_Standing.FAILED, objection, scenarios)
    if evidence > -math.log(_MISS) and successes / len(outcomes) >= needed:
        return _Check(_Standing.MET, NOTHING, scenarios)
    return _Check(_Standing.UNDECIDED, phrase("%1, which does not show it", objection), scenarios)


def _discordant(pairs: Sequence[tuple[bool, bool]]) -> tuple[int, int]:
    return sum(ours and not theirs for ours, theirs in pairs), sum(theirs and not ours for ours, theirs in pairs)
