"""The one line that the operator most needs to read."""

import time
from collections.abc import Iterator
from itertools import zip_longest

from twindeck.comms.events import Code, worded
from twindeck.comms.messages import Status
from twindeck.comms.phrases import NOTHING, SEMICOLONS, SPACES, Phrase, joined, phrase, sentence
from twindeck.console.model.operator_requests import Notice
from twindeck.console.model.session import Session
from twindeck.twin.alarms.alarm import Alarm

NEEDS_MAP = phrase("This log needs a map of its columns or units: File > Map this table's columns.")
MODE_TITLES = {
    "policy": phrase("POLICY"),
    "teleop": phrase("TELEOP"),
    "hold": phrase("HOLD"),
    "stopped": phrase("STOPPED"),
    "no link": phrase("NO LINK"),
    "watching": phrase("WATCHING"),
}
_FAILED_PROBATION = (Code.PROBATION_FAILED, Code.PROBATION_ROLLED_BACK)
_ANNOUNCED_SECONDS = 6.0


def most_pressing(session: Session) -> Notice:
    return next((notice for notice in _notices(session) if notice.text), Notice())


def probation_text(status: Status) -> Phrase:
    if not status.probation:
        return NOTHING
    return phrase("on probation: %1", worded(status.probation, status.events.probation))


def _notices(session: Session) -> Iterator[Notice]:
    operator = session.operator
    store = session.store
    health = session.store.health
    answer = operator.notice() if operator else Notice()
    status = session.status if not session.live or (operator and operator.linked) else None
    if answer.level == "alarm":
        yield answer
    if store.question:
        yield Notice(NEEDS_MAP, "warning")
    yield Notice(Phrase(store.failure), "alarm")
    if time.monotonic() - session.last_error[0] < 2 * _ANNOUNCED_SECONDS:
        yield Notice(session.last_error[1], "alarm")
    if session.live and operator is None and store.latest_status is not None and store.latest_status.mode == "stopped":
        yield Notice(_reason(store.latest_status), "alarm")
    if session.stale and len(store):
        yield Notice(health.words(health.problem), "warning")
    if status is not None:
        yield from (Notice(text, "warning") for text in _hindrances(session, status))
    yield answer
    if time.monotonic() - session.announcement[0] < _ANNOUNCED_SECONDS:
        yield session.announcement[1]
    state = Notice() if status is None else _state(status)
    if status is not None and status.mode == "stopped":
        yield state
    for alarm in _pressing_alarms(session):
        yield Notice(
            joined(("▲", session.alarm_text(alarm)), SPACES), "warning" if alarm.priority == "low" else "alarm"
        )
    yield state
    if status is not None and status.pending:
        yield Notice(phrase("%1 takes over when this episode ends.", status.pending))
    if status is not None and status.events.release and status.events.release.code in _FAILED_PROBATION:
        yield Notice(phrase("%1.", worded(status.release, status.events.release)), "warning")
    warnings = [*map(health.words, health.warnings), *(store.layout.worded_warnings if store.layout else ())]
    yield Notice(joined(warnings, SEMICOLONS), "warning")
    task = store.cell.task if store.cell else None
    if operator is not None and status is not None and task is not None and not task.criteria:
        yield Notice(phrase("Press Y when the episode has succeeded, or X when it has failed."))


def _reason(status: Status) -> Phrase:
    return sentence(worded(status.reason, status.events.reason))


def _state(status: Status) -> Notice:
    """Why the arm is not moving, and what is wrong with the agent."""
    reason = _reason(status) if status.mode in ("hold", "stopped") else NOTHING
    if not status.trouble:
        return Notice(reason)
    return Notice(joined((reason, sentence(worded(status.trouble, status.events.trouble))), SPACES), "warning")


def _pressing_alarms(session: Session) -> list[Alarm]:
    if not session.live:
        return [each for each in session.alarm_list.history if each.active_at(session.playback.time)]
    status = session.status
    if status is not None and status.mode == "hold" and not status.awaits_reset:
        # A lesser alarm would hide why the arm holds.
        return [row.newest for row in session.alarm_list.rows if row.calling and row.newest.priority == "high"]
    return [row.newest for row in session.alarm_list.rows if row.active and row.shelved_until is None]


def _hindrances(session: Session, status: Status) -> Iterator[Phrase]:
    if status.blocked:
        yield phrase("Reset is not possible while %1.", worded(status.blocked, status.events.blocked))
    if status.asking:
        yield phrase("%1 asks for control.", status.asking)
    if session.operator is not None and session.operator.in_control:
        yield session.jog_obstacle
        if session.jogger.holding and not status.armed:
            yield phrase("Let go of every control, then press again.")
    if status.limiting:
        events = status.events.limiting[: len(status.limiting)]
        yield phrase("Motion %1.", joined(worded(text, event) for text, event in zip_longest(status.limiting, events)))
