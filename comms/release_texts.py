"""A staged release in words: the same in the audit log, the window and the terminal."""

import math

from twindeck.comms.events import Code, Event
from twindeck.comms.phrases import NOTHING, SEMICOLONS, Phrase, joined, phrase
from twindeck.comms.staged_release import Departure, EpisodeCounts, LineCell, LineState, Stage, StagedRelease

LINE_STATES: dict[LineState, Phrase] = {
    "waiting": phrase("not sent"),
    "probation": phrase("on probation"),
    "passed": phrase("passed"),
    "refused": phrase("refused"),
    "rolled back": phrase("rolled back"),
    "unreachable": phrase("unreachable"),
}


def headline(release: StagedRelease) -> Phrase:
    name = release.version
    headlines: dict[Stage, Phrase] = {
        "shadow": phrase("%1 runs in shadow beside %2", name, release.incumbent),
        "ready": phrase("%1 may drive when an engineer says so", name),
        "starting": phrase("%1 is to drive from the next episode", name),
        "slow": phrase("%1 is tried at %2% speed", name, percent(release.speed)),
        "probation": phrase("%1 is on probation", name),
        "proven": phrase("%1 is released on this cell", name),
        "line": phrase("%1 is going across the line", name),
        "halted": phrase("%1 was halted on its way across the line", name),
        "released": phrase("%1 is released across the line", name),
        "failed": phrase("The release of %1 failed", name),
        "withdrawn": phrase("The release of %1 was withdrawn", name),
    }
    return headlines[release.stage]


def stage_evidence(release: StagedRelease, stage: Stage) -> Phrase:
    """What was found in that stage, after why the release ended there, if it did."""
    found = NOTHING
    if stage in ("shadow", "ready"):
        found = shadow_text(release)
    elif stage == "slow":
        found = counts_event(release.slow).phrase
    elif stage == "probation":
        found = counts_event(release.probation).phrase
    elif stage in ("line", "halted", "released"):
        passed = sum(each.state == "passed" for each in release.line)
        found = phrase("%1 of %2 other cells passed", passed, len(release.line))
    why = release.why.phrase if release.why is not None and stage == release.ended_in else NOTHING
    return found if why == found else joined((why, found), SEMICOLONS)


def shadow_text(release: StagedRelease) -> Phrase:
    shadow = release.shadow
    compared = phrase("nothing has been compared")
    if shadow.seconds:
        share = percent(shadow.differing / shadow.seconds)
        distances = _millimetres(shadow.mean_distance), _millimetres(shadow.largest_distance)
        often = phrase("would have acted otherwise in %1% of %2 s", share, math.floor(shadow.seconds))
        compared = joined((often, phrase("off by %1 mm on average, %2 at most", *distances)), SEMICOLONS)
    missed = phrase("it missed %1 s, for lack of a processor", math.floor(shadow.missed))
    hindrance = shadow.hindrance.phrase if shadow.hindrance else NOTHING
    return joined((hindrance, compared, missed if shadow.missed >= 1 else NOTHING), SEMICOLONS)


def departure_text(departure: Departure) -> Phrase:
    gaps = {
        "rad": phrase("%1°", f"{math.degrees(departure.gap):+.0f}"),
        "m": phrase("%1 mm", f"{1000 * departure.gap:+.0f}"),
        "travel": phrase("more open") if departure.gap > 0 else phrase("more closed"),
    }
    return phrase("off by %1 mm, with %2 %3", _millimetres(departure.distance), departure.joint, gaps[departure.unit])


def counts_event(counts: EpisodeCounts) -> Event:
    judged = counts.successes, counts.successes + counts.failures
    return Code.PROBATION_COUNT_EXCUSED(*judged, counts.excused) if counts.excused else Code.PROBATION_COUNT(*judged)


def line_cell_text(cell: LineCell) -> Phrase:
    return phrase("%1: %2", line_cell_name(cell), joined((LINE_STATES[cell.state], cell.detail)))


def line_cell_name(cell: LineCell) -> str:
    return f"{cell.name} ({cell.address})" if cell.name else cell.address


def percent(share: float) -> str:
    return f"{100 * share:.0f}"


def _millimetres(metres: float) -> str:
    return f"{1000 * metres:.0f}"
