"""Reads a recording back across its parts, as messages or as arrays, up to wherever it is whole."""

import math
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from mcap import records
from numpy.typing import NDArray

from twindeck.comms.messages import (
    TOPICS,
    Asset,
    AuditEntry,
    BaseMessage,
    BasePose,
    Break,
    CameraReference,
    Contacts,
    Description,
    EpisodeEnded,
    Imu,
    Note,
    Picture,
    Received,
    Reference,
    RiskReference,
    Sample,
    Temperatures,
)
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError
from twindeck.twin.logs import attached_signals, joint_states
from twindeck.twin.logs import ros_messages as ros
from twindeck.twin.logs.base_signals import BaseColumns
from twindeck.twin.logs.batch import Batch, rows_at
from twindeck.twin.logs.joint_log import JointLog, Signals
from twindeck.twin.logs.mcap_file import McapFile
from twindeck.twin.logs.parts import labels_of, part_number, parts_of
from twindeck.twin.logs.recorder import (
    CAMERAS,
    COMMANDS,
    FORCE,
    FORMAT,
    FRAMES,
    RESULTS,
    STATES,
    WARNINGS,
    Packed,
    log_time_at_zero,
)
from twindeck.twin.logs.traces import TRACED, Traces
from twindeck.twin.logs.track import Track
from twindeck.twin.storage import is_recorded

_DAMAGE = (struct.error, ValueError, RecursionError)
_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {topic: msgspec.json.Decoder(kind) for kind, topic in TOPICS.items()}
_DESCRIPTION = TOPICS[Description]
_SENT = {STATES, COMMANDS, FORCE, *TOPICS.values()}
STANDING = {_DESCRIPTION, RESULTS, TOPICS[CameraReference], TOPICS[RiskReference]}
_BESIDE_SAMPLES = {TOPICS[kind] for kind in (Temperatures, EpisodeEnded, Break, BasePose, Imu, Contacts)}


class Recording:
    """Read it as often as needed. ``warnings`` is complete after the first time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.parts = parts_of(path)
        self.progress = 0.0
        if not self.parts:
            raise InputError(f"{path} is not a twindeck recording")
        labels = [labels_of(part) for part in self.parts]
        if any(each.get("format") not in ("1", FORMAT) for each in labels):
            raise InputError(f"{path} was recorded by a newer twindeck: update this one to open it")
        self.has_unix_stamps = labels[0]["format"] != "1"
        self.has_results = "results" in labels[0]
        """Whether it holds what the twin showed while it was recorded."""
        numbers = {part_number(each) for each in labels}
        missing = max(numbers) - len(numbers)
        self._warnings: dict[str, Phrase] = {}
        if missing > 0:
            self._warnings["parts"] = phrase("%1 of the recording's files are not in this folder", missing)
        self._zero: int | None = None
        self._attached: list[bytes] = []

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, self._warnings.values()))

    @property
    def warning_phrases(self) -> tuple[Phrase, ...]:
        return tuple(self._warnings.values())

    def __iter__(self) -> Iterator[Received]:
        return (each for each in self.decoded(self.batches(), _SENT) if not isinstance(each, Packed))

    def with_pictures(self) -> Iterator[Received]:
        return (each for each in self.decoded(self.batches(), {*_SENT, CAMERAS}) if not isinstance(each, Packed))

    def audit_entries(self) -> list[AuditEntry]:
        return [each for each in self.decoded(self.batches(), {TOPICS[AuditEntry]}) if isinstance(each, AuditEntry)]

    def cameras(self) -> list[str]:
        """Those that it has pictures of."""
        batches = (each for each in self.batches() if isinstance(each, Batch))
        topics = {topic.name for batch in batches for topic, _ in batch.by_topic() if topic.type == ros.IMAGE}
        return sorted(name.removeprefix(CAMERAS) for name in topics)

    def results(self, *, frames: bool) -> Iterator[Received | Packed]:
        """With the notes."""
        wanted = {RESULTS, TOPICS[Note]}
        if frames:
            wanted.add(FRAMES)
        return (each for each in self.decoded(self.batches(), wanted) if not isinstance(each, Asset))

    def described(self, time: float = math.inf) -> tuple[Description, dict[str, bytes]]:
        """As the robot was at that time, with the assets up to then."""
        found = None
        assets = {}
        for batch in self.batches():
            if isinstance(batch, Asset):
                assets[batch.hash] = batch.data
                continue
            for topic, log_time, data in batch.take(batch.on({_DESCRIPTION})):
                if found is None or (log_time - (self._zero or 0)) / 1e9 <= time:
                    found = self._json(topic.name, data) or found
            if self.placed(batch.times)[-1] > time:
                break
        if found is None:
            raise InputError(f"{self.path} does not describe a robot")
        return found, assets

    def between(self, start: float, end: float) -> Iterator[Received | Packed]:
        """Everything between two times on the timeline. From before, it gives assets and whatever still stands."""

        def narrowed() -> Iterator[Batch | Asset]:
            for batch in self.batches():
                if isinstance(batch, Batch):
                    time = self.placed(batch.times)
                    if time[0] > end:
                        return
                    batch = batch.take((time <= end) & ((time >= start) | batch.on(STANDING)))
                    states = batch.take(batch.on({STATES}))
                    if len(states) and not first_states:
                        first_states.append(next(iter(states))[1:])
                yield batch

        first_states: list[tuple[int, bytes]] = []
        epoch: list[float | None] = []
        waiting: Description | None = None
        for each in self.decoded(narrowed(), {*_SENT, FRAMES, RESULTS, CAMERAS}):
            if isinstance(each, Description) and (waiting or not epoch):
                waiting = each
                epoch = epoch or [each.timeline[0] if each.timeline else each.epoch]
                continue
            if waiting and not isinstance(each, Asset | Packed | Reference):
                zero = self._stamp_at_zero(waiting)
                offset = sum((time - (self._zero or 0)) / 1e9 - ros.stamp(data, zero) for time, data in first_states)
                yield msgspec.structs.replace(waiting, timeline=(epoch[0], round(float(offset), 9)))
                waiting = None
            yield each

    def pieces(self, *, others: bool = False) -> Iterator[JointLog]:
        wanted = _BESIDE_SAMPLES | {TOPICS[kind] for kind in TRACED if others}
        commands = _PendingValues()
        forces = _PendingValues()
        temperatures = _PendingValues()
        traces = Traces()
        base = BaseColumns()
        for batch in self.batches():
            if isinstance(batch, Asset):
                continue
            tracks = {
                topic.name: joint_states.decode(topic, own)
                for topic, own in batch.by_topic()
                if topic.name in (STATES, COMMANDS)
            }
            if (commanded := tracks.get(COMMANDS)) and "position" in commanded.values:
                commands.add(commanded.received, commanded.values["position"])
            sensed = batch.take(batch.on({FORCE}) & (batch.ends - batch.starts >= ros.VECTOR_AT + 24))
            if len(sensed):
                forces.add(sensed.times, rows_at(sensed.data, sensed.starts + ros.VECTOR_AT, 24).view("<f8"))
            events = []
            for topic, time, data in batch.take(batch.on(wanted)):
                message = self._json(topic.name, data)
                if isinstance(message, Temperatures):
                    temperatures.add(np.array([time]), np.array([message.values], float))
                elif isinstance(message, Break | EpisodeEnded):
                    events.append(message)
                elif isinstance(message, BaseMessage):
                    base.add((time - (self._zero or 0)) / 1e9, message)
                elif isinstance(message, TRACED):
                    traces.add((time - (self._zero or 0)) / 1e9, message)
            if states := tracks.get(STATES):
                width = len(states.names)
                times = states.received
                beside = {
                    "command": commands.at(times, width),
                    "temperature": temperatures.at(times, width, lasting=True),
                }
                values = {**states.values, **{name: array for name, array in beside.items() if array is not None}}
                log = JointLog(states.names, self.placed(times), values, forces.at(times, 3))
                pictures = tuple(self._pictures(batch, states)) if others else ()
                signals = (*traces.drain(), *self._take_attached()) if others else ()
                yield replace(log, events=tuple(events), others=signals, pictures=pictures, base=base.at(log.time))

    def attached(self) -> Iterator[Signals]:
        """The other columns of the log that this recording was made from."""
        next((each for each in self.batches() if isinstance(each, Batch)), None)
        return self._take_attached()

    def _take_attached(self) -> Iterator[Signals]:
        attached = self._attached
        self._attached = []
        for data in attached:
            try:
                yield attached_signals.unpacked(data)
            except _DAMAGE:
                self._note_damage()

    def _pictures(self, batch: Batch, states: Track) -> Iterator[Picture]:
        """Each is stamped on the clock of the sample before it."""
        cameras = {each.name for each in batch.topics.values() if each.type == ros.IMAGE}
        for topic, time, data in batch.take(batch.on(cameras) & (batch.ends - batch.starts > ros.VECTOR_AT)):
            near = max(int(np.searchsorted(states.received, time, "right")) - 1, 0)
            later, jpeg = ros.decode_image(data, int(states.stamps[near]))
            yield Picture(float(self.placed(states.received[near])) + later, topic.name.removeprefix(CAMERAS), jpeg)

    def _stamp_at_zero(self, description: Description) -> int:
        return log_time_at_zero(description.epoch) if self.has_unix_stamps else 0

    def placed(self, log_times: NDArray[np.int64]) -> Floats:
        return (log_times - (self._zero or 0)) / 1e9

    def decoded(self, batches: Iterable[Batch | Asset], topics: set[str]) -> Iterator[Received | Packed]:
        codec = None
        command: list[float] = []
        force = None
        described = None
        for batch in batches:
            if isinstance(batch, Asset):
                yield batch
                continue
            cameras = {each.name for each in batch.topics.values() if each.type == ros.IMAGE and CAMERAS in topics}
            for topic, _, data in batch.take(batch.on(topics | cameras)):
                try:
                    if topic.name in cameras:
                        taken, jpeg = ros.decode_image(data, codec.zero if codec else 0)
                        yield Picture(taken, topic.name.removeprefix(CAMERAS), jpeg)
                    elif topic.name == STATES and codec:
                        time, (position, velocity, effort) = codec.decode(data)
                        yield Sample(time, position or codec.nothing, velocity, effort, command, force)
                        command = []
                        force = None
                    elif topic.name == COMMANDS and codec:
                        command = codec.decode(data)[1][0]
                    elif topic.name == FORCE:
                        force = ros.decode_vector(data)
                    elif topic.name in (FRAMES, RESULTS):
                        yield Packed(topic.name, ros.decode_bytes(data))
                    else:
                        message = self._json(topic.name, data)
                        if isinstance(message, Description):
                            # Each part begins with the description again, so that it opens on its own.
                            plain = msgspec.structs.replace(message, timeline=None)
                            if plain == described:
                                continue
                            codec = ros.JointStateCodec(message.joints, self._stamp_at_zero(message))
                            described = plain
                        if message is not None:
                            yield message
                except _DAMAGE:
                    self._note_damage()

    def _note_damage(self) -> None:
        self._warnings["messages"] = phrase("some messages are damaged, and were left out")

    def _json(self, topic: str, data: bytes) -> Any:
        try:
            return _DECODERS[topic].decode(ros.decode_string(data)) if topic in _DECODERS else None
        except _DAMAGE:
            self._note_damage()
            return None

    def batches(self) -> Iterator[Batch | Asset]:
        sizes = [part.stat().st_size for part in self.parts]
        first = None
        last = 0
        self._attached = []
        for index, part in enumerate(self.parts):
            with part.open("rb") as file:
                reader = McapFile(file)
                for item in reader:
                    if isinstance(item, records.Attachment) and item.media_type == attached_signals.MEDIA_TYPE:
                        self._attached.append(item.data)
                    elif isinstance(item, records.Attachment):
                        yield Asset(item.name, item.data)
                    elif isinstance(item, records.Metadata) and item.name == WARNINGS:
                        self._warnings |= {text: Phrase(text) for text in item.metadata.values()}
                    elif isinstance(item, Batch) and self._find_zero(item):
                        sampled = item.times[item.on({STATES})]
                        if len(sampled):
                            first, last = sampled[0] if first is None else first, sampled[-1]
                        self.progress = min((sum(sizes[:index]) + file.tell()) / sum(sizes), 1.0)
                        yield item
            if reader.skipped:
                self._warnings[f"{part} damage"] = phrase(
                    "%1 damaged blocks of %2 were left out", reader.skipped, part.name
                )
            if not reader.closed and first is not None and not is_recorded(part):
                self._warnings[str(part)] = phrase(
                    "%1 was not closed: it is whole up to %2 s", part.name, f"{(last - first) / 1000000000.0:.2f}"
                )
        if first is None:
            whole = reader.closed and not reader.skipped
            raise InputError(
                f"{self.path} {'has no joint states' if whole else 'is cut off or damaged before its first sample'}"
            )

    def _find_zero(self, batch: Batch) -> bool:
        """Nothing before the first description can be used."""
        if self._zero is not None:
            return True
        for topic, _, data in batch.take(batch.on({_DESCRIPTION})):
            if found := self._json(topic.name, data):
                self._zero = log_time_at_zero(found.timeline[0] if found.timeline else found.epoch)
                return True
        return False


class _PendingValues:
    """Values that were recorded just before their sample, which may be in the next batch."""

    def __init__(self) -> None:
        self._times = np.zeros(0, np.int64)
        self._values = np.zeros((0, 0))

    def add(self, times: NDArray[np.int64], values: Floats) -> None:
        if values.shape[1] == self._values.shape[1]:
            times = np.concatenate([self._times, times])
            values = np.concatenate([self._values, values])
        self._times = times
        self._values = values

    def at(self, times: NDArray[np.int64], width: int, *, lasting: bool = False) -> Floats | None:
        if self._values.shape[1] != width:
            return None
        rows = np.maximum(np.searchsorted(self._times, times, side="right") - 1, 0)
        found = self._values[rows]
        if not lasting:
            found[self._times[rows] != times] = np.nan
        self._times = self._times[rows[-1] :]
        self._values = self._values[rows[-1] :]
        return found
