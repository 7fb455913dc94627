"""The lines of the alarm list and of its history, for one cell or for a whole line."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

from twindeck.comms.phrases import NOTHING, Phrase, Words, phrase, verbatim
from twindeck.console.model.alarm_texts import LEVELS, MOMENTARY, alarm_words
from twindeck.console.model.operator_requests import Level
from twindeck.console.model.plain_words import plain_alarm
from twindeck.console.model.session import Session
from twindeck.twin.alarms.alarm import PRIORITIES, Alarm, Priority
from twindeck.twin.alarms.alarm_list import AlarmRow
from twindeck.twin.history.durations import length

PRIORITY_NAMES: dict[Priority, Phrase] = {
    "high": phrase("▲▲ high"),
    "medium": phrase("▲ medium"),
    "low": phrase("△ low"),
}


@dataclass(frozen=True)
class AlarmEntry:
    """``level`` gives its colour, which is that of its priority. One that is shelved has none."""

    session: Session
    row: AlarmRow
    state: Phrase
    words: Phrase  # of its worst occurrence
    latest: Phrase  # of its newest, if that is another
    level: Level | None

    @property
    def key(self) -> object:
        return self.session, self.row.key


def open_entries(sessions: Iterable[Session], *, plain: bool) -> list[AlarmEntry]:
    """Those that wait to be acknowledged come first, then the more urgent. Among equals, cells keep their order."""
    entries = [
        AlarmEntry(
            session,
            row,
            _state(session, row),
            _words(session, row, row.worst, plain=plain),
            NOTHING if row.worst is row.newest else _words(session, row, row.newest, plain=plain),
            None if row.shelf else LEVELS[row.newest.priority],
        )
        for session in sessions
        for row in session.alarm_list.rows
    ]
    return sorted(
        entries, key=lambda each: (each.level is None, not each.row.calling, PRIORITIES.index(each.row.newest.priority))
    )


def empty_list_text(sessions: Iterable[Session], all_quiet: Phrase) -> Phrase:
    """A monitor that is not heard may have alarms."""
    if any(each.monitor_problem for each in sessions):
        return phrase("Alarms are unknown without the cell's monitor")
    return all_quiet


def history(session: Session, least: Priority, since: float) -> list[Alarm]:
    """Newest first: those of at least that priority that were still active at ``since``, or came later."""
    return [
        alarm
        for alarm in session.alarm_list.history
        if PRIORITIES.index(alarm.priority) <= PRIORITIES.index(least)
        and (alarm.cleared is None or alarm.cleared >= since)
    ]


def history_cells(session: Session, alarm: Alarm, *, plain: bool) -> tuple[Words, ...]:
    """When it began, how long it lasted, its priority, who acknowledged it and when, and what it was."""
    epoch = session.store.layout.epoch if session.store.layout else None
    day = "" if epoch is None else time.strftime("%Y-%m-%d ", time.localtime(max(epoch + alarm.time, 0)))
    seen = verbatim(alarm.acknowledged_by)
    if alarm.acknowledged_at is not None:
        seen = phrase("%1, %2", alarm.acknowledged_by, session.clock_text(alarm.acknowledged_at))
    return (
        day + session.clock_text(alarm.time),
        phrase("active") if alarm.cleared is None else length(max(alarm.cleared - alarm.time, 0)),
        PRIORITY_NAMES[alarm.priority],
        seen or "–",
        (plain_alarm(alarm) if plain else alarm).headline,
    )


def _words(session: Session, row: AlarmRow, alarm: Alarm, *, plain: bool) -> Phrase:
    return alarm_words(session, plain_alarm(alarm) if plain else alarm, calling=row.calling)


def _state(session: Session, row: AlarmRow) -> Phrase:
    shelf = row.shelf
    if shelf is not None and shelf.until is not None and session.shift is not None:
        state = phrase("shelved %1 min by %2", max(math.ceil((shelf.until - session.shift.now) / 60), 1), shelf.who)
    elif row.acknowledged:
        state = phrase("seen by %1", row.newest.acknowledged_by)
    else:
        state = phrase("NEW") if row.active or row.newest.cause in MOMENTARY else phrase("NEW, has ended")
    return phrase("%1 ×%2", state, len(row.occurrences)) if len(row.occurrences) > 1 else state
