"""Many cells on one console: who needs the operator most, and Stop for all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from twindeck.comms.commander import Ticket
from twindeck.comms.requests import Release, RollBack, Stop
from twindeck.console.model.notices import most_pressing
from twindeck.console.model.operator_requests import Notice
from twindeck.console.model.session import Session
from twindeck.twin.alarms.alarm import PRIORITIES
from twindeck.twin.history.updates import Attention


@dataclass(frozen=True)
class FleetCell:
    name: str
    mode: str  # or "no link", or "watching"
    policy: str
    success: str
    trouble: str
    urgency: int  # 0 is calm


class Fleet:
    """Control is only ever on ``entered``."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions, self.entered = list(sessions), cast(Session | None, None)
        self._stops: dict[Session, Ticket | None] = {}
        self.enter(None)

    def enter(self, session: Session | None) -> None:
        """Leaving a cell gives up control of it, so that its arm holds."""
        if self.entered is not None and (operator := self.entered.operator) is not None and operator.in_control:
            self.entered.jogger.release_all()
            operator.request(Release())
        self.entered = session
        for each in self.sessions:
            each.monitor.tell(Attention(each is session))

    def update(self) -> None:
        """Of the cells that are not in view."""
        for session in self.sessions:
            if session is not self.entered:
                session.update()
                if session.operator is not None:
                    session.operator.commander.poll(measure=False)

    def tiles(self) -> list[tuple[Session, FleetCell]]:
        return sorted(((session, tile_of(session)) for session in self.sessions), key=lambda each: -each[1].urgency)

    def stop_all(self) -> None:
        """Every request is sent before any answer is waited for."""
        self._stops = {
            session: session.operator.request(Stop(), wait=False) if session.operator else None
            for session in self.sessions
        }

    def stop_report(self) -> Notice:
        """Until every robot that confirmed has been reset."""
        confirmed = [
            session for session, ticket in self._stops.items() if ticket and ticket.reply and not ticket.reply.refusal
        ]
        others = [
            f"{tile_of(session).name} ({_why_not(ticket)})"
            for session, ticket in self._stops.items()
            if session not in confirmed
        ]
        if confirmed and all(session.status and session.status.mode != "stopped" for session in confirmed):
            self._stops = {}
        if not self._stops:
            return Notice()
        done = f"Stop confirmed by {len(confirmed)} of {len(self._stops)}"
        return (
            Notice(f"{done}. NOT STOPPED: {', '.join(others)}. Use their own stop.", "alarm")
            if others
            else Notice(f"{done}.")
        )

    def roll_all_back(self, version: str) -> int:
        """Those that run this version, or are about to. Returns how many were asked."""
        asked = [
            session
            for session in self.sessions
            if session.operator and session.status and version in (session.status.policy, session.status.pending)
        ]
        for session in asked:
            if session.operator and session.status:
                session.operator.request(RollBack(session.status.previous), wait=False)
        return len(asked)


def tile_of(session: Session) -> FleetCell:
    store, status, operator = session.store, session.status, session.operator
    name, notice = store.layout.description.name if store.layout else session.title, most_pressing(session)
    linked = operator.linked if operator else not session.stale
    mode = "no link" if not linked else status.mode if status and (operator or status.mode == "stopped") else "watching"
    calling = [
        3 - PRIORITIES.index(line.newest.priority) + 3 * line.calling
        for line in session.alarm_list.lines
        if line.shelved_until is None
    ]
    waiting = {"no link": 5, "hold": 5, "stopped": 2, "teleop": 1}.get(mode, 0)
    urgency = max(*calling, waiting, 6 * (notice.level == "alarm" and not calling))
    rate, count = store.value("success_rate", store.end), store.value("episodes", store.end)
    success = "" if math.isnan(rate) else f"{rate:.0%} of {count:.0f}"
    trouble = notice.text or (f"on probation: {status.probation}" if status and status.probation else "")
    return FleetCell(name, mode, status.policy if status else "", success, trouble, urgency)


def _why_not(ticket: Ticket | None) -> str:
    return "watch only" if ticket is None else "no answer" if ticket.reply is None else ticket.reply.refusal
