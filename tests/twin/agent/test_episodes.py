import numpy as np
import pytest
from perfect_cell import PerfectRobot, with_task
from pretend_cell import TWO_ARMS, robot_model, start_pose

from twindeck.comms.messages import Break, EpisodeEnded, EpisodeStarted
from twindeck.comms.requests import HandBack, Jog, Mark, Release, Run, Stop
from twindeck.twin.agent.episodes import Episodes
from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.versions import NoPolicy
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Criterion, Task

DEMO = with_task(robot_model("demo"), time_budget=1.0)
HOME = start_pose(DEMO)


def test_the_cycle_is_home_then_a_part_then_the_policy_and_its_outcome(perfect, bundles):
    cell = perfect(DEMO, position=HOME + 0.1 * np.eye(7)[0])
    cell.robot.camera_delay = 0.2
    cell.run(0.1)
    assert (cell.must(Run()).status.phase, cell.robot.parts) == ("going home", 0)
    assert cell.run(1, until=lambda: cell.robot.parts)
    assert 0.01 < abs(cell.robot.position - HOME).max() < 0.02 and cell.status.phase == "waiting for the start"
    presented = cell.now - 0.01
    started = cell.begin_episode()
    assert started.time == pytest.approx(presented + 0.205, abs=0.006), "it needs an image of the new part"
    assert (started.number, started.policy, started.policy_hash) == (1, "v2", bundles[1].hash)
    assert cell.status.phase == "running"
    cell.run(0.29)
    assert cell.end_episode(True) == EpisodeEnded(cell.now - 0.01, 1, "v2", 0.3, {"placed": True, "in_time": True})
    assert cell.begin_episode().number == cell.robot.parts == 2


@pytest.mark.parametrize(("opening", "begins"), [(0.91, True), (0.89, False)])
def test_a_policys_episode_waits_for_the_gripper_to_open(perfect, opening, begins):
    cell = perfect(DEMO, position=np.append(HOME[:6], opening * HOME[6]))
    cell.robot.held[6] = True
    cell.must(Run()).run(0.1)
    assert bool(cell.of(EpisodeStarted)) == begins and cell.robot.written[-1][6] == pytest.approx(HOME[6])


def test_nothing_begins_in_hold_and_the_gripper_stays_shut(perfect):
    cell = perfect(DEMO)
    cell.run(2)
    assert not cell.robot.parts
    cell.robot.camera_delay = 0.1
    cell.must(Run()).run(0.02)
    cell.take_over().run(0.01, Jog(grip="close"))
    cell.must(Release()).run(0.3)
    assert cell.robot.parts == 1 and not cell.of(EpisodeStarted) and cell.status.grip_closed


def test_the_time_budget_runs_only_while_the_policy_drives_and_starts_afresh(perfect):
    cell = perfect(DEMO, period=0.05).must(Run())
    cell.run(0.5)
    assert cell.run(2, until=lambda: cell.of(EpisodeEnded))
    (late,) = cell.of(EpisodeEnded)
    assert (late.duration, late.criteria["in_time"], late.interrupted) == (pytest.approx(1, abs=0.051), False, False)
    cell.begin_episode()
    cell.run(0.5)
    cell.take_over().run(2, Jog())
    cell.must(HandBack())
    assert cell.run(2, until=lambda: len(cell.of(EpisodeEnded)) == 2) == pytest.approx(1.05, abs=0.051)
    assert cell.of(EpisodeEnded)[1].interrupted and cell.of(EpisodeEnded)[1].taken_over
    cell.begin_episode()
    stopped = cell.must(Stop()).end_episode(True)
    assert (stopped.interrupted, stopped.taken_over) == (True, False)


@pytest.mark.parametrize(("clear_height", "grip", "wait"), [(0.1, None, 1.6), (0.3, None, None), (0.1, "close", None)])
def test_an_operator_gets_a_part_after_a_pause_with_the_tool_high_and_open(perfect, clear_height, grip, wait):
    cell = perfect(with_task(DEMO, clear_height=clear_height), period=0.05)
    cell.run(0.2)
    assert cell.take_over().run(2, Jog(grip=grip), until=lambda: cell.robot.parts) == wait
    if wait:
        cell.robot.camera_delay = 0.3
        cell.run(0.2, Jog(grip="close"))
        assert cell.run(1, Jog(), until=lambda: cell.of(EpisodeStarted)) and cell.robot.position[6] < 0.5 * HOME[6]
        ended = cell.end_episode(True, Jog())
        assert ended.interrupted and ended.taken_over
        assert cell.run(2, Jog(grip="open"), until=lambda: cell.robot.parts == 2) == pytest.approx(1.55, abs=0.051)


def test_an_image_from_the_instant_at_which_the_part_was_asked_for_does_not_show_it(perfect):
    cell = perfect(DEMO)
    cell.robot.seeing = False
    cell.must(Run()).run(0.1)
    assert cell.robot.parts == 1 and not cell.of(EpisodeStarted)


def test_the_operators_mark_ends_an_episode_whatever_its_criteria_say(perfect):
    cell = perfect(DEMO)
    assert cell.ask(Mark(True)) == "no episode is running"
    cell.must(Run()).begin_episode()
    cell.must(Mark(True)).begin_episode()
    cell.must(Mark(False))
    assert [(each.criteria, each.counts) for each in cell.of(EpisodeEnded)] == [
        ({"operator": True}, True),
        ({"operator": False}, True),
    ]
    assert cell.ask(Mark(True)) == "no episode is running" and cell.mode == "policy"


def test_where_the_operator_resets_the_robot_holds_after_each_episode_and_only_run_goes_on(perfect):
    cell = perfect(with_task(DEMO, reset="operator"), position=HOME + 0.1 * np.eye(7)[0]).must(Run())
    cell.begin_episode()
    cell.end_episode(True)
    assert not cell.moves(3).any() and cell.why == ("hold", "AWAITING_RESET") and cell.robot.parts == 1
    assert cell.must(Run()).begin_episode().number == 2
    assert cell.end_episode(True).counts


def test_where_the_reset_is_outside_the_robot_waits_where_it_is(perfect, monkeypatch):
    cell = perfect(with_task(DEMO, reset="outside"), position=HOME + 0.1 * np.eye(7)[0])
    monkeypatch.setattr(cell.robot, "may_begin", lambda: False)
    assert not cell.must(Run()).moves(20).any() and not cell.of(EpisodeStarted)
    assert (cell.mode, cell.status.phase) == ("policy", "waiting for the start")
    monkeypatch.setattr(cell.robot, "may_begin", lambda: True)
    assert cell.begin_episode()


@pytest.mark.parametrize("simulated", [False, True])
def test_a_real_robot_drives_to_the_tasks_start_and_a_simulated_one_is_put_there(perfect, monkeypatch, simulated):
    cell = perfect(with_task(DEMO, reset="start"), position=HOME + 0.3 * np.eye(7)[0], simulated=simulated)

    def put_at_start():
        cell.robot.position = HOME.copy()
        return True

    if simulated:
        monkeypatch.setattr(cell.robot, "prepare_episode", put_at_start)
    started = cell.must(Run()).begin_episode()
    assert cell.robot.position == pytest.approx(HOME, abs=0.02) and cell.mode == "policy"
    assert (started.time < 0.1) == bool(cell.of(Break)) == simulated


def test_a_task_that_only_forbids_succeeds_by_lasting(perfect):
    cell = perfect(with_task(DEMO, criteria={"up": Criterion(never="0")})).must(Run())
    assert cell.run(2, until=lambda: cell.of(EpisodeEnded)) and cell.of(EpisodeEnded)[0].criteria["in_time"]


@pytest.mark.parametrize(("home", "moved"), [({}, [3]), ({"right_gripper": 0.2}, [3, 7])])
def test_a_second_gripper_goes_home_only_if_the_task_places_it(home, moved):
    model = robot_model("two arms")
    robot, ended = PerfectRobot(np.full(8, 0.9), 0.01, simulated=False), []
    motion = Motion(model.arm, model.cell, 0.01, robot.position)
    episodes = Episodes(Task(1.0, home=home), robot, motion, ended.append)
    for _ in range(3):
        episodes.update(robot.read(), "policy", None, awaits_objects=True)
        motion.advance(may_move=True)
    assert np.flatnonzero(motion.command != 0.9).tolist() == moved and not ended


@pytest.mark.parametrize(("share", "begins"), [(0.09, True), (0.11, False)])
def test_a_gripper_is_ready_within_a_tenth_of_its_travel_wherever_that_begins(share, begins):
    arm, told = Arm(TWO_ARMS.replace('range="0 90"', 'range="20 90"')), []
    robot = PerfectRobot(np.full(8, 0.9 + share * np.radians(70)), 0.01, simulated=False)
    motion = Motion(arm, robot_model("two arms").cell, 0.01, robot.position)
    episodes = Episodes(Task(1.0, home={"left_gripper": 0.9}), robot, motion, told.append)
    for _ in range(2):
        episodes.update(robot.read(), "policy", NoPolicy(), awaits_objects=True)
    assert bool(told) == begins


def test_without_a_clear_height_the_way_home_is_straight(perfect):
    cell = perfect(with_task(DEMO, clear_height=None), position=HOME + 0.3 * np.eye(7)[0]).must(Run())
    assert np.flatnonzero(np.abs(cell.moves(0.1)) > 1e-9).tolist() == [0]


def test_a_mark_is_in_the_record_and_sends_the_robot_home(perfect):
    cell = perfect(DEMO).must(Run())
    for success in (True, False):
        cell.begin_episode()
        assert cell.must(Mark(success)).status.phase == "going home"
    assert [entry[:3] for entry in cell.record if "marked" in entry[2]] == [
        ("ana", "intervention", f"Episode marked as a {outcome}") for outcome in ("success", "failure")
    ]
