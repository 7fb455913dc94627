"""Writes everything that a robot sends, and what the twin made of it, to one MCAP file, in order."""

import errno
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np

from twindeck.comms.messages import (
    TOPICS,
    Asset,
    BaseMessage,
    BasePose,
    Description,
    Imu,
    Message,
    Picture,
    Received,
    Sample,
)
from twindeck.twin.logs import attached_signals
from twindeck.twin.logs import ros_messages as ros
from twindeck.twin.logs.batch import Batch
from twindeck.twin.logs.joint_log import Signals
from twindeck.twin.logs.mcap_file import McapFile
from twindeck.twin.logs.mcap_writer import McapWriter
from twindeck.twin.logs.timeline import Timeline
from twindeck.twin.storage import draft_for, mark_recorded, require_not_recorded

FORMAT = "2"
"""In format 1, header stamps were on the robot's data clock. Now they are Unix time, where that is known."""
STATES = "/joint_states"
COMMANDS = "/joint_commands"
FORCE = "/tool_force"
CAMERAS = "/camera/"
_TF = "/tf"
_IMU = "/imu"
FRAMES = "/twindeck/frames"
RESULTS = "/twindeck/results"
WARNINGS = "twindeck.warnings"
_LAST_LOG_TIME = 2**63 - 1


@dataclass(frozen=True)
class Packed:
    """One of the twin's results, on ``FRAMES`` or ``RESULTS``. This package does not look inside."""

    topic: str
    data: bytes


class Recorder:
    """``labels`` go in the file's metadata. A message's log time is that of the newest sample on the timeline.

    A file that it is to ``overwrite`` stays as it is until the first samples are on the disk.
    """

    def __init__(self, path: Path, labels: Mapping[str, str] | None = None, *, overwrite: bool = False) -> None:
        self.samples = 0
        self._target = path.resolve() if overwrite else path
        if overwrite:
            require_not_recorded(path)
        self._path = draft_for(self._target) if overwrite and path.exists() else self._target
        self._file = self._path.open("xb")
        mark_recorded(self._file)
        self._identity = os.fstat(self._file.fileno())
        self._writer = McapWriter(self._file, "ros2", _library())
        self._writer.add_metadata("twindeck", {"format": FORMAT, **(labels or {})})
        self._channels: dict[str, int] = {}
        self._timeline = Timeline()
        self._codec = ros.JointStateCodec(())
        self._held: list[tuple[str, str, bytes]] = []
        self._ahead: dict[type, BaseMessage] = {}
        self._sampled = -math.inf
        self._log_time: int | None = None

    @property
    def size(self) -> int:
        return self._file.tell()

    def write(self, message: Received | Packed) -> None:
        if isinstance(message, Sample):
            self._write_sample(message)
        elif isinstance(message, BaseMessage):
            self._hold_for_sample(message)
        elif isinstance(message, Packed):
            self._add(message.topic, ros.BYTES, ros.encode_bytes(message.data))
        elif isinstance(message, Picture):
            image = ros.encode_image(message.time, self._codec.zero, message.jpeg)
            self._add(CAMERAS + message.camera, ros.IMAGE, image)
        elif isinstance(message, Asset):
            self._writer.add_attachment(message.hash, "application/octet-stream", message.data)
        else:
            if isinstance(message, Description):
                self._timeline.describe(message)
                self._codec = ros.JointStateCodec(message.joints, log_time_at_zero(message.epoch))
            self._write_json(message)

    def copy(self, batch: Batch) -> None:
        """Messages of another recording in this format and on this timeline, as they are."""
        if not len(batch):
            return
        if self._log_time is None:
            self._release(batch.times.item(0))
        topics = {number: batch.topics[number] for number in np.unique(batch.channels).tolist()}
        self._writer.add_batch(batch, {number: self._channel(each.name, each.type) for number, each in topics.items()})
        self._log_time = batch.times.item(-1)
        self.samples += int(batch.on({STATES}).sum())

    def attach(self, signals: Signals, start: float = -math.inf, end: float = math.inf) -> None:
        """That stretch of them. They come before the samples."""
        for data in attached_signals.packed(signals, start, end):
            self._writer.add_attachment("signals", attached_signals.MEDIA_TYPE, data)

    def warn(self, warnings: Sequence[str]) -> None:
        """What whoever opens the file must be told, such as that it was copied from a damaged one."""
        if warnings:
            self._writer.add_metadata(WARNINGS, {str(index): text for index, text in enumerate(warnings)})

    def flush(self) -> None:
        self._writer.end_chunk()
        self._sync()

    def close(self) -> None:
        try:
            self._release(self._log_time or 0)
            self._writer.finish()
            self._sync()
        finally:
            self.abandon()

    def abandon(self) -> None:
        """After the disk has refused a write. What was flushed before stays readable."""
        with suppress(OSError):
            self._file.close()
        if self._path != self._target:
            self._path.unlink(missing_ok=True)

    def salvage(self) -> int:
        """Abandons the file, and counts the samples that can be read from it. If there are none, it is removed."""
        self.abandon()
        count = 0
        with suppress(OSError), self._path.open("rb") as file:
            if os.path.samestat(os.fstat(file.fileno()), self._identity):
                count = sum(int(each.on({STATES}).sum()) for each in McapFile(file) if isinstance(each, Batch))
                if not count:
                    self._path.unlink()
        return count

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        if not os.fstat(self._file.fileno()).st_nlink:
            raise OSError(errno.ENOENT, "The file was deleted or replaced", str(self._target))
        if self._path != self._target and self.samples:
            require_not_recorded(self._target)
            self._path = self._path.replace(self._target)

    def _write_json(self, message: Message) -> None:
        """Inside a ROS string, because ROS tools refuse a whole file that has one channel of another kind."""
        self._add(TOPICS[type(message)], ros.STRING, ros.encode_string(msgspec.json.encode(message)))

    def _hold_for_sample(self, message: BaseMessage) -> None:
        """One that is newer than the last sample belongs with the next, and gets its log time."""
        if earlier := self._ahead.pop(type(message), None):
            self._write_base(earlier)
        if message.time == self._sampled:
            self._write_base(message)
        else:
            self._ahead[type(message)] = message

    def _write_base(self, message: BaseMessage) -> None:
        """Also as the ROS message that other viewers show."""
        self._write_json(message)
        zero = self._codec.zero
        if isinstance(message, BasePose) and any(message.orientation):
            self._add(_TF, ros.TF, ros.encode_base(message.time, zero, (*message.position, *message.orientation)))
        elif isinstance(message, Imu):
            readings = message.orientation, message.angular_velocity, message.acceleration
            self._add(_IMU, ros.IMU, ros.encode_imu(message.time, zero, *readings))

    def _write_sample(self, sample: Sample) -> None:
        placed = round(self._timeline.advance(sample.time) * 1e9) + log_time_at_zero(self._timeline.epoch)
        self._release(min(max(self._log_time or 0, placed), _LAST_LOG_TIME))
        self.samples += 1
        self._sampled = sample.time
        for message in self._ahead.values():
            self._write_base(message)
        self._ahead = {}
        # The joint state goes last, so that a reader who meets it has the whole sample.
        if sample.command:
            self._add(COMMANDS, ros.JOINT_STATE, self._codec.encode(sample.time, sample.command, (), ()))
        if sample.force is not None:
            self._add(FORCE, ros.VECTOR, ros.encode_vector(sample.time, self._codec.zero, sample.force))
        self._add(
            STATES, ros.JOINT_STATE, self._codec.encode(sample.time, sample.position, sample.velocity, sample.effort)
        )

    def _release(self, log_time: int) -> None:
        self._log_time = log_time
        held = self._held
        self._held = []
        for message in held:
            self._add(*message)

    def _add(self, topic: str, ros_type: str, data: bytes) -> None:
        if self._log_time is None:  # wait for the first sample, or other viewers would start the log in 1970
            self._held.append((topic, ros_type, data))
        else:
            self._writer.add_message(self._channel(topic, ros_type), self._log_time, data)

    def _channel(self, topic: str, ros_type: str) -> int:
        if topic not in self._channels:
            offer = ros.LATCHED if topic == TOPICS[Description] else ros.VOLATILE
            self._channels[topic] = self._writer.add_channel(topic, ros_type, ros.DEFINITIONS[ros_type], offer)
        return self._channels[topic]


@cache
def _library() -> str:
    return f"twindeck {version('twindeck')}"


def log_time_at_zero(epoch: float | None) -> int:
    return round((epoch or 0.0) * 1e6) * 1000
