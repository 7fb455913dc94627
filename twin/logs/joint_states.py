"""Decodes joint states, and the reference in a controller's state, from ROS 2, ROS 1, JSON and protobuf.

Messages that are laid out alike are read together, as one array, and whatever differs is read on its own.
"""

import struct

import msgspec
import numpy as np

from twindeck.comms.messages import MAX_JOINTS
from twindeck.twin.logs import documents
from twindeck.twin.logs.batch import Batch, Topic
from twindeck.twin.logs.ros_messages import JOINT_STATE
from twindeck.twin.logs.track import Row, Track, joined
from twindeck.twin.logs.wire_layout import WireLayout

CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
_MEASURED = ("position", "velocity", "effort")
_FOXGLOVE = "foxglove.JointStates"
_MOST_LAYOUTS = 4


class _JointLayout(WireLayout):
    def __init__(self, topic: Topic, payload: bytes) -> None:
        super().__init__(topic, payload)
        self.stamp, _ = self.header()
        self.names = tuple(self.text() for _ in range(self.count(MAX_JOINTS)))
        # A controller's state begins with its reference in every release, whether that is called so or "desired".
        spans = {name: self._list() for name in (_MEASURED[:1] if topic.type == CONTROLLER_STATE else _MEASURED)}
        self.names = _checked(self.names, spans["position"][1])
        self.values = {name: start for name, (start, count) in spans.items() if count == len(self.names)}

    def _list(self) -> tuple[int, int]:
        count = self.count(MAX_JOINTS)
        return self.numbers(count), count


class _Joint(msgspec.Struct):
    name: str
    position: float | None = None
    velocity: float | None = None
    effort: float | None = None


class _ByJoint(msgspec.Struct):
    """As ``foxglove.JointStates`` has it."""

    joints: list[_Joint]
    timestamp: documents.Stamp = documents.NO_STAMP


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
            layout = _JointLayout(topic, batch.data[batch.starts[pending[0]] : batch.ends[pending[0]]])
        except (ValueError, struct.error):
            pending = pending[1:]
            continue
        same, alike = layout.alike(batch.take(pending))
        values = {name: layout.numbers_in(alike, at, len(layout.names)) for name, at in layout.values.items()}
        named = np.ones((len(alike), len(layout.names)), bool)
        places.append(pending[same])
        parts.append(Track(layout.names, batch.times[places[-1]], layout.stamps_in(alike, layout.stamp), named, values))
        pending = pending[~same]
    singly = zip(pending.tolist(), batch.take(pending), strict=True)
    if read := [(place, time, *row) for place, (_, time, data) in singly if (row := _row_of(topic, data))]:
        others, received, stamps, rows = zip(*read, strict=True)
        parts.append(Track.of_rows(received, stamps, rows))
        places.append(np.array(others))
    return joined(parts, np.concatenate(places) if places else None)


def _row_of(topic: Topic, payload: bytes) -> tuple[int, Row] | None:
    try:
        if topic.encoding in documents.ENCODINGS:
            return _row_in(documents.read(topic, payload))
        layout = _JointLayout(topic, payload)
    except (ValueError, struct.error, RecursionError):
        return None
    seconds, nanoseconds = struct.unpack_from(layout.order + "ii", payload, 4)
    form = f"{layout.order}{len(layout.names)}d"
    values = {name: struct.unpack_from(form, payload, start) for name, start in layout.values.items()}
    return seconds * 10**9 + nanoseconds, (layout.names, values)


def _row_in(document: object) -> tuple[int, Row]:
    if isinstance(document, dict) and "joints" in document and "position" not in document:
        state = msgspec.convert(document, _ByJoint)
        names = _checked(tuple(each.name for each in state.joints), len(state.joints))
        values = {name: [getattr(each, name) for each in state.joints] for name in _MEASURED}
        if all(each is None for column in values.values() for each in column):
            raise ValueError("the joints are only listed")
        return state.timestamp.nanoseconds, (names, values)
    content = msgspec.structs.asdict(msgspec.convert(document, _ByQuantity))
    names = _checked(tuple(content.pop("name")), len(content["position"]))
    try:
        stamp = msgspec.convert(document, documents.Stamped).nanoseconds
    except msgspec.ValidationError:  # a stamp of another shape gives way to the time of receipt
        stamp = 0
    return stamp, (names, {name: values for name, values in content.items() if len(values) == len(names)})


def _checked(names: tuple[str, ...], positions: int) -> tuple[str, ...]:
    names = names or tuple(f"joint_{index}" for index in range(positions))
    if not names or positions not in (0, len(names)) or len(set(names)) < len(names) or max(map(len, names)) > 200:
        raise ValueError("each position needs a name of its own")
    return names
