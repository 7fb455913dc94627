import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

START = 1_700_000_000
CONTROLLER = """std_msgs/Header header
string[] joint_names
trajectory_msgs/JointTrajectoryPoint reference
trajectory_msgs/JointTrajectoryPoint feedback
"""


class Bags:
    """Writes bags with rosbags, which shares no code with our reader."""

    def __init__(self, folder):
        self.folder, self.messages = folder, []
        self.use(Stores.ROS2_HUMBLE)

    def use(self, store):
        self.types, self.old = get_typestore(store), store == Stores.ROS1_NOETIC
        self.types.register(get_types_from_msg(CONTROLLER, "control_msgs/msg/JointTrajectoryControllerState"))

    def make(self, kind, *fields):
        return self.types.types[kind](*fields)

    def header(self, stamp):
        moment = self.make("builtin_interfaces/msg/Time", *divmod(round(stamp * 1e6) * 1000, 10**9))
        return self.make("std_msgs/msg/Header", *[0] * self.old, moment, "")

    def add(self, time, topic, message):
        self.messages.append((START * 10**9 + round(time * 1e9), topic, message))

    def state(self, time, names, position, velocity=(), effort=(), topic="/joint_states", stamp=None):
        arrays = (np.array(each, float) for each in (position, velocity, effort))
        header = self.header(START + time if stamp is None else stamp)
        self.add(time, topic, self.make("sensor_msgs/msg/JointState", header, list(names), *arrays))

    def controller(self, time, names, reference):
        none, never = np.zeros(0), self.make("builtin_interfaces/msg/Duration", 0, 0)
        points = (
            self.make("trajectory_msgs/msg/JointTrajectoryPoint", np.array(each, float), none, none, none, never)
            for each in (reference, [9.0] * len(names))
        )
        kind = "control_msgs/msg/JointTrajectoryControllerState"
        self.add(time, "/arm/controller_state", self.make(kind, self.header(START + time), list(names), *points))

    def write(self, storage="MCAP", compression=None, name="bag", spoil=bytes):
        if self.old:
            writer, serialise = rosbag1.Writer(path := self.folder / f"{name}.bag"), self.types.serialize_ros1
            writer.chunk_threshold = 4096
            if compression:
                writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
        else:
            writer = rosbag2.Writer(
                path := self.folder / name, version=9, storage_plugin=rosbag2.StoragePlugin[storage]
            )
            serialise = self.types.serialize_cdr
            if compression:
                writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        with writer:
            kinds = {topic: message.__msgtype__ for _, topic, message in self.messages}
            channels = {
                topic: writer.add_connection(topic, kind, typestore=self.types) for topic, kind in kinds.items()
            }
            for time, topic, message in sorted(self.messages, key=lambda each: each[0]):
                writer.write(channels[topic], time, spoil(serialise(message, message.__msgtype__)))
        return path

    def read(self, **options):
        return table_of(self.write(**options))


def table_of(path, **choices):
    return LogSource(path, SourceOptions(**choices)).table()


@pytest.fixture
def bags(tmp_path):
    return Bags(tmp_path)


@pytest.fixture
def read_log():
    return table_of
