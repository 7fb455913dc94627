"""The one line that the operator most needs to read."""

import time
from collections.abc import Iterator

from twindeck.comms.messages import Status
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.monitor.desk import Desk
from twindeck.twin.monitor.operator import Notice

ASKS = "This log needs a map of its columns or units: File > Map this table's columns."
_ANNOUNCED_SECONDS = 6.0


def most_pressing(desk: Desk) -> Notice:
    return next((notice for notice in _notices(desk) if notice.text), Notice())


def _notices(desk: Desk) -> Iterator[Notice]:
    operator, store, health = desk.operator, desk.store, desk.store.health
    answer = operator.notice() if operator else Notice()
    status = desk.status if not desk.live or (operator and operator.linked) else None
    if answer.level == "alarm":
        yield answer
    yield Notice(ASKS if store.question else store.failure, "warning" if store.question else "alarm")
    if time.monotonic() - desk.mishap[0] < 2 * _ANNOUNCED_SECONDS:
        yield Notice(desk.mishap[1], "alarm")
    if desk.live and operator is None and store.latest_status is not None and store.latest_status.mode == "stopped":
        yield Notice(f"{store.latest_status.reason.capitalize()}.", "alarm")
    if desk.stale and len(store):
        yield Notice(health.problem, "warning")
    if status is not None:
        yield from (Notice(text, "warning") for text in _hindrances(desk, status))
    yield answer
    if time.monotonic() - desk.announcement[0] < _ANNOUNCED_SECONDS:
        yield desk.announcement[1]
    held = status is not None and status.reason and status.mode in ("hold", "stopped")
    reason = f"{status.reason[0].upper()}{status.reason[1:]}." if status is not None and held else ""
    state = Notice(reason)
    if status is not None and status.trouble:
        state = Notice(f"{reason} {status.trouble[0].upper()}{status.trouble[1:]}.".strip(), "warning")
    if status is not None and status.mode == "stopped":
        yield state
    for alarm in _pressing_alarms(desk):
        yield Notice(f"▲ {desk.alarm_text(alarm)}", "warning" if alarm.priority == "low" else "alarm")
    yield state
    if status is not None and status.pending:
        yield Notice(f"{status.pending} takes over when this episode ends.")
    if status is not None and "failed its probation" in status.release:
        yield Notice(f"{status.release}.", "warning")
    yield Notice("; ".join((*health.warnings, *(store.layout.warnings if store.layout else ()))), "warning")


def _pressing_alarms(desk: Desk) -> list[Alarm]:
    if not desk.live:
        return [each for each in desk.board.history if each.active_at(desk.playback.time)]
    if desk.status is not None and desk.status.mode == "hold":  # or a lesser alarm would hide why the arm holds
        return [line.newest for line in desk.board.lines if line.calling and line.newest.priority == "high"]
    return [line.newest for line in desk.board.lines if line.active and line.shelved_until is None]


def _hindrances(desk: Desk, status: Status) -> Iterator[str]:
    if status.blocked:
        yield f"Reset is not possible while {status.blocked}."
    if status.asking:
        yield f"{status.asking} asks for control."
    if desk.operator is not None and desk.operator.in_control:
        yield desk.jog_obstacle
        if desk.jogger.holding and not status.armed:
            yield "Let go of every control, then press again."
    if status.limiting:
        yield f"Motion {', '.join(status.limiting)}."
