"""Writes everything that a robot sends to one MCAP file, in the order in which it came."""

import os
import queue
import threading
import time
from importlib.metadata import version
from pathlib import Path

import msgspec
from mcap.writer import Writer

from twindeck.comms.messages import TOPICS, Asset, Description, Received, Sample
from twindeck.twin.logs import ros_messages as ros
from twindeck.twin.logs.timeline import Timeline

FORMAT = "1"
STATES, COMMANDS, FORCE = "/joint_states", "/joint_commands", "/tool_force"
FLUSH_SECONDS = 0.5
_QUEUED_BATCHES = 3000


class Recorder:
    def __init__(self, path: Path, *, overwrite: bool = False) -> None:
        self._file = path.open("wb" if overwrite else "xb")
        self._writer = Writer(self._file)
        self._writer.start("ros2", library=f"twindeck {version('twindeck')}")
        self._writer.add_metadata("twindeck", {"format": FORMAT})
        self._channels: dict[str, int] = {}
        self._timeline = Timeline()
        self._codec = ros.JointStateCodec(())
        self._held: list[Received] = []
        self._log_time: int | None = None

    def write(self, message: Received) -> None:
        if isinstance(message, Asset):
            self._writer.add_attachment(0, 0, message.hash, "application/octet-stream", message.data)
        elif isinstance(message, Sample):
            self._write_sample(message)
        else:
            if isinstance(message, Description):
                self._timeline.describe(message)
                self._codec = ros.JointStateCodec(message.joints)
            self._write_json(message)

    def flush(self) -> None:
        self._writer.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._file:
            self._release(self._log_time or 0)
            self._writer.finish()

    def _write_sample(self, sample: Sample) -> None:
        placed = self._timeline.advance(sample.time) + (self._timeline.epoch or 0.0)
        self._release(max(self._log_time or 0, round(placed * 1e6) * 1000))
        # The joint state goes last, so that a reader who meets it has the whole sample.
        if sample.command:
            self._add(COMMANDS, ros.JOINT_STATE, self._codec.encode(sample.time, sample.command, (), ()))
        if sample.force is not None:
            self._add(FORCE, ros.VECTOR, ros.encode_vector(sample.time, sample.force))
        self._add(
            STATES, ros.JOINT_STATE, self._codec.encode(sample.time, sample.position, sample.velocity, sample.effort)
        )

    def _write_json(self, message: Received) -> None:
        if self._log_time is None:  # wait for the first sample, or other viewers would start the log in 1970
            self._held.append(message)
            return
        # JSON inside a ROS string, because ROS tools refuse a whole file that has one channel of another kind.
        self._add(TOPICS[type(message)], ros.STRING, ros.encode_string(msgspec.json.encode(message)))

    def _release(self, log_time: int) -> None:
        self._log_time, held, self._held = log_time, self._held, []
        for message in held:
            self._write_json(message)

    def _add(self, topic: str, ros_type: str, data: bytes) -> None:
        if topic not in self._channels:
            schema = self._writer.register_schema(ros_type, "ros2msg", ros.DEFINITIONS[ros_type].encode())
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema)
        self._writer.add_message(self._channels[topic], self._log_time or 0, data, self._log_time or 0)


class BackgroundRecorder:
    """A recorder on its own thread, flushed twice a second. A slow or full disk costs the caller nothing."""

    def __init__(self, path: Path, *, overwrite: bool = False) -> None:
        self.path = path
        self.problem = ""
        self.dropped = 0
        self._recorder = Recorder(path, overwrite=overwrite)
        self._queue: queue.Queue[list[Received] | None] = queue.Queue(_QUEUED_BATCHES)
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def write(self, messages: list[Received]) -> None:
        try:
            self._queue.put_nowait(messages)
        except queue.Full:
            self.dropped += len(messages)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _work(self) -> None:
        flushed, closing, unflushed = time.monotonic(), False, False
        while not closing:
            try:
                batch = self._queue.get(timeout=0.1)
            except queue.Empty:
                batch = []
            closing = batch is None
            if self.problem:
                self.dropped += len(batch or ())
                continue
            try:
                for message in batch or ():
                    self._recorder.write(message)
                    unflushed = True
                if closing:
                    self._recorder.close()
                elif unflushed and time.monotonic() - flushed > FLUSH_SECONDS:
                    flushed, unflushed = time.monotonic(), False
                    self._recorder.flush()
            except OSError as error:
                self.problem = f"{self.path}: {error.strerror}"
