"""The gate's verdict, and where it needs more trials. A pair is one seed, run by the candidate and by the incumbent.

Each check is a sequential test, whose error rates hold at whichever look it is decided. While none has failed, those
that are undecided get more trials, in their own scenarios only.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from msgspec import Struct

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.twin.agent.gate_check import FEWEST_TRIALS

MARGIN = 0.05
"""The candidate must be less than this much worse over all the scenarios,"""
DROP = 0.3
"""and less than this much worse in each."""
FIRST_TRIALS = 2
MOST_TRIALS = 320

_LOOKS = (4, 8, 10, 11, 16, FEWEST_TRIALS)  # trials of a scenario, which double from there; 11 ties rule out a drop
_FEWEST_TO_PASS = 8
_MISS = 0.04  # the most often that a check is met by a candidate that is as bad as it looks for
_FALSE_DROP = 0.02  # the most often that an equal candidate fails in any one of the scenarios
_FALSE_SHORTFALL = 0.01  # the most often that a candidate with exactly the success that it needs fails for lack of it
_Z_PASS = 2.33  # one-sided, at each of up to five looks: 5% in all
_Z_FAIL = 2.65  # likewise, 2%
_EARLY_ERROR = 0.005  # of either kind, in all the looks before those, which have too few pairs for a normal law
_STAKE = 0.6  # the bets grow fastest near this where outcomes are most random
_SHORT = 5 / 6  # the share of a needed success rate that is told from the rate itself


@dataclass(frozen=True)
class Paired:
    """One scenario's trials so far: whether the candidate succeeded, and whether the incumbent did."""

    name: str
    pairs: Sequence[tuple[bool, bool]]
    nominal: bool = False
    required: float = 0.0


class Judgement(Struct, frozen=True):
    """``low`` and ``high`` bound the candidate's success less the incumbent's, each with 95% confidence.

    ``unfinished`` are the scenarios that still needed trials when a failure ended the gate.
    """

    verdict: Literal["pass", "fail", "inconclusive"]
    reason: str
    difference: float
    low: float
    high: float
    margin: float = MARGIN
    reason_phrase: Phrase | None = None  # what ``reason`` was made from
    unfinished: tuple[str, ...] = ()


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
    difference, centre, error = _difference(_balanced(scenarios))
    figures = difference, max(centre - _Z_PASS * error, -1.0), min(centre + _Z_PASS * error, 1.0)

    def judged(verdict: Literal["pass", "fail", "inconclusive"], reason: Phrase) -> Judgement:
        unfinished = _unfinished(scenarios, floor) if verdict == "fail" else ()
        return Judgement(verdict, str(reason), *figures, reason_phrase=reason, unfinished=unfinished)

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
        return _raised(unmet), {}
    return {}, _raised(_unmet(_comparisons(pybullet)))


def _raised(unmet: Sequence[_Check]) -> dict[str, int]:
    wanted: dict[str, int] = {}
    for check in unmet:
        fewest = min((len(each.pairs) for each in check.scenarios), default=MOST_TRIALS)
        if check.standing is _Standing.FAILED or fewest >= MOST_TRIALS:
            return {}
        for each in check.scenarios:
            if len(each.pairs) == fewest:
                wanted[each.name] = next((look for look in _LOOKS if look > fewest), min(2 * fewest, MOST_TRIALS))
    return wanted


def _unfinished(scenarios: Sequence[Paired], floor: float) -> tuple[str, ...]:
    undecided = [check for check in _checks(scenarios, floor) if check.standing is _Standing.UNDECIDED]
    names = {each.name for check in undecided for each in check.scenarios}
    return tuple(each.name for each in scenarios if each.name in names)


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
    pairs = _balanced(scenarios)
    difference, centre, error = _difference(pairs)
    if len(pairs) >= FEWEST_TRIALS * len(scenarios):
        is_within = centre - _Z_PASS * error > -MARGIN
        is_worse = centre + _Z_FAIL * error < 0
    else:
        is_within = len(pairs) >= _FEWEST_TO_PASS * len(scenarios) and _rules_out(MARGIN, pairs, _EARLY_ERROR)
        is_worse = _shows_worse(pairs, _EARLY_ERROR)
    if is_within:
        return _Check(_Standing.MET, NOTHING, scenarios)
    if is_worse:
        return _Check(
            _Standing.FAILED, phrase("it succeeds %1 points less often", f"{-100 * difference:.0f}"), scenarios
        )
    return _Check(_Standing.UNDECIDED, phrase("it could be worse by more than the margin"), scenarios)


def _balanced(scenarios: Sequence[Paired]) -> list[tuple[bool, bool]]:
    """As many trials as every scenario has. The rest were run because of their results, and would bias the whole."""
    fewest = min(len(each.pairs) for each in scenarios)
    return [pair for each in scenarios for pair in each.pairs[:fewest]]


def _difference(pairs: Sequence[tuple[bool, bool]]) -> tuple[float, float, float]:
    """As measured, then its interval's centre and standard error."""
    wins, losses = _discordant(pairs)
    # Agresti and Min (2005): half a pair in each cell keeps the interval honest when few pairs differ.
    count = len(pairs) + 2
    error = math.sqrt(wins + losses + 1 - (wins - losses) ** 2 / count) / count
    return (wins - losses) / len(pairs), (wins - losses) / count, error


def _has_not_dropped(scenario: Paired, false_alarm: float) -> _Check:
    if _shows_worse(scenario.pairs, false_alarm):
        return _Check(_Standing.FAILED, phrase("it is clearly worse in %1", scenario.name), [scenario])
    if _rules_out(DROP, scenario.pairs, _MISS):
        return _Check(_Standing.MET, NOTHING, [scenario])
    return _Check(
        _Standing.UNDECIDED, phrase("it could be %1 points worse in %2", f"{100 * DROP:.0f}", scenario.name), [scenario]
    )


def _shows_worse(pairs: Sequence[tuple[bool, bool]], false_alarm: float) -> bool:
    """A bet that the mean of each pair's difference d, which is 1, 0 or -1, is below 0.

    Each pair multiplies its capital by 1 + stake × excess. By Ville's inequality, a wrong bet ever grows to 1/p with a
    chance of at most p, whatever the base rate, and however closely the two policies' outcomes go together. That holds
    for as many pairs of each of several scenarios too, since a product is at most its factors' mean to their power.
    """
    wins, losses = _discordant(pairs)
    return wins * math.log1p(-_STAKE) + losses * math.log1p(_STAKE) > -math.log(false_alarm)


def _rules_out(shortfall: float, pairs: Sequence[tuple[bool, bool]], miss: float) -> bool:
    """Two such bets that the mean of d is above -``shortfall``, each with half of the chance of a ``miss``.

    The second stakes all that it has. It is the sooner won by a candidate that never loses, and is gone with one loss.
    """
    wins, losses = _discordant(pairs)
    counts = {1: wins, 0: len(pairs) - wins - losses, -1: losses}
    steady = sum(count * math.log1p(_STAKE * (difference + shortfall)) for difference, count in counts.items())
    all_in = -math.inf if losses else wins * math.log(2) - len(pairs) * math.log1p(-shortfall)
    return max(steady, all_in) > -math.log(miss / 2)


def _reaches(needed: float, scenarios: Sequence[Paired], name: str = "") -> _Check:
    """Wald's test of that success rate against a lower one. To meet it, the measured rate must reach it too,
    in as many trials as a robot asks for.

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
    if evidence > -math.log(_MISS) and len(outcomes) >= FEWEST_TRIALS and successes / len(outcomes) >= needed:
        return _Check(_Standing.MET, NOTHING, scenarios)
    return _Check(_Standing.UNDECIDED, phrase("%1, which does not show it", objection), scenarios)


def _discordant(pairs: Sequence[tuple[bool, bool]]) -> tuple[int, int]:
    differences = [ours - theirs for ours, theirs in pairs]
    return differences.count(1), differences.count(-1)
