"""Decodes joint states, and the reference in a controller's state, from ROS 2, ROS 1, JSON and protobuf.

Messages that are laid out alike are read together, as one array. Each is checked against the layout, and whatever
differs is read on its own. Bytes after the last field are ignored: some ROS 2 releases leave junk there.
"""

import math
import struct
from typing import Annotated

import msgspec
import numpy as np

from twindeck.comms.messages import MAX_JOINTS
from twindeck.twin.arrays import Mask
from twindeck.twin.logs import documents
from twindeck.twin.logs.batch import Batch, Topic, rows_at
from twindeck.twin.logs.ros_messages import JOINT_STATE
from twindeck.twin.logs.track import Row, Track, joined

CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
_MEASURED = ("position", "velocity", "effort")
_FOXGLOVE = "foxglove.JointStates"
_MOST_LAYOUTS = 4
_Unsigned = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class _MessageLayout:
    """Where one message keeps its stamp and its values, and which bytes say so."""

    def __init__(self, topic: Topic, payload: bytes) -> None:
        self._payload = payload
        self._aligned = topic.encoding == "cdr"
        self.order = ">" if self._aligned and payload[:2] == b"\0\0" else "<"
        self.size = 12  # CDR has its encapsulation before the stamp, and ROS 1 a sequence number
        self.fixed = [slice(0, 2)] if self._aligned else []
        self._text()
        self.names = tuple(self._text() for _ in range(self._count(MAX_JOINTS)))
        # A controller's state begins with its reference in every release, whether that is called so or "desired".
        spans = {name: self._numbers() for name in (_MEASURED[:1] if topic.type == CONTROLLER_STATE else _MEASURED)}
        self.names = _checked(self.names, spans["position"][1])
        self.values = {name: start for name, (start, count) in spans.items() if count == len(self.names)}
        if self.size > len(payload):
            raise ValueError("the message is cut short")

    def _count(self, most: int) -> int:
        self._align(4)
        (count,) = struct.unpack_from(self.order + "I", self._payload, self.size)
        if count > most:
            raise ValueError("a list or a name is too long")
        self.fixed.append(slice(self.size, self.size + 4))
        self.size += 4
        return int(count)

    def _text(self) -> str:
        length = self._count(1000)
        self.fixed.append(slice(self.size, self.size + length))
        self.size += length
        return self._payload[self.fixed[-1]].rstrip(b"\0").decode(errors="replace")

    def _numbers(self) -> tuple[int, int]:
        count = self._count(MAX_JOINTS)
        self._align(8 if count else 1)
        self.size += 8 * count
        return self.size - 8 * count, count

    def _align(self, size: int) -> None:
        if self._aligned:
            self.size += -(self.size - 4) % size


class _Stamp(msgspec.Struct):
    """Protobuf's two names, and those of Foxglove's JSON."""

    seconds: _Unsigned = 0
    nanos: _Unsigned = 0
    sec: _Unsigned = 0
    nsec: _Unsigned = 0


class _Joint(msgspec.Struct):
    name: str
    position: float | None = None
    velocity: float | None = None
    effort: float | None = None


class _ByJoint(msgspec.Struct):
    """As ``foxglove.JointStates`` has it."""

    joints: list[_Joint]
    timestamp: _Stamp = msgspec.field(default_factory=_Stamp)


class _ByQuantity(msgspec.Struct):
    """As ``sensor_msgs/JointState`` has it."""

    position: list[float | None]
    name: list[str]
    velocity: list[float | None] = []
    effort: list[float | None] = []
    command: list[float | None] = []


def has_joints(topic: Topic, payload: bytes) -> bool:
    if topic.encoding in documents.ENCODINGS:
        return topic.type == _FOXGLOVE or _row_of(topic, payload) is not None
    return topic.encoding in ("cdr", "ros1") and topic.type in (JOINT_STATE, CONTROLLER_STATE)


def decode(topic: Topic, batch: Batch, layouts: int = _MOST_LAYOUTS) -> Track:
    """The messages that can be read, in their order. With no ``layouts``, every one is read on its own."""
    pending = np.arange(len(batch))
    parts = []
    places = []
    if topic.encoding in documents.ENCODINGS:
        layouts = 0
    for _ in range(layouts):
        if not len(pending):
            break
        try:
            layout = _MessageLayout(topic, batch.data[batch.starts[pending[0]] : batch.ends[pending[0]]])
        except (ValueError, struct.error):
            pending = pending[1:]
            continue
        long_enough = (batch.ends - batch.starts)[pending] >= layout.size
        same, track = _read_alike(layout, batch.take(pending[long_enough]))
        long_enough[long_enough] = same
        parts.append(track)
        places.append(pending[long_enough])
        pending = pending[~long_enough]
    singly = zip(pending.tolist(), batch.take(pending), strict=True)
    if read := [(place, time, *row) for place, (_, time, data) in singly if (row := _row_of(topic, data))]:
        others, received, stamps, rows = zip(*read, strict=True)
        parts.append(Track.of_rows(received, stamps, rows))
        places.append(np.array(others))
    return joined(parts, np.concatenate(places) if places else None)


def _read_alike(layout: _MessageLayout, batch: Batch) -> tuple[Mask, Track]:
    rows = rows_at(batch.data, batch.starts, layout.size)
    mask = np.zeros(layout.size, np.uint8)
    for span in layout.fixed:
        mask[span] = 255
    if layout.size % 4:
        words = rows
        masks = mask
    else:
        words = rows.view(np.uint32)
        masks = mask.view(np.uint32)
    used = math.ceil(min(layout.values.values(), default=layout.size) / words.itemsize)
    head = words[:, :used]
    later = used + np.flatnonzero(masks[used:])
    differences = (head ^ head[0]) & masks[:used], (words[:, later] ^ words[0, later]) & masks[later]
    alike = not any(each.max(initial=0) for each in differences)
    same = np.ones(len(rows), bool) if alike else ~np.hstack(differences).any(axis=1)
    rows = rows if same.all() else rows[same]
    width = 8 * len(layout.names)
    seconds, nanoseconds = rows[:, 4:12].view(layout.order + "i4").astype(np.int64).T
    values = {
        name: rows[:, at : at + width].view(layout.order + "f8").astype(float) for name, at in layout.values.items()
    }
    named = np.ones((len(rows), len(layout.names)), bool)
    return np.asarray(same), Track(layout.names, batch.times[same], seconds * 10**9 + nanoseconds, named, values)


def _row_of(topic: Topic, payload: bytes) -> tuple[int, Row] | None:
    try:
        if topic.encoding in documents.ENCODINGS:
            return _row_in(documents.read(topic, payload))
        layout = _MessageLayout(topic, payload)
    except (ValueError, struct.error, RecursionError):
        return None
    seconds, nanoseconds = struct.unpack_from(layout.order + "ii", payload, 4)
    form = f"{layout.order}{len(layout.names)}d"
    values = {name: struct.unpack_from(form, payload, start) for name, start in layout.values.items()}
    return seconds * 10**9 + nanoseconds, (layout.names, values)


def _row_in(document: object) -> tuple[int, Row]:
    if isinstance(document, dict) and "joints" in document and "position" not in document:
        state = msgspec.convert(document, _ByJoint)
        at = state.timestamp
        names = _checked(tuple(each.name for each in state.joints), len(state.joints))
        values = {name: [getattr(each, name) for each in state.joints] for name in _MEASURED}
        if all(each is None for column in values.values() for each in column):
            raise ValueError("the joints are only listed")
        return (at.seconds + at.sec) * 10**9 + at.nanos + at.nsec, (names, values)
    content = msgspec.structs.asdict(msgspec.convert(document, _ByQuantity))
    names = _checked(tuple(content.pop("name")), len(content["position"]))
    return 0, (names, {name: values for name, values in content.items() if len(values) == len(names)})


def _checked(names: tuple[str, ...], positions: int) -> tuple[str, ...]:
    names = names or tuple(f"joint_{index}" for index in range(positions))
    if not names or positions not in (0, len(names)) or len(set(names)) < len(names) or max(map(len, names)) > 200:
        raise ValueError("each position needs a name of its own")
    return names
