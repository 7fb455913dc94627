"""Each reward term in the frames: what a step pays on the robot and in the twin, and how the two stand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.fidelity.metrics import BASE_STATE, Verdict
from twindeck.twin.fidelity.reward_inputs import Need

_PREFIX = "reward."
_PARTS = ("robot", "twin", "verdict", "need")
_NEEDS = {
    Need.EPISODE: phrase("a finished episode"),
    Need.POSITIONS: phrase("the positions of its joints"),
    Need.TORQUES: phrase("joint torques"),
    Need.COMMANDS: phrase("commanded positions"),
    Need.DECISIONS: phrase("policy decisions"),
    Need.SENSOR: phrase("its sensor's readings"),
    Need.OBJECTS: phrase("object poses"),
    Need.OBJECT_SPEEDS: phrase("object velocities"),
    Need.BASE: BASE_STATE,
    Need.NUMBER: phrase("an expression that gives a number"),
    Need.NAMES: phrase("what it reads among the task's objects, or its package installed"),
    Need.TWIN: phrase("the twin's own runs"),
}


@dataclass(frozen=True)
class TermRow:
    """NaN for what is not known. Without a verdict, it says what it ``needs``."""

    name: str
    robot: float
    twin: float
    verdict: Verdict
    needs: Phrase | None


def reward_column(term: str, part: str) -> str:
    return f"{_PREFIX}{term}.{part}"


def reward_columns(term: str) -> list[str]:
    return [reward_column(term, part) for part in _PARTS]


def term_and_part(column: str) -> tuple[str, str] | None:
    """If it is a reward term's column."""
    term, _, part = column.removeprefix(_PREFIX).rpartition(".")
    return (term, part) if column.startswith(_PREFIX) and term and part in _PARTS else None


def term_rows(columns: Sequence[str], value: Callable[[str], float]) -> list[TermRow]:
    """Of the terms that frames with these ``columns`` have, from the ``value`` of each column at one time."""
    names = [term for term, part in filter(None, map(term_and_part, columns)) if part == "need"]
    rows = []
    for name in names:
        robot, twin, code, need = map(value, reward_columns(name))
        verdict = next((each for each in Verdict if each == code), Verdict.NOT_MEASURABLE)
        needs = next((text for each, text in _NEEDS.items() if each == need), _NEEDS[Need.EPISODE])
        rows.append(TermRow(name, robot, twin, verdict, needs if verdict == Verdict.NOT_MEASURABLE else None))
    return rows


def term_value(value: float) -> str:
    return "–" if math.isnan(value) else f"{value + 0.0:.4g}"
