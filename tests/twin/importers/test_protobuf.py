import contextlib

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory, text_format, timestamp_pb2
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer

from twindeck.twin.importers.bag import Bag
from twindeck.twin.logs import documents
from twindeck.twin.logs.batch import Topic

# proto2 keeps which fields were given, as Foxglove's optional ones do.
SCHEMA = """
name: "test.proto" package: "foxglove" dependency: "google/protobuf/timestamp.proto"
message_type {
  name: "JointState"
  field { name: "name" number: 1 type: TYPE_STRING }
  field { name: "position" number: 2 type: TYPE_DOUBLE }
  field { name: "effort" number: 5 type: TYPE_DOUBLE }
}
message_type {
  name: "JointStates"
  field { name: "timestamp" number: 1 type_name: ".google.protobuf.Timestamp" }
  field { name: "joints" number: 2 label: LABEL_REPEATED type_name: ".foxglove.JointState" }
}
message_type {
  name: "Lists"
  field { name: "name" number: 1 label: LABEL_REPEATED type: TYPE_STRING }
  field { name: "position" number: 2 label: LABEL_REPEATED type: TYPE_DOUBLE }
}
message_type { name: "Counter" field { name: "parts" number: 1 type: TYPE_INT64 } }
"""
FILES = descriptor_pb2.FileDescriptorSet(file=[text_format.Parse(SCHEMA, descriptor_pb2.FileDescriptorProto())])
timestamp_pb2.DESCRIPTOR.CopyToProto(FILES.file.add())
KINDS = {name.removeprefix("foxglove."): kind for name, kind in message_factory.GetMessages(FILES.file).items()}
DESCRIPTORS = FILES.SerializeToString()


def written(path, topics, descriptors=DESCRIPTORS):
    """The messages of each topic are received a tenth of a second apart."""
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        for topic, messages in topics.items():
            schema = writer.register_schema(messages[0].DESCRIPTOR.full_name, "protobuf", descriptors)
            channel = writer.register_channel(topic, "protobuf", schema)
            for index, message in enumerate(messages):
                writer.add_message(channel, 10**9 + index * 10**8, message.SerializeToString(), 0)
        writer.finish()
    return path


def state(index):
    joints = [{"name": "a", "position": index, "effort": -index}, {"name": "b", "position": 0.0}]
    return KINDS["JointStates"](timestamp={"seconds": 1, "nanos": index * 99_000_000}, joints=joints[:: (-1) ** index])


def test_joint_states_are_read_by_name_and_stamp_and_other_topics_are_signals(tmp_path, read_log):
    topics = {"/arm": [state(index) for index in range(5)], "/plc": [KINDS["Counter"](parts=2**40 + 1)] * 5}
    found = read_log(path := written(tmp_path / "a.mcap", topics)).columns()
    assert found.pop("time") == pytest.approx(0.099 * np.arange(5))
    measured = {name: values for name, values in found.items() if np.isfinite(values).any()}
    np.testing.assert_equal(measured, {"a.position": range(5), "a.effort": range(0, -5, -1), "b.position": [0] * 5})
    (piece,) = Bag(path, [path]).pieces(others=True)
    np.testing.assert_equal(piece.others[-1].values, {"/plc/parts": [2**40 + 1] * 5})


def test_lists_of_names_and_positions_are_joints_too(tmp_path, read_log):
    path = written(tmp_path / "a.mcap", {"/arm": [KINDS["Lists"](name=["a"], position=[each]) for each in range(5)]})
    np.testing.assert_equal(read_log(path).columns(), {"time": np.arange(5) / 10, "a.position": range(5)})


def test_a_schema_that_cannot_be_read_is_one_line(tmp_path, twindeck):
    path = written(tmp_path / "a.mcap", {"/arm": [state(0), state(1)]}, DESCRIPTORS[:50])
    assert twindeck("info", path).failed_with("has no joint states; its topics are /arm (foxglove.JointStates)")


@given(st.integers(0, len(DESCRIPTORS) - 1), st.integers(0, 255), st.binary(max_size=3))
def test_damage_to_a_schema_or_a_message_raises_only_value_errors(place, byte, tail):
    descriptors = DESCRIPTORS[:place] + bytes([byte]) + DESCRIPTORS[place + 1 :]
    topic = Topic("/arm", "foxglove.JointStates", "protobuf", descriptors=descriptors)
    with contextlib.suppress(ValueError):
        assert isinstance(documents.read(topic, state(1).SerializeToString() + tail), dict)
