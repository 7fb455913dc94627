import functools

import h5py
import numpy as np
import polars as pl
import pytest
from fallen_walker import Fall, named, small_fall
from hypothesis import given
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores
from scipy.spatial.transform import Rotation

from twindeck.console.bench.example_cells import example_cell
from twindeck.twin.errors import InputError, NeedsMap
from twindeck.twin.importers import bag_pieces
from twindeck.twin.meaning.base_names import base_vectors, foot_of
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.sources.exporting import export_log
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

START = 1_700_000_000
XYZ = "xyz"
RPY = "roll", "pitch", "yaw"
_SHARED = {}


@pytest.fixture(
    params=["small", pytest.param("go1", marks=pytest.mark.slow), pytest.param("g1", marks=pytest.mark.slow)]
)
def fall(request, tmp_path_factory, monkeypatch):
    name = request.param
    if name != "small" and name not in _SHARED:
        monkeypatch.setenv("TWINDECK_HOME", str(tmp_path_factory.mktemp(name)))
        cell = example_cell(request.getfixturevalue("shared"), name)
        _SHARED[name] = Fall.simulated(cell, Bundle.read(cell.parent / f"{name}-1.bundle"))
    return _SHARED.get(name) or small_fall()


def place(fall):
    return named("base_{}", XYZ, fall.state[:, :3])


def own_velocity(fall):
    return fall.turn.inv().apply(fall.state[:, 7:10])


def euler(fall, degrees):
    return fall.turn.as_euler("xyz", degrees=degrees)


POSES = {
    "labelled": lambda fall: place(fall) | named("base_q{}", "wxyz", fall.state[:, 3:7]),
    "wxyz": lambda fall: place(fall) | named("base_quat_{}", range(4), fall.state[:, 3:7]),
    "xyzw": lambda fall: place(fall) | named("root_rot[{}]", range(4), fall.turn.as_quat()),
    "radians": lambda fall: named("{}", XYZ, fall.state[:, :3]) | named("{}", RPY, euler(fall, False)),
    "degrees": lambda fall: place(fall) | named("Base{}", ("Roll", "Pitch", "Yaw"), euler(fall, True)),
    "millimetres": lambda fall: (
        named("pelvis.pos.{}", XYZ, 1000 * fall.state[:, :3]) | named("pelvis_{} (deg)", RPY, euler(fall, True))
    ),
    "isaac": lambda fall: named(
        "root_states_{}",
        range(13),
        np.hstack([fall.state[:, :3], fall.turn.as_quat(), fall.state[:, 7:10], fall.turn.apply(fall.state[:, 10:])]),
    ),
    "own speeds": lambda fall: (
        POSES["labelled"](fall)
        | named("base_v{}", XYZ, own_velocity(fall))
        | named("base_ang_vel_{}", XYZ, np.degrees(fall.state[:, 10:]))
    ),
}
IMUS = {
    "whole": lambda fall: (
        named("imu_q{}", "wxyz", fall.imu[:, :4])
        | named("imu_gyro_{}", XYZ, fall.imu[:, 4:7])
        | named("imu_acc_{}", XYZ, fall.imu[:, 7:])
    ),
    "xyzw": lambda fall: (
        named("imu.quaternion.{}", range(4), np.roll(fall.imu[:, :4], -1, axis=1))
        | named("gyro_{}", range(3), np.degrees(fall.imu[:, 4:7]))
    ),
    "quaternion alone": lambda fall: named("base_quat_{}", range(4), fall.state[:, 3:7]),
    "rpy": lambda fall: named("{}", RPY, Rotation.from_quat(fall.imu[:, :4], scalar_first=True).as_euler("xyz")),
    "of the base": lambda fall: named("base_{}", RPY, euler(fall, True)),
    "raw, in g": lambda fall: named("gyro_{}", XYZ, fall.imu[:, 4:7]) | named("accel_{}", XYZ, fall.imu[:, 7:] / 9.81),
}


def assert_measured(fall, run):
    assert not run.estimated.any() and fall.tilt_errors(run).max() < 1e-3
    assert np.allclose(run.state[:, :3], fall.state[:, :3], atol=1e-3)
    assert np.abs((Rotation.from_quat(run.state[:, 3:7], scalar_first=True) * fall.turn.inv()).magnitude()).max() < 1e-3
    gaps = np.median(np.abs(run.state[1:, 7:] - fall.state[1:, 7:]), axis=0)
    assert (gaps < np.repeat([0.02, 0.15], 3)).all()


def assert_estimated(fall, run, tilt=1e-3):
    assert run.estimated[10:].all() and np.percentile(fall.tilt_errors(run), 75) < tilt
    assert np.nanmedian(np.abs(run.state[:, 2] - fall.state[:, 2])) < 0.02


@pytest.mark.parametrize("form", POSES)
def test_a_tables_pose_is_read_under_its_usual_names(fall, form, tmp_path):
    run, warnings = fall.read(fall.table(tmp_path / "log.csv", POSES[form](fall)))
    assert_measured(fall, run)
    assert "only be plotted" not in warnings
    assert ("as the motion shows" in warnings) == (form in ("wxyz", "xyzw", "degrees", "isaac"))
    if form in ("isaac", "own speeds"):
        assert np.allclose(run.state[:, 7:], fall.state[:, 7:], atol=1e-6)


@pytest.mark.parametrize("form", IMUS)
def test_an_imu_gives_the_tilt_and_the_legs_the_height(fall, form, tmp_path):
    run, _ = fall.read(fall.table(tmp_path / "log.csv", IMUS[form](fall)))
    assert_estimated(fall, run, 0.08 if form == "raw, in g" else 1e-3)


@pytest.mark.parametrize("suffix", ["npz", "h5", "csv"])
@pytest.mark.parametrize(("before", "after"), [(0, 0), (0, 2), (1, 1)])
def test_a_simulators_qpos_begins_with_the_base(fall, suffix, before, after, tmp_path):
    values = {name: each[:, fall.model.arm.model_order] for name, each in fall.log.values.items()}
    ball = np.tile([2, 0, 0.1, 1, 0, 0, 0], (len(fall.state), 1))
    at_rest = 0 * ball[:, :6]
    arrays = {
        "qpos": np.hstack([*[ball] * before, fall.state[:, :7], values["position"], *[ball] * after]),
        "qvel": np.hstack([*[at_rest] * before, fall.state[:, 7:], values["velocity"], *[at_rest] * after]),
        "ctrl": values["command"],
    }
    path = tmp_path / f"log.{suffix}"
    if suffix == "npz":
        np.savez(path, time=fall.log.time, **arrays)
    elif suffix == "h5":
        with h5py.File(path, "w") as file:
            file.update(arrays, time=fall.log.time)
    else:
        columns = (named(name + "_{}", range(each.shape[1]), each) for name, each in arrays.items())
        pl.DataFrame(functools.reduce(dict.__or__, columns, {"time": fall.log.time})).write_csv(path)
    assert_measured(fall, fall.read(path)[0])
    read = fall.source(path).table_for(fall.model)
    assert all(np.allclose(read.values[name], fall.log.values[name]) for name in ("position", "velocity", "command"))


def test_contacts_come_from_flags_or_forces_by_name_or_by_how_the_feet_move(fall, tmp_path):
    count = fall.contacts.shape[1]
    sides = {"small": "LF RF LH RH", "Go1": "FR FL RR RL", "G1": "left right"}.get(fall.model.cell.name, "LF RF LH RH")
    for columns in (
        named("{}_foot_contact", sides.split(), fall.contacts),
        named("contact_{}", sides.split(), fall.contacts > 0),
        named("foot_force_{}", range(count), 20 + 300 * fall.contacts),
    ):
        run, _ = fall.read(fall.table(tmp_path / "log.csv", POSES["labelled"](fall) | columns))
        assert (run.contacts == fall.contacts).all()
    swapped = named("contact_{}", range(count), fall.contacts[:, np.arange(count) ^ 1])
    run, _ = fall.read(fall.table(tmp_path / "log.csv", POSES["labelled"](fall) | swapped))
    assert (run.contacts == fall.contacts)[:200].mean() > 0.8


def test_a_spoilt_or_missing_column_is_named(tmp_path):
    fall = small_fall()
    columns = POSES["labelled"](fall)
    run, warnings = fall.read(fall.table(tmp_path / "log.csv", columns | {"fl_contact": fall.contacts[:, 0]}))
    assert np.isnan(run.contacts).all() and "not every foot" in warnings
    with pytest.raises(InputError, match="'base_z' is the base's, but not all"):
        fall.read(fall.table(tmp_path / "log.csv", columns | {"base_z": ["#N/V", *map(str, columns["base_z"][1:])]}))


def test_a_base_that_travels_shows_that_small_angles_are_radians(tmp_path):
    fall = small_fall()
    joints = named("{}_pos", fall.log.joints, 0.3 * fall.log.values["position"])
    pl.DataFrame({"t": fall.log.time} | joints | POSES["labelled"](fall)).write_csv(tmp_path / "log.csv")
    assert "radians, as the base's motion shows" in fall.read(tmp_path / "log.csv")[1]


def test_what_nothing_shows_is_asked_and_a_map_answers(tmp_path):
    fall = small_fall()
    still = Fall(fall.cell, fall.model, fall.log.take(np.zeros(50, int)), fall.imu)
    turned = named("base_quat_{}", range(4), np.tile([0, 0, 0, 1.0], (50, 1)))
    path = still.table(tmp_path / "log.csv", place(still) | turned | {"time": np.arange(50) / 100})
    with pytest.raises(NeedsMap, match='quaternions = "wxyz"') as asked:
        fall.read(path)
    assert asked.value.question.choices == ("wxyz", "xyzw")
    assert "base_quat_3" in fall.source(path).table(others=True).others[0].values
    assert fall.read(path, 'quaternions = "xyzw"')[0].state[0, 3] == 1


def test_an_imu_that_the_model_has_the_wrong_way_up_is_not_taken_for_a_fall(tmp_path):
    fall = small_fall()
    path = fall.table(tmp_path / "log.csv", named("imu_q{}", "wxyz", fall.state[:, 3:7]))
    walking = pl.read_csv(path).head(200)
    walking.write_csv(path)
    with pytest.raises(NeedsMap, match="upside down"):
        fall.read(path)
    assert np.allclose(fall.read(path, 'imu_frame = "base"')[0].state[:, 3:7], fall.state[:200, 3:7])
    with pytest.raises(InputError, match="no site or body"):
        fall.read(path, 'imu_frame = "nose"')


def test_a_map_names_the_columns_and_is_refused_where_it_cannot_hold(tmp_path):
    fall = small_fall()
    columns = named("A{}", (1, 2, 3), 100 * fall.state[:, :3]) | named("B{}", "abcd", fall.turn.as_quat())
    path = fall.table(tmp_path / "log.csv", columns | {"S": fall.contacts[:, 0]})
    plan = 'contacts = { fl = "S" }\nbase.position = { columns = "A{}", unit = "cm" }\n'
    plan += 'base.orientation = { columns = ["Ba", "Bb", "Bc", "Bd"], unit = "xyzw" }'
    run, _ = fall.read(path, plan)
    assert_measured(fall, run)
    assert (run.contacts[:, 0] == fall.contacts[:, 0]).all()
    for wrong, cause in (("Bd", "names the column"), ("fl", "names the foot"), ("cm", "unit of"), ("xyzw", "order")):
        with pytest.raises(InputError, match=cause):
            fall.read(path, plan.replace(wrong, "other"))


def test_a_slow_pose_that_is_held_between_rows_gives_smooth_velocities(tmp_path):
    fall = small_fall()
    held = {name: each[np.arange(len(each)) // 4 * 4] for name, each in POSES["labelled"](fall).items()}
    run, _ = fall.read(fall.table(tmp_path / "log.csv", held))
    assert np.median(np.abs(run.state[5:, 7:9] - fall.state[5:, 7:9])) < 0.08


def bag_of(bags, fall, *kinds):
    def vector(values, kind="Vector3"):
        return bags.make(f"geometry_msgs/msg/{kind}", *map(float, values))

    def header(time, frame):
        made = bags.header(START + time)
        made.frame_id = frame
        return made

    def tf(time, parent, child, at, turn, topic="/tf"):
        moved = bags.make("geometry_msgs/msg/Transform", vector(at), vector(turn, "Quaternion"))
        stamped = bags.make("geometry_msgs/msg/TransformStamped", header(time, parent), child, moved)
        bags.add(time, topic, bags.make("tf2_msgs/msg/TFMessage", [stamped]))

    mount = Rotation.from_euler("y", 90, degrees=True)
    if "imu on a link" in kinds:
        tf(0, "base_link", "imu_link", (0, 0, 0), mount.as_quat(), "/tf_static")
    turns, own = fall.turn, own_velocity(fall)
    for row, (time, state) in enumerate(zip(fall.log.time, fall.state, strict=True)):
        bags.state(time, fall.log.joints, fall.log.values["position"][row], fall.log.values["velocity"][row])
        pose = bags.make(
            "geometry_msgs/msg/Pose", vector(state[:3], "Point"), vector(turns[row].as_quat(), "Quaternion")
        )
        if "tf" in kinds:
            tf(time, "map", "odom", (5, row // 50, 0), (0, 0, 0, 1))
            tf(time, "odom", "base_link", state[:3], turns[row].as_quat() * (-1) ** row)
        if "level tf" in kinds:
            level = Rotation.from_euler("z", turns[row].as_euler("ZYX")[0])
            tf(time, "odom", "base_link", (*state[:2], 0), level.as_quat())
        if "pose" in kinds:
            bags.add(time, "/mocap/robot", bags.make("geometry_msgs/msg/PoseStamped", header(time, "world"), pose))
        if "odometry" in kinds:
            twist = bags.make("geometry_msgs/msg/Twist", vector(own[row]), vector(state[10:]))
            parts = (("Pose", pose), ("Twist", twist))
            both = (bags.make(f"geometry_msgs/msg/{name}WithCovariance", each, np.zeros(36)) for name, each in parts)
            bags.add(time, "/odom", bags.make("nav_msgs/msg/Odometry", header(time, "odom"), "base", *both))
        if "contacts" in kinds:
            for foot, down in zip(("fl", "fr", "rl", "rr"), fall.contacts[row], strict=True):
                bags.add(time, f"/{foot}_foot/contact", bags.make("std_msgs/msg/Bool", bool(down)))
        if {"imu", "imu on a link"} & set(kinds):
            turn, gyro, force = np.roll(fall.imu[row, :4], -1), fall.imu[row, 4:7], fall.imu[row, 7:]
            if "imu on a link" in kinds:
                turn, gyro = (turns[row] * mount).as_quat(), mount.inv().apply(state[10:])
                force = (
                    (turns[row] * mount).inv().apply(Rotation.from_quat(np.roll(fall.imu[row, :4], -1)).apply(force))
                )
            readings = vector(turn, "Quaternion"), np.zeros(9), vector(gyro), np.zeros(9), vector(force), np.zeros(9)
            bags.add(time, "/imu/data", bags.make("sensor_msgs/msg/Imu", header(time, "imu_link"), *readings))
    goal = bags.make("geometry_msgs/msg/PoseStamped", header(0, "map"), pose)
    bags.add(0, "/goal_pose", goal)
    return bags.write()


@pytest.mark.parametrize("kind", ["tf", "odometry", "pose"])
def test_a_bags_pose_is_its_tf_odometry_or_pose_topic(fall, bags, kind):
    run, _ = fall.read(bag_of(bags, fall, kind))
    assert_measured(fall, run)
    assert kind != "odometry" or np.allclose(run.state[:, 7:], fall.state[:, 7:], atol=1e-6)


@pytest.mark.parametrize("kind", ["imu", "imu on a link"])
def test_a_bags_imu_is_the_models_or_is_where_tf_has_it(fall, bags, kind):
    assert_estimated(fall, fall.read(bag_of(bags, fall, kind))[0])


def test_level_odometry_gets_its_tilt_from_the_imu(fall, bags):
    run, _ = fall.read(bag_of(bags, fall, "level tf", "imu"))
    assert fall.tilt_errors(run).max() < 1e-3 and np.allclose(run.state[:, :2], fall.state[:, :2], atol=1e-3)
    assert np.median(np.abs(run.state[:, 2] - fall.state[:, 2])) < 0.02


def test_a_bags_own_description_is_set_free_if_it_stands_on_legs(bags):
    mass = '<inertial><mass value="1"/><inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>'
    legs = (
        f'<link name="{name}">{mass}<collision><origin xyz="0 0 -.3"/><geometry><sphere radius=".03"/></geometry>'
        f'</collision></link><joint name="{name}_hip" type="revolute"><parent link="base_link"/><child link="{name}"/>'
        f'<origin xyz="0 {side} 0"/><axis xyz="0 1 0"/><limit lower="-3" upper="3" effort="9" velocity="9"/></joint>'
        for name, side in (("fl", 0.1), ("fr", -0.1))
    )
    urdf = f'<robot name="stilts"><link name="base_link">{mass}</link>{"".join(legs)}</robot>'
    bags.add(0, "/robot_description", bags.make("std_msgs/msg/String", urdf))
    source = LogSource(bag_of(bags, small_fall(), "tf", "odometry"), SourceOptions())
    assert source.model().arm.floating and np.allclose(source.table().base["base.x"], small_fall().state[:, 0])


def test_a_ros_1_bag_in_many_pieces_gives_the_same(bags, monkeypatch):
    monkeypatch.setattr(bag_pieces, "_PIECE_MESSAGES", 40)
    monkeypatch.setattr("twindeck.twin.logs.batch._GATHERED_BYTES", 4000)
    fall = small_fall()
    bags.use(Stores.ROS1_NOETIC)
    path = bag_of(bags, fall, "odometry", "imu", "contacts")
    assert len(list(fall.source(path).pieces())) > 3
    run, _ = fall.read(path)
    assert np.allclose(run.state[:, :3], fall.state[:, :3], atol=0.01)
    assert (run.contacts == fall.contacts).mean() > 0.98


@pytest.mark.parametrize("suffix", ["csv", "parquet", "mcap"])
@pytest.mark.parametrize("form", ["pose", "imu"])
def test_an_export_reads_back_the_same(form, suffix, tmp_path):
    fall = small_fall()
    columns = POSES["isaac"](fall) if form == "pose" else IMUS["whole"](fall)
    path = fall.table(tmp_path / "log.csv", columns | named("{}_contact", ("fl", "fr", "rl", "rr"), fall.contacts))
    first = fall.read(path)[0]
    for name in (f"once.{suffix}", "twice.csv"):
        export_log(fall.source(path), tmp_path / name)
        path = tmp_path / name
        again = fall.read(path)[0]
        assert np.allclose(again.state, first.state, atol=1e-6) and (again.contacts == first.contacts).all()
        assert (again.estimated == first.estimated).all()


def test_other_viewers_find_the_base_and_the_imu_in_a_recording(tmp_path):
    fall = small_fall()
    path = fall.table(tmp_path / "log.csv", POSES["labelled"](fall) | IMUS["whole"](fall))
    export_log(fall.source(path), tmp_path / "log.mcap")
    with AnyReader([tmp_path / "log.mcap"]) as reader:
        last = {each.topic: reader.deserialize(data, each.msgtype) for each, _, data in reader.messages()}
    (moved,) = last["/tf"].transforms
    assert (moved.header.frame_id, moved.child_frame_id) == ("odom", "base_link")
    assert (moved.transform.translation.y, moved.transform.rotation.w) == pytest.approx(
        fall.state[-1, [1, 3]], abs=1e-4
    )
    assert last["/imu"].linear_acceleration.z == pytest.approx(fall.imu[-1, 9], abs=1e-3)


@pytest.mark.parametrize(("form", "said"), [(None, "is unknown"), ("imu", "estimated from the IMU"), ("pose", None)])
@pytest.mark.parametrize("command", ["info", "check"])
def test_info_and_check_say_how_the_base_is_known(twindeck, command, form, said, tmp_path):
    fall = small_fall()
    columns = {None: {}, "imu": IMUS["whole"](fall), "pose": POSES["labelled"](fall)}[form]
    path = fall.table(tmp_path / "log.csv", columns)
    pl.read_csv(path).head(40).write_csv(path)
    export_log(fall.source(path), tmp_path / "log.mcap")
    for arguments in ((path, "--robot", fall.cell), (tmp_path / "log.mcap",)):
        warnings = twindeck(command, *arguments, "--json").json["warnings"]
        assert [said in each for each in warnings if "no base pose" in each] == ([True] if said else [])


@pytest.mark.parametrize(
    "pattern", ["cmd_vel_{}", "tool_{}", "base_{}_target", "left_foot_pos_{}", "goal.{}", "base_lin_vel_cmd_{}"]
)
def test_other_things_columns_are_not_the_bases(pattern):
    assert not base_vectors(named(pattern, XYZ, np.ones((5, 3))))


_WORDS = st.sampled_from(
    [
        *[
            "base",
            "imu",
            "x",
            "y",
            "z",
            "w",
            "0",
            "1",
            "2",
            "3",
            "²",
            "qw",
            "roll",
            "pos",
            "quat",
            "vel",
            "gyro",
            "pose",
            "contact",
            "(mm)",
            "foot",
        ],
        "",
    ]
)


@given(st.lists(st.lists(_WORDS, max_size=4).map("_".join) | st.text(max_size=8), max_size=20))
def test_any_names_give_whole_vectors_or_none(names):
    assert all(each.values.shape in ((2, 3), (2, 4)) for each in base_vectors(dict.fromkeys(names, np.ones(2))))
    assert all(foot_of(name) is None or isinstance(foot_of(name), str) for name in names)
