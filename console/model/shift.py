"""What an operator does in a cell's logbook, and what became of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from twindeck.comms.events import Code
from twindeck.comms.people import tidy_name
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.comms.requests import Acknowledge
from twindeck.console.model.cell_client import CellClient, Pending
from twindeck.console.model.console_alarms import ConsoleAlarms
from twindeck.console.model.operator_requests import OperatorRequests
from twindeck.twin.alarms.alarm_list import AlarmRow
from twindeck.twin.errors import InputError
from twindeck.twin.history.open_items import open_items
from twindeck.twin.history.shift_records import Counts, Handover
from twindeck.twin.history.updates import check_note
from twindeck.twin.monitor.protocol import AcknowledgeAlarms, Action, HandOver, Shelve, SignOn

Announce = Callable[[Phrase, Literal["info", "warning", "alarm"]], None]
_UNCONFIRMED_SECONDS = 1.5
_MOST_WAITING = 50


@dataclass
class _Waiting:
    pending: Pending
    name: Phrase
    done: Phrase
    then: Callable[[], object] | None = None
    overdue: bool = False


class ShiftClient:
    """No call waits. An action that cannot be sent raises, and the answer to any other goes to ``announce``."""

    def __init__(
        self,
        client: CellClient,
        operator: OperatorRequests | None,
        console_alarms: ConsoleAlarms,
        announce: Announce,
        sign_in: Callable[[str], None],
    ) -> None:
        self._client = client
        self._operator = operator
        self._console_alarms = console_alarms
        self._announce = announce
        self._sign_in = sign_in
        self._waiting: list[_Waiting] = []
        self._signing_on = False

    @property
    def now(self) -> float:
        """On the timeline. It goes on while the robot or the monitor is silent."""
        client = self._client
        if client.summary is None:
            return 0.0
        return max(client.summary.time + time.monotonic() - client.summarised, client.store.end)

    @property
    def counts(self) -> Counts | None:
        """None while they are not known."""
        return self._client.summary.counts if self._client.summary and self._client.connected else None

    @property
    def handover(self) -> Handover | None:
        return self._client.store.handover

    @property
    def unconfirmed(self) -> int:
        """How many actions wait for the monitor's answer."""
        return len(self._waiting)

    @property
    def may_act(self) -> bool:
        return not self._obstacle()

    def open_items(self) -> tuple[Phrase, ...]:
        """What a handover would list now."""
        store = self._client.store
        return open_items(store, store.latest_status, self.counts.start if self.counts else self.now)

    def acknowledge(self, row: AlarmRow) -> None:
        """What the robot lists is acknowledged there too, so that it works without the monitor, and Run can follow."""
        unseen = [each for each in row.occurrences if not each.acknowledged_by]
        ids = self._console_alarms.acknowledge((each.id for each in unseen), self._client.person or "?", self.now)
        operator = self._operator
        status = operator.status if operator and operator.may(Acknowledge(())) else None
        robot_ids = {name for each in unseen for name in each.robot_ids}
        listed = tuple(each.id for each in (status.unacknowledged if status else ()) if each.id in robot_ids)
        if operator is not None and listed:
            operator.request(Acknowledge(listed))
        if ids and (self.may_act or not listed):
            self.act(AcknowledgeAlarms(tuple(ids)), phrase("Acknowledge"))

    def shelve(self, row: AlarmRow) -> None:
        self.act(Shelve(row.key), phrase("Shelve"))

    def unshelve(self, row: AlarmRow) -> None:
        self.act(Shelve(row.key, wanted=False), phrase("Unshelve"))

    def hand_over(self, to: str, note: str) -> None:
        check_note(note)
        to = tidy_name(to)
        action = HandOver(to, note, self.handover.time if self.handover else None)
        self.act(action, phrase("Handover"), phrase("Handed over to %1.", to), lambda: self._sign_in(to))

    def sign_on(self) -> None:
        """It is entered as soon as it can be."""
        self._signing_on = True

    def act(
        self, action: Action, name: Phrase, done: Phrase = NOTHING, then: Callable[[], object] | None = None
    ) -> None:
        if obstacle := self._obstacle():
            raise InputError(obstacle)
        self._waiting.append(_Waiting(self._client.ask(action), name, done, then))

    def update(self) -> None:
        if self._signing_on and self.may_act:
            self._signing_on = False
            self.act(SignOn(), phrase("Signing in"))
        for each in list(self._waiting):
            answer = each.pending.answer
            if answer is not None:
                self._waiting.remove(each)
                self._conclude(each, answer.refusal)
            elif not each.overdue and time.monotonic() - each.pending.asked > _UNCONFIRMED_SECONDS:
                each.overdue = True
                text = phrase("%1 unconfirmed: the monitor has not stored it yet. It is being tried again.", each.name)
                self._announce(text, "warning")

    def _conclude(self, waiting: _Waiting, refusal: Phrase) -> None:
        if refusal:
            self._announce(phrase("%1 refused: %2.", waiting.name, refusal), "alarm")
            return
        if waiting.then is not None:
            waiting.then()
        if waiting.done or waiting.overdue:
            self._announce(waiting.done or phrase("%1 confirmed.", waiting.name), "info")

    def _obstacle(self) -> Phrase:
        client = self._client
        if not client.connected or client.welcome is None or len(self._waiting) >= _MOST_WAITING:
            return phrase("the cell's monitor does not answer")
        if not client.welcome.may_act:
            return Code.NEEDS_ROLE(phrase("operator"), phrase("viewer")).phrase
        return NOTHING
