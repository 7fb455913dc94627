"""What the operators have still to deal with. Repeats of a cause on a joint share a row, with a count."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from twindeck.twin.alarms.alarm import PRIORITIES, Alarm, Key, Shelf

SHELF_SECONDS = 30 * 60.0
_REMINDER_SECONDS = 15.0


@dataclass(frozen=True)
class AlarmRow:
    """``occurrences`` are those that are open. A shelved row has at least its newest."""

    key: Key
    occurrences: list[Alarm]
    shelf: Shelf | None = None

    @property
    def newest(self) -> Alarm:
        """The most urgent that nobody has seen if it is high, or else one that is still active, if there is any."""
        return max(self.occurrences, key=lambda each: (each.bars_running, each.cleared is None, each.raised))

    @property
    def worst(self) -> Alarm:
        return max(self.occurrences, key=lambda each: (each.size, each.raised))

    @property
    def active(self) -> bool:
        return any(each.cleared is None for each in self.occurrences)

    @property
    def acknowledged(self) -> bool:
        return all(each.acknowledged_by for each in self.occurrences)

    @property
    def calling(self) -> bool:
        return not self.acknowledged and self.shelf is None

    @property
    def may_shelve(self) -> bool:
        return all(each.priority != "high" for each in self.occurrences)


def rows_of(alarms: Iterable[Alarm], shelves: Mapping[Key, Shelf]) -> list[AlarmRow]:
    """Those that call for attention first, then by priority, then the newest. No shelf hides a high alarm."""
    repeats: dict[Key, list[Alarm]] = {}
    for alarm in alarms:
        repeats.setdefault(alarm.key, []).append(alarm)
    rows = []
    for key, every in repeats.items():
        row = AlarmRow(key, [each for each in every if each.is_open])
        shelf = shelves.get(key)
        if shelf is not None and shelf.until is not None and row.may_shelve:
            rows.append(AlarmRow(key, row.occurrences or every[-1:], shelf))
        elif row.occurrences:
            rows.append(row)
    return sorted(rows, key=_urgency)


def _urgency(row: AlarmRow) -> tuple[bool, bool, int, float]:
    alarm = row.newest
    return row.shelf is not None, not row.calling, PRIORITIES.index(alarm.priority), -alarm.raised


class AlarmList:
    """One console's view of them, and when it sounds."""

    def __init__(self) -> None:
        self.rows: list[AlarmRow] = []
        self.history: list[Alarm] = []
        """Every occurrence, newest first."""
        self.changes = 0
        self._shown: object = None
        self._calling: set[tuple[int, str]] = set()
        self._sounded: float | None = None

    def show(self, alarms: list[Alarm], shelves: Mapping[Key, Shelf]) -> None:
        if self._shown == (alarms, shelves):
            return
        self._shown = alarms, dict(shelves)
        self.changes += 1
        self.rows = rows_of(alarms, shelves)
        self.history = sorted(alarms, key=lambda each: (each.raised, each.number), reverse=True)
        unseen = (each for row in self.rows if row.calling for each in row.occurrences if not each.acknowledged_by)
        calling: set[tuple[int, str]] = {(each.number, each.cause) for each in unseen}
        if calling - self._calling:
            self._sounded = None
        self._calling = calling

    def sound(self, now: float) -> str:
        """The priority to sound now, if any: at once for what is new, then at intervals until it is acknowledged."""
        if not self._calling or (self._sounded is not None and now - self._sounded < _REMINDER_SECONDS):
            return ""
        self._sounded = now
        return self.rows[0].newest.priority
