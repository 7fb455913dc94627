"""Many cells on one console: who needs the operator most, and Stop for all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from twindeck.comms.commander import Ticket
from twindeck.comms.phrases import NOTHING, Phrase, joined, phrase
from twindeck.comms.requests import Release, RollBack, Stop
from twindeck.console.model.notices import most_pressing, probation_text
from twindeck.console.model.operator_requests import Notice, refusal_of
from twindeck.console.model.session import Session
from twindeck.twin.alarms.alarm import PRIORITIES
from twindeck.twin.history.updates import Attention


@dataclass(frozen=True)
class FleetCell:
    name: str
    mode: str  # or "no link", or "watching"
    policy: str
    success: Phrase
    trouble: Phrase
    urgency: int  # 0 is calm


class Fleet:
    """Control is only ever on ``entered``."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions = list(sessions)
        self.entered: Session | None = None
        self._stops: dict[Session, Ticket | None] = {}
        self.enter(None)

    def enter(self, session: Session | None) -> None:
        """Leaving a cell gives up control of it, so that its arm holds."""
        operator = self.entered.operator if self.entered else None
        if self.entered is not None and operator is not None and operator.in_control:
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
            phrase("%1 (%2)", tile_of(session).name, _why_not(ticket))
            for session, ticket in self._stops.items()
            if session not in confirmed
        ]
        if confirmed and all(session.status and session.status.mode != "stopped" for session in confirmed):
            self._stops = {}
        if not self._stops:
            return Notice()
        counts = len(confirmed), len(self._stops)
        if not others:
            return Notice(phrase("Stop confirmed by %1 of %2.", *counts))
        text = phrase("Stop confirmed by %1 of %2. NOT STOPPED: %3. Use their own stop.", *counts, joined(others))
        return Notice(text, "alarm")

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
    store = session.store
    status = session.status
    operator = session.operator
    name = store.layout.description.name if store.layout else session.title
    notice = most_pressing(session)
    linked = operator.linked if operator else not session.stale
    mode: str
    if not linked:
        mode = "no link"
    elif status and (operator or status.mode == "stopped"):
        mode = status.mode
    else:
        mode = "watching"
    calling = [
        (6 if row.calling else 3) - PRIORITIES.index(row.newest.priority)
        for row in session.alarm_list.rows
        if row.shelved_until is None
    ]
    waiting = {"no link": 5, "hold": 5, "stopped": 2, "teleop": 1}.get(mode, 0)
    if linked and status is not None and status.awaits_reset:
        waiting = 1
    urgency = max(*calling, waiting, 6 if notice.level == "alarm" and not calling else 0)
    rate = store.value("success_rate", store.end)
    count = store.value("episodes", store.end)
    success = NOTHING if math.isnan(rate) else phrase("%1 of %2", f"{rate:.0%}", f"{count:.0f}")
    trouble = notice.text or (probation_text(status) if status else NOTHING)
    return FleetCell(name, mode, status.policy if status else "", success, trouble, urgency)


def _why_not(ticket: Ticket | None) -> Phrase:
    if ticket is None:
        return phrase("watch only")
    return phrase("no answer") if ticket.reply is None else refusal_of(ticket.reply)
