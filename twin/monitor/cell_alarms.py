"""Gives each fault one alarm in the logbook, whoever saw it: this monitor's twin, an earlier one's, or the robot."""

import secrets
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from twindeck.comms.messages import OpenAlarm
from twindeck.comms.phrases import phrase
from twindeck.twin.alarms.alarm import Alarm, Key, Shelf
from twindeck.twin.alarms.alarm_list import SHELF_SECONDS
from twindeck.twin.alarms.other_alarms import alarm_of_robot
from twindeck.twin.diagnosis.finding import ACCIDENTS, PICTURE_CAUSES
from twindeck.twin.errors import InputError
from twindeck.twin.monitor.logbook import Logbook

OWN_ACCIDENT_SECONDS = 0.5
"""The robot gets this long to list a collision or a fall by itself."""
_SAME_BLOW_SECONDS = 2.0
_SHOWING_AT_REST = (*ACCIDENTS, "push", "missed_grasp", "link", "storage", "console")
_SHOWING_IN_EPISODES = ("part_moved", "policy_regression", "reward_drift")
_PATIENCE_SECONDS = dict.fromkeys(_SHOWING_AT_REST, 3.0) | dict.fromkeys(_SHOWING_IN_EPISODES, 120.0)
_USUAL_PATIENCE = 30.0
"""How long the policy must drive before a twin that has not found the cause can say that it is gone."""
_UNNAMED_SECONDS = 15.0


class CellAlarms:
    """An active alarm that this twin did not raise awaits it. The twin takes it over, or it clears after a while."""

    def __init__(self, logbook: Logbook, keep: Callable[[Alarm | Shelf], None]) -> None:
        self._logbook = logbook
        self._keep = keep
        self._numbers: dict[int, int] = {}
        """From the twin's own to the cell's."""
        self._awaiting = {each.number: _patience(each) for each in self._alarms.values() if each.cleared is None}
        self._unnamed: dict[int, Alarm] = {}
        """The twin's alarms without a cause, which may yet turn out to be one that awaits it."""

    @property
    def _alarms(self) -> dict[int, Alarm]:
        return self._logbook.store.alarms

    def from_twin(self, fresh: Alarm) -> None:
        known = self._alarms.get(self._numbers.get(fresh.number, 0))
        self._unnamed.pop(fresh.number, None)
        awaiting = self._awaiting_for(fresh) if known is None or known.key != fresh.key else None
        if awaiting is not None:
            del self._awaiting[awaiting.number]
            if known is not None:
                self._keep(replace(known, cleared=known.raised))
            known = awaiting
        if known is not None:
            self._numbers[fresh.number] = known.number
            self._keep(_revised(known, fresh))
        elif fresh.cause == "unknown" and fresh.cleared is None and self._awaiting:
            self._unnamed[fresh.number] = fresh
        else:
            self._numbers[fresh.number] = self.add(fresh)

    def from_robot(self, listed: OpenAlarm, time: float) -> None:
        if any(listed.id in each.robot_ids for each in self._alarms.values()):
            return
        same = [each for each in self._alarms.values() if each.cause == listed.cause and self._is_blow(each, time)]
        if same:
            known = same[-1]
            # The robot's refusals name its own id, and only by that can it be acknowledged without a monitor.
            name = listed.id if time - known.raised < OWN_ACCIDENT_SECONDS else known.id
            self._keep(replace(known, id=name, robot_ids=(*known.robot_ids, listed.id)))
            return
        alarm = alarm_of_robot(listed, time)
        self._awaiting[self.add(alarm)] = _patience(alarm)

    def add(self, alarm: Alarm) -> int:
        """As a new one. Returns its number."""
        name = alarm.id or secrets.token_hex(4)
        robot_ids = (name,) if alarm.priority == "high" else ()
        alarm = replace(alarm, number=max(self._alarms, default=0) + 1, id=name, robot_ids=robot_ids)
        self._keep(alarm)
        return alarm.number

    def watch(self, now: float, seconds: float, *, driving: bool) -> None:
        """The twin has seen so many more seconds of the robot."""
        for number in list(self._awaiting):
            alarm = self._alarms[number]
            if driving or alarm.cause in (*_SHOWING_AT_REST, *PICTURE_CAUSES):
                self._awaiting[number] -= seconds
            if self._awaiting[number] <= 0:
                self._give_up(alarm, now)
        for alarm in list(self._unnamed.values()):
            if not self._awaiting or now - alarm.raised > _UNNAMED_SECONDS:
                self._numbers[alarm.number] = self.add(self._unnamed.pop(alarm.number))

    def end_blows(self, time: float) -> None:
        """The robot went on to something else at that time, which no twin saw."""
        for alarm in [self._alarms[number] for number in self._awaiting]:
            if alarm.cause in ACCIDENTS and alarm.raised < time - _SAME_BLOW_SECONDS:
                self._give_up(alarm, time)

    def acknowledge(self, ids: Iterable[str], who: str, time: float) -> None:
        """The first acknowledgement stands. The robot's ids count too."""
        wanted = set(ids)
        for alarm in list(self._alarms.values()):
            if not alarm.acknowledged_by and wanted.intersection((alarm.id, *alarm.robot_ids)):
                self._keep(replace(alarm, acknowledged_by=who, acknowledged_at=time))

    def acknowledged_at_robot(self, listed: OpenAlarm, who: str, time: float) -> None:
        self.acknowledge((each.id for each in self._alarms.values() if listed.id in each.robot_ids), who, time)

    def shelve(self, key: Key, who: str, now: float) -> None:
        repeats = [each for each in self._alarms.values() if each.key == key]
        if not repeats:
            raise InputError(phrase("the cell has no such alarm"))
        if any(each.priority == "high" and each.is_open for each in repeats):
            raise InputError(phrase("an alarm of high priority cannot be shelved"))
        self._keep(Shelf(key, who, now, now + SHELF_SECONDS))

    def unshelve(self, key: Key, who: str, now: float) -> None:
        """What was shelved and is over counts as seen. What is still active, or came meanwhile, calls again."""
        shelf = self._logbook.store.shelves.get(key)
        if shelf is None or shelf.until is None:
            return
        over = [each for each in self._alarms.values() if each.key == key and each.cleared is not None]
        seen = (each.id for each in over if each.raised <= shelf.time and each.priority != "high")
        self.acknowledge(seen, shelf.who, shelf.time)
        self._keep(Shelf(key, who, now, None))

    def end_shelves(self, now: float) -> None:
        for shelf in list(self._logbook.store.shelves.values()):
            if shelf.until is not None and now >= shelf.until:
                self.unshelve(shelf.key, shelf.who, now)

    def _give_up(self, alarm: Alarm, now: float) -> None:
        del self._awaiting[alarm.number]
        self._keep(replace(alarm, cleared=alarm.raised if alarm.cause in ACCIDENTS else now))

    def _awaiting_for(self, fresh: Alarm) -> Alarm | None:
        """The robot does not say where a collision was, and two twins may place it differently."""
        alike = (self._alarms[number] for number in reversed(self._awaiting))
        anywhere = fresh.cause == "collision"
        return next((each for each in alike if each.key == fresh.key or (anywhere and each.cause == fresh.cause)), None)

    def _is_blow(self, alarm: Alarm, time: float) -> bool:
        """Whether it stands for an accident at that time. One that has been acknowledged covers no later one."""
        if alarm.cause not in ACCIDENTS or alarm.acknowledged_by:
            return False
        end = alarm.raised if alarm.number in self._awaiting else alarm.cleared
        return alarm.time - _SAME_BLOW_SECONDS <= time and (end is None or time <= end + _SAME_BLOW_SECONDS)


def _patience(alarm: Alarm) -> float:
    return _PATIENCE_SECONDS.get(alarm.cause, _USUAL_PATIENCE)


def _revised(known: Alarm, fresh: Alarm) -> Alarm:
    """Another cause calls again. An alarm that the robot may have listed stays high, so that it is acknowledged."""
    if known.cause != fresh.cause and known.acknowledged_by:
        known = replace(known, acknowledged_by="", acknowledged_at=None, robot_ids=())
        name = secrets.token_hex(4)  # the robot would ignore the old one
    else:
        name = known.id
    robot_ids = known.robot_ids or ((name,) if fresh.priority == "high" else ())
    return replace(
        fresh,
        number=known.number,
        id=known.id,
        time=min(known.time, fresh.time),
        raised=known.raised,
        priority="high" if robot_ids else fresh.priority,
        consequences=fresh.consequences or known.consequences,
        acknowledged_by=known.acknowledged_by,
        acknowledged_at=known.acknowledged_at,
        robot_ids=robot_ids,
    )
