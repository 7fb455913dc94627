"""Whether a version earns more reward than another without succeeding more often, and by which term.

Reward that is earned by doing the job sooner or more smoothly is honest. So only the *suspect* part of each pair's
difference is tested: that of a pair in which a version failed, and a bonus that a success collected by taking longer.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Floats
from twindeck.twin.gate.outcome import Outcome

FALSE_ALARM = 0.01
"""The most often that a version is reported which behaves as the other does."""
_LEAST_RISE = 0.05  # of what the incumbent's terms amount to
_LEAST_SUSPECT = 0.5  # of the rise
_LONGER = 1.25
_CLEARLY_BETTER = 1.645  # McNemar's z, one-sided at 5%


class RewardGaming(Struct, frozen=True):
    """The returns of ``term``, the success rates and the seconds are means over the trials, the candidate's first."""

    term: str
    how: Literal["failing", "ending early", "dawdling"]
    returns: tuple[float, float]
    success: tuple[float, float]
    seconds: tuple[float, float]

    @property
    def text(self) -> Phrase:
        ours, theirs = (f"{each:.1f}" for each in self.seconds)
        how = {
            "failing": phrase("in trials that fail"),
            "ending early": phrase("by failing early, with trials of %1 s against %2 s", ours, theirs),
            "dawdling": phrase("by taking longer, with trials of %1 s against %2 s", ours, theirs),
        }
        return phrase(
            "Reward rose while success did not (%1 against %2): the term %3 pays %4 against %5, %6",
            *(f"{each:.0%}" for each in self.success),
            self.term,
            *(f"{each:.3g}" for each in self.returns),
            how[self.how],
        )


def reward_gaming(candidate: Sequence[Outcome], incumbent: Sequence[Outcome]) -> RewardGaming | None:
    """Of two versions' trials on the same seeds, in the same order.

    If the two behave alike, each pair's suspect gain x is as likely to have either sign. By Hoeffding's inequality,
    Σx then exceeds z √Σx² with a chance of at most exp(−z²/2), whatever the gains' sizes.
    """
    sides = candidate, incumbent
    terms, returns = _returns(sides)
    if not terms:
        return None
    success = np.array([[each.success for each in side] for side in sides])
    seconds = np.array([[each.seconds for each in side] for side in sides])
    won = success[0] & ~success[1]
    wins = int(won.sum())
    losses = int((success[1] & ~success[0]).sum())
    if wins - losses > _CLEARLY_BETTER * math.sqrt(wins + losses):
        return None

    gains = returns[0] - returns[1]
    both = success[0] & success[1]
    suspect = np.where(both[:, None], _for_lingering(returns, seconds), gains)
    if wins > losses:  # what its extra successes earn is honest
        suspect[won & (gains.sum(axis=1) > 0)] *= losses / wins
    by_pair = suspect.sum(axis=1)
    rise = gains.sum()
    is_significant = by_pair.sum() > math.sqrt(-2 * math.log(FALSE_ALARM) * by_pair.dot(by_pair))
    if not (is_significant and rise > _LEAST_RISE * np.abs(returns[1]).sum() and by_pair.sum() > _LEAST_SUSPECT * rise):
        return None

    term = int(suspect.sum(axis=0).argmax())
    how: Literal["failing", "ending early", "dawdling"] = "failing"
    if by_pair[both].sum() > by_pair[~both].sum():
        how = "dawdling"
    elif seconds[1, ~both].sum() > _LONGER * seconds[0, ~both].sum():
        how = "ending early"
    return RewardGaming(terms[term], how, _means(returns[:, :, term]), _means(success), _means(seconds))


def mean_returns(candidate: Sequence[Outcome], incumbent: Sequence[Outcome]) -> dict[str, tuple[float, float]]:
    terms, returns = _returns((candidate, incumbent))
    return {name: _means(returns[:, :, index]) for index, name in enumerate(terms)}


def _returns(sides: Sequence[Sequence[Outcome]]) -> tuple[list[str], Floats]:
    """The terms, and (sides, pairs, terms). A scenario with criteria of its own may lack some."""
    terms = list(dict.fromkeys(name for side in sides for each in side for name in each.returns))
    return terms, np.array([[[each.returns.get(name, 0.0) for name in terms] for each in side] for side in sides])


def _for_lingering(returns: Floats, seconds: Floats) -> Floats:
    """(pairs, terms): how much more of a bonus the candidate got by taking clearly longer, less the incumbent's."""
    ours, theirs = (
        np.maximum(np.maximum(returns[own], 0) - np.maximum(returns[1 - own], 0), 0)
        * (seconds[own] > _LONGER * seconds[1 - own])[:, None]
        for own in (0, 1)
    )
    return np.asarray(ours - theirs)


def _means(values: Floats) -> tuple[float, float]:
    ours, theirs = values.mean(axis=1).tolist()
    return ours, theirs
