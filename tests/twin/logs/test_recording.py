import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import SeekingReader
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from twindeck.comms.messages import Description, Picture, Sample
from twindeck.twin.errors import InputError
from twindeck.twin.logs import ros_messages as ros
from twindeck.twin.logs.joint_log import concatenated
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.logs.recording import Recording

TYPES = get_typestore(Stores.ROS2_JAZZY)


@given(
    st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=9), min_size=1, max_size=5),
    st.lists(st.booleans(), min_size=3, max_size=3),
    st.integers(0, 2 * 10**15),
)
def test_our_joint_states_are_byte_for_byte_those_of_rosbags(names, present, microseconds):
    arrays = [
        [float(index + kind) for index in range(len(names))] if there else [] for kind, there in enumerate(present)
    ]
    codec, time = ros.JointStateCodec(names), microseconds / 1e6
    data = codec.encode(time, *arrays)
    message = TYPES.deserialize_cdr(data, ros.JOINT_STATE)
    assert (message.name, message.velocity.tolist(), message.header.stamp.sec) == (names, arrays[1], int(time))
    assert bytes(TYPES.serialize_cdr(message, ros.JOINT_STATE)) == data
    assert codec.decode(data) == (time, arrays)


def test_rosbags_finds_named_joints_and_our_json(recording):
    ours, last = collect(Recording(recording)), {}
    with AnyReader([recording]) as reader:
        for connection, _, data in reader.messages():
            last[connection.topic] = data, connection.msgtype
        state, ended = (reader.deserialize(*last[topic]) for topic in ("/joint_states", "/twindeck/episode_ended"))
    assert (tuple(state.name), state.effort.tolist()) == (ours.joints, ours.values["effort"][-1].tolist())
    assert len(ours.time) == 8000 and json.loads(ended.data)["criteria"]["in_goal"]


def collect(recording):
    return concatenated(recording.pieces())


def test_reading_as_arrays_gives_the_same_as_message_by_message(recording):
    log, samples = collect(Recording(recording)), [each for each in Recording(recording) if isinstance(each, Sample)]
    assert log.time.tolist() == [each.time for each in samples]
    for name in ("position", "velocity", "effort", "command"):
        assert log.values[name].tolist() == [getattr(each, name) for each in samples]


def small(path):
    recorder = Recorder(path)
    recorder.write(Description("s", "arm", ("a", "b")))
    for index in range(12):
        recorder.write(Sample(index / 10, [index, 0.0], command=[1.0, 2.0], force=(1.0, 2.0, 3.0)))
        if index % 4 == 3:
            recorder.flush()
    recorder.close()
    return path.read_bytes()


def test_a_file_cut_or_damaged_at_any_byte_gives_whole_blocks_or_one_line(tmp_path):
    whole, path, counts = small(tmp_path / "whole.mcap"), tmp_path / "cut.mcap", set()
    for size in range(0, len(whole), 2):
        for data in (whole[:size], whole[:size] + bytes([whole[size] ^ 0x41]) + whole[size + 1 :]):
            path.write_bytes(data)
            with contextlib.suppress(InputError):
                log = collect(Recording(path))
                assert log.values["position"][:, 0] == pytest.approx(10 * log.time)
                assert (log.values["command"] == [1, 2]).all() and (log.force == [1, 2, 3]).all()
                counts.add(len(log.time))
    assert counts == {4, 8, 12}


def test_a_restart_of_the_robots_clock_goes_forward_after_a_gap(tmp_path):
    first, second = Description("1", "arm", ("a",), 100.0), Description("2", "arm", ("a",), 160.0)
    messages = [first, Sample(5, [0]), Sample(6, [0]), second, Sample(0, [0]), Sample(1, [0]), Sample(0, [0])]
    recorder = Recorder(tmp_path / "a.mcap")
    for message in messages:
        recorder.write(message)
    recorder.close()
    assert collect(Recording(tmp_path / "a.mcap")).time.tolist() == [0, 1, 55, 56, 59]


def test_a_recording_is_never_overwritten_unasked(tmp_path):
    small(tmp_path / "a.mcap")
    with pytest.raises(FileExistsError):
        Recorder(tmp_path / "a.mcap")


def with_restart(path):
    recorder = Recorder(path)
    for session, epoch in (("1", 1_750_000_000.25), ("2", 1_750_000_100.0)):
        recorder.write(Description(session, "arm", ("a",), epoch))
        for index in range(1, 4):
            recorder.write(Sample(index / 10, [0.5], command=[0.5], force=(1.0, 2.0, 3.0)))
        recorder.write(Picture(0.3, "front", b"jpeg"))
    recorder.flush()
    return recorder


def test_header_stamps_are_unix_time_and_read_back_on_the_robots_clock(tmp_path):
    with_restart(path := tmp_path / "a.mcap").close()
    with AnyReader([path]) as reader:
        stamped = [each for each in reader.connections if not each.topic.startswith("/twindeck")]
        assert len(stamped) == 4
        for connection, received, data in reader.messages(stamped):
            stamp = reader.deserialize(data, connection.msgtype).header.stamp
            assert stamp.sec * 10**9 + stamp.nanosec == received > 1.75e18
    times = [each.time for each in Recording(path) if isinstance(each, Sample)]
    assert times == [0.1, 0.2, 0.3] * 2
    assert [each.time for piece in Recording(path).pieces(others=True) for each in piece.pictures] == [0.3, 100.05]
    (description, *_, picture) = Recording(path).between(99, 101)
    assert (description.timeline, picture.time) == ((1_750_000_000.25, 99.75), 0.3)


def test_one_that_was_never_closed_is_mended_on_export_for_other_viewers(tmp_path, twindeck):
    with_restart(path := tmp_path / "a.mcap").abandon()
    path.write_bytes(path.read_bytes() + b"\x06 half a chunk")
    out = tmp_path / "out.mcap"
    assert "was not closed" in twindeck("export", path, out).out
    with out.open("rb") as file:
        reader = SeekingReader(file, validate_crcs=True)
        assert len(list(reader.iter_messages("/joint_states"))) == 6
        assert reader.get_summary().chunk_indexes
    with AnyReader([out]) as reader:
        offers = {each.topic: each.ext.offered_qos_profiles for each in reader.connections}
        assert reader.topics["/joint_states"].msgcount == 6
    assert {each.reliability.name for (each,) in offers.values()} == {"RELIABLE"}
    assert [topic for topic, (each,) in offers.items() if each.durability.name != "VOLATILE"] == [
        "/twindeck/description"
    ]


def test_a_stored_recording_of_format_2_opens():
    recording = Recording(Path(__file__).parents[2] / "formats/2/recording.mcap")
    assert [each.time for each in recording if isinstance(each, Sample)] == [0.1, 0.2, 0.3] * 2
    assert collect(recording).time[-1] == 99.95 and recording.warnings == ()
