from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from pretend_cell import ANA

from twindeck.comms.messages import BasePose, Break, EpisodeEnded, EpisodeStarted, Percept, Sample, Temperatures
from twindeck.comms.requests import Inject, SetSpeed
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.fault_watch import FaultWatch
from twindeck.twin.diagnosis.diagnosis import Diagnosis
from twindeck.twin.fidelity.explanation import Explanation
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import limbs_of
from twindeck.twin.physics.model import Model


def pose(model, time=0.0):
    """The arm swings about its home, with the gripper open."""
    return np.append(np.add(model.cell.task.home, 0.2 * np.sin(3 * time)), model.arm.high[-1])


def swing(watch, model, start, end, *, late=0.0, offset=0.0, detector=None):
    """At 100 Hz, and ``late`` beyond the model's own lag."""
    lag = model.following_lag_of(limbs_of(model.arm)[0])
    for time in (np.arange(round(100 * start), round(100 * end) + 1) / 100).tolist():
        then = time - lag - late
        position = pose(model, then)
        position[1] += offset
        velocity = [0.6 * np.cos(3 * then)] * 6 + [0.0]
        watch.follow(Sample(time, position.tolist(), velocity, [], pose(model, time).tolist()), detector)


def episode(start, end, **criteria):
    return EpisodeEnded(end, 1, "v2", end - start, criteria)


def detector_with(*kinds, pressing=False):
    explanations = [Explanation(kind, 1, 1.0, 0.0) for kind in kinds]
    return SimpleNamespace(watches=[SimpleNamespace(explanations=explanations, pressing=pressing)])


def calibrated(model, part, **changes):
    changed = msgspec.structs.replace(getattr(model.calibration, part), **changes)
    return replace(model, calibration=msgspec.structs.replace(model.calibration, **{part: changed}))


def test_a_sound_arm_has_no_fault(demo):
    watch = FaultWatch(demo)
    watch.follow(Temperatures(0.0, [30.0] * 7), None)
    swing(watch, demo, 0, 3, detector=detector_with())
    assert not watch.faulty_during(episode(0, 3))


@pytest.mark.parametrize("servos", [{}, {"delay": 0.2}, {"feed_forward": False}])
@pytest.mark.parametrize("least", [0.012, 0.06])
@pytest.mark.parametrize(("share", "faulty"), [(0.6, False), (1.4, True)])
def test_lag_beyond_the_models_own_is_a_fault_at_the_calibrated_threshold(demo, servos, least, share, faulty):
    model = calibrated(calibrated(demo, "healthy", lag=least), "servos", **servos)
    watch = FaultWatch(model)
    swing(watch, model, 0, 2, late=share * least)
    assert watch.faulty_during(episode(0, 2)) == faulty


@pytest.mark.parametrize(("speed", "latency", "seconds"), [(1.0, 0, 3), (0.5, 0, 7), (0.5, 30, 7)])
def test_a_soft_servo_that_friction_holds_back_is_not_late_at_any_speed(speed, latency, seconds):
    agent = build_agent("push", None, 2, [], paced=False)
    watch = FaultWatch(Model.load("push"))
    agent.emit = lambda message: watch.follow(message, agent.controller.collision_detector)
    for order in (SetSpeed(speed), Inject("latency", latency)):
        assert agent.request(ANA, order, agent.time, agent.time) is None
    while agent.time < seconds:
        agent.tick(agent.time)
    assert watch.faulty_during(episode(0, seconds)) == bool(latency)


def test_a_joint_is_expected_to_trail_by_its_friction_and_its_backlash_and_to_stay_within_them(monkeypatch):
    push, seen = Model.load("push"), []
    monkeypatch.setattr(Diagnosis, "watch_motion", lambda own, *state, expected: seen.append(expected))
    servos, watch = push.calibration.servos, FaultWatch(push)
    band = np.divide(servos.dry, servos.stiffness) + servos.backlash
    for block, command in enumerate((3.0, 2.99, -3.0)):
        watch.follow(Sample(0.02 * block, [0.0] * 6, [0.0] * 6, [], [command] * 6), None)
    assert np.array(seen) == pytest.approx(np.array([3 - band, 3 - band, band - 3]))


def test_a_lag_that_has_gone_excuses_nothing_more(demo):
    watch = FaultWatch(calibrated(demo, "healthy", encoder_jump=()))  # the arm catches up with a jump
    swing(watch, demo, 0, 2, late=0.03)
    swing(watch, demo, 2, 6)
    assert watch.faulty_during(episode(1, 6)) and not watch.faulty_during(episode(5, 6))


def test_an_encoder_offset_is_a_fault_for_as_long_as_it_stands(demo):
    watch = FaultWatch(demo)
    swing(watch, demo, 0, 0.5)
    swing(watch, demo, 0.5, 3, offset=0.04)
    assert watch.faulty_during(episode(2.9, 3))


@pytest.mark.parametrize(
    ("kinds", "faulty"),
    [(["payload"], True), (["friction"], True), (["collision"], False), (["collision", "payload"], True)],
)
def test_a_load_or_friction_is_a_fault_but_a_collision_is_not(demo, kinds, faulty):
    watch = FaultWatch(demo)
    swing(watch, demo, 0, 0.1, detector=detector_with(*kinds))
    assert watch.faulty_during(episode(0, 0.1)) == faulty


def test_a_fault_counts_for_an_episode_that_had_begun_by_its_last_moment(demo):
    watch = FaultWatch(demo)
    swing(watch, demo, 0.5, 1, detector=detector_with("payload"))
    swing(watch, demo, 1, 2)
    assert watch.faulty_during(episode(1, 2)) and not watch.faulty_during(episode(1.005, 2))


def watch_part(watch, model, start, places, detector=None):
    """An episode begins, in which the arm rests, and the camera sees the part at these places from the tool."""
    position = pose(model).tolist()
    tool = Kinematics(model.arm).move(pose(model))
    watch.follow(EpisodeStarted(start, 1, "v2", ""), detector)
    for index, place in enumerate(places):
        time = start + 0.04 * index
        watch.follow(Sample(time, position, [0.0] * 7, [], position), detector)
        watch.follow(Percept(time, time, tuple((tool + place).tolist()), 0.0), detector)


@pytest.mark.parametrize(("jump", "faulty"), [(0.0, False), (0.03, True)])
def test_a_part_that_jumps_untouched_is_a_fault_of_the_camera(demo, jump, faulty):
    watch = FaultWatch(demo)
    watch_part(watch, demo, 0.0, [(0.2, 0, 0)] * 12 + [(0.2, jump, 0)] * 12)
    assert watch.faulty_during(episode(5, 6)) == faulty


@pytest.mark.parametrize(
    ("no_strike", "pressing", "faulty"), [(True, False, False), (False, False, True), (True, True, True)]
)
def test_striking_twice_a_part_seen_between_the_fingers_is_a_fault_of_the_camera(demo, no_strike, pressing, faulty):
    watch = FaultWatch(demo)
    for start in (0, 1):
        assert not watch.faulty_during(episode(0, start))
        watch_part(watch, demo, float(start), [(0, 0, -0.02)] * 10, detector_with(pressing=pressing))
        watch.follow(episode(start, start + 0.5, no_strike=no_strike), None)
    assert watch.faulty_during(episode(1, 1.5)) == faulty


def test_a_camera_that_seldom_reports_excuses_nothing(demo):
    watch = FaultWatch(demo)
    watch.follow(Percept(0.0, 0.0, (0.5, 0.0, 0.0), 0.0), None)
    swing(watch, demo, 0, 2)
    assert not watch.faulty_during(episode(0, 2))


def test_a_part_that_is_elsewhere_after_a_break_is_no_fault_of_the_camera(demo):
    watch, position = FaultWatch(demo), pose(demo).tolist()
    watch_part(watch, demo, 0.0, [(0.2, 0, 0)] * 12)
    watch.follow(Break(0.46), None)
    place = Kinematics(demo.arm).move(pose(demo)) + np.array([0.2, 0.03, 0])
    for time in (0.04 * np.arange(12, 24)).tolist():
        watch.follow(Sample(time, position, [0.0] * 7, [], position), None)
        watch.follow(Percept(time, time, tuple(place.tolist()), 0.0), None)
    assert not watch.faulty_during(episode(5, 6))


def test_no_motion_is_diagnosed_across_a_break(demo, monkeypatch):
    watch, starts, begin = FaultWatch(demo), [], Diagnosis.begin
    swing(watch, demo, 0, 0.1)
    monkeypatch.setattr(Diagnosis, "begin", lambda own, block: starts.append(block.time[0]) or begin(own, block))
    watch.follow(Break(0.1), None)
    swing(watch, demo, 0.11, 0.2)
    assert min(starts) == 0.11


def test_a_tool_on_a_moving_base_is_held_against_objects_in_the_world(monkeypatch):
    station, tools = Model.load("station"), []
    monkeypatch.setattr(Diagnosis, "watch_motion", lambda own, *seen, expected: tools.append(seen[3][0][0].copy()))
    watch, still = FaultWatch(station), [0.0] * 9
    for x in (0.0, 2.0):
        watch.follow(BasePose.of(x, [x, 0, 0.1, 1, *[0] * 9], None), None)
        for tick in range(10):
            watch.follow(Sample(x + tick / 100, still, still, [], still), None)
    assert tools[-1] - tools[0] == pytest.approx([2, 0, 0])
