"""An encrypted ROUTER socket that takes requests from the keys on an allow-list. Robots and monitors listen with it."""

import math
import time
from collections import Counter
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import msgspec
import zmq

from twindeck.comms import wire
from twindeck.comms.address import Address, LinkError
from twindeck.comms.admission import AllowList, Authenticator, RateLimit
from twindeck.comms.keys import Peer
from twindeck.comms.requests import Stop

_READS_PER_CALL = 32
_REMEMBERED_PEERS = 1024
_MORE = int(zmq.SNDMORE | zmq.DONTWAIT)
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class _Addressed(Protocol):
    @property
    def sender(self) -> str: ...

    @property
    def body(self) -> object: ...


_Request = TypeVar("_Request", bound=_Addressed)


@dataclass(frozen=True)
class Arrival(Generic[_Request]):
    """A well-formed, new request from a key on the allow-list."""

    connection: bytes
    peer: Peer
    number: int
    request: _Request


class Listener(Generic[_Request]):
    """Never blocks for longer than ``receive`` is told to wait. ``backlog`` messages may wait for each connection."""

    def __init__(
        self, address: Address, keys: AllowList, requests: msgspec.msgpack.Decoder[_Request], backlog: int
    ) -> None:
        self.address = address
        self._requests = requests
        self._context = zmq.Context()
        self._authenticator = Authenticator(self._context, keys)
        self._socket = socket = self._context.socket(zmq.ROUTER)
        socket.set(zmq.CURVE_SECRETKEY, keys.identity.secret.encode())
        socket.set(zmq.CURVE_SERVER, True)
        socket.set(zmq.LINGER, 200)
        socket.set(zmq.ROUTER_MANDATORY, True)
        socket.set(zmq.MAXMSGSIZE, wire.MAX_REQUEST_BYTES)
        socket.set(zmq.RCVHWM, 64)
        socket.set(zmq.SNDHWM, backlog)
        socket.set(zmq.HEARTBEAT_IVL, 1000)
        socket.set(zmq.HEARTBEAT_TIMEOUT, 10_000)
        socket.set(zmq.IPV6, address.is_ipv6)
        self._poller = zmq.Poller()
        self._poller.register(socket, zmq.POLLIN)
        self._rate_limits: dict[bytes, RateLimit] = {}
        self._newest: dict[tuple[str, str], int] = {}
        self._dropped: Counter[str] = Counter()
        try:
            socket.bind(address.endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise LinkError(f"cannot listen on {address}: {zmq.strerror(error.errno or 0)}") from error

    @property
    def peers(self) -> dict[str, Peer]:
        """Those who are admitted now, by public key."""
        return self._authenticator.peers

    @property
    def dropped(self) -> dict[str, int]:
        return dict(self._dropped + Counter({"unknown key": self._authenticator.turned_away}))

    def receive(self, timeout: float) -> list[Arrival[_Request]]:
        """ZeroMQ takes turns among connections, so a flood waits behind itself only."""
        arrived: list[Arrival[_Request]] = []
        if not self._poller.poll(max(0, math.ceil(timeout * 1000))):
            return arrived
        for _ in range(_READS_PER_CALL):
            try:
                frames = self._socket.recv_multipart(zmq.DONTWAIT, copy=False)
            except zmq.Again:
                break
            if (arrival := self._admit(frames)) is not None:
                arrived.append(arrival)
        return arrived

    def send(self, connection: bytes, frame: bytes, *, expendable: bool = True) -> bool:
        """False when the connection is gone, or has no room for a frame that is not ``expendable``."""
        try:
            self._socket.send(connection, _MORE)
            self._socket.send(frame, zmq.DONTWAIT)
        except zmq.Again:
            self._dropped["slow console"] += 1
            return expendable
        except zmq.ZMQError:
            return False
        return True

    def close(self) -> None:
        self._socket.close()
        self._authenticator.close()
        self._context.term()

    def _admit(self, frames: list[zmq.Frame]) -> Arrival[_Request] | None:
        connection = frames[0].bytes
        key = str(frames[1].get("User-Id"))
        peer = self.peers.get(key)
        if peer is None:
            self._dropped["revoked key"] += 1
            return None
        now = time.monotonic()
        within_rate = _recall(self._rate_limits, connection, RateLimit(now)).spend(now)
        try:
            if len(frames) != 2:
                raise wire.Malformed("more than one frame")
            number, request = wire.decode(frames[1].bytes, self._requests)
        except wire.Malformed as error:
            if within_rate and isinstance(error, wire.OtherVersion):
                self.send(connection, wire.encode(0, None))  # the frame's version tells the console why
            self._dropped["malformed"] += 1
            return None
        if number <= _recall(self._newest, (key, request.sender), 0):
            self._dropped["replayed"] += 1
            return None
        if not within_rate and not isinstance(request.body, Stop):
            self._dropped["flood"] += 1
            return None
        self._newest[key, request.sender] = number
        return Arrival(connection, peer, number, request)


def _recall(memory: dict[_Key, _Value], key: _Key, default: _Value) -> _Value:
    """``setdefault`` that forgets the longest unused entry once the memory is full."""
    memory[key] = value = memory.pop(key, default)
    if len(memory) > _REMEMBERED_PEERS:
        del memory[next(iter(memory))]
    return value
