"""What one operator has still to deal with. Repeats of a cause on a joint share a line, with a count."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from twindeck.twin.alarms.alarm import PRIORITIES, Alarm

SHELF_SECONDS = 30 * 60.0
_REMINDER_SECONDS = 15.0
_EARLIER_KEPT = 1000

Key = tuple[str, str | None]


@dataclass
class AlarmRow:
    key: Key
    occurrences: list[Alarm] = field(default_factory=list)
    acknowledged: bool = True
    shelved_until: float | None = None

    @property
    def newest(self) -> Alarm:
        """One that is still active, if there is any."""
        return max(self.occurrences, key=lambda each: (each.cleared is None, each.raised))

    @property
    def active(self) -> bool:
        return self.newest.cleared is None

    @property
    def calling(self) -> bool:
        return not self.acknowledged and self.shelved_until is None


class AlarmList:
    """A line stays until it has both cleared and been acknowledged. ``now`` is any clock that only runs forward."""

    def __init__(self) -> None:
        self._alarms: dict[int, Alarm] = {}
        self._earlier: deque[Alarm] = deque(maxlen=_EARLIER_KEPT)
        self._lines: dict[Key, AlarmRow] = {}
        self._sounded: float | None = None

    @property
    def lines(self) -> list[AlarmRow]:
        """Those that call for attention first, then by priority, then the newest."""

        def urgency(line: AlarmRow) -> tuple[bool, bool, int, float]:
            alarm = line.newest
            return line.shelved_until is not None, not line.calling, PRIORITIES.index(alarm.priority), -alarm.raised

        return sorted(self._lines.values(), key=urgency)

    @property
    def history(self) -> list[Alarm]:
        """Every occurrence, newest first."""
        return [*self._earlier, *self._alarms.values()][::-1]

    def follow(self, alarms: Iterable[Alarm]) -> None:
        for alarm in alarms:
            known, self._alarms[alarm.number] = self._alarms.get(alarm.number), alarm
            if known is alarm:
                continue
            key = alarm.cause, alarm.joint
            line = self._lines.setdefault(key, AlarmRow(key))
            was = self._lines.get((known.cause, known.joint)) if known else None
            if was is not None:
                was.occurrences = [each for each in was.occurrences if each is not known]
            line.occurrences.append(alarm)
            if known is None or known.cause != alarm.cause:
                line.acknowledged, self._sounded = False, None if line.shelved_until is None else self._sounded
            elif was is not None:
                line.acknowledged &= was.acknowledged
        self._retire()

    def restart(self, time: float) -> None:
        """The monitor has begun afresh, and will raise again whatever is still wrong."""
        self.follow([replace(each, cleared=time) for each in self._alarms.values() if each.cleared is None])
        self._earlier.extend(self._alarms.values())
        self._alarms = {}

    def acknowledge(self, key: Key) -> None:
        self._lines[key].acknowledged = True
        self._retire()

    def may_shelve(self, key: Key) -> bool:
        return self._lines[key].newest.priority != "high"

    def shelve(self, key: Key, now: float) -> None:
        if self.may_shelve(key):
            self._lines[key].shelved_until, self._lines[key].acknowledged = now + SHELF_SECONDS, True

    def unshelve(self, key: Key) -> None:
        """What is still active calls again."""
        line = self._lines[key]
        line.shelved_until, line.acknowledged = None, line.acknowledged and not line.active
        self._sounded = self._sounded if line.acknowledged else None
        self._retire()

    def sound(self, now: float) -> str:
        """The priority to sound now, if any: at once for what is new, then at intervals until it is acknowledged."""
        for line in list(self._lines.values()):
            if line.shelved_until is not None and now >= line.shelved_until:
                self.unshelve(line.key)
        calling = [line.newest.priority for line in self._lines.values() if line.calling]
        if not calling or (self._sounded is not None and now - self._sounded < _REMINDER_SECONDS):
            return ""
        self._sounded = now
        return min(calling, key=PRIORITIES.index)

    def _retire(self) -> None:
        self._lines = {
            key: line
            for key, line in self._lines.items()
            if line.occurrences and (line.active or not line.acknowledged or line.shelved_until is not None)
        }
