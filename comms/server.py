"""The robot's end of the link: one encrypted ROUTER socket for requests, replies and the stream.

The stream goes to each subscriber by name instead of through a PUB socket. A revoked key then loses it at once, and
every message that a slow console misses is counted.
"""

import math
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import zmq

from twindeck.comms import wire
from twindeck.comms.address import Address, LinkError
from twindeck.comms.admission import Authenticator, RateLimit
from twindeck.comms.keys import KeyRing, Peer
from twindeck.comms.messages import Description, Reply, Streamed
from twindeck.comms.requests import CHUNK_BYTES, Describe, Fetch, Request, Stop, Subscribe

MAX_SUBSCRIBERS = 32
_READS_PER_CALL = 32
_REMEMBERED_PEERS = 1024
_MORE = int(zmq.SNDMORE | zmq.DONTWAIT)
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


@dataclass(frozen=True)
class Incoming:
    """A well-formed, new request from a key on the allow-list."""

    connection: bytes
    peer: Peer
    number: int
    request: Request


class RobotServer:
    """Never blocks for longer than ``receive`` is told to wait. It serves the description and its assets itself."""

    def __init__(
        self,
        address: Address,
        keys: KeyRing,
        description: Description,
        assets: Mapping[str, bytes],
        backlog: int = 5000,
    ) -> None:
        self._description = description
        self._assets = assets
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
        self._subscribers: dict[bytes, str] = {}
        self._rate_limits: dict[bytes, RateLimit] = {}
        self._newest: dict[tuple[str, str], int] = {}
        self._dropped: Counter[str] = Counter()
        self._published = 0
        try:
            socket.bind(address.endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise LinkError(f"cannot listen on {address}: {zmq.strerror(error.errno or 0)}") from error

    @property
    def watched(self) -> bool:
        return bool(self._subscribers)

    @property
    def dropped(self) -> dict[str, int]:
        return dict(self._dropped + Counter({"unknown key": self._authenticator.turned_away}))

    def redescribe(self, description: Description, assets: Mapping[str, bytes]) -> None:
        self._description = description
        self._assets = assets

    def receive(self, timeout: float) -> list[Incoming]:
        """Requests for the agent. ZeroMQ takes turns among connections, so a flood waits behind itself only."""
        arrived: list[Incoming] = []
        if not self._poller.poll(max(0, math.ceil(timeout * 1000))):
            return arrived
        for _ in range(_READS_PER_CALL):
            try:
                frames = self._socket.recv_multipart(zmq.DONTWAIT, copy=False)
            except zmq.Again:
                break
            incoming = self._admit(frames)
            if incoming is not None and not self._serve(incoming):
                arrived.append(incoming)
        return arrived

    def reply(self, to: Incoming, **content: Any) -> None:
        """Answer with these fields of a ``Reply``."""
        reply = Reply(self._description.session, time.monotonic(), time.time(), to.peer.role, **content)
        self._send(to.connection, wire.encode(to.number, reply))

    def publish(self, message: Streamed) -> None:
        self._published += 1
        if self._subscribers:
            frame = wire.encode(self._published, message)
            for connection, key in list(self._subscribers.items()):
                if key not in self._authenticator.peers or not self._send(connection, frame):
                    del self._subscribers[connection]

    def close(self) -> None:
        self._socket.close()
        self._authenticator.close()
        self._context.term()

    def _admit(self, frames: list[zmq.Frame]) -> Incoming | None:
        connection = frames[0].bytes
        key = str(frames[1].get("User-Id"))
        peer = self._authenticator.peers.get(key)
        if peer is None:
            self._dropped["revoked key"] += 1
            return None
        now = time.monotonic()
        within_rate = _recall(self._rate_limits, connection, RateLimit(now)).spend(now)
        try:
            if len(frames) != 2:
                raise wire.Malformed("more than one frame")
            number, request = wire.decode(frames[1].bytes, wire.REQUESTS)
        except wire.Malformed as error:
            if within_rate and isinstance(error, wire.OtherVersion):
                self._send(connection, wire.encode(0, None))  # the frame's version tells the console why
            self._dropped["malformed"] += 1
            return None
        if number <= _recall(self._newest, (key, request.sender), 0):
            self._dropped["replayed"] += 1
            return None
        if not within_rate and not isinstance(request.body, Stop):
            self._dropped["flood"] += 1
            return None
        self._newest[key, request.sender] = number
        return Incoming(connection, peer, number, request)

    def _serve(self, incoming: Incoming) -> bool:
        match incoming.request.body:
            case Describe():
                self.reply(incoming, description=self._description)
            case Fetch(name, offset) if name in self._assets:
                self.reply(incoming, data=self._assets[name][offset : offset + CHUNK_BYTES])
            case Fetch():
                self.reply(incoming, refusal="the robot has no such file")
            case Subscribe() if incoming.request.session != self._description.session:
                self.reply(incoming, refusal="the robot has restarted")
            case Subscribe() if len(self._subscribers.keys() - {incoming.connection}) >= MAX_SUBSCRIBERS:
                self.reply(incoming, refusal=f"the robot already has {MAX_SUBSCRIBERS} consoles")
            case Subscribe():
                self._subscribers[incoming.connection] = incoming.peer.public
                self.reply(incoming)
            case _:
                return False
        return True

    def _send(self, connection: bytes, frame: bytes) -> bool:
        """False when the connection is gone."""
        try:
            self._socket.send(connection, _MORE)
            self._socket.send(frame, zmq.DONTWAIT)
        except zmq.Again:
            self._dropped["slow console"] += 1
        except zmq.ZMQError:
            return False
        return True


def _recall(memory: dict[_Key, _Value], key: _Key, default: _Value) -> _Value:
    """``setdefault`` that forgets the longest unused entry once the memory is full."""
    memory[key] = value = memory.pop(key, default)
    if len(memory) > _REMEMBERED_PEERS:
        del memory[next(iter(memory))]
    return value
