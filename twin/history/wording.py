"""Modes and criteria as a reader sees them, in the window and in reports."""

from collections.abc import Iterable

from twindeck.comms.phrases import Phrase, joined, phrase, verbatim

CRITERIA = {
    "in_goal": phrase("in goal"),
    "released": phrase("released"),
    "no_strike": phrase("no strike"),
    "in_time": phrase("in time"),
    "operator": phrase("the operator's mark"),
}


def criterion_name(criterion: str) -> Phrase:
    """A cell's own criteria keep their names."""
    return CRITERIA.get(criterion) or verbatim(criterion.replace("_", " "))


def criteria_text(criteria: Iterable[str]) -> Phrase:
    return joined(map(criterion_name, criteria))


def episode_missed(number: int, criteria: Iterable[str]) -> Phrase:
    return phrase("episode %1 missed: %2", number, criteria_text(criteria))
