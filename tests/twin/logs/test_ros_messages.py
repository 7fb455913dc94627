from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from twindeck.twin.logs.ros_messages import JOINT_STATE, JointStateCodec

TYPES = get_typestore(Stores.ROS2_JAZZY)


@given(st.lists(st.text("abc", min_size=1, max_size=9), min_size=1, max_size=4), st.tuples(*[st.booleans()] * 3))
def test_joint_states_are_written_as_rosbags_reads_them(names, measured):
    arrays = [[index + place / 8 for place in range(len(names))] * known for index, known in enumerate(measured)]
    data = (codec := JointStateCodec(names)).encode(1.5, *arrays)
    read = TYPES.deserialize_cdr(data, JOINT_STATE)
    assert [read.position.tolist(), read.velocity.tolist(), read.effort.tolist()] == arrays == codec.decode(data)[1]
