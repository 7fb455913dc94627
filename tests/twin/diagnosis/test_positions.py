"""Robots that report only positions, and robots without a calibration."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hobby_arm import follow, steps, sweep, waves

from twindeck.console.bench import position_faults as faults
from twindeck.console.bench.positions import FITTED, JUDGED
from twindeck.console.bench.real_logs import RealRobot, alarms_in, ur10e
from twindeck.twin.calibration.calibrating import calibrate
from twindeck.twin.importers import table
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.options import SourceOptions

LOW = (0, 0.2, 0.5, 0.1, 0, 0.8)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("arm") / "gentle.csv"
    table.write(follow(Model.load("so101"), waves(24)).columns(), path)
    return calibrate([path], SourceOptions("so101"), lambda share: None)[0]


@pytest.fixture(scope="module")
def moving(model):
    return follow(model, waves(9, haste=1.2))


@pytest.fixture(scope="module")
def resting(model):
    return follow(model, waves(6)[np.arange(300).clip(max=40)])


def named(model, log):
    return [(each.cause, each.joint) for each in alarms_in(model, log)]


@pytest.mark.parametrize(
    "commands",
    [steps(9, 0.7, 1.5), sweep(12, 0.1, 8), waves(12, 0.5, 0.6, LOW), steps(6, 0.3, 1.5, middle=(2, -1, 1, 1.7, 3, 1))],
    ids=["hard steps", "a sweep past its bandwidth", "pressing on the table", "against its stops"],
)
def test_healthy_motion_that_the_calibration_has_not_seen_raises_nothing(model, commands):
    assert named(model, follow(model, commands, table=-0.04)) == []


def test_friction_in_slow_motion_is_no_latency_without_a_calibration(model):
    assert named(model.using(None), follow(model, waves(25, 0.4, 0.1))) == []


@pytest.mark.parametrize(("joint", "degrees"), [(0, 5), (1, 5), (2, 5), (4, -5)])
def test_a_joint_that_is_a_few_degrees_short_is_named_within_a_second(model, moving, resting, joint, degrees):
    for log in (moving, resting):
        (alarm,) = alarms_in(model, faults.offset(log, 3, joint, math.radians(degrees)))
        assert (alarm.cause, alarm.joint) == ("blocked", log.joints[joint]) and 3 < alarm.raised < 4
        assert math.degrees(alarm.estimate) == pytest.approx(abs(degrees), abs=2)


def test_coarse_speeds_never_blame_the_encoder(model, moving):
    position = faults.offset(moving, 3, 0, 0.12).quantity("position")
    with_speeds = replace(moving, values=moving.values | {"position": position})
    as_first_stored = model.using(model.calibration.with_limb(0, encoder_jump=(0.018,) * 5))
    assert named(model, with_speeds) == named(as_first_stored, with_speeds) == [("blocked", "shoulder_pan")]


def test_a_frozen_joint_is_one_alarm_however_often_its_command_passes_it(model, moving):
    assert named(model, faults.frozen(moving, 2, 3)) == [("blocked", "wrist_flex")]
    assert named(model, faults.frozen(moving, 2.8, 5)) == [("blocked", "gripper")]


def test_a_joint_that_falls_has_gone_slack(model, moving):
    assert named(model, faults.slack(moving, 3, model, 1)) == [("slack", "shoulder_lift")]


def test_a_load_is_weighed_from_the_sag(model, moving):
    (alarm,) = alarms_in(model, faults.loaded(moving, 2, model, 0.4))
    assert (alarm.cause, alarm.estimate) == ("payload", pytest.approx(0.4, rel=0.3))


@pytest.mark.parametrize("seconds", [0.15, 0.8])
def test_a_late_arm_is_not_blocked(model, moving, seconds):
    (alarm,) = alarms_in(model, faults.delayed(moving, 2, seconds))
    assert (alarm.cause, alarm.estimate) == ("latency", pytest.approx(1000 * seconds, abs=45))


def test_without_a_calibration_only_what_stands_out_is_named(model, resting):
    assert named(model.using(None), faults.offset(resting, 3, 1, math.radians(3))) == []
    assert named(model.using(None), faults.offset(resting, 3, 1, math.radians(17))) == [("blocked", "shoulder_lift")]


def test_closing_on_nothing_is_a_miss_only_where_something_was_held(model):
    pick, place = [0, -0.3, 0.3, 0, 0], [0.8, -0.3, 0.3, 0, 0]
    cycle = [(*pick, 1), (*pick, 0), (*place, 0), (*place, 1), (*place, 0), (*pick, 1)]
    log = follow(model, np.array(cycle * 2, float).repeat(50, axis=0))

    def holding(*spans):
        position = log.quantity("position").copy()
        for start, end in spans:
            rows = (log.time > start) & (log.time < end)
            position[rows, 5] = position[rows, 5].clip(0.4)
        return JointLog(log.joints, log.time, {"position": position, "command": log.quantity("command")})

    assert named(model, log) == named(model, holding((1, 4), (7, 10))) == []
    (missed,) = alarms_in(model, holding((1, 4)))
    (lost,) = alarms_in(model, holding((1, 4), (7, 8.2)))
    assert missed.what.startswith("Missed grasp") and 7 < missed.raised < 8
    assert lost.what.startswith("Lost grasp") and 8.2 < lost.raised < 9


def test_check_says_what_it_did_not_watch(model, resting, twindeck, tmp_path):
    table.write(resting.columns(), tmp_path / "log.csv")
    (tmp_path / "fit.json").write_bytes(model.calibration.to_bytes())
    plain = twindeck("check", tmp_path / "log.csv", "--robot", "so101").out
    assert "No alarms" not in plain and "Not calibrated" in plain and "(needs a calibration)" in plain
    found = twindeck("check", tmp_path / "log.csv", "--calibration", tmp_path / "fit.json", "--json").json
    assert found["not_watched"] == ["collisions and friction (needs joint torques)"]
    assert (found["score_layers"], found["watched"][0][:7]) == (["physical"], "blocked")


def test_real_pushes_stand_out_without_a_calibration_and_a_real_load_does_not(shared):
    robot, model = ur10e(shared), Model.load("ur10e")
    pushes = alarms_in(model, robot.log("push_pose_1", model))
    assert {each.cause for each in pushes} == {"collision"} and max(each.estimate for each in pushes) > 90
    loaded = replace(robot, folder=shared / "logs/ur10e_faults").log("load_2600", model)
    assert alarms_in(model, loaded) == []


@pytest.mark.slow
def test_the_real_so101_raises_no_alarm(shared):
    robot = RealRobot(shared / "logs/so101", SourceOptions("so101"))
    model, _ = robot.fit(*FITTED)
    assert [name for name in (*FITTED, *JUDGED) if alarms_in(model, robot.log(name, model))] == []
