import numpy as np
import pytest
from made_up_logs import (
    JOINTS,
    by_joint,
    for_the_twin,
    motion,
    ur5e,
    write_bag,
    write_dataset,
    write_map,
    write_table,
)

from twindeck.twin.errors import InputError, NeedsMap
from twindeck.twin.meaning.names import names_for
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions

TRUE = motion()
ALPHABETICAL = np.argsort(JOINTS)


def arm_with(tmp_path, names):
    bodies = "".join(f'<body pos="0 0 0.2"><joint name="{name}"/><geom size="0.05"/>' for name in names)
    (tmp_path / "arm.xml").write_text(f"<mujoco><worldbody>{bodies}{'</body>' * len(names)}</worldbody></mujoco>")
    return Model.load(tmp_path / "arm.xml").arm


@pytest.mark.parametrize("spelling", ["ur_{}", "/cell/robot1/{}", "UR5e {}", "{}"])
def test_a_prefix_letter_case_and_separators_make_no_difference(tmp_path, spelling):
    names = [spelling.format(name.removesuffix("_joint").replace("_", "-").upper()) for name in JOINTS[::-1]]
    path = write_bag(tmp_path / "log.mcap", TRUE.time, {"position": TRUE.position[:, ::-1]}, names)
    assert for_the_twin(path).values["position"] == pytest.approx(TRUE.position)


def test_two_prefixes_are_asked_about_and_the_log_can_be_looked_at_meanwhile(tmp_path, twindeck):
    names = [f"{side}_{name}" for side in ("left", "right") for name in JOINTS]
    path = write_bag(tmp_path / "log.mcap", TRUE.time, {"position": np.hstack([TRUE.position, -TRUE.position])}, names)
    with pytest.raises(NeedsMap, match="left_ or with right_") as asked:
        for_the_twin(path)
    assert twindeck("info", path, "--robot", "ur5e", "--json").json["joints"] == names
    plan = write_map(tmp_path, f'prefix = "{asked.value.question.choices[1]}"')
    assert for_the_twin(path, map=plan).values["position"] == pytest.approx(-TRUE.position)


def test_a_map_pairs_names_that_nothing_else_would(tmp_path):
    path = write_bag(tmp_path / "log.mcap", TRUE.time, {"position": TRUE.position}, ["base", *JOINTS[1:]])
    with pytest.raises(InputError, match="shoulder_pan_joint are not in the data"):
        for_the_twin(path)
    plan = write_map(tmp_path, 'names = { base = "shoulder_pan_joint" }')
    assert for_the_twin(path, map=plan).values["position"] == pytest.approx(TRUE.position)


def test_numbers_pair_joints_only_where_they_cannot_be_off_by_one_or_of_another_make(tmp_path):
    arm = arm_with(tmp_path, ["panda_joint1", "panda_joint2"])
    assert names_for(arm, ["joint2", "joint1"]) == names_for(arm, ["q_1", "q_0"]) == ("panda_joint2", "panda_joint1")
    with pytest.raises(InputError):
        names_for(arm, ["fr3_joint1", "fr3_joint2"])
    with pytest.raises(InputError):
        names_for(arm_with(tmp_path, ["joint_1", "joint_2"]), ["lbr_joint_0", "lbr_joint_1", "lbr_joint_2"])
    assert names_for(ur5e().arm, [*(f"ur_{name}" for name in JOINTS), *JOINTS])[6:] == JOINTS


@pytest.mark.parametrize(
    ("time", "name", "position"),
    [
        ("Time", "name_{}", "position_{index}"),
        ("__time", "/joint_states/name[{}]", "/joint_states/position[{index}]"),
        ("t", "joint_name{}", "q{index}"),
    ],
)
def test_names_in_columns_say_which_joint_each_value_is_in_every_row(tmp_path, time, name, position):
    order = np.where(np.arange(200)[:, None] < 100, ALPHABETICAL, np.arange(6)[::-1])
    columns = {time: TRUE.time, "load": TRUE.time * 2} | by_joint(position, np.take_along_axis(TRUE.position, order, 1))
    columns |= {name.format(index): np.array(JOINTS)[order[:, index]].tolist() for index in range(6)}
    log = for_the_twin(write_table(tmp_path / "log.csv", columns))
    assert log.values["position"] == pytest.approx(TRUE.position) and not log.warnings
    assert log.others[0].values["load"] == pytest.approx(2 * log.time)


def test_rows_that_name_different_joints_are_merged(tmp_path):
    rows = (f"{step / 100},{('a,b,1,2', 'grip,,3,')[step % 2]}" for step in range(20))
    (path := tmp_path / "log.csv").write_text("\n".join(["time,name_0,name_1,position_0,position_1", *rows]))
    log = LogSource(path, SourceOptions()).table()
    assert log.joints == ("a", "b", "grip") and log.values["position"][-1].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "names",
    [
        ["x", "y", "z", "roll", "pitch", "yaw", "gripper", "gripper"],
        ["ee.x", "ee.y", "ee.z", "ee.qx", "ee.qy", "ee.qz", "ee.qw", "gripper_width"],
        [*(f"eef_pos_{index}" for index in range(3)), *(f"eef_quat_{index}" for index in range(4)), "gripper_qpos_0"],
        None,
    ],
)
def test_a_tools_pose_is_plotted_and_exported_but_never_run_as_joints(tmp_path, twindeck, names):
    turn = np.column_stack([np.sin(TRUE.time), 0 * TRUE.time, 0 * TRUE.time, np.cos(TRUE.time)])
    state = np.column_stack([TRUE.position[:, :3], turn, TRUE.time])
    root = write_dataset(tmp_path / "set", 50, {"observation.state": state}, {"observation.state": names})
    assert twindeck("export", root, tmp_path / "out.csv").status == 0
    for path in (root, tmp_path / "out.csv"):
        found = twindeck("info", path, "--json").json
        assert found["joints"] == [] and len([name for name in found["signals"] if name.startswith("pose.")]) == 8
        assert twindeck("check", path, "--robot", "ur5e").failed_with("no joint")
    assert twindeck("check", root).failed_with("has a tool's pose")


def test_joints_beside_a_pose_and_a_gantrys_axes_stay_joints(tmp_path):
    names = [*JOINTS, "tcp_x", "tcp_y", "tcp_z"]
    root = write_dataset(tmp_path / "set", 50, {"state": np.tile(TRUE.position, 2)[:, :9]}, {"state": names})
    assert LogSource(root, SourceOptions()).table().joints == JOINTS
    arm_with(tmp_path, names := ["x", "y", "z", "yaw"])
    path = write_table(tmp_path / "log.csv", {"time": TRUE.time} | by_joint("{name}.position", TRUE.position, names))
    assert for_the_twin(path, str(tmp_path / "arm.xml")).values["position"] == pytest.approx(TRUE.position[:, :4])


@pytest.mark.parametrize(
    "names",
    [
        ["shoulderPanJoint", "shoulderLiftJoint", "elbowJoint", "wrist1Joint", "wrist2Joint", "wrist3Joint"],
        *([pattern.format(each) for each in range(1, 7)] for pattern in ("{}", "Actuator{}", "ur_joint_{}")),
    ],
)
def test_capitals_may_part_the_words_and_numbers_may_have_any_usual_stem(names):
    assert names_for(ur5e().arm, names[::-1]) == JOINTS[::-1]


@pytest.mark.parametrize("time", ["ros_time", "header.stamp", "time_from_start", "Time/s", "sec"])
@pytest.mark.parametrize("names", [[f"ur_joint{each}" for each in range(6)], [each[:-6] for each in JOINTS]])
def test_a_column_may_have_just_its_joints_name(tmp_path, time, names):
    log = for_the_twin(write_table(tmp_path / "log.csv", {time: TRUE.time} | by_joint("{name}", TRUE.position, names)))
    assert log.time == pytest.approx(TRUE.time) and log.values["position"] == pytest.approx(TRUE.position)


@pytest.mark.parametrize(
    "pair", [("sec", "nanosec"), ("stamp_sec", "stamp_nsec"), ("header.stamp.secs", "header.stamp.nsecs")]
)
def test_a_stamp_may_come_as_seconds_and_nanoseconds(tmp_path, pair):
    stamps = 1_700_000_000_700_000_000 + 20_000_000 * np.arange(200)
    columns = dict(zip(pair, divmod(stamps, 10**9), strict=True)) | by_joint("q{index}", TRUE.position)
    assert for_the_twin(write_table(tmp_path / "log.csv", columns)).time == pytest.approx(TRUE.time, abs=1e-9)
