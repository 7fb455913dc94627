"""A staged release as its four steps, each with how it stands and its evidence, for the window and the terminal."""

from typing import Any, Literal, NamedTuple

import msgspec

from twindeck.comms.events import text_of
from twindeck.comms.phrases import NOTHING, SEMICOLONS, Phrase, joined, phrase
from twindeck.comms.release_texts import headline, line_cell_text, percent, stage_evidence
from twindeck.comms.staged_release import ENDED, HALTING, Stage, StagedRelease

Standing = Literal[
    "to come", "under way", "waiting", "passed", "skipped", "failed", "withdrawn", "halted", "not reached"
]
STANDINGS: dict[Standing, Phrase] = {
    "to come": NOTHING,
    "under way": phrase("● under way"),
    "waiting": phrase("◆ waiting"),
    "passed": phrase("✓ passed"),
    "skipped": phrase("skipped"),
    "failed": phrase("▲ failed"),
    "withdrawn": phrase("withdrawn"),
    "halted": phrase("▲ halted"),
    "not reached": NOTHING,
}
_STEPS: tuple[Stage, ...] = ("shadow", "slow", "probation", "line")
_PLACES: dict[Stage, tuple[int, Standing]] = {
    "shadow": (0, "under way"),
    "ready": (1, "waiting"),
    "starting": (1, "waiting"),
    "slow": (1, "under way"),
    "probation": (2, "under way"),
    "proven": (3, "waiting"),
    "line": (3, "under way"),
    "halted": (3, "halted"),
    "released": (3, "passed"),
}
"""The step that each stage has got to, and how that stands."""


class ReleaseStep(NamedTuple):
    name: Stage
    title: Phrase
    standing: Standing
    evidence: Phrase


def release_steps(release: StagedRelease) -> list[ReleaseStep]:
    slowed = release.speed < 1
    titles = (
        phrase("Shadow"),
        phrase("At %1% speed", percent(release.speed)) if slowed else phrase("Reduced speed"),
        phrase("Probation"),
        phrase("Across the line"),
    )
    reached, standing = _place(release)
    steps = []
    for index, (name, title) in enumerate(zip(_STEPS, titles, strict=True)):
        if name == "slow" and not slowed:
            steps.append(
                ReleaseStep(name, title, "skipped", release.not_slowed.phrase if release.not_slowed else NOTHING)
            )
        elif index < reached:
            steps.append(ReleaseStep(name, title, "passed", stage_evidence(release, name)))
        elif index == reached:
            steps.append(ReleaseStep(name, title, standing, _present_evidence(release)))
        else:
            steps.append(ReleaseStep(name, title, "not reached" if release.stage in ENDED else "to come", NOTHING))
    return steps


def release_content(release: StagedRelease) -> dict[str, Any]:
    """For ``--json``: the robot's record with its sentences in English, and the steps."""
    content: dict[str, Any] = msgspec.to_builtins(release)
    content |= {"why": text_of(release.why), "not_slowed": text_of(release.not_slowed), "text": str(headline(release))}
    content["shadow"]["hindrance"] = text_of(release.shadow.hindrance)
    for fields, cell in zip(content["line"], release.line, strict=True):
        fields["detail"] = str(cell.detail)
    content["steps"] = [
        {"name": each.name, "standing": each.standing, "evidence": str(each.evidence)}
        for each in release_steps(release)
    ]
    return content


def _place(release: StagedRelease) -> tuple[int, Standing]:
    stage = release.ended_in or release.stage
    reached, standing = _PLACES[stage]
    if reached == 1 and release.speed == 1:
        reached = 2
    if release.stage == "failed":
        return (0 if stage == "ready" else reached), "failed"
    if release.stage == "withdrawn":
        return (0 if stage == "ready" else reached), "withdrawn"
    return reached, "waiting" if stage == "line" and not release.line_attended else standing


def _present_evidence(release: StagedRelease) -> Phrase:
    found = stage_evidence(release, release.ended_in or release.stage)
    more = NOTHING
    match release.stage:
        case "shadow":
            more = phrase("it needs %1 s", f"{release.shadow_seconds:g}")
        case "ready":
            return phrase("for an engineer to let it drive")
        case "starting":
            return phrase("for the episode to end")
        case "proven":
            return phrase("for an engineer, if there are other cells")
        case "line" if not release.line_attended:
            more = phrase("no console is taking it further")
        case "line" | "halted":
            more = joined(line_cell_text(each) for each in release.line if each.state in ("probation", *HALTING))
    return joined((found, more), SEMICOLONS)
