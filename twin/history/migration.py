"""Gives types to what release 0.1.0 stored or sends in English alone. Everything after this decides on types.

Every English field stays as it is, and whatever is not recognised is shown as it was stored.
"""

import re
from functools import lru_cache

from msgspec.structs import replace

from twindeck.comms.events import Code, Event, worded
from twindeck.comms.messages import Status, StatusEvents
from twindeck.comms.phrases import Phrase, verbatim
from twindeck.twin.alarms.alarm import Alarm, AlarmPhrases
from twindeck.twin.alarms.causes import ADVICE, past_limit, wording
from twindeck.twin.diagnosis.finding import Finding
from twindeck.twin.fidelity.metrics import METRICS
from twindeck.twin.history.updates import Incident, Trigger
from twindeck.twin.history.wording import CRITERIA, episode_missed

_UNTYPED = StatusEvents()
_EVENTS = {
    Code.GAVE_UP_CONTROL: r"(.*) gave up control",
    Code.STOPPED_BY: r"stopped by (.*)",
    Code.RESET_BY: r"reset by (.*)",
    Code.TAKEN_OVER_BY: r"taken over by (.*)",
    Code.COLLISION: r"collision of about (\S+) N",
    Code.UNEXPECTED_LOAD: r"a load of about (\S+) kg, or a downward push of (\S+) N",
    Code.NEAR_WORKSPACE_EDGE: r"held back by the edge of the workspace",
    Code.NEAR_KEEP_OUT_ZONE: r"held back by the keep-out zone ?(.*)",
    Code.PROBATION_PASSED: r"(.*?) has passed its probation: (.*)",
    Code.PROBATION_ROLLED_BACK: r"(.*?) failed its probation \((.*)\), so the robot went back to (.*)",
    Code.PROBATION_FAILED: r"(.*?) failed its probation \((.*)\)",
}
_PAST_LIMIT = re.compile(r"(.+?)(?: at (.+))? is ([^,]+), past its limit of ([^,]+)")
_LONGEST = 1000
_METRICS_BY_TITLE = {str(metric.title): metric for metric in METRICS.values()}


def typed_status(status: Status) -> Status:
    if status.events != _UNTYPED or not (status.reason or status.limiting or status.release):
        return status
    events = StatusEvents(
        reason=_event(status.reason),
        limiting=tuple(_event(text) or Event("") for text in status.limiting),
        release=_event(status.release),
    )
    return replace(status, events=events)


def typed_alarm(alarm: Alarm, policy: str) -> Alarm:
    """``policy`` is the one that was driving, which an alarm does not store."""
    if alarm.phrases is not None:
        return alarm
    consequences = tuple(replace(each, phrase=_symptom(each.text)) for each in alarm.consequences)
    phrases = AlarmPhrases(_headline(alarm, policy), Phrase(alarm.advice))
    return replace(alarm, phrases=phrases, consequences=consequences)


def typed_incident(incident: Incident) -> Incident:
    first, *later = incident.triggers
    if first.phrase is None:
        first = replace(first, phrase=_trigger(first))
    diagnosis = incident.diagnosis and typed_alarm(incident.diagnosis, incident.policy)
    return replace(incident, triggers=(first, *later), diagnosis=diagnosis)


@lru_cache(256)
def _event(text: str) -> Event | None:
    for code, pattern in _EVENTS.items():
        if match := re.fullmatch(pattern, text, re.DOTALL):
            return code(*match.groups())
    return None


def _headline(alarm: Alarm, policy: str) -> Phrase:
    """The wording of the variant that gives the stored English."""
    if alarm.cause == "unknown":
        return _symptom(alarm.what.rstrip(","))
    for cause, variant in ADVICE:
        if cause == alarm.cause:
            what, _ = wording(Finding("", alarm.time, cause, alarm.joint, alarm.estimate, alarm.rival, variant, policy))
            if str(what) == alarm.what.replace("% of picks", "% of episodes"):
                return what
    return Phrase(alarm.what)


def _symptom(text: str) -> Phrase:
    match = _PAST_LIMIT.fullmatch(text[:_LONGEST])
    if match is None or match[1] not in _METRICS_BY_TITLE:
        return Phrase(text)
    return past_limit(_METRICS_BY_TITLE[match[1]], match[2], match[3], match[4])


def _trigger(trigger: Trigger) -> Phrase:
    if trigger.kind == "marked":
        own = trigger.text not in ("marked by the operator", "marked in a replay")
        return verbatim(trigger.text) if own else Phrase(trigger.text)
    if match := re.fullmatch(r"episode (\d{1,18}) missed: (.*)", trigger.text):
        keys = {str(name): key for key, name in CRITERIA.items()}
        return episode_missed(int(match[1]), (keys.get(name, name) for name in match[2].split(", ")))
    return worded(trigger.text, _event(trigger.text))
