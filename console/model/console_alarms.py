"""What a console adds to the logbook's alarms: its own faults, and the robot's own list while the monitor is away."""

import math
from collections.abc import Iterable
from itertools import count

from msgspec.structs import replace

from twindeck.comms.commander import Commander, Ticket
from twindeck.comms.messages import OpenAlarm
from twindeck.comms.phrases import Phrase, phrase
from twindeck.comms.requests import FetchAudit
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.other_alarms import alarm_of_robot, alarm_of_twindeck

_FIRST_NUMBER = -1_000_000
"""The console numbers its own alarms down from here, apart from the monitor's."""
_MOST_FAULTS = 100
_MONITORS_TURN = 1.0
_CATCH_UP_SECONDS = 10.0
"""By then a monitor that is back has read the audit log itself."""
_FETCH_SECONDS = 0.25


class ConsoleAlarms:
    def __init__(self) -> None:
        self._numbers = count(_FIRST_NUMBER, -1)
        self._own: dict[str, Alarm] = {}
        self._monitor_lost = ""
        self._listed: dict[str, tuple[float, Alarm]] = {}
        """What the robot lists, each with when this console first saw it there."""
        self._onsets: dict[str, float] = {}
        self._acknowledged: dict[str, str] = {}
        """By whom, as the robot's audit log has it."""
        self._fetching: Ticket | None = None
        self._next_entry: int | None = None

    def add_fault(self, what: Phrase, time: float) -> Alarm:
        """It is over at once, and stays in the list until it is acknowledged."""
        advice = phrase("Stop still works. If it happens again, open the console anew.")
        if len(self._own) >= _MOST_FAULTS:
            del self._own[next(iter(self._own))]
        return self._add(replace(_fault(what, advice, time), cleared=time))

    def note_monitor(self, lost: bool, time: float) -> None:
        """The alarm leaves when the monitor is back, since the monitor tells of its own absence."""
        if lost and not self._monitor_lost:
            advice = phrase("Other alarms cannot be shown. The robot's controls do not depend on it.")
            alarm = _fault(phrase("no word from the cell's monitor"), advice, time)
            self._monitor_lost = self._add(replace(alarm, group="monitor")).id
        elif self._monitor_lost and not lost:
            self._own.pop(self._monitor_lost, None)
            self._monitor_lost = ""

    def follow_robot(self, commander: Commander, now: float, time: float, *, monitored: bool) -> None:
        """``now`` is on the monotonic clock, and ``time`` on the timeline."""
        listed = commander.status.unacknowledged if commander.status else ()
        if listed or self._listed:
            self._listed = {each.id: self._listed.get(each.id) or (now, self._shown(each, time)) for each in listed}
        ticket = self._fetching
        if monitored and ticket is not None and now - ticket.sent > _CATCH_UP_SECONDS:
            self._acknowledged = {}
            self._onsets = {}
            self._fetching = self._next_entry = None
        if monitored or now - commander.heard > 1.0:
            return
        if ticket is not None and ticket.reply is not None:
            for entry in ticket.reply.entries:
                self._next_entry = entry.number + 1
                if entry.alarm is not None and entry.kind == "acknowledgement":
                    self._acknowledged[entry.alarm.id] = entry.who
                elif entry.alarm is not None and entry.alarm.id in self._listed.keys() - self._onsets.keys():
                    self._onsets[entry.alarm.id] = time - (ticket.reply.wall - entry.wall)
        if ticket is None or now - ticket.sent > (_FETCH_SECONDS if ticket.reply else 1.0):
            self._fetching = commander.send(FetchAudit(self._next_entry))

    def acknowledge(self, ids: Iterable[str], who: str, time: float) -> list[str]:
        """Returns those that are not this console's own."""
        ids = list(ids)
        for name in self._own.keys() & ids:
            self._own[name] = replace(self._own[name], acknowledged_by=who, acknowledged_at=time)
        return [each for each in ids if each not in self._own]

    def merged(self, kept: Iterable[Alarm], now: float = math.inf, *, monitored: bool = False) -> list[Alarm]:
        alarms = [self._as_on_robot(each) for each in kept] if self._acknowledged else list(kept)
        if self._listed:
            known = {name for each in alarms for name in each.robot_ids}
            for name, (seen, alarm) in self._listed.items():
                if name not in known and (not monitored or now - seen > _MONITORS_TURN):
                    onset = self._onsets.get(name, alarm.time)
                    alarms.append(replace(alarm, time=onset, raised=onset, cleared=onset))
        return [*alarms, *self._own.values()]

    def _as_on_robot(self, alarm: Alarm) -> Alarm:
        if not alarm.bars_running or self._listed.keys() & alarm.robot_ids:
            return alarm
        names = (self._acknowledged[name] for name in alarm.robot_ids if name in self._acknowledged)
        return replace(alarm, acknowledged_by=next(names, ""))

    def _shown(self, listed: OpenAlarm, time: float) -> Alarm:
        return replace(alarm_of_robot(listed, time), number=next(self._numbers))

    def _add(self, alarm: Alarm) -> Alarm:
        number = next(self._numbers)
        alarm = replace(alarm, number=number, id=f"console{number}")
        self._own[alarm.id] = alarm
        return alarm


def _fault(what: Phrase, advice: Phrase, time: float) -> Alarm:
    return alarm_of_twindeck("console", time, phrase("Console fault: %1", what), advice)
