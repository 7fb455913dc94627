"""The robot's end of the link: one encrypted ROUTER socket for requests, replies and the stream.

The stream goes to each subscriber by name instead of through a PUB socket. A revoked key then loses it at once, and
every message that a slow console misses is counted.
"""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from twindeck.comms import wire
from twindeck.comms.address import Address
from twindeck.comms.keys import KeyRing
from twindeck.comms.listener import Arrival, Listener
from twindeck.comms.messages import Description, Reply, Streamed
from twindeck.comms.requests import CHUNK_BYTES, Describe, Fetch, Request, Subscribe

MAX_SUBSCRIBERS = 32
Incoming = Arrival[Request]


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
        self._listener = Listener(address, keys, wire.REQUESTS, backlog)
        self._subscribers: dict[bytes, str] = {}
        self._published = 0

    @property
    def watched(self) -> bool:
        return bool(self._subscribers)

    @property
    def dropped(self) -> dict[str, int]:
        return self._listener.dropped

    @property
    def allow_list(self) -> bytes:
        """For the cell's monitor, which admits the same keys in the same roles."""
        return msgspec.json.encode(list(self._listener.peers.values()))

    def redescribe(self, description: Description, assets: Mapping[str, bytes]) -> None:
        self._description = description
        self._assets = assets

    def receive(self, timeout: float) -> list[Incoming]:
        """Requests for the agent."""
        return [each for each in self._listener.receive(timeout) if not self._serve(each)]

    def reply(self, to: Incoming, **content: Any) -> None:
        """Answer with these fields of a ``Reply``."""
        reply = Reply(self._description.session, time.monotonic(), time.time(), to.peer.role, **content)
        self._listener.send(to.connection, wire.encode(to.number, reply))

    def publish(self, message: Streamed) -> None:
        self._published += 1
        if self._subscribers:
            frame = wire.encode(self._published, message)
            for connection, key in list(self._subscribers.items()):
                if key not in self._listener.peers or not self._listener.send(connection, frame):
                    del self._subscribers[connection]

    def close(self) -> None:
        self._listener.close()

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
