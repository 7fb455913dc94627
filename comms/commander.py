"""Acknowledged requests from a console. Stop has a connection of its own, so it never queues behind anything."""

import math
import time
from dataclasses import dataclass

import zmq

from twindeck.comms.address import Address, LinkError
from twindeck.comms.channel import Channel
from twindeck.comms.clock import RobotClock
from twindeck.comms.keys import Credentials
from twindeck.comms.messages import Reply, Role, Status
from twindeck.comms.people import login_name, tidy_name
from twindeck.comms.requests import Order, Ping, Query, Stop

ANSWER_SECONDS = 3.0
PING_SECONDS = 0.1
_STOP_RETRY_SECONDS = 0.1
_QUICK_MS = 3


@dataclass
class Ticket:
    """A request, and its answer once there is one. Times are on the console's monotonic clock."""

    body: Query | Order
    sent: float
    reply: Reply | None = None
    answered: float = math.inf


class Commander:
    """Call ``poll`` often. A Stop is repeated until it is answered; nothing else is ever sent twice."""

    def __init__(self, address: Address, credentials: Credentials, *, attended: bool = True) -> None:
        """One that is not ``attended`` does not count as an operator's console."""
        if address.plain:
            raise LinkError(f"{address} is a plain stream, which takes no commands")
        self._orders = Channel(address, credentials)
        self._stops = Channel(address, credentials)
        self._waiting: dict[tuple[Channel, int], tuple[float, Ticket]] = {}
        self._stop: Ticket | None = None
        self._pinged = self._stop_sent = -math.inf
        self.session = ""
        self._ping = Ping(attended)
        self.ping_seconds = PING_SECONDS
        self.person = login_name()
        self.clock = RobotClock()
        self.status: Status | None = None
        self.role: Role | None = None
        self.heard = -math.inf

    @property
    def sender(self) -> str:
        return self._orders.sender

    @property
    def problem(self) -> str:
        return str(self._orders.problem)

    def send(self, body: Query | Order) -> Ticket:
        ticket = Ticket(self._ping if isinstance(body, Ping) else body, time.monotonic())
        if isinstance(body, Stop):
            self._stop = ticket
            self._stop_sent = ticket.sent
            self._transmit(self._stops, ticket)
        else:
            self._transmit(self._orders, ticket)
        return ticket

    def poll(self, timeout: float = 0.0, *, measure: bool = True) -> None:
        """Unless it is to ``measure`` the round trip, it never waits longer than ``timeout``."""
        now = time.monotonic()
        if now - self._pinged > (self.ping_seconds if self.clock.known else 0.02):
            self._pinged = now
            for channel in (self._stops, self._orders):
                self._transmit(channel, Ticket(self._ping, now))
            # Wait a moment, or a quick link's round trip would read as the time until the caller's next poll.
            is_quick = self.clock.known and self.clock.round_trip < 0.1
            self._orders.socket.poll(_QUICK_MS if measure and is_quick else 0)
            self._waiting = {key: entry for key, entry in self._waiting.items() if now - entry[0] < ANSWER_SECONDS}
        if self._stop is not None and self._stop.reply is None and now - self._stop_sent > _STOP_RETRY_SECONDS:
            self._stop_sent = now
            self._transmit(self._stops, self._stop)
        if timeout > 0:
            zmq.select([self._stops.socket, self._orders.socket], [], [], math.ceil(timeout * 1000) / 1000)
        for channel in (self._stops, self._orders):
            for number, reply in channel.receive():
                if isinstance(reply, Reply) and (channel, number) in self._waiting:
                    self._accept(*self._waiting.pop((channel, number)), reply)
                    if channel is self._orders:
                        self.heard = time.monotonic()

    def wait(self, ticket: Ticket, timeout: float) -> Reply | None:
        deadline = time.monotonic() + timeout
        while ticket.reply is None and (left := deadline - time.monotonic()) > 0:
            self.poll(min(left, 0.02))
        return ticket.reply

    def ask(self, body: Query | Order, timeout: float = ANSWER_SECONDS) -> Reply:
        """Connect if need be, send, and wait for the answer."""
        deadline = time.monotonic() + timeout
        self.poll()
        while time.monotonic() - self.heard > 1.0:
            if time.monotonic() > deadline:
                raise LinkError(self.problem)
            self.poll(0.02)
        reply = self.wait(self.send(body), timeout)
        if reply is None:
            raise LinkError(f"unconfirmed: {self.problem}")
        return reply

    def close(self) -> None:
        self._orders.close()
        self._stops.close()

    def _transmit(self, channel: Channel, ticket: Ticket) -> None:
        now = time.monotonic()
        stamp = self.clock.at_least(now) if self.clock.known else 0.0
        number = channel.send(ticket.body, self.session, stamp, tidy_name(self.person))
        if number is not None:
            self._waiting[channel, number] = now, ticket

    def _accept(self, sent: float, ticket: Ticket, reply: Reply) -> None:
        now = time.monotonic()
        if reply.session != self.session:
            self.session = reply.session
            self.clock = RobotClock()
            self.status = None
        self.clock.observe(sent, now, reply.clock, reply.wall - time.time())
        if ticket.reply is None:
            ticket.reply = reply
            ticket.answered = now
        if reply.status is not None and (self.status is None or reply.status.clock >= self.status.clock):
            self.status = reply.status
        self.role = reply.role
