"""Decides where an incident begins and ends, and gives it the diagnosis's cause."""

import hashlib
import math
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from twindeck.comms.events import Code, worded
from twindeck.comms.messages import Note, Status
from twindeck.comms.phrases import phrase, verbatim
from twindeck.twin.alarms.alarm import PRIORITIES, Alarm
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt, Incident, Layout, StatusAt, Trigger, TriggerKind, Update
from twindeck.twin.history.wording import episode_missed

BEFORE = 30.0
AFTER = 10.0
LONGEST = 60.0
"""Whatever happens within ``AFTER`` of the last trigger is the same incident, for this long from the first."""
MARKED = phrase("marked by the operator")
_AFTERMATH = 12.0
_MOST_TRIGGERS = 100
_KNOWN_CAUSES = {Code.STOPPED_BY: "operator", Code.TAKEN_OVER_BY: "operator", Code.HARDWARE_STOP: "other"}
_ASKED_FOR = (Code.GAVE_UP_CONTROL, Code.CYCLE_ENDED)
_MODES: dict[str, TriggerKind] = {"teleop": "takeover", "stopped": "stop", "hold": "hold"}


class IncidentDetector:
    def __init__(self) -> None:
        self._layout: Layout | None = None
        self._status: Status | None = None
        self._alarms: dict[int, Alarm] = {}
        self._newest = 0
        self.now = -math.inf
        self._incident: Incident | None = None

    @classmethod
    def resumed(cls, store: Store) -> "IncidentDetector":
        """To go on from what is known already."""
        detector = cls()
        detector._layout = store.layout
        detector._status = store.stretches[-1].status if store.stretches else None
        detector._alarms = dict(store.alarms)
        detector._newest = max(store.alarms, default=0)
        detector._incident = max(store.incidents.values(), key=lambda each: each.time, default=None)
        return detector

    def follow(self, update: Update) -> Incident | None:
        """The incident that the update begins or changes."""
        known = self._incident
        trigger = self._trigger(update)
        if trigger is not None:
            self._incident = self._with(trigger)
        if self._incident is not None and (
            trigger is not None or (isinstance(update, Alarm) and self.now <= self._incident.end)
        ):
            self._incident = diagnosed(self._incident, self._alarms.values())
        return self._incident if self._incident != known else None

    def _trigger(self, update: Update) -> Trigger | None:
        match update:
            case Layout():
                self._layout = update
            case StatusAt(time, status):
                was = self._status.mode if self._status else status.mode
                self._status = status
                # Reset, giving up control and an episode's end also lead to hold, and none is news.
                if was != status.mode and status.mode in _MODES and (status.mode != "hold" or _unasked(was, status)):
                    return Trigger.of(time, _MODES[status.mode], worded(status.reason, status.events.reason))
            case EpisodeAt(time, episode) if episode.failed:
                unmet = (name for name, met in episode.criteria.items() if not met)
                return Trigger.of(time, "failure", episode_missed(episode.number, unmet))
            case Alarm(number):
                over = update.raised - 2 * LONGEST
                self._alarms = {key: each for key, each in self._alarms.items() if (each.cleared or math.inf) > over}
                self._alarms[number] = update
                new = number > self._newest
                self._newest = max(number, self._newest)
                if new:
                    return Trigger.of(update.raised, "alarm", update.headline)
            case Note(keep=True):
                return _mark(update)
        return None

    def _with(self, trigger: Trigger) -> Incident:
        known = self._incident
        if known is not None and known.start <= trigger.time <= min(known.end, known.time + LONGEST):
            triggers = (*known.triggers, replace(trigger, phrase=None))[:_MOST_TRIGGERS]
            return replace(known, end=max(known.end, trigger.time + AFTER), triggers=triggers)
        return new_incident(self._layout, self._status, trigger)


def new_incident(layout: Layout | None, status: Status | None, trigger: Trigger) -> Incident:
    """The same moment of the same run always gets the same id."""
    session, name = (layout.description.session, layout.description.name) if layout else ("", "")
    mark = msgspec.json.encode([session, round(trigger.time, 3), trigger.kind, status and status.heading])
    policy = (status.policy, status.policy_hash) if status else ("", "")
    span = trigger.time - BEFORE, trigger.time + AFTER
    incident = Incident(
        hashlib.sha256(mark).hexdigest()[:12], name, layout.epoch if layout else None, *span, (trigger,), *policy
    )
    reason = status.events.reason if status and trigger.kind in ("stop", "takeover") else None
    return replace(incident, cause=_KNOWN_CAUSES[reason.code]) if reason and reason.code in _KNOWN_CAUSES else incident


def marked_earlier(note: Note, store: Store) -> Incident | None:
    """Of a moment that has passed, apart from whatever is happening now."""
    if not note.keep:
        return None
    return diagnosed(new_incident(store.layout, store.status_at(note.time), _mark(note)), store.alarms.values())


def _mark(note: Note) -> Trigger:
    return Trigger.of(note.time, "marked", verbatim(note.text) or MARKED)


def diagnosed(incident: Incident, alarms: Iterable[Alarm]) -> Incident:
    """A named cause before an unknown one, then the most urgent, then the nearest in time; of that, the worst.

    A stop or a takeover has a reason of its own, which only an alarm that is new can be behind.
    """
    if all(each.kind in ("stop", "takeover") for each in incident.triggers):
        alarms = (each for each in alarms if each.raised >= incident.time - _AFTERMATH)
    near = [
        each
        for each in alarms
        if each.of_the_robot
        and each.raised <= incident.end
        and (each.cleared or math.inf) >= incident.time - _AFTERMATH
    ]

    def rank(alarm: Alarm) -> tuple[bool, int, float]:
        names_no_cause = alarm.cause in ("unknown", "reward_drift")
        return names_no_cause, PRIORITIES.index(alarm.priority), abs(alarm.raised - incident.time)

    best = min(near, key=rank, default=None)
    if best is None:
        return incident
    repeats = [each for each in near if each.cause == best.cause != "unknown" and each.raised >= incident.time]
    return replace(incident, cause=best.cause, diagnosis=max([best, *repeats], key=lambda each: each.size))


def _unasked(was: str, status: Status) -> bool:
    reason = status.events.reason
    return was != "stopped" and not status.awaits_reset and (reason is None or reason.code not in _ASKED_FOR)
