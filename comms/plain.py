"""The plain stream: a PUB socket that sends ``joint_states`` and a JSON or msgpack map. No keys, no commands."""

import json
import math
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Annotated, Literal

import msgspec
import zmq

from twindeck.comms import wire
from twindeck.comms.address import Address
from twindeck.comms.messages import (
    MAX_JOINTS,
    MOST_INPUTS,
    MOST_OBJECTS,
    Description,
    EpisodeEnded,
    EpisodeStarted,
    Finite,
    Name,
    Percept,
    Received,
    Sample,
    Seconds,
    Text,
    Vector,
)
from twindeck.comms.phrases import phrase
from twindeck.comms.plain_base import BASE_TOPICS, base_message
from twindeck.comms.plain_pictures import PICTURE, PlainPicture, StreamedCameras
from twindeck.comms.sockets import EventSubscriber, Subscriber, connect, heartbeats, new_socket

TOPIC = b"joint_states"
_TOPICS = (TOPIC, b"episode", b"part", b"objects", b"inputs", *(name.encode() for name in BASE_TOPICS))
OLDEST_SECONDS = 0.5
_READS_PER_CALL = 2000
_MOST_QUEUED = 20_000
_MOST_QUEUED_BYTES = 256 * 1024 * 1024
_TARGETS = b"joint_targets"
_TARGET_OPTIONS = {
    **heartbeats(1.0),
    zmq.IMMEDIATE: 1,
    zmq.SNDHWM: 16,
    zmq.XPUB_NODROP: 1,
    zmq.TCP_MAXRT: 250,  # ms, after which the kernel drops what it holds, and does not send it when the peer is back
    zmq.CONNECT_TIMEOUT: 1000,
    zmq.HANDSHAKE_IVL: 1000,
}
_INPUT_SECONDS = 3.0
_AT_REST = (0.0, 0.0, 0.0)
_Values = list[float | None] | None


class _JointStates(msgspec.Struct):
    time: Seconds  # zero where the sender has none
    name: Annotated[tuple[Name, ...], msgspec.Meta(min_length=1, max_length=MAX_JOINTS)]
    position: list[float | None]
    velocity: _Values = None
    effort: _Values = None
    command: _Values = None
    blocked: Text = ""


class _Episode(msgspec.Struct):
    event: Literal["start", "end"]
    policy: Name = ""
    success: bool | None = None
    criteria: Annotated[dict[Name, bool], msgspec.Meta(max_length=32)] = {}


class _Part(msgspec.Struct):
    position: Vector
    yaw: Finite = 0.0
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    age: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.0


class _Object(msgspec.Struct):
    position: Vector
    orientation: tuple[Finite, Finite, Finite, Finite] | None = None  # x, y, z, w
    yaw: Finite = 0.0
    velocity: Vector | None = None
    angular_velocity: Vector | None = None  # in its own frame

    def state(self) -> tuple[float, ...]:
        x, y, z, w = self.orientation or (0.0, 0.0, math.sin(self.yaw / 2), math.cos(self.yaw / 2))
        pose = (*self.position, w, x, y, z)
        if self.velocity is None and self.angular_velocity is None:
            return pose
        return *pose, *(self.velocity or _AT_REST), *(self.angular_velocity or _AT_REST)


class _Objects(msgspec.Struct):
    objects: Annotated[dict[Name, _Object], msgspec.Meta(min_length=1, max_length=MOST_OBJECTS)]
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    age: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.0

    def percept(self, now: float) -> Percept:
        states = {name: each.state() for name, each in self.objects.items()}
        x, y, z, qw, qx, qy, qz, *_ = next(iter(states.values()))
        yaw = math.atan2(2 * (qw * qz + qx * qy), qw**2 + qx**2 - qy**2 - qz**2)
        return Percept(now, now - self.age, (x, y, z), yaw, self.confidence, states)


class _Inputs(msgspec.Struct):
    inputs: Annotated[dict[Name, bool], msgspec.Meta(max_length=MOST_INPUTS)]


class PlainStream:
    """Joints are matched by name, so an arm and its gripper may each send their own."""

    def __init__(self, address: Address, *, alone: bool = False, pictures: bool = True) -> None:
        """One that is ``alone`` has no joint states, and so no pictures. A cell's cameras take theirs themselves."""
        self._topics = (*_TOPICS, PICTURE) if pictures and not alone else _TOPICS
        self._cameras = StreamedCameras()
        self.blocked = ""
        self._inputs: dict[str, tuple[bool, float]] = {}
        self._now = 0.0
        self._alone = alone
        self._episode: tuple[int, float | None, str] = 0, None, ""
        self.lost = self.malformed = 0
        self.problem = phrase("no joint_states from %1", address)
        self._address = address
        self._joints: tuple[str, ...] = ()
        self._session = secrets.token_hex(8)
        self._epoch = 0.0
        self._latest: dict[str, tuple[float, list[dict[str, float]]]] = {}
        self._lead: tuple[set[str], float] = set(), 0.0
        self._behind = 0
        self._queue = _MOST_QUEUED
        options: dict[int, int] = {zmq.RCVHWM: _MOST_QUEUED, zmq.MAXMSGSIZE: wire.MAX_MESSAGE_BYTES}
        subscriber_class = EventSubscriber if alone else Subscriber
        self._subscriber = subscriber_class(address, self._topics, options)

    @property
    def inputs(self) -> dict[str, bool | None]:
        """A sender that has died must not leave a door shown as closed, so each lasts only a few seconds."""
        now = time.monotonic()
        return {name: value if now - heard < _INPUT_SECONDS else None for name, (value, heard) in self._inputs.items()}

    def receive(self, timeout: float) -> list[Received]:
        received: list[Received] = []
        messages = self._subscriber.receive(math.ceil(timeout * 1000), min(_READS_PER_CALL, self._queue))
        for topic, *frames in messages:
            if topic not in self._topics:
                continue
            try:
                received += self._read(frames, topic)
            except (ValueError, RecursionError) as error:
                self.malformed += 1
                self.problem = phrase("%1 sends %2 that cannot be read: %3", self._address, topic.decode(), error)
        if self._alone:
            self._limit_backlog(len(messages))
        else:
            self._limit_bytes(max((len(frame) for frames in messages for frame in frames), default=0))
        return received

    def close(self) -> None:
        self._subscriber.close()

    def _limit_bytes(self, largest: int) -> None:
        """ZeroMQ counts only messages, so the queue takes as many as fit if each is like the largest so far."""
        if largest * self._queue > _MOST_QUEUED_BYTES:
            self._queue = _MOST_QUEUED_BYTES // largest
            self._subscriber.limit_queue(self._queue)

    def _limit_backlog(self, read: int) -> None:
        """How many messages a dropped backlog held is not known, so it counts as one."""
        self._behind = self._behind + read if read == _READS_PER_CALL else 0
        if self._behind > _MOST_QUEUED:
            self._subscriber.rebuild()
            self._behind = 0
            self.lost += 1
            self.problem = phrase("%1 sends faster than it can be read", self._address)

    def _read(self, frames: list[bytes], topic: bytes = TOPIC) -> list[Received]:
        if topic == PICTURE:
            return [*self._cameras.admit(PlainPicture.read(frames), self._now)] if self._joints else []
        if len(frames) != 1:
            raise ValueError("expected the topic and one more frame")
        # The standard library's JSON, because senders in Python write NaN, which strict JSON forbids.
        content = json.loads(frames[0]) if frames[0].lstrip().startswith(b"{") else msgspec.msgpack.decode(frames[0])
        if topic != TOPIC:
            return self._beside(topic, content) if self._joints or self._alone else []
        if isinstance(content, dict) and _is_blank(content.get("time", 0.0)):
            content["time"] = 0.0
        states = msgspec.convert(content, _JointStates)
        self.blocked = states.blocked
        self._now = states.time
        if len(set(states.name)) != len(states.name) or not states.position:
            raise ValueError("each joint needs its own name and a position")
        own = [base_message(name, content[name], states.time) for name in BASE_TOPICS if content.get(name) is not None]
        received = self._merged(states)
        # After a description, and before the sample that they belong with.
        return sorted([*own, *received], key=lambda each: isinstance(each, Sample) - isinstance(each, Description))

    def _beside(self, topic: bytes, content: object) -> list[Received]:
        """These need no time: each belongs with the newest joint state, or with when it comes if there are none."""
        now = self._now if self._joints else time.monotonic()
        if topic == b"part":
            part = msgspec.convert(content, _Part)
            return [Percept(now, now - part.age, part.position, part.yaw, part.confidence)]
        if topic == b"objects":
            return [msgspec.convert(content, _Objects).percept(now)]
        if topic == b"inputs":
            told = msgspec.convert(content, _Inputs).inputs
            if len(self._inputs.keys() | told) > MOST_INPUTS:
                raise ValueError(f"a cell may have {MOST_INPUTS} inputs")
            self._inputs |= {name: (value, time.monotonic()) for name, value in told.items()}
            return []
        if topic.decode() in BASE_TOPICS:
            return [base_message(topic.decode(), content, now)]
        episode = msgspec.convert(content, _Episode)
        number, began, policy = self._episode
        if episode.event == "start":
            self._episode = number + 1, now, episode.policy
            return [EpisodeStarted(now, number + 1, episode.policy, "")]
        criteria = episode.criteria | ({} if episode.success is None else {"success": episode.success})
        if began is None:  # an end without a start is an episode of its own
            number += 1
        self._episode = number, None, ""
        duration = 0.0 if began is None else min(abs(now - began), 1e6)
        return [EpisodeEnded(now, number, episode.policy or policy, duration, criteria)]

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


class PlainTargets:
    """Joint targets for a simulator. None is ever queued for later, and none is sent after one that was lost."""

    def __init__(self, address: Address) -> None:
        self._socket = new_socket(zmq.XPUB, _TARGET_OPTIONS)
        self._topics: set[bytes] = set()
        self._broken = False
        connect(self._socket, address)

    def unbroken(self) -> bool:
        """Whether the simulator listens, and has been sent every target since the last call."""
        listening = self._listening()
        broken = self._broken
        self._broken = False
        return listening and not broken

    def send(self, moment: float, names: Sequence[str], position: list[float], **more: list[float]) -> None:
        content = msgspec.json.encode({"time": moment, "name": names, "position": position, **more})
        try:
            if self._listening() and not self._broken:
                self._socket.send_multipart([_TARGETS, content], zmq.DONTWAIT)
        except zmq.Again:
            self._broken = True

    def _listening(self) -> bool:
        """A connection that ends takes its subscriptions with it."""
        while self._socket.poll(0):
            change = self._socket.recv()
            topic = change[1:]
            if _TARGETS.startswith(topic) and change[:1] == b"\1":
                self._topics.add(topic)
            elif topic in self._topics:
                self._topics.remove(topic)
                self._broken = True
        return bool(self._topics)

    def close(self) -> None:
        self._socket.close(0)


def newest_frames(address: Address) -> Iterator[bytes]:
    """From a publisher of single frames, such as LeRobot's image server. An empty one for each silent half second."""
    options: dict[int, int] = {zmq.CONFLATE: 1, zmq.MAXMSGSIZE: 16 * wire.MAX_MESSAGE_BYTES}
    with closing(Subscriber(address, [b""], options)) as subscriber:
        while True:
            messages = subscriber.receive(500, 1)
            yield messages[0][-1] if messages else b""


def _is_blank(stamp: object) -> bool:
    return stamp is None or (isinstance(stamp, float) and math.isnan(stamp))


def _by_name(values: _Values, names: tuple[str, ...]) -> dict[str, float]:
    if values and len(values) != len(names):
        raise ValueError(f"{len(values)} values for {len(names)} names")
    return {name: value for name, value in zip(names, values or (), strict=False) if value is not None}
