"""The shift's counts, the cell's inputs and the last handover, in words."""

from twindeck.comms.messages import Status
from twindeck.comms.phrases import DOTS, NOTHING, Phrase, joined, phrase
from twindeck.console.model.operator_requests import Notice
from twindeck.console.model.session import Session
from twindeck.twin.history.durations import length
from twindeck.twin.history.shift_records import Counts, Handover

_INPUT_NAMES = {"door closed": phrase("door closed")}
"""A cell's other inputs keep their names."""
_INPUT_STATES = {None: phrase("not reported"), False: phrase("NO"), True: phrase("yes")}


def parts_text(counts: Counts) -> Phrase:
    return phrase("%1 good · %2 bad", counts.good, counts.bad)


def counts_text(counts: Counts | None, *, with_downtime: bool = True) -> Phrase:
    if counts is None:
        return phrase("No counts without the cell's monitor")
    rate = NOTHING if counts.rate is None else phrase("%1/h", f"{counts.rate:.0f}")
    pace = joined((rate, phrase("target %1/h", f"{counts.target:g}") if counts.target else NOTHING))
    down = sum(each.seconds for each in counts.downtime)
    return joined((parts_text(counts), pace, phrase("down %1", length(down)) if with_downtime else NOTHING), DOTS)


def inputs_notice(status: Status | None) -> Notice:
    """Those that are off or silent come first. Off is abnormal only where it keeps the robot stopped."""
    if status is None:
        return Notice()
    inputs = sorted(status.inputs.items(), key=lambda each: bool(each[1]))
    text = joined((phrase("%1: %2", _INPUT_NAMES.get(name, name), _INPUT_STATES[on]) for name, on in inputs), DOTS)
    abnormal = any(on is None or (not on and status.blocked) for _, on in inputs)
    return Notice(text, "warning" if abnormal else "info")


def handover_title(session: Session, handover: Handover) -> Phrase:
    return phrase("%1 handed over to %2 at %3", handover.who, handover.to, session.clock_text(handover.time))


def handover_lines(session: Session, handover: Handover) -> list[Phrase]:
    return [
        handover_title(session, handover),
        phrase("“%1”", handover.note) if handover.note else NOTHING,
        phrase("Open then:") if handover.open_items else phrase("Nothing was open."),
        *(phrase("• %1", each) for each in handover.open_items),
        phrase("That shift: %1", counts_text(handover.counts)),
    ]
