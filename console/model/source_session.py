"""A log or a live cell as one console has it open: its data, its files, and what is entered in its logbook."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from twindeck.comms.address import Address
from twindeck.comms.messages import Description, Note
from twindeck.comms.people import login_name, tidy_name
from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.console.model.cell_client import CellClient
from twindeck.console.model.console_alarms import ConsoleAlarms
from twindeck.console.model.live_cell import LiveCell
from twindeck.console.model.monitor_client import MonitorClient
from twindeck.console.model.operator_requests import Notice, OperatorRequests
from twindeck.console.model.playback import Playback
from twindeck.console.model.shift import ShiftClient
from twindeck.twin.errors import InputError
from twindeck.twin.history.shift_records import WhatIf
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Incident, Review, check_note
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.monitor.protocol import AddNote, KeepWhatIf, ReviewIncident, Summary
from twindeck.twin.settings import Settings
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.sources.replay_notes import add_note


class SourceSession:
    """The part of a ``Session`` that differs between the two."""

    def __init__(
        self,
        source: Address | Path,
        source_options: SourceOptions,
        playback: Playback,
        operator: OperatorRequests | None,
    ) -> None:
        self._source = source
        self.source_options = source_options
        self.playback = playback
        self._operator = operator
        self.log = source if isinstance(source, Path) else None
        self.title = self.log.resolve().name if self.log else str(source)
        self._console_alarms = ConsoleAlarms()
        self._cell: LiveCell | None = None
        self.monitor = self._start_monitor()
        self.person = ""
        self._set_person(Settings.read().person or login_name())
        self.announcement = -math.inf, Notice()

    @property
    def store(self) -> Store:
        return self.monitor.store

    @property
    def address(self) -> str:
        return str(self._source)

    @property
    def file(self) -> Path:
        """The log, or the recording that is being made. ``with_file`` sees to it that it is on this computer."""
        return self.log or (self._cell.recording if self._cell else Path())

    @property
    def description(self) -> Description | None:
        if self._cell is not None:
            return self._cell.client.description
        return self.store.layout.description if self.store.layout else None

    @property
    def name(self) -> str:
        return self.description.name if self.description else self.title

    @property
    def shift(self) -> ShiftClient | None:
        """None in a replay."""
        return self._cell.shift if self._cell else None

    @property
    def monitor_problem(self) -> Phrase:
        """Why the alarms that are shown may not be the cell's."""
        return self._cell.problem if self._cell else NOTHING

    @property
    def audit_fault(self) -> Phrase:
        """How the robot's record departs from this computer's own copy of it."""
        return self._cell.audit_fault if self._cell else NOTHING

    @property
    def loading_past(self) -> Phrase:
        """Why the moment at the cursor cannot be shown."""
        return self._cell.past.problem if self._cell else NOTHING

    @property
    def summary(self) -> Summary | None:
        return self._cell.client.summary if self._cell and self._cell.client.connected else None

    @property
    def thumbnail(self) -> bytes:
        return self._cell.client.thumbnail if self._cell and self._cell.client.connected else b""

    @property
    def live(self) -> bool:
        return self.monitor.live

    def watch(self, in_view: bool) -> None:
        """Out of view, the monitor sends only what a tile shows."""
        if self._cell is not None:
            self._cell.client.watch(in_view)

    def note(self, text: str, moment: float | None = None, *, keep: bool = False) -> None:
        """At the cursor by default. Live, it goes in the logbook, and ``keep`` saves the moment as an incident."""
        check_note(text)
        moment = self.playback.time if moment is None else moment
        saved = phrase("Note saved.") if text else NOTHING
        if self.shift is not None:
            self.shift.act(AddNote(moment, text, keep), phrase("Note"), saved)
            return
        note = Note(moment, text, keep, self.person)
        add_note(self.store.extras.identity, note)
        self.store.apply(note)
        if saved:
            self.announce(saved)

    def review(self, incident: Incident, review: Review) -> None:
        check_note(review.note)
        if self.shift is not None and incident.id in self.store.incidents:
            self.shift.act(ReviewIncident(incident.id, review), phrase("Review"))
        else:
            Catalogue().review(incident, msgspec.structs.replace(review, who=self.person))

    def keep_what_if(self, incident: Incident, policy: str, result: Phrase) -> None:
        what_if = WhatIf(policy, result, self.person)
        if self.shift is not None and incident.id in self.store.incidents:
            self.shift.act(KeepWhatIf(incident.id, what_if), phrase("Keeping the result"))
            return
        Catalogue().keep(incident := incident.with_what_if(what_if))
        if incident.id in self.store.incidents:
            self.store.apply(incident)

    def with_file(self, then: Callable[[Path], object], moment: float | None = None, *, whole: bool = False) -> None:
        """Goes on with the log, or with the recording of the shift that has the ``moment``, by default the present one.

        From another computer, only the parts around a ``moment`` are fetched, unless the ``whole`` is wanted.
        """
        if self._cell is None:
            then(self.file)
        else:
            self._cell.with_recording(then, math.inf if moment is None else moment, whole=whole or moment is None)

    def with_incident(self, incident: Incident, then: Callable[[], object]) -> None:
        """Goes on once this computer's catalogue has whatever recording the cell has of it."""
        if self._cell is None:
            then()
        else:
            self._cell.with_incident(incident, then)

    def sign_in(self, name: str) -> None:
        name = tidy_name(name)
        if not name:
            raise InputError(phrase("signing in needs a name"))
        self._set_person(name)
        if self.shift is not None:
            self.shift.sign_on()
        if (settings := Settings.read()).person != name:
            with suppress(OSError):  # it holds for this sitting all the same
                msgspec.structs.replace(settings, person=name).write()

    def cancel_loading(self) -> None:
        if isinstance(self.monitor, MonitorClient):
            self.monitor.cancel()

    def announce(self, text: Phrase, level: Literal["info", "warning", "alarm"] = "info") -> None:
        """For a few seconds, in the banner."""
        self.announcement = time.monotonic(), Notice(text, level)

    def choose(self, source_options: SourceOptions) -> None:
        """Read it again, in another way."""
        if not self.live:
            self.playback.wanted = self.playback.time - self.store.origin if len(self.store) else 0.0
        (self._cell or self.monitor).close()
        self.source_options = source_options
        self.monitor = self._start_monitor()
        self._set_person(self.person)

    def _set_person(self, name: str) -> None:
        self.person = name
        if self._operator is not None:
            self._operator.commander.person = name
        if self._cell is not None:
            self._cell.client.person = name

    def _start_monitor(self) -> MonitorClient | CellClient:
        if isinstance(self._source, Path):
            return MonitorClient(self._source, self.source_options)
        options = self.source_options
        self._cell = LiveCell(self._source, options, self._operator, self._console_alarms, self.announce, self.sign_in)
        return self._cell.client
