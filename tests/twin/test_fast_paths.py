"""Each quick way gives what the plain way does."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags.typesys import Stores, get_typestore

from twindeck.comms.messages import Asset, Description, Sample
from twindeck.twin.history.store import Store
from twindeck.twin.logs import mcap_file
from twindeck.twin.logs.batch import Batch
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.ros_messages import JOINT_STATE, JointStateCodec
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline

TYPES = get_typestore(Stores.ROS2_JAZZY)


@pytest.mark.parametrize("robot", ["so101", "demo"])
def test_the_twin_gives_the_same_frames_in_long_runs_as_block_by_block(robot):
    model, chance = Model.load(robot), np.random.default_rng(0)
    times, width = (
        np.cumsum(chance.choice([0.001, 0.004, 0.03, 2.0], 900, p=[0.5, 0.45, 0.048, 0.002])),
        len(model.arm.joints),
    )
    samples = []
    for index, time in enumerate(times.tolist()):
        position, velocity, effort, command = (0.02 * np.sin(3 * time + chance.normal(0, 0.01, (4, width)))).tolist()
        position[0] += 0.1 * (index > 700)
        samples.append(
            Sample(time, position, velocity * (index % 90 > 20), effort * (index % 200 > 30), command * (index > 60))
        )

    def frames(each_time):
        pipeline, store = Pipeline(), Store()
        for message in (
            *(Asset(*each) for each in model.assets.items()),
            model.describe(Description("s", "a", model.arm.joints)),
            *samples,
        ):
            pipeline.feed(message)
            for update in pipeline.drain() if each_time or message is samples[-1] else ():
                store.apply(update)
        assert np.isfinite(store.series("tool_error")).any() and np.isfinite(store.series("torque_residual")).any()
        return store.frames.between(store.frames.columns), store.alarms

    np.testing.assert_equal(frames(False), frames(True))


def test_the_tool_for_many_poses_is_that_for_each(demo):
    kinematics, poses = Kinematics(demo.arm), np.random.default_rng(0).normal(size=(4, 7))
    for pose, *found in zip(poses, *kinematics.tool_at(poses), strict=True):
        np.testing.assert_equal(found, [kinematics.move(pose), kinematics.tool_rotation, kinematics.jacobian()[:3]])


@given(st.lists(st.sampled_from([0, 7, 7, 7, 23]), min_size=1, max_size=12))
def test_records_of_one_length_are_found_where_a_walk_finds_them(lengths):
    data = b"".join(struct.pack("<BQ", 5, length) + bytes(length) for length in lengths)
    found = mcap_file._offsets(data + bytes(30), 0, len(data))
    assert found.tolist() == np.cumsum([0, *(9 + each for each in lengths)])[:-1].tolist()


def test_reading_ahead_gives_what_the_mcap_library_does(recording, monkeypatch):
    monkeypatch.setattr(mcap_file, "_BATCH_BYTES", 50_000)
    with recording.open("rb") as file:
        ours = [
            (topic.name, *rest) for each in mcap_file.McapFile(file) if isinstance(each, Batch) for topic, *rest in each
        ]
        file.seek(0)
        theirs = make_reader(file).iter_messages(log_time_order=False)
        assert ours == [(channel.topic, message.log_time, message.data) for _, channel, message in theirs]


@given(st.integers(1, 400), st.integers(0, 99))
def test_ranges_are_the_least_and_the_greatest(rows, seed):
    values = np.random.default_rng(seed).normal(size=(rows, 3))
    values[1::3, 0] = values[:, 2] = np.nan
    found = JointLog(("a", "b", "c"), np.arange(rows), {"position": values}).ranges()
    wanted = {
        f"{name}.position": (np.nanmin(each), np.nanmax(each)) for name, each in zip("ab", values.T, strict=False)
    }
    assert found == {"time": (0, rows - 1)} | wanted


@given(st.lists(st.text("abc", min_size=1, max_size=9), min_size=1, max_size=4), st.tuples(*[st.booleans()] * 3))
def test_joint_states_are_written_as_rosbags_reads_them(names, measured):
    arrays = [[index + place / 8 for place in range(len(names))] * known for index, known in enumerate(measured)]
    data = (codec := JointStateCodec(names)).encode(1.5, *arrays)
    read = TYPES.deserialize_cdr(data, JOINT_STATE)
    assert [read.position.tolist(), read.velocity.tolist(), read.effort.tolist()] == arrays == codec.decode(data)[1]
