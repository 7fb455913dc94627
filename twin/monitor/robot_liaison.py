"""What a monitor asks of its robot: to be named as the cell's, to bar Run for an alarm, and to hold on a warning."""

import math

import msgspec

from twindeck.comms.address import Address
from twindeck.comms.commander import Commander, Ticket
from twindeck.comms.keys import Peer
from twindeck.comms.messages import MonitorAddress, OpenAlarm, Reply
from twindeck.comms.requests import Acknowledge, AnnounceMonitor, ReportAlarm, ReportWarning
from twindeck.twin.agent.warning_hold import STALE_SECONDS
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.diagnosis.finding import ACCIDENTS
from twindeck.twin.history.forecasts import EarlyWarning
from twindeck.twin.monitor.cell_alarms import OWN_ACCIDENT_SECONDS
from twindeck.twin.monitor.logbook import CellState
from twindeck.twin.monitor.shift_log import ShiftLog
from twindeck.twin.storage import key_ring

_PERSON = "monitor"
_PING_SECONDS = 0.4
_ANNOUNCE_SECONDS = 1.0
_COMPARE_SECONDS = 0.1
_REPEAT_SECONDS = 1.0


class MonitorRefused(Exception):
    """The robot will not have this monitor as the cell's."""


class RobotsAllowList:
    """For a monitor on another computer. It admits whom the robot last did, so a key is given and revoked there."""

    def __init__(self, state: CellState) -> None:
        self.identity = key_ring().identity
        self._state = state

    def peers(self) -> dict[str, Peer]:
        return {each.public: each for each in self._state.peers}


class RobotLiaison:
    def __init__(self, robot: Address, own: MonitorAddress, log: ShiftLog) -> None:
        self.accepted = False
        self._own = own
        self._log = log
        self._commander = Commander(robot, key_ring().credentials(robot), attended=False)
        self._commander.ping_seconds = _PING_SECONDS
        self._commander.person = _PERSON
        self._announcement: Ticket | None = None
        self._compared = -math.inf
        self._sent: dict[tuple[str, bool], float] = {}
        self._reported: tuple[EarlyWarning, Ticket] | None = None

    @property
    def problem(self) -> str:
        if self._commander.role is None:
            return self._commander.problem
        return "the robot takes no monitor: update its agent"

    def update(self, now: float) -> None:
        self._commander.poll(measure=False)
        if now - self._commander.heard > _ANNOUNCE_SECONDS:
            return
        ticket = self._announcement
        if ticket is not None and ticket.reply is not None:
            self._take_verdict(ticket.reply)
        if ticket is None or now - ticket.sent > _ANNOUNCE_SECONDS * (1 if ticket.reply else 3):
            self._announcement = self._commander.send(AnnounceMonitor(self._own))
        if self.accepted:
            self._report_warning(now)
        if self.accepted and now - self._compared > _COMPARE_SECONDS:
            self._compared = now
            self._compare(now)

    def close(self) -> None:
        self._commander.close()

    def _take_verdict(self, reply: Reply) -> None:
        if reply.refusal:
            raise MonitorRefused(reply.refusal)
        self.accepted = True
        self._log.state.peers = msgspec.json.decode(reply.data or b"[]", type=tuple[Peer, ...])

    def _report_warning(self, now: float) -> None:
        """The newest, until the robot has answered or it is stale. The robot decides."""
        store = self._log.store
        if store.cell is None or not store.cell.of_warning.hold or not store.early_warnings:
            return
        warning = store.early_warnings[-1]
        if self._log.now - warning.time > STALE_SECONDS or self._log.caught_up_with != self._commander.session:
            return
        if self._reported is not None and self._reported[0] == warning:
            ticket = self._reported[1]
            if ticket.reply is not None or now - ticket.sent < _PING_SECONDS:
                return
        self._reported = warning, self._commander.send(ReportWarning(warning.episode, warning.sensed, warning.why))

    def _compare(self, now: float) -> None:
        """The robot's list is brought into line with the logbook again and again, so no one request matters."""
        status = self._commander.status
        layout = self._log.store.layout
        if status is None or layout is None or layout.description.watch_only:
            return
        if self._log.caught_up_with != self._commander.session:  # the robot may know of acknowledgements
            return
        listed = {each.id for each in status.unacknowledged}
        self._sent = {key: sent for key, sent in self._sent.items() if now - sent < _REPEAT_SECONDS}
        for alarm in self._log.store.alarms.values():
            key = alarm.id, bool(alarm.acknowledged_by)
            if not alarm.robot_ids or key in self._sent:
                continue
            held = listed.intersection(alarm.robot_ids)
            early = alarm.cause in ACCIDENTS and self._log.now - alarm.raised < OWN_ACCIDENT_SECONDS
            if alarm.acknowledged_by and held:
                self._commander.person = alarm.acknowledged_by
                self._commander.send(Acknowledge(tuple(held)))
                self._commander.person = _PERSON
                self._sent[key] = now
            elif not (alarm.acknowledged_by or held or early):
                self._commander.send(ReportAlarm(_for_robot(alarm)))
                self._sent[key] = now


def _for_robot(alarm: Alarm) -> OpenAlarm:
    estimate = alarm.estimate if alarm.estimate is not None and abs(alarm.estimate) <= 1e6 else None
    return OpenAlarm(alarm.robot_ids[-1], alarm.cause, alarm.headline, estimate)
