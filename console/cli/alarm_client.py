"""A command's view of a cell's alarms: the monitor's logbook, and the robot's own list, which needs no monitor."""

import math
import time
from collections.abc import Callable

from msgspec.structs import replace

from twindeck.comms.address import Address, LinkError
from twindeck.comms.commander import Commander
from twindeck.comms.messages import OpenAlarm
from twindeck.comms.requests import Acknowledge, FetchAudit
from twindeck.console.cli.options import Refused
from twindeck.console.model.cell_client import CellClient
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.other_alarms import alarm_of_robot
from twindeck.twin.errors import InputError
from twindeck.twin.monitor.protocol import AcknowledgeAlarms
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import key_ring

_PATIENCE_SECONDS = 8.0
_CATCH_UP_SECONDS = 2.0
_ROBOT_SECONDS = 1.0


class AlarmClient:
    """Its calls wait. The monitor gets long enough to be started again."""

    def __init__(self, address: Address, person: str) -> None:
        self._commander = Commander(address, key_ring().credentials(address), attended=False)
        self._client = CellClient(address, SourceOptions(), self._commander, may_start_own=False)
        self._client.person = self._commander.person = person
        self._client.watch(in_view=False)
        self._deadline = time.monotonic() + _PATIENCE_SECONDS
        self._acknowledged: list[OpenAlarm] = []
        """Those that it has taken off the robot's list."""

    @property
    def problem(self) -> str:
        """Why the logbook cannot be had."""
        return str(self._client.problem)

    @property
    def silence(self) -> str:
        """Why a monitor that answers can raise no alarm."""
        problem = self._client.store.health.problem if self._client.connected else ""
        return problem and f"the monitor has no data from the robot: {problem}"

    @property
    def shift_start(self) -> float:
        summary = self._client.summary
        return summary.counts.start if summary and summary.counts else -math.inf

    def acknowledge(self, name: str) -> None:
        """At the robot first, so that a Run may follow at once, whatever becomes of the monitor and its disk."""
        self._await_monitor(unless=lambda: any(each.id == name for each in self._listed))
        alarm = self._find(name)
        ids = alarm.robot_ids if alarm else tuple(each.id for each in self._listed if each.id == name)
        if alarm is None and not ids:
            raise LinkError(self.problem) if self.problem else InputError(f"the cell has no alarm {name!r}")
        if self._acknowledge_at_robot(ids):
            self._deadline = time.monotonic() + _CATCH_UP_SECONDS
            self._wait(lambda: (found := self._find(name)) and found.acknowledged_by)
        elif alarm is not None:
            self._acknowledge_at_monitor(alarm)

    def alarms(self) -> tuple[float | None, list[Alarm]]:
        """Oldest first, with the Unix time from which their times count."""
        self._await_monitor()
        store = self._client.store
        found = [self._as_on_robot(each) for each in store.alarms.values()]
        epoch = store.layout.epoch if store.layout else None
        if unknown := [each for each in (*self._acknowledged, *self._listed) if not self._find(each.id)]:
            entries = self._commander.ask(FetchAudit()).entries
            raised = {each.alarm.id: each.wall for each in entries if each.alarm and each.kind == "alarm"}
            oldest = min((each.wall for each in entries), default=time.time())
            epoch = oldest if epoch is None else epoch
            for each in unknown:
                found.append(self._as_on_robot(alarm_of_robot(each, raised.get(each.id, oldest) - epoch)))
        return epoch, sorted(found, key=lambda each: each.time)

    def close(self) -> None:
        self._client.close()
        self._commander.close()

    @property
    def _listed(self) -> tuple[OpenAlarm, ...]:
        return self._commander.status.unacknowledged if self._commander.status else ()

    def _find(self, name: str) -> Alarm | None:
        return next((each for each in self._client.store.alarms.values() if name in (each.id, *each.robot_ids)), None)

    def _await_monitor(self, unless: Callable[[], object] = lambda: False) -> None:
        """One that has just started shows its logbook before it has caught up with the robot."""
        client = self._client
        self._wait(lambda: client.connected or unless())
        if not client.connected and self._commander.status is None:
            raise LinkError(self._commander.problem)
        if client.connected:
            self._wait(lambda: self._commander.status, _ROBOT_SECONDS)
            self._wait(lambda: self._commander.status is None or self._is_caught_up(), _CATCH_UP_SECONDS)

    def _is_caught_up(self) -> bool:
        return not self.silence and all(self._find(each.id) for each in self._listed)

    def _acknowledge_at_robot(self, ids: tuple[str, ...]) -> bool:
        """Whether it listed any. It remembers the others too, which the monitor may be about to report."""
        description = self._client.description
        if not ids or self._commander.status is None or (description and description.watch_only):
            return False
        listed = [each for each in self._listed if each.id in ids]
        if refusal := self._commander.ask(Acknowledge(ids)).refusal:
            raise Refused(f"Acknowledge refused: {refusal}")
        self._acknowledged += listed
        return bool(listed)

    def _acknowledge_at_monitor(self, alarm: Alarm) -> None:
        pending = self._client.ask(AcknowledgeAlarms((alarm.id,)))
        self._wait(lambda: pending.answer, _PATIENCE_SECONDS)
        if pending.answer is None:
            raise LinkError("unconfirmed: the monitor has not stored the acknowledgement")
        if pending.answer.refusal:
            raise Refused(f"Acknowledge refused: {pending.answer.refusal}")

    def _as_on_robot(self, alarm: Alarm) -> Alarm:
        if alarm.acknowledged_by or all(each.id not in alarm.robot_ids for each in self._acknowledged):
            return alarm
        return replace(alarm, acknowledged_by=self._commander.person)

    def _wait(self, done: Callable[[], object], seconds: float | None = None) -> None:
        deadline = self._deadline if seconds is None else time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            time.sleep(0.005)
            self._client.poll()
