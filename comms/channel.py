"""One encrypted connection from a console to a robot, or to its monitor."""

import math
import secrets
import time
from collections.abc import Mapping
from typing import Generic, TypeVar

import msgspec
import zmq
from zmq.utils.monitor import recv_monitor_message

from twindeck.comms import wire
from twindeck.comms.address import Address
from twindeck.comms.keys import Credentials
from twindeck.comms.messages import Reply, Streamed
from twindeck.comms.phrases import phrase, verbatim
from twindeck.comms.requests import Order, Query, Request
from twindeck.comms.sockets import REBUILD_SECONDS, connect, new_socket

_READS_PER_CALL = 2000
_OPTIONS: dict[int, int] = {
    zmq.IMMEDIATE: 1,
    zmq.SNDHWM: 64,
    zmq.RCVHWM: 20_000,
    zmq.MAXMSGSIZE: wire.MAX_MESSAGE_BYTES,
}
MONITOR_OPTIONS = _OPTIONS | {zmq.RCVHWM: 100, zmq.MAXMSGSIZE: 256 * 1024 * 1024}
"""A monitor sends few messages, and one of them holds the robot's whole model."""
_FAILURES = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
_Answer = TypeVar("_Answer")


class CurveConnection(Generic[_Answer]):
    """Nothing is queued while the link is down, so nothing stale is delivered when it returns."""

    def __init__(
        self,
        address: Address,
        credentials: Credentials,
        answers: msgspec.msgpack.Decoder[_Answer],
        options: Mapping[int, int],
    ) -> None:
        self.address = address
        self.sender = secrets.token_hex(8)
        self.malformed = 0
        self.problem = phrase("no answer from %1", address)
        """The best explanation for silence."""
        self._credentials = credentials
        self._answers = answers
        self._options = options
        self._number = 0
        self._listening = False
        self._open()

    def transmit(self, request: msgspec.Struct) -> int | None:
        """The request's number, or None if it could not leave."""
        self._number += 1
        try:
            self.socket.send(wire.encode(self._number, request), zmq.DONTWAIT)
        except zmq.Again:
            return None
        return self._number

    def receive(self, timeout: float = 0.0, most: int = _READS_PER_CALL) -> list[tuple[int, _Answer]]:
        arrived: list[tuple[int, _Answer]] = []
        if not self._listening:  # the time until somebody first asks is no silence
            self._listening = True
            self._heard = time.monotonic()
        if timeout > 0:
            self.socket.poll(math.ceil(timeout * 1000))
        for _ in range(most):
            try:
                arrived.append(wire.decode(self.socket.recv(zmq.DONTWAIT), self._answers))
            except zmq.Again:
                break
            except wire.Malformed as error:
                self.malformed += 1
                if isinstance(error, wire.OtherVersion):
                    self.problem = verbatim(f"{self.address} {error}")
        if arrived:
            self._heard = time.monotonic()
            self.problem = phrase("no answer from %1", self.address)
        elif time.monotonic() - self._heard > 0.25:
            self._explain_silence()
        return arrived

    def close(self) -> None:
        self.socket.disable_monitor()
        self._events.close(0)
        self.socket.close()

    def _open(self) -> None:
        self.socket = new_socket(zmq.DEALER, self._options)
        self.socket.set(zmq.CURVE_SERVERKEY, self._credentials.robot.encode())
        self.socket.set(zmq.CURVE_PUBLICKEY, self._credentials.identity.public.encode())
        self.socket.set(zmq.CURVE_SECRETKEY, self._credentials.identity.secret.encode())
        self._events: zmq.SyncSocket = self.socket.get_monitor_socket(_FAILURES)
        self._heard = time.monotonic()
        connect(self.socket, self.address)

    def _explain_silence(self) -> None:
        while self._events.poll(0):
            if recv_monitor_message(self._events)["event"] == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                self.problem = phrase(
                    "%1 does not accept this computer's key: pair it with 'twindeck keys'", self.address
                )
            else:
                self.problem = phrase(
                    "%1 is not a robot that this computer is paired with: see 'twindeck keys', "
                    "or write plain+tcp:// for a plain stream",
                    self.address,
                )
        # ZeroMQ gives up for good after a refused handshake or an oversized frame, and never on a dead peer.
        if time.monotonic() - self._heard > REBUILD_SECONDS:
            self.close()
            self._open()


class Channel(CurveConnection[Reply | Streamed]):
    """To a robot."""

    def __init__(self, address: Address, credentials: Credentials) -> None:
        super().__init__(address, credentials, wire.ANSWERS, _OPTIONS)

    def send(self, body: Query | Order, session: str = "", stamp: float = 0.0, person: str = "") -> int | None:
        return self.transmit(Request(self.sender, body, session, stamp, person))
