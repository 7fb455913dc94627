"""Logs that would pass for something else, and the lines that ask about them."""

import re

import numpy as np
import pytest
from made_up_logs import (
    JOINTS,
    NM_PER_AMP,
    UPRIGHT,
    by_joint,
    for_the_twin,
    motion,
    table_format,
    write_dataset,
    write_map,
    write_table,
)

from twindeck.twin.errors import InputError, NeedsMap

TRUE = motion()
LIMITED = """<mujoco><compiler angle="radian"/><worldbody><body><joint name="a"/><geom size="0.1"/>
<body pos="0.5 0 0"><joint name="b" axis="0 1 0" range="-2 2"/><geom size="0.1"/>
<body pos="0.5 0 0"><joint name="c" axis="0 1 0" range="-2 2"/><geom size="0.1"/></body></body></body>
</worldbody></mujoco>"""


def numbered(folder, time, position, **others):
    return write_table(folder / "log.csv", {"time": time} | by_joint("q{index}", position) | others)


def first_answer(path, key):
    """The map that the line suggests, as it would be pasted."""
    with pytest.raises(InputError) as question:
        for_the_twin(path)
    return write_map(path.parent, re.search(rf'{key} = ("\w+"|[\d.]+|{{.*?}})', str(question.value))[0])


@pytest.mark.parametrize(("rate", "scale"), [(1000, 1e3), (50, 1e3)])
def test_a_table_in_which_the_arm_would_crawl_asks_and_offers_milliseconds(tmp_path, rate, scale):
    true = motion(rate=rate, seconds=2)
    path = table_format(tmp_path / "log.csv", scale * true.time, {"position": true.position})
    assert for_the_twin(path, map=first_answer(path, "times")).time == pytest.approx(true.time)


@pytest.mark.parametrize(("reach", "rate", "scale"), [(0.4, 1, 1), (0, 1, 1), (0.4, 50, 1e6), (0.4, 50, 1e9)])
def test_a_tables_times_need_no_question_where_one_unit_fits(tmp_path, reach, rate, scale):
    true = motion(reach=reach, rate=rate, seconds=100 / rate)
    noisy = true.position + np.random.default_rng(0).normal(0, 1e-4, true.position.shape)
    path = table_format(tmp_path / "log.csv", scale * true.time, {"position": noisy})
    assert for_the_twin(path).time == pytest.approx(true.time)


def test_a_clock_that_is_slower_than_the_rows_only_suggests_their_rate(tmp_path):
    path = numbered(tmp_path, [f"2026-01-05 10:00:0{int(each)}" for each in TRUE.time], TRUE.position)
    assert for_the_twin(path, map=first_answer(path, "rate")).time == pytest.approx(TRUE.time)
    for time in (TRUE.time.round(1), 0 * TRUE.time):
        assert for_the_twin(table_format(path, time, TRUE.values)).time == pytest.approx(TRUE.time)


def test_a_few_degrees_about_zero_do_not_pass_for_a_posture(tmp_path):
    with pytest.raises(NeedsMap, match="degrees or radians"):
        for_the_twin(numbered(tmp_path, TRUE.time, 2.5 * np.cos(np.outer(TRUE.time, [1, 1.2, 1.4, 1.6, 1.8, 2]))))


def test_efforts_that_stay_while_the_arm_would_swing_put_the_angles_in_doubt(tmp_path):
    true = motion(np.zeros(6), reach=0.03)
    path = table_format(tmp_path / "log.csv", true.time, {"position": np.degrees(true.position), "effort": true.effort})
    with pytest.raises(NeedsMap, match="degrees or radians"):
        for_the_twin(path)
    log = for_the_twin(path, map=write_map(tmp_path, 'angles = "deg"'))
    assert log.values["position"] == pytest.approx(true.position)


def test_right_angles_show_radians_and_a_header_shows_torques_where_gravity_cannot(tmp_path):
    true = motion(UPRIGHT, reach=0.1)
    log = for_the_twin(numbered(tmp_path, true.time, true.position, **by_joint("tau{index} (Nm)", true.effort)))
    assert log.values["position"] == pytest.approx(true.position) and log.values["effort"] == pytest.approx(true.effort)


@pytest.mark.parametrize("unit", ["", " (deg)"])
def test_degrees_that_count_from_0_to_360_come_into_each_joints_range(tmp_path, unit):
    (robot := tmp_path / "arm.xml").write_text(LIMITED)
    true = TRUE.position[:, :3] + [3, 0, -1.3]
    columns = {"time": TRUE.time}
    for word in ("q", "target"):
        columns |= by_joint(word + "{index}" + unit, np.degrees(true) % 360, "abc")
    log = for_the_twin(write_table(tmp_path / "log.csv", columns), str(robot))
    assert log.values["position"] == pytest.approx(true) and log.values["command"] == pytest.approx(true)


def test_a_unit_that_is_not_known_is_kept_and_the_twin_does_without(tmp_path, twindeck):
    path = numbered(
        tmp_path, TRUE.time, TRUE.position, **by_joint("effort{index} (mA)", 1e3 * TRUE.effort / NM_PER_AMP)
    )
    assert twindeck("export", path, tmp_path / "out.csv").status == 0
    for each in (path, tmp_path / "out.csv"):
        assert twindeck("info", each, "--json").json["open_units"]["joint_1.effort"] == "ma"
        assert np.isnan(for_the_twin(each).quantity("effort")).all()
    assert twindeck("info", path, "--map", write_map(tmp_path, 'efforts = "Nm"')).failed_with("effort_gains")
    gains = ", ".join(f"{name} = {gain / 1000}" for name, gain in zip(JOINTS, NM_PER_AMP, strict=True))
    log = for_the_twin(path, map=write_map(tmp_path, f"effort_gains = {{ {gains} }}"))
    assert log.values["effort"] == pytest.approx(TRUE.effort)


def test_the_answers_for_efforts_that_fit_nothing_can_be_pasted_and_the_first_is_harmless(tmp_path):
    path = table_format(tmp_path / "log.csv", TRUE.time, TRUE.values | {"effort": 90 * TRUE.effort})
    assert "effort" not in for_the_twin(path, map=first_answer(path, "efforts")).values
    assert np.isfinite(for_the_twin(path, map=first_answer(path, "effort_gains")).values["effort"]).all()


@pytest.mark.parametrize(
    "names",
    [["Base", "Shoulder", "Elbow", "Wrist 1", "Wrist 2", "Wrist 3", "grip"], [f"motor_{each}" for each in range(7)]],
)
def test_joints_of_other_names_are_refused_with_a_map_that_pairs_them(tmp_path, names):
    path = table_format(tmp_path / "log.csv", TRUE.time, {"position": np.c_[TRUE.position, TRUE.time]}, names)
    assert for_the_twin(path, map=first_answer(path, "names")).values["position"] == pytest.approx(TRUE.position)


@pytest.mark.parametrize("names", [None, [f"motor_{each}" for each in range(6)]])
def test_an_unnamed_state_that_is_a_tool_pointing_down_is_a_pose_unless_a_map_says_otherwise(tmp_path, names):
    state = [0.6, 0.1, 0.7, 3.05, 0.05, -0.8] + 0.08 * np.sin(TRUE.time)[:, None]
    root = write_dataset(tmp_path / "set", 50, {"state": state}, {"state": names})
    with pytest.raises(InputError, match="tool's pose"):
        for_the_twin(root)
    pairs = ", ".join(f'pose_{index} = "{name}"' for index, name in enumerate(JOINTS))
    log = for_the_twin(root, map=write_map(tmp_path, f"names = {{ {pairs} }}"))
    assert log.values["position"] == pytest.approx(state, abs=1e-6)


@pytest.mark.parametrize("rounded", [np.asarray, np.round])
def test_an_unknown_robots_large_numbers_are_not_taken_for_degrees_or_ticks(tmp_path, twindeck, rounded):
    pixels = rounded([200, 250 if rounded is np.asarray else 400] + 90 * np.sin(TRUE.time)[:, None])
    found = twindeck("info", write_dataset(tmp_path / "set", 10, {"state": pixels}), "--json").json
    assert found["signals"]["joint_0.position"]["max"] == pytest.approx(290, abs=0.1)


def test_the_suggested_pairs_follow_the_names_as_far_as_those_go(tmp_path):
    names = [f"{name}_left" for name in JOINTS[:5]] + ["flange"]
    path = table_format(tmp_path / "log.csv", TRUE.time, {"position": TRUE.position[:, ::-1]}, names[::-1])
    assert for_the_twin(path, map=first_answer(path, "names")).values["position"] == pytest.approx(TRUE.position)


@pytest.mark.parametrize(
    "names", [["base", "shoulder", "elbow", "wrist_1"], [f"current_joint_{each}" for each in "123"]]
)
def test_columns_that_only_look_like_a_robots_joints_need_a_map(tmp_path, twindeck, names):
    path = write_table(tmp_path / "log.csv", {"time": TRUE.time} | by_joint("{name}", TRUE.position, names))
    assert twindeck("info", path).failed_with("needs a --map")
