"""What one operator has still to deal with. Repeats of a cause on a joint share a row, with a count."""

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
    def worst(self) -> Alarm:
        return max(self.occurrences, key=lambda each: (each.size, each.raised))

    @property
    def active(self) -> bool:
        return self.newest.cleared is None

    @property
    def calling(self) -> bool:
        return not self.acknowledged and self.shelved_until is None


class AlarmList:
    """A row stays until it has both cleared and been acknowledged. ``now`` is any clock that only runs forward."""

    def __init__(self) -> None:
        self._alarms: dict[int, Alarm] = {}
        self._earlier: deque[Alarm] = deque(maxlen=_EARLIER_KEPT)
        self._rows: dict[Key, AlarmRow] = {}
        self._sounded: float | None = None

    @property
    def rows(self) -> list[AlarmRow]:
        """Those that call for attention first, then by priority, then the newest."""

        def urgency(row: AlarmRow) -> tuple[bool, bool, int, float]:
            alarm = row.newest
            return row.shelved_until is not None, not row.calling, PRIORITIES.index(alarm.priority), -alarm.raised

        return sorted(self._rows.values(), key=urgency)

    @property
    def history(self) -> list[Alarm]:
        """Every occurrence, newest first."""
        return [*self._earlier, *self._alarms.values()][::-1]

    def follow(self, alarms: Iterable[Alarm]) -> None:
        for alarm in alarms:
            known = self._alarms.get(alarm.number)
            self._alarms[alarm.number] = alarm
            if known is alarm:
                continue
            key = alarm.cause, alarm.joint or alarm.group or None
            row = self._rows.setdefault(key, AlarmRow(key))
            was = self._rows.get((known.cause, known.joint or known.group or None)) if known else None
            if was is not None:
                was.occurrences = [each for each in was.occurrences if each is not known]
            row.occurrences.append(alarm)
            if known is None or known.cause != alarm.cause:
                row.acknowledged = False
                if row.shelved_until is None:
                    self._sounded = None
            elif was is not None:
                row.acknowledged &= was.acknowledged
        self._retire()

    def restart(self, time: float) -> None:
        """The monitor has begun afresh, and will raise again whatever is still wrong."""
        self.follow([replace(each, cleared=time) for each in self._alarms.values() if each.cleared is None])
        self._earlier.extend(self._alarms.values())
        self._alarms = {}

    def acknowledge(self, key: Key) -> None:
        self._rows[key].acknowledged = True
        self._retire()

    def may_shelve(self, key: Key) -> bool:
        return self._rows[key].newest.priority != "high"

    def shelve(self, key: Key, now: float) -> None:
        if self.may_shelve(key):
            self._rows[key].shelved_until = now + SHELF_SECONDS
            self._rows[key].acknowledged = True

    def unshelve(self, key: Key) -> None:
        """What is still active calls again."""
        row = self._rows[key]
        row.shelved_until = None
        row.acknowledged = row.acknowledged and not row.active
        if not row.acknowledged:
            self._sounded = None
        self._retire()

    def sound(self, now: float) -> str:
        """The priority to sound now, if any: at once for what is new, then at intervals until it is acknowledged."""
        for row in list(self._rows.values()):
            if row.shelved_until is not None and now >= row.shelved_until:
                self.unshelve(row.key)
        calling = [row.newest.priority for row in self._rows.values() if row.calling]
        if not calling or (self._sounded is not None and now - self._sounded < _REMINDER_SECONDS):
            return ""
        self._sounded = now
        return min(calling, key=PRIORITIES.index)

    def _retire(self) -> None:
        self._rows = {
            key: row
            for key, row in self._rows.items()
            if row.occurrences and (row.active or not row.acknowledged or row.shelved_until is not None)
        }
