"""The agent's outer loop: the clock and the socket. Between ticks it waits on the socket, so Stop is seen at once."""

import gc
import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from twindeck.comms.events import Code, Event, text_of
from twindeck.comms.messages import MonitorAddress, Streamed
from twindeck.comms.people import recorded_name
from twindeck.comms.phrases import phrase
from twindeck.comms.requests import AnnounceMonitor, FetchAudit, Ping, Query, needed_role, permits
from twindeck.comms.server import Incoming, RobotServer
from twindeck.twin.agent.agent import Agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.agent.watch_only_agent import WatchOnlyAgent
from twindeck.twin.errors import thread_failure

_CATCH_UP_SECONDS = 0.25
_ROLES = {"viewer": phrase("viewer"), "operator": phrase("operator"), "engineer": phrase("engineer")}
_MONITOR_SILENCE = 5.0


class MonitorClaim:
    """Which monitor is the cell's. Another may take its place only once it has fallen silent."""

    def __init__(self) -> None:
        self.address: MonitorAddress | None = None
        self._heard = -math.inf

    def announce(self, address: MonitorAddress, now: float) -> Event | None:
        if self.address and self.address.logbook != address.logbook and now - self._heard < _MONITOR_SILENCE:
            return Code.ANOTHER_MONITOR()
        self.address = address
        self._heard = now
        return None


@contextmanager
def reporting_thread_deaths(agent: Agent | WatchOnlyAgent) -> Iterator[None]:
    def report(death: threading.ExceptHookArgs) -> None:
        agent.thread_died(Code.THREAD_DIED(thread_failure(death)))
        before(death)

    before, threading.excepthook = threading.excepthook, report
    try:
        yield
    finally:
        threading.excepthook = before


def serve(agent: Agent | WatchOnlyAgent, link: RobotServer, done: Callable[[], bool], news: deque[Streamed]) -> None:
    agent.emit = link.publish
    agent.dropped = lambda: link.dropped
    agent.redescribed = link.redescribe
    gc.freeze()  # a full collection over everything imported would pause the loop for tens of milliseconds
    sys.setswitchinterval(0.0005)  # so that a thread that loads a policy gives way to this loop at once
    due = time.monotonic()
    monitor = MonitorClaim()
    while not done():
        for incoming in link.receive(due - time.monotonic()):
            _answer(agent, link, monitor, incoming)
        if (now := time.monotonic()) >= due:
            agent.tick(now)
            # A simulation makes up for lost ticks. A real robot must not be sent them in a burst.
            due = max(due + agent.period, now - _CATCH_UP_SECONDS if agent.description.simulated else now)
            while news:
                agent.hear(news.popleft())


def _answer(agent: Agent | WatchOnlyAgent, link: RobotServer, monitor: MonitorClaim, incoming: Incoming) -> None:
    request, peer, now = incoming.request, incoming.peer, time.monotonic()
    body = request.body
    refusal: Event | None = None
    data = b""
    if isinstance(body, FetchAudit):
        link.reply(incoming, entries=agent.journal.page(body.start))
        return
    if isinstance(body, Ping) and body.attended and peer.role != "viewer":
        agent.heard_operator(now)
    if not isinstance(body, Query):
        console = Console(incoming.connection, request.sender, recorded_name(request.person, peer))
        if not permits(peer.role, body):
            refusal = Code.NEEDS_ROLE(_ROLES[needed_role(body)], _ROLES[peer.role])
            agent.refuse(console, body, refusal)
        elif isinstance(body, AnnounceMonitor):
            refusal = monitor.announce(body.address, now)
            data = b"" if refusal else link.allow_list
        else:
            # An order from before a restart was stamped on a clock that may since have been set back.
            stamp = request.stamp if request.session == agent.description.session else -1e6
            refusal = agent.request(console, body, stamp, now)
    status = replace(agent.status(now), monitor=monitor.address)
    link.reply(incoming, refusal=text_of(refusal), refusal_event=refusal, status=status, data=data)
