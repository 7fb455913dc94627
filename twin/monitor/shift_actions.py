"""Enters in the logbook what people do, each under their name."""

from contextlib import suppress

from msgspec.structs import replace

from twindeck.comms.messages import Note
from twindeck.comms.people import tidy_name
from twindeck.comms.phrases import phrase
from twindeck.twin.errors import InputError
from twindeck.twin.history.open_items import open_items
from twindeck.twin.history.shift_records import Counts, Handover, SignIn
from twindeck.twin.history.updates import Incident
from twindeck.twin.incidents.catalogue import Catalogue
from twindeck.twin.monitor.protocol import (
    AcknowledgeAlarms,
    Action,
    AddNote,
    HandOver,
    KeepWhatIf,
    ReviewIncident,
    Shelve,
    SignOn,
)
from twindeck.twin.monitor.shift_log import ShiftLog

_AHEAD_SECONDS = 5.0


class ShiftActions:
    def __init__(self, log: ShiftLog) -> None:
        self._log = log
        self._catalogue = Catalogue()
        self._folder_changed = 0

    def carry_out(self, action: Action, who: str) -> None:
        """Raises if it is refused."""
        log = self._log
        match action:
            case AcknowledgeAlarms(ids):
                log.alarms.acknowledge(ids, who, log.now)
            case Shelve(key, True):
                log.alarms.shelve(key, who, log.now)
            case Shelve(key):
                log.alarms.unshelve(key, who, log.now)
            case AddNote(time) if time > log.now + _AHEAD_SECONDS:
                raise InputError(phrase("that moment has not come yet"))
            case AddNote(time, text, keep) if Note(time, text, keep, who) not in log.store.notes:
                log.keep(Note(time, text, keep, who))
            case SignOn():
                last = log.store.people[-1] if log.store.people else None
                if not (isinstance(last, SignIn) and last.who == who):
                    log.keep(SignIn(log.now, who))
            case HandOver():
                self._hand_over(action, who)
            case ReviewIncident(name, review):
                incident = replace(self._incident(name), review=replace(review, who=who))
                self._catalogue.review(incident, incident.review)
                log.keep(incident)
            case KeepWhatIf(name, what_if):
                log.keep(self._incident(name).with_what_if(replace(what_if, who=who)))

    def take_reviews(self) -> None:
        """Those that ``twindeck incidents review`` has made on this computer."""
        with suppress(OSError):
            changed = self._catalogue.folder.stat().st_mtime_ns
            if changed == self._folder_changed:
                return
            self._folder_changed = changed
            incidents = self._log.store.incidents
            for incident in [incidents[name] for name in self._catalogue.ids_with_review() if name in incidents]:
                if (reviewed := self._catalogue.reviewed(incident)) != incident:
                    self._log.keep(reviewed)

    def _incident(self, name: str) -> Incident:
        if name not in self._log.store.incidents:
            raise InputError(phrase("the cell has no such incident"))
        return self._log.store.incidents[name]

    def _hand_over(self, action: HandOver, who: str) -> None:
        log = self._log
        to = tidy_name(action.to)
        last = log.store.handover
        if not to:
            raise InputError(phrase("a handover needs the name of whoever takes the cell"))
        if last is not None and last.time != action.after:
            if (last.who, last.to, last.note) == (who, to, action.note):
                return
            raise InputError(phrase("%1 has just handed over to %2", last.who, last.to))
        counts = log.counts or Counts(log.now, log.now)
        items = open_items(log.store, log.status.status if log.status else None, counts.start)
        log.keep(Handover(log.now, who, to, action.note, items, counts))
        if log.state.time is not None:  # where the counts end, so that each part is in one shift
            episodes = [each.time for each in log.store.episodes[-1:]]
            missed = [each.time for each in log.store.missed_parts[-1:]]
            log.begin_shift(max([log.state.time, *episodes, *missed]))
