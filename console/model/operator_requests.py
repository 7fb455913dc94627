"""An operator's requests, and what became of them."""

import time
from dataclasses import dataclass
from typing import Literal

from twindeck.comms.commander import Commander, Ticket
from twindeck.comms.events import worded
from twindeck.comms.messages import Reply, Status
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.comms.requests import Jog, Order, Release, RollBack, Stop, order_name, permits
from twindeck.twin.history.migration import typed_status

UNCONFIRMED_SECONDS = 0.5
_LINK_SECONDS = 1.0
_QUICK_ANSWER = 0.025
_SHOWN_SECONDS = 4.0
Level = Literal["info", "warning", "alarm"]


@dataclass(frozen=True)
class Notice:
    text: Phrase = NOTHING
    level: Level = "info"


def refusal_of(reply: Reply) -> Phrase:
    return worded(reply.refusal, reply.refusal_event)


class OperatorRequests:
    def __init__(self, commander: Commander) -> None:
        self.commander = commander
        self.last: Ticket | None = None
        self.hashes: dict[str, str] = {}
        """Of the robot's policies, by name."""
        self._stop: Ticket | None = None
        self._jog: Ticket | None = None
        self._jog_refusal = NOTHING

    @property
    def linked(self) -> bool:
        return time.monotonic() - self.commander.heard < _LINK_SECONDS

    @property
    def status(self) -> Status | None:
        status = self.commander.status
        return status and typed_status(status)

    @property
    def in_control(self) -> bool:
        status = self.commander.status
        return self.linked and status is not None and status.holder_id == self.commander.sender

    def may(self, order: Order) -> bool:
        return self.linked and self.commander.role is not None and permits(self.commander.role, order)

    def request(self, order: Order, *, wait: bool = True) -> Ticket:
        """A nearby robot answers within a few milliseconds, which is worth waiting for before the next frame."""
        self.last = ticket = self.commander.send(order)
        if isinstance(order, Stop):
            self._stop = ticket
        if wait and self.linked and self.commander.clock.round_trip < 2 * _QUICK_ANSWER:
            self.commander.wait(ticket, _QUICK_ANSWER)
        return ticket

    def jog(self, jog: Jog) -> None:
        if self._jog is not None and self._jog.reply is not None:
            self._jog_refusal = refusal_of(self._jog.reply)
        ticket = self.commander.send(jog)
        if self._jog is None or self._jog.reply is not None or ticket.sent - self._jog.sent > _LINK_SECONDS:
            self._jog = ticket

    def unconfirmed_stop(self) -> Notice:
        waited = time.monotonic() - self._stop.sent if self._stop is not None and self._stop.reply is None else 0.0
        if waited > UNCONFIRMED_SECONDS:
            return Notice(phrase("STOP UNCONFIRMED for %1 s. Use the robot's own stop.", f"{waited:.0f}"), "alarm")
        return Notice()

    def notice(self) -> Notice:
        now = time.monotonic()
        if self.in_control and self._jog_refusal:
            return Notice(phrase("Jog refused: %1.", self._jog_refusal), "alarm")
        if self.last is None or (self.last is self._stop and self.unconfirmed_stop().text):
            return Notice()
        name = order_name(self.last.body)
        reply = self.last.reply
        if reply is None and now - self.last.sent < 5 * _SHOWN_SECONDS:
            if now - self.last.sent > UNCONFIRMED_SECONDS:
                return Notice(phrase("%1 unconfirmed: the robot has not answered.", name), "alarm")
            return Notice(phrase("%1 sent…", name))
        if isinstance(self.last.body, RollBack) and reply is not None and not reply.refusal:
            return self._rollback_notice(self.last.body.version, reply, now - self.last.answered)
        if reply is not None and now - self.last.answered < _SHOWN_SECONDS * (2 if reply.refusal else 0.5):
            if reply.refusal:
                return Notice(phrase("%1 refused: %2.", name, refusal_of(reply)), "alarm")
            return Notice(phrase("%1 confirmed.", name))
        return Notice()

    def _rollback_notice(self, version: str, reply: Reply, age: float) -> Notice:
        """It counts only once the robot reports that version's hash."""
        status = reply.status
        if status is None or status.policy_hash != self.hashes.get(version, status.policy_hash):
            if age < 5 * _SHOWN_SECONDS:
                return Notice(phrase("Roll back unconfirmed: the robot reports another policy."), "alarm")
        elif age < _SHOWN_SECONDS:
            return Notice(phrase("Rolled back: the robot reports %1 (%2).", status.policy, status.policy_hash[:10]))
        return Notice()

    def close(self) -> None:
        if self.in_control:
            self.commander.wait(self.commander.send(Release()), 0.3)
        self.commander.close()
