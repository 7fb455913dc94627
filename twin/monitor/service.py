"""A cell's monitor, put together: the clock, the sockets and the disk around the twin and the logbook."""

import math
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from twindeck.comms.address import LOOPBACK, Address, LinkError
from twindeck.comms.admission import AllowList
from twindeck.comms.listener import Listener
from twindeck.comms.messages import MonitorAddress
from twindeck.twin.errors import InputError
from twindeck.twin.history.updates import Failure, Update
from twindeck.twin.monitor import protocol
from twindeck.twin.monitor.console_server import BACKLOG, ConsoleServer
from twindeck.twin.monitor.incident_cutter import IncidentCutter
from twindeck.twin.monitor.live import LiveMonitor
from twindeck.twin.monitor.logbook import Logbook
from twindeck.twin.monitor.robot_liaison import RobotLiaison, RobotsAllowList
from twindeck.twin.monitor.shift_log import ShiftLog
from twindeck.twin.sources.live_source import LiveSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import key_ring

_TIDY_SECONDS = 1.0
_IDLE_SECONDS = 0.02


@dataclass(frozen=True)
class MonitorSetup:
    """A ``private`` monitor serves one console, and the robot does not know of it."""

    robot: Address
    logbook: Path
    bind: str = ""
    port: int | None = None
    private: bool = False
    options: SourceOptions = SourceOptions()  # noqa: RUF009


class MonitorService:
    """Until the robot has accepted it as the cell's, it only shows its logbook."""

    def __init__(self, setup: MonitorSetup) -> None:
        self._asked_to_end = True
        self._tidied = -math.inf
        self._liaison: RobotLiaison | None = None
        with ExitStack() as stack:
            self.log = ShiftLog(Logbook(setup.logbook), time.time())
            stack.callback(lambda: self.log.close(asked=self._asked_to_end))
            audit = self.log.store.audit
            source = LiveSource(setup.robot, setup.options, audit[-1].entry if audit else None)
            self.live = stack.enter_context(closing(LiveMonitor(source, log=self.log, authority=not setup.private)))
            keys = key_ring() if setup.private or source.shares_keys else RobotsAllowList(self.log.state)
            listener = stack.enter_context(closing(_listen(setup, keys)))
            self.address = listener.address
            self._server = ConsoleServer(listener, self.log)
            if not setup.private:
                host = _announced_host(setup.robot, self.address)
                own = MonitorAddress(self.address.port, host, self.log.state.id, keys.identity.public)
                self._liaison = stack.enter_context(closing(RobotLiaison(setup.robot, own, self.log)))
            self._cutter = stack.enter_context(closing(IncidentCutter(self.log.store)))
            self._closing = stack.pop_all()
        self._begun = False

    @property
    def waiting_for(self) -> str:
        """Why it has not begun, if it has not."""
        return "" if self._begun or self._liaison is None else self._liaison.problem

    def step(self) -> list[Update]:
        """Waits briefly, and returns what the consoles were told."""
        server = self._server
        server.serve(self.live.pause if self._begun else _IDLE_SECONDS)
        now = time.monotonic()
        self.log.tick(time.time())
        # A log that is played begins when it is subscribed to, and its console should see the beginning.
        self._begun |= self._liaison.accepted if self._liaison else server.watched
        self.live.in_view = server.in_view
        writer = self.live.writer
        recorded = writer.reached if writer else -math.inf  # before the step that enters its parts in the logbook
        try:
            updates = self.live.step() if self._begun and self.live.pause <= 0 else self.live.take_from_log()
        except InputError as error:
            server.publish([Failure(str(error))], now)
            raise
        due = now - self._tidied > _TIDY_SECONDS
        if due:
            self._tidied = now
            if writer is not None and writer.keeps_incidents:
                self._cutter.update(self.log.store, recorded)
            server.actions.take_reviews()
            updates += self.live.take_from_log()
        if due or self.log.logbook.changed:
            self.log.logbook.commit()
        server.publish(updates, now)
        if self._liaison is not None:
            self._liaison.update(time.monotonic())
        return updates

    def close(self, *, asked: bool) -> None:
        self._asked_to_end = asked
        with self._closing:
            if self._begun:
                self._server.publish(self.live.catch_up(), time.monotonic())


def _listen(setup: MonitorSetup, keys: AllowList) -> Listener[protocol.MonitorRequest]:
    """If something else has the usual port, any other will do, since the robot tells consoles of it."""
    host = setup.bind or (LOOPBACK if setup.private or setup.robot.is_loopback else setup.robot.facing_host())
    if setup.port is None:
        with suppress(LinkError):
            return Listener(Address(host, setup.robot.of_monitor.port), keys, protocol.REQUESTS, BACKLOG)
    return Listener(Address(host, setup.port or Address.unused().port), keys, protocol.REQUESTS, BACKLOG)


def _announced_host(robot: Address, own: Address) -> str:
    """Empty on the robot's own computer, which each console may know by another name."""
    if own.is_wildcard and robot.is_loopback:
        return ""
    host = robot.facing_host() if own.is_wildcard else own.host
    return "" if host == robot.host else host
