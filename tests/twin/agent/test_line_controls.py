"""Stop after the cycle, the speed override, step jogging and what the gripper holds."""

import numpy as np
import pytest
from perfect_cell import with_safety, with_task
from pretend_cell import robot_model, with_cell

from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted
from twindeck.comms.requests import HandBack, Inject, Jog, Mark, RollBack, Run, SetSpeed, StopAfterCycle
from twindeck.twin.agent.intents import at_home
from twindeck.twin.agent.journal import DiskJournal
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.physics.kinematics import Kinematics

PICK = robot_model("demo")


def in_mid_episode(cell, puppet):
    cell.must(Run()).begin_episode()
    puppet.action = [0.3, 0, 0, 0, -1]
    cell.run(0.5)
    return cell


def test_a_stop_after_the_cycle_lets_the_episode_end_and_the_arm_go_home_and_begins_no_other(perfect, puppet):
    cell = in_mid_episode(perfect(), puppet).must(StopAfterCycle())
    assert cell.record[-1][:3] == ("ana", "cycle", "Stop after the cycle")
    cell.run(0.3)
    assert cell.status.stopping_after_cycle and cell.end_episode(True).counts
    cell.run(4)
    assert cell.why == ("hold", "CYCLE_ENDED") and "ana" in cell.status.reason and len(cell.of(EpisodeStarted)) == 1
    assert at_home(cell.agent.controller.motion, cell.model.cell.task) and not cell.status.stopping_after_cycle
    assert cell.must(Run()).begin_episode().number == 2


def test_it_can_be_cancelled_and_needs_a_policy_that_drives(perfect, puppet):
    cell = perfect()
    assert cell.ask(StopAfterCycle()) == "the policy is not driving"
    in_mid_episode(cell.must(StopAfterCycle(False)), puppet).must(StopAfterCycle(), StopAfterCycle(False))
    assert cell.record[-1][2] == "Stop after the cycle cancelled"
    cell.end_episode(True)
    assert cell.begin_episode().number == 2


def test_it_waits_out_a_takeover(perfect, puppet):
    cell = in_mid_episode(perfect(), puppet).must(StopAfterCycle()).take_over()
    cell.end_episode(True, Jog())
    cell.run(2.5, Jog())
    assert cell.mode == "teleop" and cell.status.stopping_after_cycle
    cell.must(HandBack()).end_episode(True)
    cell.run(4)
    assert cell.why == ("hold", "CYCLE_ENDED")


def test_where_the_operator_resets_it_costs_no_second_run(perfect, puppet):
    cell = in_mid_episode(perfect(with_task(PICK, reset="operator")), puppet).must(StopAfterCycle())
    cell.end_episode(True)
    assert cell.mode == "hold" and cell.must(Run()).begin_episode().number == 2


def test_without_a_task_the_cycle_ends_when_the_outside_says_so(perfect):
    cell, ended = perfect(with_cell(PICK, task=None)).must(Run()), EpisodeEnded(9.0, 1, "", 1.0, {"seated": True})
    assert cell.ask(StopAfterCycle()) == "nothing tells this cell when a cycle ends"
    cell.agent.hear(ended)
    cell.must(StopAfterCycle()).take_over().agent.hear(ended)
    cell.must(HandBack(), SetSpeed(0.5)).agent.hear(ended)
    assert cell.why == ("hold", "CYCLE_ENDED")
    assert [each.counts for each in cell.of(EpisodeEnded)] == [True, False, False]


@pytest.mark.parametrize("wanted", [0.2, 1.0])
def test_half_speed_is_half_the_pace_and_half_the_steps_whether_or_not_a_limit_binds(perfect, puppet, wanted):
    def drive(share):
        cell = perfect(with_safety(PICK, tool_speed=0.2)).must(SetSpeed(share), Run())
        puppet.action = [wanted, 0, 0, 0, -1]
        cell.begin_episode()
        cell.run(0.33)
        start, asked = cell.tool, len(cell.of(Decision))
        cell.run(0.4)
        return cell.tool[0] - start[0], len(cell.of(Decision)) - asked, cell.of(Decision)[-1].driven_for

    assert drive(0.5) == pytest.approx(np.array(drive(1.0)) / 2, rel=0.06)


def test_a_slowed_intent_keeps_to_that_share_of_the_joints_limit(perfect):
    motion = (cell := perfect()).agent.controller.motion
    for _ in range(30):
        motion.plan(Intent(np.array([0, 0, 0, 0, 0, 99.0]), True, 1.0).slowed(0.25), motion.command)
        motion.advance(may_move=True)
    assert motion.velocity[5] == pytest.approx(0.25 * cell.model.cell.safety.joint_speed)


def test_a_slowed_episode_has_longer_and_says_nothing_of_its_policy(perfect):
    cell = perfect(with_task(PICK, time_budget=0.5)).must(Run())
    cell.begin_episode()
    cell.must(SetSpeed(1.0))
    assert cell.end_episode(True).counts
    cell.begin_episode()
    assert not cell.must(SetSpeed(0.25)).end_episode(True).counts
    assert ("ana", "speed", "Speed set to 25%", "") in cell.record
    cell.begin_episode()
    assert cell.run(3, until=lambda: len(cell.of(EpisodeEnded)) == 3) == pytest.approx(2, abs=0.03)
    assert not cell.of(EpisodeEnded)[-1].counts and not cell.of(EpisodeEnded)[-1].taken_over


def test_the_way_home_has_longer_too(perfect, puppet):
    cell = in_mid_episode(perfect(), puppet).must(SetSpeed(0.1))
    cell.end_episode(True)
    cell.robot.time += 140
    assert cell.run(0.05, until=lambda: cell.mode == "hold") is None
    cell.robot.time += 10
    cell.run(0.05)
    assert cell.why == ("hold", "WAY_HOME_BLOCKED")


def test_the_speed_and_the_counts_of_parts_outlast_a_restart(perfect, tmp_path):
    cell = perfect(journal=DiskJournal(tmp_path, threaded=False)).must(SetSpeed(0.5), Run())
    for placed in (True, False, True):
        cell.begin_episode()
        cell.end_episode(placed)
    cell.agent.journal._lock.release()
    status = (again := perfect(journal=DiskJournal(tmp_path, threaded=False))).status
    assert (status.speed, status.good_parts, status.bad_parts) == (0.5, 2, 1)
    again.agent.close()


@pytest.mark.parametrize("robot", ["demo", "so101"])
@pytest.mark.parametrize(("speed", "step"), [(0.01, 0.001), (0.24, 0.001), (0.24, 0.02)])
def test_each_press_of_a_step_jog_goes_one_step_however_long_it_is_held(perfect, robot, speed, step):
    cell = perfect(robot_model(robot)).take_over()
    start = cell.tool
    for presses in (1, 2):
        cell.run(0.8, Jog(velocity=(0, 0, speed, 0, 0, 0), step=step))
        assert np.linalg.norm(cell.tool - start) == pytest.approx(presses * step, rel=0.02)
        cell.run(0.02, Jog())


def test_a_step_may_be_a_turn_of_the_tool_or_of_a_joint_and_ends_when_the_key_is_let_go(perfect):
    cell = perfect().take_over()
    kinematics = Kinematics(cell.model.arm)

    def rotation():
        kinematics.move(cell.robot.position)
        return kinematics.tool_of(0)[1].copy()

    before = rotation()
    cell.run(0.8, Jog("tool", (0, 0, 0, 0, 0, 0.5), step=0.05))
    assert np.arccos((np.trace(rotation() @ before.T) - 1) / 2) == pytest.approx(0.05, rel=0.02)
    cell.run(0.02, Jog())
    assert cell.moves(0.8, Jog("joint", (0, -1, 0, 0, 0, 0), step=0.03))[1] == pytest.approx(-0.03, rel=0.02)
    cell.run(0.02, Jog())
    moved = cell.moves(0.1, Jog("joint", (0.1, 0, 0, 0, 0, 0), step=0.5)) + cell.moves(0.5, Jog())
    assert moved[0] == pytest.approx(0.01, rel=0.1)


def test_a_gripper_holds_something_when_it_rests_short_of_its_command(perfect):
    cell = perfect().take_over()
    arm, robot = cell.model.arm, cell.robot
    (finger, *_), states = arm.grippers, []
    for grip, held, speed in (
        ("close", False, 0),
        ("open", True, 0),
        ("open", False, 0),
        ("close", True, 0),
        (None, True, 1),
    ):
        robot.held[finger], robot.drift[finger] = held, speed
        cell.run(0.3, Jog(grip=grip))
        states.append(cell.status.holding)
    assert states == [False, False, False, True, False]
    cell.agent.controller.reading.absent = [finger]
    assert cell.status.holding is None


@pytest.mark.unmutated
def test_on_the_plant_the_pick_succeeds_at_half_speed_and_the_door_and_the_grasp_show(bench):
    cell, held = bench(), set()
    cell.controller.set_speed(0.5)
    assert cell.run(
        9, until=lambda: held.add(cell.controller.motion.holding(0, cell.controller.reading)) or cell.of(EpisodeEnded)
    )
    assert cell.of(EpisodeEnded)[0].success and cell.of(EpisodeEnded)[0].duration > 4 and held == {False, True}
    cell.assert_smooth()
    assert cell.controller.status(0.0, {}).inputs == {"door closed": True}
    cell.ask(Inject("door", 1))
    cell.run(0.01)
    assert cell.controller.status(0.0, {}).inputs == {"door closed": False}


def test_a_slowed_step_no_longer_ends_on_its_target():
    intent = Intent(np.ones(6), True, 1.0, arrives=True)
    assert intent.slowed(1).arrives and not intent.slowed(0.9).arrives


def test_a_change_of_speed_takes_hold_at_once(perfect, puppet):
    cell = in_mid_episode(perfect(), puppet).must(SetSpeed(0.25))
    puppet.asked.clear()
    cell.run(0.45)
    assert np.diff([time for time, *_ in puppet.asked]) == pytest.approx([0.2, 0.2])


@pytest.mark.parametrize("order", [SetSpeed(0.5), RollBack()])
def test_an_order_in_the_moment_after_an_episode_does_not_skip_the_operators_reset(perfect, puppet, order):
    cell = in_mid_episode(perfect(with_task(PICK, reset="operator")), puppet).must(Mark(True), order)
    cell.run(0.1)
    assert cell.why == ("hold", "AWAITING_RESET") and len(cell.of(EpisodeStarted)) == 1


@pytest.mark.parametrize(("short", "speed", "holding"), [(0.06, 0.4, True), (0.045, 0, False), (0.06, 0.6, False)])
def test_a_grasp_is_measured_in_shares_of_any_grippers_travel(perfect, short, speed, holding):
    cell = perfect(robot_model("so101"))
    arm = cell.model.arm
    travel = (arm.opened - arm.shut)[arm.grippers[0]]
    cell.robot.held[:] = True
    cell.robot.position[arm.grippers[0]] += short * travel
    cell.robot.drift[arm.grippers[0]] = speed * travel
    cell.run(0.02)
    assert cell.status.holding is holding
