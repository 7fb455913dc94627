"""The one line that the operator most needs to read."""

import time
from collections.abc import Iterator

from twindeck.comms.messages import Status
from twindeck.console.model.operator_requests import Notice
from twindeck.console.model.session import Session
from twindeck.twin.alarms.alarm import Alarm

ASKS = "This log needs a map of its columns or units: File > Map this table's columns."
_ANNOUNCED_SECONDS = 6.0


def most_pressing(session: Session) -> Notice:
    return next((notice for notice in _notices(session) if notice.text), Notice())


def _notices(session: Session) -> Iterator[Notice]:
    operator, store, health = session.operator, session.store, session.store.health
    answer = operator.notice() if operator else Notice()
    status = session.status if not session.live or (operator and operator.linked) else None
    if answer.level == "alarm":
        yield answer
    yield Notice(ASKS if store.question else store.failure, "warning" if store.question else "alarm")
    if time.monotonic() - session.last_error[0] < 2 * _ANNOUNCED_SECONDS:
        yield Notice(session.last_error[1], "alarm")
    if session.live and operator is None and store.latest_status is not None and store.latest_status.mode == "stopped":
        yield Notice(f"{store.latest_status.reason.capitalize()}.", "alarm")
    if session.stale and len(store):
        yield Notice(health.problem, "warning")
    if status is not None:
        yield from (Notice(text, "warning") for text in _hindrances(session, status))
    yield answer
    if time.monotonic() - session.announcement[0] < _ANNOUNCED_SECONDS:
        yield session.announcement[1]
    held = status is not None and status.reason and status.mode in ("hold", "stopped")
    reason = f"{status.reason[0].upper()}{status.reason[1:]}." if status is not None and held else ""
    state = Notice(reason)
    if status is not None and status.trouble:
        state = Notice(f"{reason} {status.trouble[0].upper()}{status.trouble[1:]}.".strip(), "warning")
    if status is not None and status.mode == "stopped":
        yield state
    for alarm in _pressing_alarms(session):
        yield Notice(f"▲ {session.alarm_text(alarm)}", "warning" if alarm.priority == "low" else "alarm")
    yield state
    if status is not None and status.pending:
        yield Notice(f"{status.pending} takes over when this episode ends.")
    if status is not None and "failed its probation" in status.release:
        yield Notice(f"{status.release}.", "warning")
    yield Notice("; ".join((*health.warnings, *(store.layout.warnings if store.layout else ()))), "warning")


def _pressing_alarms(session: Session) -> list[Alarm]:
    if not session.live:
        return [each for each in session.alarm_list.history if each.active_at(session.playback.time)]
    if session.status is not None and session.status.mode == "hold":  # or a lesser alarm would hide why the arm holds
        return [line.newest for line in session.alarm_list.lines if line.calling and line.newest.priority == "high"]
    return [line.newest for line in session.alarm_list.lines if line.active and line.shelved_until is None]


def _hindrances(session: Session, status: Status) -> Iterator[str]:
    if status.blocked:
        yield f"Reset is not possible while {status.blocked}."
    if status.asking:
        yield f"{status.asking} asks for control."
    if session.operator is not None and session.operator.in_control:
        yield session.jog_obstacle
        if session.jogger.holding and not status.armed:
            yield "Let go of every control, then press again."
    if status.limiting:
        yield f"Motion {', '.join(status.limiting)}."
