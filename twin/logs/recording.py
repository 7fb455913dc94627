"""Reads a recording back as the messages that were recorded, up to wherever it is whole."""

import struct
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import zstandard
from mcap import records
from mcap.exceptions import McapError
from mcap.stream_reader import StreamReader

from twindeck.comms.messages import TOPICS, Asset, Description, Received, Sample, Temperatures
from twindeck.twin.errors import InputError, listed
from twindeck.twin.logs import ros_messages as ros
from twindeck.twin.logs.joint_log import QUANTITIES, JointLog
from twindeck.twin.logs.recorder import COMMANDS, FORCE, FORMAT, STATES
from twindeck.twin.logs.timeline import Timeline

MAGIC = b"\x89MCAP"
_MAX_RECORD_BYTES = 300 * 1024 * 1024
_DAMAGE = (McapError, struct.error, ValueError, RecursionError, zstandard.ZstdError, OverflowError, MemoryError)
_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {topic: msgspec.json.Decoder(kind) for kind, topic in TOPICS.items()}


class Recording:
    """Iterate over it as often as needed. ``warnings`` is complete after the first time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: tuple[str, ...] = ()
        self.progress = 0.0

    def __iter__(self) -> Iterator[Received]:
        first = last = None
        try:
            for message in self._messages():
                if isinstance(message, Sample):
                    first, last = message.time if first is None else first, message.time
                yield message
        except _DAMAGE as error:
            if first is None or last is None:
                raise InputError(f"{self.path} is cut off or damaged before its first sample") from error
            self.warnings = ("the recording was not closed, or is damaged: it is read up to its last whole block",)
        if first is None:
            raise InputError(f"{self.path} has no joint states")

    def _messages(self) -> Iterator[Received]:
        topics: dict[int, str] = {}
        codec, command, force, ours = None, list[float](), None, False
        size = max(self.path.stat().st_size, 1)
        with self.path.open("rb") as file:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES).records:
                if isinstance(record, records.Message) and ours:
                    topic = topics.get(record.channel_id, "")
                    if topic == STATES and codec:
                        time, (position, velocity, effort) = codec.decode(record.data)
                        yield Sample(time, position, velocity, effort, command, force)
                        command, force = [], None
                    elif topic == COMMANDS and codec:
                        command = codec.decode(record.data)[1][0]
                    elif topic == FORCE:
                        force = ros.decode_vector(record.data)
                    elif topic in _DECODERS:
                        message = _DECODERS[topic].decode(ros.decode_string(record.data))
                        if isinstance(message, Description):
                            codec = ros.JointStateCodec(message.joints)
                        self.progress = file.tell() / size
                        yield message
                elif isinstance(record, records.Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, records.Attachment) and ours:
                    yield Asset(record.name, record.data)
                elif isinstance(record, records.Metadata) and record.name == "twindeck":
                    ours = True
                    if record.metadata.get("format") != FORMAT:
                        raise InputError(f"{self.path} was recorded by a newer twindeck: update this one to open it")
        if not ours:
            raise InputError(
                f"{self.path} was not recorded by twindeck, and other MCAP files cannot be opened yet; "
                f"its topics are {listed(topics.values())}"
            )


def collect(messages: Iterable[Received]) -> JointLog:
    """The samples in a stream, as arrays."""
    timeline, times, forces = Timeline(), array("d"), array("d")
    columns = {name: array("d") for name in QUANTITIES}
    joints: tuple[str, ...] = ()
    warmth: list[tuple[int, list[float | None]]] = []
    for message in messages:
        if isinstance(message, Description):
            if joints and message.joints != joints:
                raise InputError("the recording is of two robots with different joints, so it is not one table")
            timeline.describe(message)
            joints = message.joints
        elif isinstance(message, Temperatures) and len(message.values) == len(joints):
            warmth.append((len(times), message.values))
        elif isinstance(message, Sample):
            times.append(timeline.advance(message.time))
            forces.extend(message.force or (np.nan,) * 3)
            for name, column in columns.items():
                column.extend(getattr(message, name) or [np.nan] * len(joints))
    values = {name: np.array(column).reshape(-1, len(joints)) for name, column in columns.items()}
    if warmth:
        latest = np.maximum(np.searchsorted([row for row, _ in warmth], np.arange(len(times)), side="right") - 1, 0)
        values["temperature"] = np.array([each for _, each in warmth], float)[latest]
    return JointLog(joints, (np.array(times) - times[0]).round(9), values, np.array(forces).reshape(-1, 3))
