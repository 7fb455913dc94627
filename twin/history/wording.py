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


def term_name(term: str) -> Phrase:
    """A reward term that was made from a built-in cell's criterion is named as that is."""
    return CRITERIA.get(term) or verbatim(term)


def criteria_text(criteria: Iterable[str]) -> Phrase:
    return joined(map(criterion_name, criteria))


def episode_missed(number: int, criteria: Iterable[str]) -> Phrase:
    return phrase("episode %1 missed: %2", number, criteria_text(criteria))
