from functools import cache

import numpy as np
import pytest
from handed_monitor import HandedMonitor
from small_walker import small_walker
from walks import logged, streamed, watched

from twindeck.comms.messages import BasePose
from twindeck.comms.requests import Reset, Run, Stop
from twindeck.twin.pipeline.summary import report

ONSET = 3.5
POORER = {
    "at 50 Hz": {"every": 10},
    "with positions and commands alone": {"every": 5, "without": ("velocity", "effort", "contacts")},
    "with an IMU": {"every": 5, "imu": True},
    "without commands": {"without": ("command",)},
}


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    return small_walker(tmp_path_factory.mktemp("walker"))


@pytest.fixture(scope="module")
def walk(walker):
    return cache(lambda fault, seconds=6.5: streamed(walker, seconds, *([f"{fault}@{ONSET}"] if fault else [])))


def test_a_healthy_walker_has_every_layer_measured_and_no_alarm(walk):
    found = report(watched(walk("")))
    layers = {name: layer["metrics"] for name, layer in found["layers"].items()}
    assert not found["alarms"] and found["horizon"] < 0.3
    assert all("mean" in each for each in layers["physical"].values())
    assert 0 < layers["physical"]["base_error"]["mean"] < 10 and "acceleration_error" not in layers["physical"]
    assert layers["behavioural"]["path_distance"]["mean"] >= 0 and "mean" in layers["behavioural"]["action_distance"]
    assert layers["task"]["success_rate"]["last"] == 100
    assert {"falls", "pushes", "slipping"} <= set(found["watched"])


@pytest.mark.parametrize(
    ("fault", "cause", "joint", "size"),
    [
        ("payload=1", "payload", None, 1.0),
        ("latency=15", "latency", None, 15),
        ("push=20", "push", None, 20),
        ("weak_motor:rl_knee=0.5", "weak_motor", "rl_knee", 0.5),
        ("floor_friction=0.15", "slippery_floor", None, 0.15),
    ],
)
def test_each_fault_is_named_with_its_size_without_a_calibration(walk, fault, cause, joint, size):
    (alarm,) = watched(logged(walk(fault))).alarms.values()
    assert (alarm.cause, alarm.joint) == (cause, joint)
    assert alarm.estimate == pytest.approx(size, rel=0.3)
    assert alarm.raised > ONSET and alarm.time == pytest.approx(ONSET, abs=0.7)


@pytest.mark.parametrize("kind", POORER)
def test_a_poorer_log_raises_no_false_alarm_and_still_shows_a_load(walk, kind):
    assert not watched(logged(walk(""), **POORER[kind])).alarms
    assert [each.cause for each in watched(logged(walk("payload=1"), **POORER[kind])).alarms.values()] == ["payload"]


def test_what_a_log_lacks_is_named(walk):
    blind = report(watched([each for each in logged(walk("")) if not isinstance(each, BasePose)]))
    assert blind["layers"]["physical"]["metrics"]["base_error"] == {"not_measurable": "needs the base's pose or an IMU"}
    assert blind["watched"] == ["gaps in the data"]
    estimated = report(watched(logged(walk(""), every=5, imu=True)))
    assert "slipping (needs a measured pose of the base)" in estimated["not_watched"]


def test_the_numbers_do_not_depend_on_how_the_samples_arrive(walk):
    messages = logged(walk(""))[:900]
    whole, cut = watched(messages), watched(messages, batch=7)
    for key in ("base_error", "external_force", "torque_residual"):
        np.testing.assert_allclose(cut.series(key), whole.series(key), atol=1e-9)


@pytest.mark.parametrize(
    "kind", [{}, {"every": 10, "imu": True, "without": ("command", "effort")}], ids=["full", "imu"]
)
def test_a_fall_is_found_in_a_log_and_is_an_incident(walk, kind):
    store = watched(logged(walk("push=150", 5.0), **kind))
    assert [each.cause for each in store.incidents.values()] == ["fall"]
    (fall,) = (each for each in store.alarms.values() if each.cause == "fall")
    assert fall.priority == "high" and (fall.after and fall.after.cause) == (None if kind else "push")


def test_a_fall_that_the_robot_and_its_twin_both_see_is_one_alarm(walk):
    monitor = HandedMonitor().take(walk("push=150", 5.0))
    (fall,) = monitor.alarms("fall")[-1:]
    assert [each.cause for each in monitor.alarms()] == ["push", "fall"]
    assert "fell after a push" in fall.what and len(fall.robot_ids) >= 1
    assert [each.cause for each in monitor.store.incidents.values()] == ["fall"]
    monitor.close()


@pytest.mark.parametrize("told", [True, False])
def test_standing_going_limp_and_starting_again_are_no_alarm(walker, told):
    messages = streamed(walker, 7.0, orders=[(2.0, Stop()), (3.5, Stop(damp=True)), (5.5, Reset()), (5.5, Run())])
    store = watched(messages if told else [each for each in messages if type(each).__name__ != "Status"])
    assert not store.alarms
    assert np.isnan(store.values(["base_error"], 5.0)).all() and store.values(["base_error"], 6.8) < 0.02
