"""Which policy balances a walker, and what it is told, without physics."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from perfect_cell import with_task
from pretend_cell import with_cell
from scripted_walker import FOLDED, Gait, ScriptedWalker, base_state, march, walker_in
from small_walker import small_walker
from walker_rig import steering

from twindeck.comms.events import Code
from twindeck.comms.messages import Decision, EpisodeEnded, EpisodeStarted
from twindeck.comms.requests import HandBack, Jog, Reset, Run, Stop, TakeOver
from twindeck.twin.agent import policy_runner
from twindeck.twin.agent.controller import Accident
from twindeck.twin.agent.inference import Inference
from twindeck.twin.spec.cell import Criterion


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return small_walker(tmp_path_factory.mktemp("walker"))


def test_a_failed_policy_is_tried_again_only_once_it_is_told_to_drive(model):
    for orders, balancing in (((), "trot"), ((Run(),), "brisk"), ((TakeOver(), HandBack()), "brisk")):
        walker = walker_in("balance", model, Gait("trot"), brisk := Gait("brisk"))
        brisk.broken = True
        walker.tick(2).must(Stop())
        brisk.broken = False
        assert walker.ask(Run()) is Code.IS_STOPPED
        walker.must(Reset(), *orders).tick().must(Stop())
        walker.controller.versions.named("trot").broken = not orders
        assert walker.status.balancing == balancing
        assert walker.tick(3).status.stance == ("balance" if orders else "damp")


def test_only_the_active_policys_failure_counts_against_it_and_the_last_is_an_accident(model):
    trot, brisk = Gait("trot"), Gait("brisk")
    walker = walker_in("balance", model, trot, brisk)
    brisk.broken = True
    assert walker.until_it_holds().controller.take_policy_failure().code is Code.POLICY_RAISED
    assert walker.of(Decision)[-1].velocity_command == [0, 0, 0] and walker.controller.take_accident() is None
    trot.broken = True
    assert walker.tick(2).controller.take_policy_failure() is None and walker.robot.limp
    assert walker.controller.take_accident() == Accident("fall", Code.NOTHING_TO_BALANCE())


def test_a_stop_that_said_it_would_make_the_robot_limp_is_no_accident_but_the_cells_own_is(model):
    stopped = walker_in("balance", model, march()).must(Stop()).tick()
    assert stopped.robot.limp and stopped.controller.take_accident() is None
    blocked = walker_in("balance", model, march()).sense(blocked="a door").tick()
    assert blocked.robot.limp and blocked.controller.take_accident() is not None


def test_an_operator_loses_control_of_a_walker_that_nothing_is_left_to_balance(model):
    walker = ScriptedWalker(model, march(), Gait("trot")).must(TakeOver()).tick()
    walker.controller.roll_back("march")
    assert (walker.tick().status.mode, walker.reason, walker.robot.limp) == ("hold", Code.NOTHING_TO_BALANCE, True)


def test_the_version_that_balances_goes_on_until_it_is_rolled_back_and_another_can(model):
    walker = ScriptedWalker(model, march(), Gait("old"), simulated=True).tick()
    walker.controller.versions.add(Gait("new"))
    walker.controller.deploy("new")
    assert walker.tick().status.balancing == "old"
    walker.must(Run()).tick().must(Stop()).controller.roll_back("old")
    assert walker.tick().status.balancing == "old"
    walker.controller.roll_back("march")
    assert (walker.tick().status.policy, walker.status.balancing) == ("march", "old")


def test_a_policy_may_be_slow_only_while_it_does_not_drive(model):
    for mode in ("policy", "hold"):
        assert ScriptedWalker(model, simulated=True, mode=mode).tick().controller.runner.may_be_slow == (mode == "hold")


def test_a_gait_that_takes_pictures_does_not_wait_for_a_new_one(model):
    gaits = [Gait(name, pictures={"image": {"camera": "front"}}) for name in ("trot", "brisk")]
    walker = ScriptedWalker(model, *gaits, simulated=True)
    walker.controller.runner.pictures = {"front": (-0.1, SimpleNamespace(size=(4, 3)))}
    walker.must(Stop(damp=True), Reset(), Run()).tick().controller.roll_back("trot")
    assert [each.policy_hash for each in walker.tick().of(Decision)] == ["brisk", "trot"]


def test_a_stop_after_the_cycle_is_spent_when_the_operator_is_to_reset(model):
    walker = walker_in("balance", with_task(model, reset="operator", time_budget=0.1))
    walker.controller.cycle_stop = Code.CYCLE_ENDED("ana")
    assert walker.tick(10).reason is Code.CYCLE_ENDED and not walker.status.stopping_after_cycle


def test_the_newest_version_that_fits_and_steers_stands_in(model):
    gaits = Gait("old"), Gait("trot"), Gait("unfit", more=["tail"]), march()
    assert ScriptedWalker(model, *gaits, simulated=True).tick().status.balancing == "trot"
    assert ScriptedWalker(model, *gaits[2:]).ask(TakeOver()) is Code.CANNOT_BE_STEERED


def test_a_version_is_deployed_when_the_episode_ends(model):
    walker = walker_in("balance", with_task(model, time_budget=0.1))
    walker.controller.versions.add(Gait("brisk"))
    walker.controller.deploy("brisk")
    assert walker.tick().status.balancing == "trot" and walker.tick(12).status.balancing == "brisk"


def creeping(model, *gaits):
    walker = ScriptedWalker(model, *gaits, simulated=True).sense(base=base_state(forward=0.2)).tick(45)
    assert walker.of(Decision)[-1].velocity_command[0] < 0
    return walker


def test_a_trim_ends_when_it_is_told_to_move_or_another_policy_takes_over(model):
    driven = creeping(with_task(model, command="[0, 0, 0]")).must(Run())
    steered = creeping(model).must(TakeOver(), Jog(), steering(left=0.1))
    replaced = creeping(model, Gait("trot"), brisk := Gait("brisk"))
    brisk.broken = True
    assert [each.tick(2).of(Decision)[-1].velocity_command[0] for each in (driven, steered, replaced)] == [0, 0, 0]


def test_an_operators_command_builds_up_in_one_and_a_quarter_seconds_from_each_takeover(model):
    walker = ScriptedWalker(model, simulated=True)
    for _ in range(2):
        walker.must(TakeOver(), Jog(), steering(9.0)).tick(5)
        assert walker.status.velocity_command == pytest.approx((0.5 * 0.05 / 1.25, 0, 0))
        walker.must(HandBack())


def test_a_tasks_command_has_its_episodes_clock_and_draw_and_is_zero_once_it_is_no_number(model):
    task = with_task(model, command="[(0.025 - time) ** 0.5, drawn(0, 0.3), 0]")
    told = []
    for draw in (1, 2):
        walker = ScriptedWalker(task, simulated=True).sense(draw=draw).tick(5).must(Run()).tick(3)
        told.append(walker.status.velocity_command)
        assert walker.of(EpisodeStarted)[0].draw == draw
        assert (
            walker.until_it_holds().status.velocity_command == (0, 0, 0) and walker.reason is Code.COMMAND_NOT_A_NUMBER
        )
    assert told[0][0] > 0 and told[0][1] != told[1][1]


def test_a_resumed_walker_goes_on_with_its_episode_and_its_commands(model):
    walker = ScriptedWalker(model, simulated=True, mode="policy")
    walker.controller.resume(0.7, FOLDED)
    (decision,) = walker.tick().of(Decision)
    assert (decision.driven_for, decision.command) == (0.7, FOLDED.tolist())


def test_after_going_limp_a_gait_begins_afresh(model):
    walker = walker_in("balance", model, simulated=True).must(Stop(damp=True), Reset(), Run())
    assert walker.status.stance == "balance" and walker.tick().of(Decision)[-1].driven_for == 0
    real = walker_in("balance", model).must(Stop(damp=True), Reset(), Run())
    assert real.tick(2).of(Decision)[-1].driven_for == 0


@pytest.mark.parametrize(("gap", "counted"), [(0.15, 0.15), (0.25, 0.0)])
def test_a_gaits_clock_leaves_out_a_leap_of_over_200_ms(model, gap, counted):
    walker = ScriptedWalker(model, simulated=True).tick(2)
    assert walker.sense(time=0.02 + gap).tick().of(Decision)[-1].driven_for == pytest.approx(0.02 + counted)


def test_a_leap_of_the_clock_does_not_make_a_policy_too_slow(model):
    walker = ScriptedWalker(model, simulated=True, mode="policy").tick(36)
    assert walker.sense(time=1.5).tick(8).status.mode == "policy"


def test_a_tick_waits_for_its_policys_answer_and_acts_on_it(model, monkeypatch):
    gait = Gait("trot")
    gait.action += 0.1
    monkeypatch.setattr(Inference, "submit", lambda *question: Future())
    monkeypatch.setattr(policy_runner, "wait", lambda answers, patience: answers[0].set_result(gait.act({}, ())))
    walker = ScriptedWalker(model, gait, simulated=True)
    home = walker.robot.position
    assert walker.tick().robot.position == pytest.approx(home + 0.1)


def test_the_next_policy_gets_the_gaits_clock_and_last_action(model):
    walker = ScriptedWalker(model, Gait("trot"), brisk := Gait("brisk"), simulated=True).sense(time=1.0)
    brisk.action += 0.1
    walker.tick(3).controller.roll_back("trot")
    first = walker.tick().of(Decision)[-1]
    assert (first.driven_for, first.last_action, first.turns) == (pytest.approx(0.03), [0.1] * 12, 0)


def test_without_a_task_its_policy_drives_with_a_command_of_zero(model):
    status = ScriptedWalker(with_cell(model, task=None), simulated=True, mode="policy").tick(2).status
    assert (status.mode, status.balancing, status.velocity_command) == ("policy", "trot", (0, 0, 0))


def test_a_walker_is_told_its_command_between_windows_too_and_those_that_it_stays_up_in_say_so(model):
    walker = ScriptedWalker(with_task(model, time_budget=0.05), simulated=True, mode="policy")
    assert {walker.tick().status.velocity_command for _ in range(9)} == {(0.3, 0, 0)}
    assert walker.of(EpisodeEnded)[0].criteria["no_fall"]


def test_a_walker_need_not_be_at_its_home_pose_for_an_episode_to_begin(model):
    gait = Gait("trot")
    gait.action += 0.1
    walker = walker_in("balance", with_task(model, reset="home", time_budget=0.05), gait)
    assert len(walker.tick(5).of(EpisodeStarted)) == 2


def test_a_stage_is_named_only_while_an_episode_runs(model):
    criteria = {"set_out": Criterion(once="time > 1"), "arrive": Criterion(once="time > 2", after="set_out")}
    walker = ScriptedWalker(with_task(model, criteria=criteria), simulated=True, mode="policy")
    walker.robot.criteria = lambda: {"set_out": True, "arrive": False}
    assert walker.status.stage == "" and walker.tick(2).status.stage == "arrive"
    assert ScriptedWalker(with_cell(model, task=None)).status.stage == ""
