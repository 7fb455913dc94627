"""Everything that a console has of a live cell by way of its monitor."""

import time
from collections.abc import Callable
from pathlib import Path

from twindeck.comms.address import Address
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.console.model.audit_copy import AuditWatch
from twindeck.console.model.cell_client import CellClient
from twindeck.console.model.cell_files import CellFiles
from twindeck.console.model.console_alarms import ConsoleAlarms
from twindeck.console.model.operator_requests import OperatorRequests
from twindeck.console.model.past import Past
from twindeck.console.model.shift import Announce, ShiftClient
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.history.updates import Incident
from twindeck.twin.sources.options import SourceOptions

_LOST_SECONDS = 3.0


class LiveCell:
    def __init__(
        self,
        address: Address,
        options: SourceOptions,
        operator: OperatorRequests | None,
        console_alarms: ConsoleAlarms,
        announce: Announce,
        sign_in: Callable[[str], None],
    ) -> None:
        self._commander = operator.commander if operator else None
        self.client = CellClient(address, options, self._commander)
        self.shift = ShiftClient(self.client, operator, console_alarms, announce, sign_in)
        self.files = CellFiles(self.client)
        self.past = Past(self.files)
        self._audit_watch = AuditWatch(self._commander) if self._commander else None
        self._console_alarms = console_alarms
        self._announce = announce
        self._store = self.client.store
        self._kept: list[Alarm] = []

    @property
    def alarms(self) -> list[Alarm]:
        return self._console_alarms.merged(self._kept, time.monotonic(), monitored=self.client.connected)

    @property
    def recording(self) -> Path:
        written = self.client.store.health.recording
        return self.files.path(Path(written).name) if written else Path()

    @property
    def problem(self) -> Phrase:
        description = self.client.description
        if self.client.own is None or description is None or not description.monitored:
            return self.client.problem
        return phrase("This console runs a twin of its own, so its alarms and notes are not the cell's.")

    @property
    def audit_fault(self) -> Phrase:
        return self._audit_watch.fault if self._audit_watch else NOTHING

    def update(self, cursor: float | None) -> None:
        """After the client has been polled. ``cursor`` is None while it follows the robot."""
        client = self.client
        now = time.monotonic()
        if client.store is not self._store or not client.in_view:
            self._store = client.store
            self.past.close()
        if client.complete:
            self._kept = list(client.store.alarms.values())
        self._console_alarms.note_monitor(now - client.heard > _LOST_SECONDS and not client.starting, self.shift.now)
        if self._commander is not None:
            self._console_alarms.follow_robot(self._commander, now, self.shift.now, monitored=client.connected)
        if self._audit_watch is not None:
            audit = client.store.audit
            self._audit_watch.update(client.description, audit[-1].entry.hash if audit else "", now)
        self.shift.update()
        self.files.update(now)
        self.past.update(client.store, cursor if client.in_view else None, now)

    def with_recording(self, then: Callable[[Path], object], moment: float, *, whole: bool) -> None:
        def go_on(found: Path | Phrase) -> None:
            if isinstance(found, Path):
                then(found)
            else:
                self._announce(phrase("The recording cannot be had: %1.", found), "warning")

        self._tell_of_fetching()
        self.files.fetch_recording(min(moment, self.shift.now), go_on, whole=whole)

    def with_incident(self, incident: Incident, then: Callable[[], object]) -> None:
        def go_on(problem: Phrase) -> None:
            if problem:
                self._announce(phrase("The recording cannot be had: %1.", problem), "warning")
            else:
                then()

        self._tell_of_fetching()
        self.files.fetch_incident(incident, go_on)

    def _tell_of_fetching(self) -> None:
        if not self.client.is_local:
            self._announce(phrase("Fetching the recording from the cell…"), "info")

    def close(self) -> None:
        self.past.close()
        self.files.close()
        self.client.close()
