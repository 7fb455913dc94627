import contextlib
import json
import shutil
import sqlite3
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_logs import motion, write_bag
from mcap.writer import CompressionType, Writer
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from twindeck.twin.errors import InputError
from twindeck.twin.logs import joint_states, ros_messages
from twindeck.twin.logs.batch import Batch, Topic
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

UR = [f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")]
NAN = float("nan")


def ramp(bags, count=200, start=0):
    for index in range(start, start + count):
        bags.state(index / 100, "ab", [index / 100, -1.0], [1.0, 0.0], [2.0, index])


@pytest.mark.parametrize(
    ("store", "storage", "compression"),
    [
        *((Stores.ROS2_HUMBLE, storage, each) for storage in ("MCAP", "SQLITE3") for each in (None, "FILE", "MESSAGE")),
        *((Stores.ROS1_NOETIC, "", each) for each in (None, "BZ2", "LZ4")),
    ],
)
def test_every_kind_of_bag_opens_by_folder_or_file_and_without_its_metadata(
    bags, read_log, store, storage, compression
):
    bags.use(store)
    ramp(bags)
    for index in range(200):
        bags.controller(index / 100, "ba", [-2.0, index / 50])
    path = bags.write(storage, compression)
    ways = [path, *(path.iterdir() if path.is_dir() else ())]
    logs = [read_log(way) for way in ways]
    if path.is_dir():
        (path / "metadata.yaml").unlink()
        logs.append(read_log(path))
    for log in logs:
        assert (log.joints, log.warnings, log.epoch) == (("a", "b"), (), 1_700_000_000)
        assert log.time == pytest.approx(np.arange(200) / 100)
        assert log.values["effort"][:, 1].tolist() == list(range(200))
        assert log.values["command"].tolist() == [[index / 50, -2.0] for index in range(200)]


def test_a_split_bag_is_read_in_the_order_of_its_numbers_and_in_pieces(bags, read_log, tmp_path, monkeypatch):
    (tmp_path / "split").mkdir()
    for part in range(12):
        bags.messages = []
        ramp(bags, 10, 10 * part)
        for index in range(10 * part, 10 * part + 10, 2):
            bags.state(index / 100 + 0.013, ["grip"], [index])
        shutil.move(next(bags.write(name=f"p{part}").glob("*.mcap")), tmp_path / "split" / f"run_{part}.mcap")
    whole = read_log(tmp_path / "split")
    monkeypatch.setattr("twindeck.twin.importers.bag_pieces._PIECE_MESSAGES", 20)
    assert len(list(LogSource(tmp_path / "split", SourceOptions()).pieces())) == 6
    np.testing.assert_equal(read_log(tmp_path / "split").columns(), whole.columns())
    assert whole.values["effort"][:120, 1].tolist() == list(range(120))
    shutil.copy(tmp_path / "split/run_0.mcap", tmp_path / "split/other.mcap")
    with pytest.raises(InputError, match="more than one log"):
        read_log(tmp_path / "split")


@pytest.mark.parametrize("kind", ["mcap", "db3", "bag"])
def test_a_bag_cut_at_any_byte_keeps_what_is_whole_and_says_where_it_ends(bags, read_log, tmp_path, kind):
    bags.use(Stores.ROS1_NOETIC if kind == "bag" else Stores.ROS2_HUMBLE)
    ramp(bags, 300)
    path = bags.write("SQLITE3")
    if kind == "mcap":
        rechunked(path, path := tmp_path / "whole.mcap")
    whole, cut, counts = (
        (next(path.glob("*.db3")) if path.is_dir() else path).read_bytes(),
        tmp_path / f"cut.{kind}",
        set(),
    )
    for size in range(0, len(whole), len(whole) // 150):
        cut.write_bytes(whole[:size])
        with contextlib.suppress(InputError):
            log = read_log(cut)
            counts.add(len(log.time))
            assert log.values["effort"][:, 1].tolist() == list(range(len(log.time)))
            assert len(log.time) == 300 or f"whole up to {log.time[-1]:.2f} s" in log.warnings[-1]
        assert cut.read_bytes() == whole[:size]
    assert len(counts) > 5 and max(counts) > 250


def rechunked(bag, path):
    with AnyReader([bag]) as reader, path.open("wb") as file:
        writer = Writer(file, chunk_size=2000, compression=CompressionType.LZ4)
        writer.start()
        channel = writer.register_channel(
            "/joint_states", "cdr", writer.register_schema(ros_messages.JOINT_STATE, "ros2msg", b"")
        )
        for _, time, data in reader.messages():
            writer.add_message(channel, time, data, time)
        writer.finish()


def test_what_a_crash_left_in_the_journal_is_read_and_the_files_are_not_touched(bags, read_log, tmp_path):
    ramp(bags)
    original = next(bags.write("SQLITE3").glob("*.db3"))
    with contextlib.closing(sqlite3.connect(original, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("DELETE FROM messages WHERE id <= 50")
        (crashed := tmp_path / "crashed?#").mkdir()
        for name in (original.name, f"{original.name}-wal"):
            shutil.copy(original.with_name(name), crashed)
    before = {each: each.read_bytes() for each in crashed.iterdir()}
    assert len(read_log(crashed).time) == 150
    assert {each: each.read_bytes() for each in crashed.iterdir()} == before


def test_joints_are_matched_by_name_and_what_is_absent_is_not_measured(bags):
    bags.state(0.0, "abc", [1, 2, 3], [NAN] * 3, [NAN] * 3)
    bags.state(0.1, "cab", [6, 4, 5])
    bags.state(0.2, "bca", [8, 9, 7], [0.2, 0.3, 0.1])
    log = bags.read(spoil=lambda data: bytes(data) + b"junkjunk")
    assert log.values["position"].tolist() == [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    np.testing.assert_equal(log.values["velocity"][:, 0], [NAN, NAN, 0.1])
    assert not [name for name in log.columns() if "effort" in name]


def test_an_arm_and_its_gripper_are_merged_and_an_old_value_is_not_passed_off_as_new(bags):
    ramp(bags, 300)
    for index in range(10):
        bags.state(index / 10 + 0.004, ["grip"], [index], stamp=5000 + index / 10)
    piece = next(LogSource(bags.write(), SourceOptions()).pieces())
    grip, age = piece.columns()["grip.position"], piece.others[0].values["grip.age"]
    assert piece.values["position"][:, 0] == pytest.approx(np.arange(300) / 100)
    assert (grip[11], grip[20], grip[21], age[20]) == (1, 1, 2, pytest.approx(0.096))
    assert np.isnan(grip[0]) and np.isnan(grip[150:]).all()


def test_a_quicker_gripper_loses_no_value_and_two_arms_with_the_same_names_are_kept_apart(bags):
    for index in range(40):
        bags.state(index / 100, ["grip"], [index + 1])
        if index % 4 == 0:
            bags.state(index / 100, "ab", [1, 2])
            bags.state(index / 100, "ab", [3, 4], topic="/right/joint_states")
    columns = bags.read().columns()
    assert columns["grip.position"].tolist() == list(range(1, 41))
    assert (set(columns["a.position"]), set(columns["right/a.position"])) == ({1}, {3})


@pytest.mark.parametrize("others", [[0.0] * 6, [0, 0, -1.57, 0, 0, 0]])
def test_a_second_publisher_of_zeros_is_reported_and_not_scored(bags, twindeck, others):
    for index in range(300):
        bags.state(index / 100, UR, [1 + index / 1000] * 6, [0.1] * 6)
        bags.controller(index / 100, UR, [1 + index / 1000] * 6)
        if index % 10 == 0:
            bags.state(index / 100 + 0.003, UR, others)
    found = twindeck("check", bags.write(), "--robot", "ur5e", "--json").json
    assert len(found["warnings"]) == 1 and "conflict" in found["warnings"][0] and "30 messages" in found["warnings"][0]
    assert found["alarms"] == [] and found["layers"]["physical"]["metrics"]["tool_error"]["max"] < 10


def test_a_robot_that_really_is_at_zero_is_no_conflict(bags):
    for index in range(300):
        bags.state(index / 100, "ab", [max(0.0, np.sin(index / 8)), 0.001 * (index % 2)])
    log = bags.read()
    assert (len(log.time), log.warnings) == (300, ())


@pytest.mark.parametrize("stamp", [0, 77])
def test_useless_stamps_give_way_to_the_times_of_receipt(bags, stamp):
    for index in range(20):
        bags.state(index / 10, "a", [index], stamp=stamp)
    log = bags.read()
    assert log.time == pytest.approx(np.arange(20) / 10) and "times of receipt" in log.warnings[0]


def test_simulation_time_that_jumps_back_begins_a_new_stretch_for_the_twin(bags, twindeck, read_log):
    for index in range(400):
        pose, stamp = [1.0 if index < 200 else -1.0] * 6, 10 + index % 200 / 100
        bags.state(index / 100, UR, pose, [0] * 6, stamp=stamp)
        bags.state(index / 100, UR, pose, topic="/joint_commands", stamp=stamp)
    path = bags.write()
    found, log = twindeck("check", path, "--robot", "ur5e", "--json").json, read_log(path)
    assert log.time[199:201] == pytest.approx([1.99, 4.99]) and (log.values["command"] == log.values["position"]).all()
    assert "goes back 1 times" in found["warnings"][0] and found["alarms"] == []
    assert found["layers"]["physical"]["metrics"]["tool_error"]["max"] < 5


@pytest.mark.parametrize(("limit", "wraps"), [("", True), ('range="-7 7"', False)])
def test_only_a_continuous_joint_goes_the_short_way_round(bags, twindeck, tmp_path, limit, wraps):
    body = f'<body><joint name="a" {limit}/><geom size=".1"/><site name="tcp" pos=".3 0 0"/></body>'
    (tmp_path / "wheel.xml").write_text(f'<mujoco><compiler angle="radian"/><worldbody>{body}</worldbody></mujoco>')
    for index in range(200):
        angle = 3.0 + index / 700
        bags.state(index / 100, "a", [(angle + np.pi) % (2 * np.pi) - np.pi], [1 / 7])
        bags.controller(index / 100, "a", [angle])
    found = twindeck("check", bags.write(), "--robot", tmp_path / "wheel.xml", "--json").json
    assert (found["layers"]["physical"]["metrics"]["joint_error"]["max"] < 2) == wraps


def test_other_topics_can_be_plotted_and_pictures_cost_no_memory(bags):
    ramp(bags)
    vectors = [bags.make("geometry_msgs/msg/Vector3", 1.0, 2.0, z) for z in (3.0, 4.0)]
    bags.add(0.5, "/wrench", bags.make("geometry_msgs/msg/Wrench", *vectors))
    bags.add(
        0.6, "/camera", bags.make("sensor_msgs/msg/CompressedImage", bags.header(1), "jpeg", np.zeros(10**6, np.uint8))
    )
    (signals,) = next(LogSource(bags.write(), SourceOptions()).pieces(others=True)).others
    assert (signals.time.tolist(), len(signals.values), signals.values["/wrench/torque/z"].tolist()) == ([0.5], 6, [4])


def test_a_bag_of_plain_signals_opens_and_one_with_nothing_to_show_lists_its_topics(bags, twindeck):
    bags.add(0, "/chatter", bags.make("std_msgs/msg/String", "hello"))
    assert twindeck("info", bags.write(name="words")).failed_with("no joint states; its topics are /chatter (String)")
    for index in range(5):
        bags.add(index, "/load", bags.make("std_msgs/msg/Float64", 2.0 * index))
    (piece,) = LogSource(bags.write(), SourceOptions()).pieces(others=True)
    assert (piece.time.tolist(), piece.others[0].values["/load/data"].tolist()) == ([0, 1, 2, 3, 4], [0, 2, 4, 6, 8])


def test_a_warning_that_repeats_is_one_with_a_count(bags):
    ramp(bags)
    for index in range(2000):
        bags.state(index / 1000, "ab", [1.0])
    assert bags.read().warnings == ("2000 joint messages cannot be read, and were left out",)


def test_json_in_an_unchunked_mcap_file_opens(tmp_path, read_log):
    with (tmp_path / "plain.mcap").open("wb") as file:
        writer = Writer(file, use_chunking=False)
        writer.start()
        channel = writer.register_channel("arm", "json", 0)
        for index in range(5):
            writer.add_message(channel, index * 10**8, json.dumps({"name": ["a"], "position": [index]}).encode(), 0)
        writer.finish()
    np.testing.assert_equal(
        read_log(tmp_path / "plain.mcap").columns(), {"time": np.arange(5) / 10, "a.position": range(5)}
    )


@pytest.mark.parametrize(("stamp", "period"), [(lambda at: {"sec": 5, "nanosec": at * 9 * 10**7}, 0.09), (str, 0.1)])
def test_json_joint_states_go_by_their_header_stamps_if_those_can_be_read(tmp_path, read_log, stamp, period):
    with (tmp_path / "stamped.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        channel = writer.register_channel("arm", "json", 0)
        for index in range(5):
            state = {"header": {"stamp": stamp(index)}, "name": ["a"], "position": [0.5]}
            writer.add_message(channel, index * 10**8, json.dumps(state).encode(), 0)
        writer.finish()
    assert read_log(tmp_path / "stamped.mcap").time == pytest.approx(period * np.arange(5))


NAMES = st.lists(st.sampled_from(["a", "bb", "ccccc", "dd"]), min_size=1, max_size=3, unique=True)


@given(
    st.lists(st.tuples(NAMES, st.booleans(), st.booleans(), st.none() | st.integers(0, 60)), min_size=1, max_size=25)
)
def test_reading_messages_together_gives_the_same_as_one_by_one(shapes):
    types, rows = get_typestore(Stores.ROS2_HUMBLE), []
    for index, (names, moving, little, cut) in enumerate(shapes):
        values = [index + place / 10 for place in range(len(names))]
        data = ros_messages.JointStateCodec(names).encode(index, values, values * moving, ())
        message = types.deserialize_cdr(data, ros_messages.JOINT_STATE)
        rows.append(
            (0, index, bytes(types.serialize_cdr(message, ros_messages.JOINT_STATE, little_endian=little))[:cut], 0, 0)
        )
    topic = Topic("/joint_states", ros_messages.JOINT_STATE, "cdr")
    fast, plain = (joint_states.decode(topic, Batch.gather({0: topic}, rows), layouts) for layouts in (4, 0))
    assert fast.stamps.tolist() == plain.stamps.tolist() == [each * 10**9 for each in plain.received.tolist()]
    assert {index for index, shape in enumerate(shapes) if shape[3] is None} <= set(fast.received.tolist())
    for quantity, array in plain.values.items():
        np.testing.assert_equal(fast.values[quantity][:, [fast.names.index(name) for name in plain.names]], array)


def test_a_record_that_claims_to_be_huge_is_refused_at_once(tmp_path, twindeck):
    (tmp_path / "huge.mcap").write_bytes(b"\x89MCAP0\r\n" + struct.pack("<BQ", 6, 2**60))
    assert twindeck("info", tmp_path / "huge.mcap").failed_with("cut off or damaged")


@pytest.mark.parametrize("name", ["fake_joint_state.bag", "rosbag2_2023_02_01-11_21_54"])
def test_real_bags_agree_with_rosbags(shared, read_log, name):
    with AnyReader([path := shared / "logs/ros" / name], default_typestore=get_typestore(Stores.LATEST)) as reader:
        chosen = [each for each in reader.connections if each.msgtype == ros_messages.JOINT_STATE]
        states = [reader.deserialize(data, each.msgtype) for each, _, data in reader.messages(chosen)]
    log, stamps = (
        read_log(path),
        np.array([each.header.stamp.sec * 10**9 + each.header.stamp.nanosec for each in states]),
    )
    assert log.time == pytest.approx((stamps - stamps[0]) / 1e9, abs=2e-9)
    unmeasured = not any(each.effort.any() for each in states)
    assert ["efforts are all zero" in each for each in log.warnings] == [True] * unmeasured
    for quantity in ("position", "velocity", "effort"):
        expected = [[getattr(each, quantity)[each.name.index(joint)] for joint in log.joints] for each in states]
        np.testing.assert_equal(log.quantity(quantity), NAN if unmeasured and quantity == "effort" else expected)


def test_describing_a_bag_loads_no_library_that_its_joints_do_not_need(tmp_path):
    true = motion()
    path = write_bag(tmp_path / "log.mcap", true.time, true.values)
    program = "import sys; from twindeck.console.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program, "info", path], capture_output=True, text=True, check=True)
    assert "200 samples" in done.stdout
    assert not {"polars", "rosbags.typesys", "twindeck.twin.spec.urdf"} & set(done.stdout.split())
