import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import Writer
from rosbags.typesys import Stores, get_types_from_msg
from scipy.spatial.transform import Rotation

from twindeck.twin.history.frame_tree import FrameTree
from twindeck.twin.history.store import Store
from twindeck.twin.importers.cleaning import ImportWarnings
from twindeck.twin.importers.transforms import Transforms
from twindeck.twin.logs.batch import Batch, Topic
from twindeck.twin.monitor.replay import for_viewer
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.link_frames import LinkFrames
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

START = 1_700_000_000
TF = "tf2_msgs/msg/TFMessage"
QUARTER = math.pi / 2


def numbers(bags, at, yaw, kind="Vector3"):
    turn = bags.make("geometry_msgs/msg/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
    return bags.make(f"geometry_msgs/msg/{kind}", *map(float, at)), turn


def header(bags, time, frame):
    made = bags.header(START + time)
    made.frame_id = frame
    return made


def transform(bags, time, parent, child, at=(0, 0, 0), yaw=0.0):
    moved = bags.make("geometry_msgs/msg/Transform", *numbers(bags, at, yaw))
    return bags.make("geometry_msgs/msg/TransformStamped", header(bags, time, parent), child, moved)


def tf(bags, time, *links, topic="/tf", late=0.0):
    bags.add(time + late, topic, bags.make(TF, [transform(bags, time, *each) for each in links]))


def pose(bags, at, yaw=0.0):
    return bags.make("geometry_msgs/msg/Pose", *numbers(bags, at, yaw, "Point"))


def viewed(path):
    store = Store()
    for update in for_viewer(LogSource(path, SourceOptions())):
        store.apply(update)
    return store


def places(store, time, base="base_link"):
    located, apart = FrameTree(store.signals).locate(time, {base: np.eye(4)})
    return {each.name: each.pose[:3, 3].round(4).tolist() for each in located}, sorted(apart)


@pytest.fixture
def robot(bags):
    """Ten seconds of joints."""

    def add():
        for index in range(101):
            bags.state(index / 10, "a", [index / 100])
        return bags

    return add


@pytest.mark.parametrize("types", [Stores.ROS2_HUMBLE, Stores.ROS1_NOETIC])
def test_chains_are_followed_up_and_down_from_the_base_at_the_cursor(bags, robot, types):
    bags.use(types)
    bags.types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    robot()
    for second in range(10):
        tf(bags, second, ("/map", "base_link", (second, 0, 0), QUARTER), ("camera", "tag", (0, 0, second)), late=0.3)
    tf(bags, 9, ("base_link", "camera", (1, 0, 0)), ("map", "shelf", (5, 5, 0)), topic="/tf_static")
    store = viewed(bags.write())
    found, apart = places(store, 3.1)
    assert (found["camera"], found["tag"], found["map"], apart) == ([1, 0, 0], [1, 0, 3], [0, 3, 0], [])
    assert found["shelf"] == [5, -2, 0] and store.reading("/tf tag in camera/z", 7.0) == 7


def test_loops_strays_and_other_robots_are_not_drawn_at_a_guess(bags, robot):
    robot()
    tf(bags, 0, ("odom", "base_link", (1, 0, 0)), ("odom", "map"), ("map", "odom"), ("moon", "rover"), ("me", "me"))
    tf(bags, 0, ("odom", "base_link", (7, 0, 0)), topic="/other/tf")
    tf(bags, 6, ("base_link", "later", (0, 2, 0)))
    found, apart = places(viewed(bags.write()), 3)
    assert found == {"base_link": [0, 0, 0], "odom": [-1, 0, 0]} and apart == ["map", "me", "moon", "rover"]


def test_a_frame_may_change_its_parent_and_tells_when_it_is_old(bags, robot):
    robot()
    tf(bags, 0, ("base_link", "table", (1, 0, 0)), ("base_link", "hand", (0, 0, 1)), topic="/tf_static")
    for second, parent in enumerate(["table", "table", "hand", "hand", "table"]):
        tf(bags, second, (parent, "cup", (0, 0.5, 0)))
    store = viewed(bags.write())
    assert [places(store, time)[0]["cup"] for time in (1.5, 2.5, 4.5)] == [[1, 0.5, 0], [0, 0.5, 1], [1, 0.5, 0]]
    ages = {each.name: each.age for each in FrameTree(store.signals).locate(9, {"base_link": np.eye(4)})[0]}
    assert (ages["cup"], ages["table"]) == (5, 0)


def test_poses_stay_where_they_were_measured_and_odometry_alone_places_the_base(bags, robot):
    robot()
    still = bags.make("geometry_msgs/msg/Twist", numbers(bags, (1, 0, 0), 0)[0], numbers(bags, (0, 0, 0), 0)[0])
    twist = bags.make("geometry_msgs/msg/TwistWithCovariance", still, np.zeros(36))
    for second in range(10):
        where = bags.make("geometry_msgs/msg/PoseWithCovariance", pose(bags, (second, 0, 0)), np.zeros(36))
        stamp = header(bags, second, "odom")
        bags.add(second, "/odom", bags.make("nav_msgs/msg/Odometry", stamp, "base_link", where, twist))
    bags.add(0, "/guess", bags.make("geometry_msgs/msg/PoseWithCovarianceStamped", header(bags, 0, "odom"), where))
    seen = header(bags, 2, "base_link"), pose(bags, (0, 1, 0))
    bags.add(2, "/seen", bags.make("geometry_msgs/msg/PoseStamped", *seen))
    store = viewed(bags.write("SQLITE3"))
    found, _ = places(store, 5)
    assert (found["/seen"], found["/guess"]) == ([-3, 1, 0], [4, 0, 0]) and "/seen" not in places(store, 1)[0]
    assert {"/odom/twist/twist/linear/x", "/seen/pose/position/y", "/seen in base_link/y"} <= set(store.signals)


def test_foxgloves_frames_and_poses_open_without_joints(tmp_path, twindeck):
    stamp, turn = {"sec": START, "nsec": 0}, dict(zip("xyzw", (0, 0, 0.5**0.5, 0.5**0.5), strict=True))
    link = {"parent_frame_id": "base_link", "child_frame_id": "lens", "translation": {"z": 1}, "rotation": turn}
    messages = {
        "FrameTransforms": {"transforms": [link | {"timestamp": stamp}]},
        "FrameTransform": link | {"parent_frame_id": "lens", "child_frame_id": "my tag"},
        "PoseInFrame": {"timestamp": stamp, "frame_id": "lens", "pose": {"position": {"x": 2}}},
        "PosesInFrame": {"frame_id": "lens", "poses": [{"position": {"x": 3}}, {"position": {"x": "far"}}]},
    }
    with (path := tmp_path / "frames.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        for kind, message in messages.items():
            channel = writer.register_channel(kind, "json", writer.register_schema(f"foxglove.{kind}", "", b""))
            for second in (START, START + 1):
                writer.add_message(channel, second * 10**9, json.dumps(message).encode(), 0)
        writer.finish()
    store = viewed(path)
    found, _ = places(store, 1)
    assert (found["my_tag"], found["PoseInFrame"]) == ([0, 0, 2], [0, 2, 1]) and store.extras.has_view
    assert store.health.warnings == ("2 transforms or poses cannot be read, and were left out",)
    assert twindeck("export", path, tmp_path / "frames.csv").status == 0
    assert "PoseInFrame in lens/x" in (tmp_path / "frames.csv").read_text()


def test_an_exported_stretch_keeps_the_frames_that_were_set_before_it(bags, robot, twindeck, tmp_path):
    robot()
    tf(bags, 0, ("base_link", "camera", (1, 0, 0)), topic="/tf_static")
    tf(bags, 9, ("camera", "lens", (0, 1, 0)), topic="/tf_static")
    assert twindeck("export", bags.write(), out := tmp_path / "out.mcap", "--from", 5, "--to", 6).status == 0
    assert places(viewed(out), 5.5)[0]["lens"] == [1, 1, 0]


NAMES = st.sampled_from(["a", "bb", "/ccc", "dddd", ""])


@given(
    st.lists(st.tuples(st.lists(st.tuples(NAMES, NAMES), max_size=3), st.booleans(), st.none() | st.integers(0, 99)))
)
def test_reading_transforms_together_gives_the_same_as_one_by_one(bags, shapes):
    rows = []
    for time, (links, little, cut) in enumerate([([], True, None), *shapes]):
        message = bags.make(TF, [transform(bags, time, *each, (time, 1, 2), 0.5) for each in dict.fromkeys(links)])
        rows.append((0, time, bytes(bags.types.serialize_cdr(message, TF, little_endian=little))[:cut], 0, 0))
    found = []
    for layouts in (32, 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("twindeck.twin.importers.transforms._MOST_LAYOUTS", layouts)
            transforms = Transforms(ImportWarnings())
            transforms.add(topic := Topic("/tf", TF, "cdr"), Batch.gather({0: topic}, rows))
        drained = transforms.drain(lambda received, stamps: stamps / 1e9)
        found.append({name: [*each.time, *values] for each in drained for name, values in each.values.items()})
    assert found[0] == found[1]


@pytest.mark.parametrize(("prefix", "base", "x"), [("", "base_link", -1), ("left_", "base_link", -1), ("", "base", 1)])
def test_a_ur_arms_two_bases_face_opposite_ways_and_its_links_are_known(prefix, base, x):
    arm = Model.load("ur5e").arm
    links = LinkFrames(arm, [prefix + name for name in (base, "wrist_3_link")] + ["camera_base_link"])
    anchor = links.anchors(Kinematics(arm).body_poses())[prefix + base]
    assert Rotation.from_matrix(anchor[:3, :3]).apply([1, 0, 0]) == pytest.approx([x, 0, 0])
    assert links.own == {prefix + base, prefix + "wrist_3_link"}


def test_a_camera_on_a_models_link_needs_no_chain_to_the_base(tmp_path, bags, robot):
    body = '<body name="hand" pos="0 0 1"><joint name="a"/><geom size=".1"/><site name="tcp" pos=".3 0 0"/></body>'
    (tmp_path / "arm.xml").write_text(f'<mujoco><worldbody><body name="foot">{body}</body></worldbody></mujoco>')
    kinematics = Kinematics(Model.load(tmp_path / "arm.xml").arm)
    kinematics.move(np.array([QUARTER]))
    tf(robot(), 0, ("hand", "camera", (1, 0, 0)), topic="/tf_static")
    tree = FrameTree(viewed(bags.write()).signals)
    located, _ = tree.locate(0, LinkFrames(kinematics.arm, tree.names).anchors(kinematics.body_poses()))
    assert {each.name: each.pose[:3, 3] for each in located}["camera"] == pytest.approx([0, 1, 1])
