"""The paired non-inferiority test. Each pair is one seed of one scenario, run by candidate and incumbent."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

MARGIN = 0.05
_Z_PASS, _Z_FAIL = 1.645, 2.054  # one-sided, at 5% and at 2%
_ANY_SCENARIO = 0.02
Pairs = Sequence[tuple[bool, bool]]


class Judgement(Struct, frozen=True):
    """``low`` and ``high`` bound the candidate's success less the incumbent's, each with 95% confidence."""

    verdict: Literal["pass", "fail", "inconclusive"]
    reason: str
    difference: float
    low: float
    high: float
    margin: float = MARGIN


def judge(scenarios: Mapping[str, Pairs], required: Mapping[str, float]) -> Judgement:
    """An equally good candidate fails at most 4% of the time: 2% overall, and 2% over all the scenarios."""
    pairs = [pair for each in scenarios.values() for pair in each]
    wins, losses = _discordant(pairs)
    # Agresti and Min (2005): half a pair in each cell keeps the interval honest when few pairs differ.
    count = len(pairs) + 2
    centre, error = (wins - losses) / count, math.sqrt(wins + losses + 1 - (wins - losses) ** 2 / count) / count
    figures = (wins - losses) / len(pairs), centre - _Z_PASS * error, centre + _Z_PASS * error
    if centre - _Z_PASS * error <= -MARGIN and centre + _Z_FAIL * error < 0:
        return Judgement("fail", f"it succeeds {-100 * figures[0]:.0f} points less often", *figures)
    for name, own in scenarios.items():
        successes = sum(candidate for candidate, _ in own)
        if _chance_of_so_many_losses(*_discordant(own)) < _ANY_SCENARIO / len(scenarios):
            return Judgement("fail", f"it is clearly worse in {name}", *figures)
        if successes < required.get(name, 0.0) * len(own) - 1e-9:
            return Judgement(
                "fail", f"{name} needs {required[name]:.0%}, and it has {successes} of {len(own)}", *figures
            )
    if centre - _Z_PASS * error <= -MARGIN:
        return Judgement("inconclusive", "it could be worse by more than the margin: run more trials", *figures)
    return Judgement("pass", f"it is not worse by the margin of {100 * MARGIN:.0f} points", *figures)


def _discordant(pairs: Pairs) -> tuple[int, int]:
    return sum(ours and not theirs for ours, theirs in pairs), sum(theirs and not ours for ours, theirs in pairs)


def _chance_of_so_many_losses(wins: int, losses: int) -> float:
    """McNemar's exact test, one-sided."""
    return float(sum(math.comb(wins + losses, count) for count in range(wins + 1)) / 2 ** (wins + losses))
