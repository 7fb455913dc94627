import locale

import numpy as np
import polars as pl
import pytest

from twindeck.resources import ROOT
from twindeck.twin.errors import InputError

TIME = np.arange(50) / 50
ANGLES = np.stack([np.sin(TIME), 1 - TIME], axis=1)
SPEEDS = np.stack([np.cos(TIME), -np.ones(50)], axis=1)


def saved(folder, header, *columns):
    np.savetxt(folder / "log.csv", np.column_stack(columns), delimiter=",", header=header, comments="", fmt="%.17g")
    return folder / "log.csv"


@pytest.mark.parametrize(
    ("header", "joints"),
    [
        ("timestamp,actual_q_0,actual_q_1,actual_qd_0,actual_qd_1,target_q_0,target_q_1", "joint_0 joint_1"),
        ("t,q1,q2,dq1,dq2,q_des1,q_des2", "joint_1 joint_2"),
        ("Time,Position1,Position2,Velocity1,Velocity2,Cmd1,Cmd2", "joint_1 joint_2"),
        ("time_s,joint_0,joint_1,joint_0_vel,joint_1_vel,joint_0_target,joint_1_target", "joint_0 joint_1"),
        ("time,q[0],q[1],qd[0],qd[1],q_ref[0],q_ref[1]", "joint_0 joint_1"),
        ("time,wrist_1_pos,elbow_pos,wrist_1_vel,elbow_vel,wrist_1_cmd,elbow_cmd", "wrist_1 elbow"),
        ("__time,/joint_states/a/position,/joint_states/b/position,a/velocity,b/velocity,a/goal,b/goal", "a b"),
    ],
)  # fmt: skip
def test_usual_names_are_recognised_and_radians_are_never_assumed_silently(tmp_path, read_log, header, joints):
    log = read_log(saved(tmp_path, header, TIME, ANGLES, SPEEDS, ANGLES + 0.1))
    assert log.joints == tuple(joints.split()) and "could be degrees or radians" in log.warnings[0]
    assert set(log.units["position"]) == {"?"} and f"{log.joints[0]}.position (?)" in log.columns()
    np.testing.assert_equal(log.values, {"position": ANGLES, "velocity": SPEEDS, "command": ANGLES + 0.1})


@pytest.mark.parametrize(("scale", "zero"), [(1, 1.7e9), (1e3, 0), (1e3, 1.7e12), (1e6, 5e9), (1e9, 0), (1e9, 1.7e18)])
@pytest.mark.parametrize("with_speeds", [True, False])
def test_the_unit_of_time_is_found(tmp_path, read_log, scale, zero, with_speeds):
    header, columns = "time,q1,q2" + ",qd1,qd2" * with_speeds, [ANGLES, SPEEDS][: 1 + with_speeds]
    assert read_log(saved(tmp_path, header, zero + scale * TIME, *columns)).time == pytest.approx(TIME, abs=1e-6)


def test_what_could_be_read_two_ways_is_asked_for(tmp_path, read_log):
    log = read_log(saved(tmp_path, "time,q1 (rad),q2 (rad)", np.arange(50), ANGLES))
    assert "seconds or milliseconds" in log.warnings[0] and log.units == {"time": ("?",)}
    log = read_log(saved(tmp_path, "time,q1,q2", TIME, np.degrees(ANGLES)))
    assert "degrees or radians" in log.warnings[0] and log.values["position"] == pytest.approx(np.degrees(ANGLES))
    (tmp_path / "map.toml").write_text('format = 1\nangles = "deg"')
    assert read_log(tmp_path / "log.csv", map=tmp_path / "map.toml").values["position"] == pytest.approx(ANGLES)
    log = read_log(saved(tmp_path, "time,J1 [deg],J2 [deg],vel1,vel2", TIME, np.degrees(ANGLES), np.degrees(SPEEDS)))
    assert log.values["velocity"] == pytest.approx(SPEEDS) and not log.warnings
    log = read_log(
        saved(tmp_path, "time,q1,q2,torque1,torque2,torquemodel1,torquemodel2", TIME, ANGLES, SPEEDS, SPEEDS)
    )
    assert "effort" not in log.values and "torquemodel1" in log.others[0].values


@pytest.mark.parametrize(
    "spelling",
    ["2026-03-14T03:12:{}Z", "14.03.2026 03:12:{}", "03/04/2026 03:12:{}", "3/14/2026 3:12:{} AM", "03:12:{}"],
)
def test_dates_are_read_however_they_are_spelt(tmp_path, read_log, spelling):
    rows = (f"{spelling.format(second)},1" for second in ("07.25", "07.5", "08"))
    (tmp_path / "log.csv").write_text("\n".join(["time,a.position", *rows]))
    assert read_log(tmp_path / "log.csv").time.tolist() == [0, 0.25, 0.75]


def test_the_locale_makes_no_difference(tmp_path, read_log, monkeypatch):
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    monkeypatch.setattr(locale, "localeconv", lambda: {"decimal_point": ",", "thousands_sep": "."})
    assert read_log(saved(tmp_path, "time,a.position", [20.66, 21], [1.125, 2])).columns()["time"][1] == 0.34


def test_parquet_with_lists_is_recognised_and_numbered_joints_fit_any_arm_with_as_many(tmp_path, read_log, twindeck):
    pl.DataFrame({"timestamp": TIME, "joint_positions": np.tile(ANGLES, 3).tolist()}).write_parquet(
        path := tmp_path / "a.parquet"
    )
    assert twindeck("check", path).failed_with("--robot so101 or ur10e or ur5e")
    (plan := tmp_path / "map.toml").write_text('format = 1\nangles = "rad"')
    assert read_log(path, robot="ur5e", map=plan).columns()["wrist_3_joint.position"] == pytest.approx(ANGLES[:, 1])


def test_files_past_the_limits_are_refused_without_being_read(tmp_path, read_log):
    with (tmp_path / "large.csv").open("wb") as file:
        file.write(b"time,a.position\n")
        file.truncate(3 * 1024**3)
    (tmp_path / "wide.csv").write_text("time,a.position," + ",".join(map(str, range(5000))) + "\n0,1\n")
    saved(tmp_path, "time," + ",".join(f"q{index}" for index in range(300)), np.zeros((2, 301)))
    for name, cause in (("large", "2 GiB"), ("wide", "4096 columns"), ("log", "256 joints")):
        with pytest.raises(InputError, match=cause):
            read_log(tmp_path / f"{name}.csv")


def test_the_other_real_tables_agree_with_a_plain_reader(shared, read_log):
    rows, log = np.genfromtxt(path := shared / "logs/ros/fake_joints.csv", delimiter=",", skip_header=1), read_log(path)
    assert log.values["position"].tolist() == rows[:, 10:16].tolist() and log.joints[0] == "joint_0"
    assert log.time == pytest.approx((rows[:, 2] - rows[0, 2]) / 1e9, abs=1e-6)
    for path in sorted(shared.glob("logs/gen3/*.csv")):
        rows, log = np.genfromtxt(path, delimiter=",", skip_header=1), read_log(path)
        assert log.values["velocity"].tolist() == rows[:, 8:15].tolist()
        assert log.time == pytest.approx((rows[:, 0] - rows[0, 0]) / 1000)
    for path in sorted(shared.glob("logs/ur10e/*.csv")):
        rows = np.loadtxt(path, delimiter=",")
        assert read_log(path, map=ROOT / "maps/ur10e.toml").values["position"].tolist() == rows[:, 1:7].tolist()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("csv/simple.csv", "timestamp, A, B, C, D"),
        ("csv/simple_parse_timestamp.csv", "timestamp, A, B, C, D"),
        ("csv/turtle.csv", "/turtle2/cmd_vel/linear/z"),
        ("ros/talker", "/rosout (Log)"),
        ("ros", "more than one log"),
        ("ur10e/ur-20_01_17-p1.csv", "needs a --map"),
    ],
)
def test_a_real_log_without_known_joints_says_what_it_has(shared, twindeck, name, cause):
    assert twindeck("info", shared / "logs" / name).failed_with(cause)
