import threading
import time

import numpy as np
import pytest
from perfect_cell import with_safety
from pretend_cell import robot_model, start_pose

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted, Percept, Sample
from twindeck.comms.requests import (
    Deploy,
    HandBack,
    Inject,
    Instruct,
    Jog,
    Release,
    Reset,
    RollBack,
    Run,
    Stop,
    TakeOver,
)
from twindeck.twin.agent.safety.filter import SafetyFilter
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.errors import InputError
from twindeck.twin.policy.manifest import PolicyAnswer

DEMO = robot_model("demo")
PAN = Jog("joint", (0.2, 0, 0, 0, 0, 0))
ONLY_PAN = np.eye(7)[0]
FORWARD = [0.2, 0, 0, 0, -1]


def test_takeover_and_hand_back_in_mid_carry_are_bumpless_and_keep_the_part(bench):
    cell = bench()
    assert cell.run(5, until=lambda: cell.plant.simulation.scene.object_state("part")[2] > 0.07)
    cell.take_over()
    cell.run(0.5, Jog())
    cell.run(0.5, Jog(velocity=(0.05, 0, 0.05, 0, 0, 0)))
    assert np.linalg.norm(cell.plant.simulation.scene.object_state("part")[:3] - cell.tool) < 0.02
    handed_back, known = cell.plant.time, len(cell.of(Decision))
    cell.ask(HandBack())
    assert cell.run(6, until=lambda: cell.plant.criteria()["in_goal"])
    cell.run(0.2)
    assert cell.of(Decision)[known].percept.captured >= handed_back, "it acted on what it saw before the takeover"
    (episode,) = cell.of(EpisodeEnded)
    assert episode.success and episode.taken_over
    cell.assert_smooth()


def test_an_arm_that_was_moved_while_paused_does_not_snap_back(bench):
    cell = bench(mode="hold")
    cell.run(0.1)
    moved = cell.plant.home + np.array([0.3, 0, 0, 0, 0, 0, 0])
    cell.plant.simulation.reset(moved)
    cell.controller.reading = cell.plant.read()
    cell.take_over()
    assert cell.controller.motion.command[:6] == pytest.approx(moved[:6], abs=1e-3)


def test_stop_brakes_and_only_run_moves_again(bench):
    cell = bench()
    cell.run(0.5)
    cell.ask(Stop())
    cell.run(0.25)
    resting = len(cell.commands)
    for order in (Deploy("v3"), RollBack(), Reset()):
        assert cell.ask(order) == ""
        cell.run(0.2)
    assert not np.ptp(cell.commands[resting:], axis=0).any()
    cell.ask(Run())
    cell.run(0.5)
    assert np.ptp(cell.commands[resting:], axis=0).any()
    cell.assert_smooth()


def test_the_door_latches_a_stop(bench):
    cell = bench()
    cell.ask(Inject("door", 1))
    cell.run(0.1)
    assert "door" in cell.ask(Reset())
    cell.ask(Inject("door", 0))
    cell.run(0.1)
    assert cell.supervisor.mode == "stopped"
    assert cell.ask(Reset()) == ""


def test_a_distant_target_is_refused_and_a_near_one_is_reached(bench):
    cell = bench(mode="hold")
    cell.take_over()
    start = cell.tool
    assert "300 mm" in cell.ask(Jog(target=tuple(start + np.array([0.31, 0, 0]))))
    cell.run(1.5, Jog(target=tuple(start + 0.05), speed=0.2))
    assert cell.tool == pytest.approx(start + 0.05, abs=1e-3)
    cell.run(2.5, Jog(home=True, speed=0.2))
    assert cell.tool == pytest.approx(start, abs=5e-3)


def test_the_tool_frame_turns_with_the_tool(bench):
    cell = bench(mode="hold")
    cell.take_over()
    start = cell.tool
    cell.run(0.5, Jog("tool", (0, 0, 0.1, 0, 0, 0)))
    assert cell.tool - start == pytest.approx([0, 0, -0.049], abs=2e-3)


def test_silence_brakes_the_arm_and_then_ends_the_takeover(bench):
    cell = bench(mode="hold")
    cell.take_over()
    cell.run(0.302, Jog(velocity=(0, 0.2, 0, 0, 0, 0)))
    last = len(cell.commands)
    cell.run(1.1)
    speeds = np.abs(np.diff(cell.commands[last:], axis=0)).max(axis=1)
    assert 0.14 < np.argmax(speeds < 0.95 * speeds[0]) * 0.002 < 0.17
    assert cell.supervisor.mode == "hold"


def test_a_deployment_waits_for_the_episode_and_a_rollback_does_not(bench, bundles):
    cell = bench()
    cell.run(0.5)
    cell.ask(Deploy("v3"))
    assert cell.run(8, until=lambda: cell.controller.versions.active is bundles[2])
    assert [(each.policy, each.success) for each in cell.of(EpisodeEnded)] == [("v2", True)]
    assert cell.run(5, until=lambda: isinstance(cell.messages[-2], Decision))
    cell.run(0.044)  # so that a question to v3 is on its way
    assert cell.of(EpisodeStarted)[-1].policy == "v3"
    known, asked = len(cell.of(Decision)), cell.plant.time
    cell.ask(RollBack())
    cell.run(0.3)
    assert {each.policy_hash for each in cell.of(Decision)[known:]} == {bundles[1].hash}
    assert asked <= cell.of(Decision)[known].sensed < asked + 0.01
    cell.assert_smooth()


def test_a_silent_camera_holds_the_policy_but_not_the_operator(bench):
    cell = bench()
    cell.ask(Inject("sensor_dropout", 5))
    cell.run(1)
    assert (cell.supervisor.mode, "camera" in str(cell.supervisor.reason)) == ("hold", True)
    cell.take_over()
    cell.run(0.3, Jog())
    assert cell.supervisor.mode == "teleop"


class Broken:
    hash = "broken"
    steps = 1

    def __init__(self, manifest, behave):
        self.manifest, self.act, self.interrupted = manifest, lambda *_: behave(self), threading.Event()

    def interrupt(self):
        self.interrupted.set()


@pytest.mark.parametrize(
    ("behave", "reason"),
    [
        (lambda policy: 1 / 0, "raised ZeroDivisionError"),
        (lambda policy: PolicyAnswer(np.full((1, 5), np.nan), np.ones(5)), "not a number"),
        (lambda policy: PolicyAnswer(np.zeros((1, 2)), np.ones(2)), "not a number"),
        (lambda policy: policy.interrupted.wait(30), "no answer"),
    ],
)
@pytest.mark.unmutated
def test_a_policy_that_raises_hangs_or_returns_nonsense_ends_in_hold(bench, bundles, behave, reason):
    policy = Broken(bundles[0].manifest, behave)
    cell = bench(policies=[policy], threaded=reason == "no answer")
    assert cell.run(2, until=lambda: cell.supervisor.mode == "hold")
    assert reason in str(cell.supervisor.reason)
    assert policy.interrupted.is_set() == (reason == "no answer")
    assert not np.ptp(cell.commands, axis=0).any()


@pytest.mark.unmutated
def test_a_policy_below_its_rate_ends_in_hold(bench, bundles):
    def dawdle(_):
        due = cell.plant.time + 0.11
        while cell.plant.time < due and cell.supervisor.mode == "policy":
            time.sleep(0.0005)
        return PolicyAnswer(np.zeros((1, 5)), np.ones(5))

    cell = bench(policies=[Broken(bundles[0].manifest, dawdle)], threaded=True)
    assert cell.run(5, until=lambda: time.sleep(0.0005) or cell.supervisor.mode == "hold")
    assert "instead of 20 Hz" in str(cell.supervisor.reason)
    cell.controller.close()


def test_an_agent_does_not_start_on_a_joint_without_a_reading(perfect):
    with pytest.raises(InputError, match="all of its joint positions"):
        perfect(position=np.where(ONLY_PAN, np.nan, start_pose(DEMO)))


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_way_home_that_takes_over_fifteen_seconds_ends_in_hold(perfect, from_the_start):
    slow, away = with_safety(DEMO, joint_speed=0.01), start_pose(DEMO) + 0.3 * ONLY_PAN
    cell = perfect(slow, period=0.1, position=away, simulated=from_the_start)
    cell.run(0 if from_the_start else 2)
    assert cell.must(Run()).run(20, until=lambda: cell.mode != "policy") == pytest.approx(15.2)
    assert cell.why == ("hold", "WAY_HOME_BLOCKED")


@pytest.mark.parametrize("order", [Run(), TakeOver()])
def test_a_breach_of_a_limit_brakes_the_arm_and_ends_in_hold(perfect, monkeypatch, order):
    cell = perfect().must(order)
    monkeypatch.setattr(SafetyFilter, "next_velocity", lambda own, position, velocity, intent: (velocity + 0.3, []))
    assert not cell.moves(0.01).any()
    assert cell.why == ("hold", "COMMAND_TOO_SUDDEN")


def test_a_plan_that_moves_the_arm_in_hold_does_not_reach_it(perfect, monkeypatch):
    monkeypatch.setattr(SafetyFilter, "next_velocity", lambda own, position, velocity, intent: (velocity + 0.01, []))
    assert not perfect().moves(0.1).any()


@pytest.mark.parametrize(("error", "mode"), [(0.69, "policy"), (0.71, "hold"), (-0.71, "hold")])
def test_a_joint_that_is_further_than_the_following_error_ends_in_hold(perfect, error, mode):
    cell = perfect().must(Run())
    cell.begin_episode()
    cell.robot.held[:], cell.robot.position = True, cell.robot.position + error * ONLY_PAN
    cell.run(0.02)
    assert cell.mode == mode and (mode == "policy" or cell.why[1] == "NOT_FOLLOWING")


@pytest.mark.parametrize("field", ["position", "drift"])
def test_a_joint_without_a_position_or_a_speed_ends_in_hold(perfect, field):
    cell = perfect().must(Run())
    cell.robot.held[:] = True
    getattr(cell.robot, field)[6] = np.nan
    cell.run(0.02)
    assert cell.why == ("hold", "NO_JOINT_READING")


@pytest.mark.parametrize("ever_seen", [True, False])
def test_half_a_second_without_a_new_image_holds_a_policy(perfect, ever_seen):
    cell = perfect().must(Run())
    cell.run(0.2 * ever_seen)
    cell.robot.seeing = False
    assert cell.run(1, until=lambda: cell.mode != "policy") == pytest.approx(0.52, abs=0.011)
    assert cell.why == ("hold", "OBJECTS_NOT_SEEN")
    assert len(cell.of(Percept)) == 1 + 20 * ever_seen


def test_nothing_is_written_while_the_robot_takes_no_commands_and_they_resume_where_it_was_put(perfect, puppet):
    puppet.action = [0.2, 0, 0, 0, 1]
    cell = perfect().must(Run())
    cell.begin_episode()
    cell.run(0.1)
    cell.must(Deploy("v3", "a trial"))
    robot, robot.writable = cell.robot, False
    cell.run(0.01)
    robot.written.clear()
    cell.run(0.01)
    status = cell.status
    assert (cell.why, status.wanted, status.limiting, status.policy) == (("hold", "NOT_FOLLOWING"), (), (), "v3")
    robot.position = put = robot.position + 0.004
    cell.run(0.1)
    assert not robot.written
    robot.writable = True
    cell.run(0.1)
    assert len(robot.written) == 9 and (np.array(robot.written) == put).all()
    known = len(cell.of(Decision))
    cell.must(Run()).run(0.01)
    assert (robot.position == put).all() and len(cell.of(Decision)) == known, "an old action was kept"
    assert cell.end_episode(True).interrupted


def test_the_wait_for_control_is_not_taken_from_an_episodes_time(perfect):
    cell = perfect(period=0.1).must(Run())
    cell.begin_episode()
    cell.robot.writable = False
    cell.run(0.3)
    cell.must(Run()).run(7)
    cell.robot.writable = True
    cell.run(1)
    assert cell.mode == "policy" and not cell.of(EpisodeEnded)


def test_control_is_asked_for_only_as_somebody_begins_to_drive(perfect):
    cell = perfect().must(Stop(), Reset())
    assert cell.robot.openings == 0
    assert cell.must(Run(), Run(), TakeOver(), Jog(), HandBack(), Stop()).robot.openings == 1


@pytest.mark.parametrize(
    ("moved", "speed", "anchored"), [(0.006, 0.009, True), (0.004, 0, False), (0.006, -0.011, False)]
)
def test_whoever_takes_control_of_a_resting_arm_starts_from_the_measured_pose(perfect, moved, speed, anchored):
    cell = perfect()
    robot, before = cell.robot, cell.robot.position
    robot.held[:], robot.position = True, before - moved * (ONLY_PAN + np.eye(7)[6])
    robot.drift[[0, 6]] = speed, 1.0
    cell.run(0.02)
    assert cell.status.at_rest == (abs(speed) < 0.01)
    cell.take_over().run(0.01)
    assert robot.written[-1] == pytest.approx(before - anchored * moved * ONLY_PAN), "the grip is kept"


def test_a_takeover_in_motion_does_not_step_back_to_a_lagging_arm(perfect, puppet):
    puppet.action = FORWARD
    cell = perfect().must(Run())
    cell.begin_episode()
    cell.robot.held[:] = True
    cell.run(0.2)
    assert not cell.status.at_rest
    cell.take_over().run(0.1, Jog())
    assert np.abs(np.diff(cell.robot.written, 2, axis=0)).max() <= 1.001 * 10 * 0.01**2


@pytest.mark.parametrize("order", [Stop(), Release()])
def test_a_gripper_that_is_caught_half_way_stays_there_for_the_next_operator(perfect, order):
    cell = perfect().take_over()
    low, high = DEMO.arm.low[6], DEMO.arm.high[6]
    assert cell.moves(0.1, Jog(grip="close"))[6] == pytest.approx((low - high) / 2), "it takes 0.2 s"
    assert cell.status.grip_closed
    cell.must(order, Reset()).take_over()
    assert not cell.moves(0.1, Jog()).any()
    assert cell.moves(0.2, Jog(grip="open"))[6] == pytest.approx((high - low) / 2) and not cell.status.grip_closed


@pytest.mark.parametrize("tick", range(5))
@pytest.mark.parametrize("cause", ["request", "hardware", "takeover"])
def test_braking_begins_at_the_next_tick_wherever_a_plan_has_got_to(perfect, tick, cause):
    cell = perfect(period=0.002).take_over()
    cell.run(0.05 + 0.002 * tick, PAN)
    cell.robot.blocked = "a door" * (cause == "hardware")
    before = cell.moves(0.002, PAN)[0]
    if cause != "hardware":
        cell.ask(Stop() if cause == "request" else TakeOver("my turn"), Console(b"2", "b", "bo"))
    assert before - cell.moves(0.002)[0] == pytest.approx(10 * 0.002**2)


def test_a_stop_that_comes_between_two_ticks_is_not_missed_for_being_reset_at_once(perfect, puppet):
    puppet.action = FORWARD
    cell = perfect().must(Run())
    cell.begin_episode()
    assert cell.must(Stop(), Reset(), Run()).end_episode(True).interrupted


def test_after_a_hand_back_a_policy_waits_for_an_image_that_was_taken_since(perfect, puppet):
    puppet.action = FORWARD
    cell = perfect().must(Run())
    cell.begin_episode()
    cell.robot.camera_delay = 0.2
    cell.run(0.3)
    cell.take_over().run(0.2, Jog())
    assert not cell.must(HandBack()).moves(0.2).any()
    assert cell.moves(0.05).any()


def test_a_rollback_acts_at_once_on_the_image_that_there_is_and_spoils_the_episode(perfect, puppet):
    cell = perfect(period=0.002).must(Run())
    cell.begin_episode()
    cell.robot.camera_delay = 0.4
    cell.run(0.002 * 12)
    cell.must(RollBack()).run(0.002)
    assert puppet.asked[-1][:2] == (cell.now, "v1")
    assert cell.end_episode(True).interrupted


def test_withdrawing_a_deployment_leaves_the_episode_alone(perfect):
    cell = perfect().must(Run())
    cell.begin_episode()
    cell.must(Deploy("v3", "a trial")).run(0.1)
    assert (cell.status.policy, cell.status.pending, cell.status.previous) == ("v2", "v3", "v2")
    assert not cell.must(RollBack()).end_episode(True).interrupted
    assert (cell.status.policy, cell.status.pending) == ("v2", "")


def test_a_new_episode_begins_with_nothing_of_the_last_ones_action(perfect, puppet):
    puppet.action, puppet.delay = [0.001, 0, 0, 0, -1], 0.04
    cell = perfect().must(Run())
    cell.begin_episode()
    cell.run(0.1)
    assert cell.status.wanted
    cell.end_episode(True)
    cell.begin_episode()
    assert not cell.status.wanted


def test_the_status_tells_what_is_wanted_and_who_wants_it(perfect):
    cell = perfect().must(TakeOver(), PAN)
    cell.run(0.05, PAN)
    assert (cell.status.armed, cell.status.jogged, cell.status.wanted) == (False, None, ())
    cell.must(Jog())
    assert (cell.status.armed, cell.status.jogged) == (True, None)
    cell.run(0.1, Jog("joint", (0.123456, 0, 0, 0, 0, 0)))
    cell.ask(PAN, age=1)
    status = cell.status
    assert (status.holder, status.holder_id, status.jogged, status.wanted[0]) == ("ana", "a", 0.14, 0.12346)
    cell.must(Release()).run(0.1)
    assert status.heading == pytest.approx(cell.tool, abs=1e-3) and not status.at_rest
    assert (cell.status.holder, cell.status.holder_id, cell.status.at_rest) == ("", "", True)
    assert cell.status.instruction is None and "takes no instruction" in cell.ask(Instruct("faster"))


def test_only_a_fresh_reading_is_streamed_with_the_command_that_answers_it(perfect):
    cell = perfect().take_over()
    cell.run(0.03, PAN)
    assert [each.command for each in cell.of(Sample)] == np.array(cell.robot.written).tolist()
    cell.robot.fresh = False
    cell.run(0.1, PAN)
    assert len(cell.of(Sample)) == 4


def test_an_operator_who_goes_silent_while_the_robot_takes_no_commands_loses_control(perfect):
    cell = perfect(period=0.1)
    cell.robot.writable = False
    cell.run(0.3)
    cell.take_over().run(1.3)
    assert cell.why == ("hold", "LINK_LOST")


def test_the_heading_is_where_the_tool_comes_to_rest(perfect):
    cell = perfect(period=0.002).take_over()
    cell.run(0.1, Jog(velocity=(0, 0.24, 0, 0, 0, 0)))
    heading, tool = cell.status.heading, cell.tool
    cell.must(Stop()).run(0.1)
    assert heading == pytest.approx(cell.tool, abs=0.002) and heading != pytest.approx(tool, abs=0.004)
