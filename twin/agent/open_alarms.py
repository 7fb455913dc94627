"""The high alarms that nobody has acknowledged. The robot keeps them itself, so that no restart forgets one."""

from collections import deque
from collections.abc import Iterable

import msgspec

from twindeck.comms.events import Code, Event
from twindeck.comms.messages import MOST_OPEN_ALARMS, OpenAlarm
from twindeck.twin.agent.exceptions import Refusal

_LARGEST_BYTES = 2000  # so that all of them fit into the room that the state has
_CLOSED_REMEMBERED = 1000


class OpenAlarms:
    def __init__(self, alarms: Iterable[OpenAlarm]) -> None:
        self.alarms = tuple(alarms)
        self._closed: deque[str] = deque(maxlen=_CLOSED_REMEMBERED)

    @property
    def objection(self) -> Event | None:
        """To starting the policy."""
        return Code.ALARM_UNACKNOWLEDGED(self.alarms[0].id, self.alarms[0].what) if self.alarms else None

    def add(self, alarm: OpenAlarm) -> bool:
        """Whether it is listed now and was not before. A report may be overtaken by its own acknowledgement."""
        if len(msgspec.json.encode(alarm)) > _LARGEST_BYTES:
            raise Refusal(Code.ALARM_TOO_LONG())
        known = alarm.id in self._closed or any(each.id == alarm.id for each in self.alarms)
        if known or len(self.alarms) >= MOST_OPEN_ALARMS:
            return False
        self.alarms += (alarm,)
        return True

    def acknowledge(self, ids: tuple[str, ...]) -> list[OpenAlarm]:
        """Returns those that were open."""
        closed = [each for each in self.alarms if each.id in ids]
        self.alarms = tuple(each for each in self.alarms if each.id not in ids)
        self._closed.extend(ids)
        return closed
