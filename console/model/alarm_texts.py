"""Alarms as the window words them. Advice is given only for as long as its cause lasts."""

from twindeck.comms.phrases import NOTHING, SPACES, Phrase, joined, phrase
from twindeck.console.model.operator_requests import Level, Notice
from twindeck.console.model.plain_words import plain_alarm
from twindeck.console.model.policy_standing import ran_at
from twindeck.console.model.session import Session
from twindeck.twin.alarms.alarm import PRIORITIES, Alarm, Priority

LEVELS: dict[Priority, Level] = {"high": "alarm", "medium": "warning", "low": "info"}
MARKS: dict[Priority, str] = {"high": "▲▲", "medium": "▲", "low": "△"}
MOMENTARY = ("collision", "fall", "push", "console")
"""These are over at once, and what they leave behind still has to be seen to."""


def alarm_words(session: Session, alarm: Alarm, *, calling: bool = False) -> Phrase:
    """One that is ``calling`` waits to be acknowledged."""
    began = session.clock_text(alarm.time)
    if _is_active(session, alarm):
        outdated = alarm.cause == "policy_regression" and not ran_at(session, alarm.raised)
        return phrase("%1 since %2.", alarm.headline, began) if outdated else alarm.words(began)
    if alarm.cause in MOMENTARY:
        return alarm.words(began) if calling else phrase("%1 at %2.", alarm.headline, began)
    if alarm.cleared is None:
        return phrase("%1 since %2.", alarm.headline, began)
    return phrase("Ended at %1: %2 (from %3).", session.clock_text(alarm.cleared), alarm.headline, began)


def alarm_notice(session: Session, *, brief: bool = False) -> Notice:
    """The most urgent of those that nobody has acknowledged, or else of those that are still active."""
    alarm_list = session.alarm_list
    if session.live:
        listed = [(row.newest, row.calling) for row in alarm_list.rows if row.shelf is None]
    else:
        listed = [(each, False) for each in alarm_list.history if _is_active(session, each)]
    if not listed:
        return Notice()
    alarm, calling = min(listed, key=lambda each: (not each[1], PRIORITIES.index(each[0].priority)))
    words = plain_alarm(alarm).headline if brief else alarm_words(session, plain_alarm(alarm), calling=calling)
    others = phrase("(%1 more)", len(listed) - 1) if len(listed) > 1 else NOTHING
    return Notice(joined((MARKS[alarm.priority], words, others), SPACES), LEVELS[alarm.priority])


def _is_active(session: Session, alarm: Alarm) -> bool:
    return alarm.cleared is None if session.live else alarm.active_at(session.playback.time)
