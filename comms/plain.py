"""The plain stream: a PUB socket that sends ``joint_states`` and a JSON or msgpack map. No keys, no commands."""

import json
import math
import secrets
import time
from typing import Annotated

import msgspec
import zmq

from twindeck.comms import wire
from twindeck.comms.address import Address, LinkError
from twindeck.comms.channel import REBUILD_SECONDS
from twindeck.comms.messages import MAX_JOINTS, Description, Name, Received, Sample, Seconds

TOPIC = b"joint_states"
OLDEST_SECONDS = 0.5
_Values = list[float | None] | None


class _JointStates(msgspec.Struct):
    time: Seconds
    name: Annotated[tuple[Name, ...], msgspec.Meta(min_length=1, max_length=MAX_JOINTS)]
    position: list[float | None]
    velocity: _Values = None
    effort: _Values = None
    command: _Values = None


class PlainStream:
    """Joints are matched by name, so an arm and its gripper may each send their own."""

    def __init__(self, address: Address) -> None:
        self.lost = self.malformed = 0
        self.problem = f"no joint_states from {address}"
        self._address = address
        self._joints: tuple[str, ...] = ()
        self._session, self._epoch = secrets.token_hex(8), 0.0
        self._latest: dict[str, tuple[float, list[dict[str, float]]]] = {}
        self._lead: tuple[set[str], float] = set(), 0.0
        self._open()

    def receive(self, timeout: float) -> list[Received]:
        received: list[Received] = []
        self._socket.poll(math.ceil(timeout * 1000))
        for _ in range(2000):
            try:
                frames = self._socket.recv_multipart(zmq.DONTWAIT)
            except zmq.Again:
                break
            self._heard = time.monotonic()
            if frames[0] != TOPIC:
                continue
            try:
                received += self._read(frames[1:])
            except (ValueError, RecursionError) as error:
                self.malformed += 1
                self.problem = f"{self._address} sends joint_states that cannot be read: {error}"
        if time.monotonic() - self._heard > REBUILD_SECONDS:  # an oversized frame silences a socket for good
            self.close()
            self._open()
        return received

    def close(self) -> None:
        self._socket.close(0)

    def _open(self) -> None:
        self._socket: zmq.SyncSocket = zmq.Context.instance().socket(zmq.SUB)
        self._socket.set(zmq.RCVHWM, 20_000)
        self._socket.set(zmq.MAXMSGSIZE, wire.MAX_MESSAGE_BYTES)
        self._socket.set(zmq.IPV6, self._address.is_ipv6)
        self._socket.subscribe(TOPIC)
        self._heard = time.monotonic()
        try:
            self._socket.connect(self._address.endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise LinkError(f"cannot connect to {self._address}: {error.strerror}") from error

    def _read(self, frames: list[bytes]) -> list[Received]:
        if len(frames) != 1:
            raise ValueError("expected the topic and one more frame")
        # The standard library's JSON, because senders in Python write NaN, which strict JSON forbids.
        content = json.loads(frames[0]) if frames[0].lstrip().startswith(b"{") else msgspec.msgpack.decode(frames[0])
        states = msgspec.convert(content, _JointStates)
        if len(set(states.name)) != len(states.name) or not states.position:
            raise ValueError("each joint needs its own name and a position")
        return self._merged(states)

    def _merged(self, states: _JointStates) -> list[Received]:
        """The largest set of joints that come together makes the samples. Any other keeps its values while fresh."""
        lists = (states.position, states.velocity, states.effort, states.command)
        own = [_by_name(values, states.name) for values in lists]
        new = [name for name in states.name if name not in self._joints]
        if len(self._joints) + len(new) > MAX_JOINTS:
            raise ValueError(f"more than {MAX_JOINTS} joints")
        self._joints += tuple(new)
        self._latest |= dict.fromkeys(states.name, (states.time, own))
        received: list[Received] = []
        if new:
            self._epoch = self._epoch or time.time() - states.time
            received.append(Description(self._session, str(self._address), self._joints, self._epoch))
        leading, led = self._lead
        if len(states.name) > len(leading) or leading <= set(states.name) or abs(states.time - led) > OLDEST_SECONDS:
            self._lead = set(states.name), states.time
            fresh = {name: held for name, (at, held) in self._latest.items() if abs(states.time - at) <= OLDEST_SECONDS}
            position, velocity, effort, command = (
                [fresh[name][index].get(name, math.nan) if name in fresh else math.nan for name in self._joints]
                if any(held[index] for held in fresh.values()) or not index
                else []
                for index in range(4)
            )
            received.append(Sample(states.time, position, velocity, effort, command))
        return received


def _by_name(values: _Values, names: tuple[str, ...]) -> dict[str, float]:
    if values and len(values) != len(names):
        raise ValueError(f"{len(values)} values for {len(names)} names")
    return {name: value for name, value in zip(names, values or (), strict=False) if value is not None}
