"""Many cells on one console: who needs the operator most, and Stop for all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from twindeck.comms.commander import Ticket
from twindeck.comms.requests import Release, RollBack, Stop
from twindeck.twin.alarms.alarm import PRIORITIES
from twindeck.twin.history.updates import Attention
from twindeck.twin.monitor.desk import Desk
from twindeck.twin.monitor.notices import most_pressing
from twindeck.twin.monitor.operator import Notice


@dataclass(frozen=True)
class Tile:
    name: str
    mode: str  # or "no link", or "watching"
    policy: str
    success: str
    trouble: str
    urgency: int  # 0 is calm


class Line:
    """Control is only ever on ``entered``."""

    def __init__(self, desks: Sequence[Desk]) -> None:
        self.desks, self.entered = list(desks), cast(Desk | None, None)
        self._stops: dict[Desk, Ticket | None] = {}
        self.enter(None)

    def enter(self, desk: Desk | None) -> None:
        """Leaving a cell gives up control of it, so that its arm holds."""
        if self.entered is not None and (operator := self.entered.operator) is not None and operator.in_control:
            self.entered.jogger.release_all()
            operator.request(Release())
        self.entered = desk
        for each in self.desks:
            each.watch.tell(Attention(each is desk))

    def update(self) -> None:
        """Of the cells that are not in view."""
        for desk in self.desks:
            if desk is not self.entered:
                desk.update()
                if desk.operator is not None:
                    desk.operator.commander.poll(measure=False)

    def tiles(self) -> list[tuple[Desk, Tile]]:
        return sorted(((desk, tile_of(desk)) for desk in self.desks), key=lambda each: -each[1].urgency)

    def stop_all(self) -> None:
        """Every request is sent before any answer is waited for."""
        self._stops = {
            desk: desk.operator.request(Stop(), wait=False) if desk.operator else None for desk in self.desks
        }

    def stop_report(self) -> Notice:
        """Until every robot that confirmed has been reset."""
        confirmed = [
            desk for desk, ticket in self._stops.items() if ticket and ticket.reply and not ticket.reply.refusal
        ]
        others = [
            f"{tile_of(desk).name} ({_why_not(ticket)})"
            for desk, ticket in self._stops.items()
            if desk not in confirmed
        ]
        if confirmed and all(desk.status and desk.status.mode != "stopped" for desk in confirmed):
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
            desk
            for desk in self.desks
            if desk.operator and desk.status and version in (desk.status.policy, desk.status.pending)
        ]
        for desk in asked:
            if desk.operator and desk.status:
                desk.operator.request(RollBack(desk.status.previous), wait=False)
        return len(asked)


def tile_of(desk: Desk) -> Tile:
    store, status, operator = desk.store, desk.status, desk.operator
    name, notice = store.layout.description.name if store.layout else desk.title, most_pressing(desk)
    linked = operator.linked if operator else not desk.stale
    mode = "no link" if not linked else status.mode if status and (operator or status.mode == "stopped") else "watching"
    calling = [
        3 - PRIORITIES.index(line.newest.priority) + 3 * line.calling
        for line in desk.board.lines
        if line.shelved_until is None
    ]
    waiting = {"no link": 5, "hold": 5, "stopped": 2, "teleop": 1}.get(mode, 0)
    urgency = max(*calling, waiting, 6 * (notice.level == "alarm" and not calling))
    rate, count = store.value("success_rate", store.end), store.value("episodes", store.end)
    success = "" if math.isnan(rate) else f"{rate:.0%} of {count:.0f}"
    trouble = notice.text or (f"on probation: {status.probation}" if status and status.probation else "")
    return Tile(name, mode, status.policy if status else "", success, trouble, urgency)


def _why_not(ticket: Ticket | None) -> str:
    return "watch only" if ticket is None else "no answer" if ticket.reply is None else ticket.reply.refusal
