"""When a walker holds, gets up, balances and goes limp, one rule at a time and without physics."""

import numpy as np
import pytest
from scripted_walker import FOLDED, Gait, ScriptedWalker, base_state, march, walker_in, walker_with_mast
from small_walker import small_walker

from twindeck.comms.events import Code
from twindeck.comms.messages import BasePose, Break, EpisodeEnded
from twindeck.comms.requests import Jog, Reset, Run, Stop, TakeOver
from twindeck.twin.agent.controller import Accident
from twindeck.twin.agent.standstill import Standstill
from twindeck.twin.agent.walker_motion import WalkerMotion

TOPPLED, TILTED = base_state(roll=1.1), base_state(roll=0.6)
SWING, JAW = 12, 13


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return small_walker(tmp_path_factory.mktemp("walker"))


@pytest.fixture(scope="module")
def armed(tmp_path_factory):
    return walker_with_mast(tmp_path_factory.mktemp("armed"))


@pytest.mark.parametrize(
    ("simulated", "mode", "steers", "stance", "safe_state"),
    [
        (True, "policy", False, "balance", "damp"),
        (True, "hold", True, "balance", "balance"),
        (True, "hold", False, "hold", "hold"),
        (False, "policy", True, "hold", "hold"),
    ],
)
def test_only_a_simulated_walker_starts_on_its_feet_if_it_has_a_policy(
    model, simulated, mode, steers, stance, safe_state
):
    walker = ScriptedWalker(model, Gait("trot") if steers else march(), simulated=simulated, mode=mode)
    status = walker.status
    assert (status.stance, status.safe_state) == (stance, safe_state)
    assert (status.balancing, status.velocity_command) == ("", (0, 0, 0))
    assert walker.controller.runner.patience == (0.05 if simulated else 0.005), "half a tick, in real time"


@pytest.mark.parametrize(
    ("stance", "speed", "at_rest", "safe_state"),
    [
        ("hold", 0.19, True, "hold"),
        ("damp", 0.21, False, "damp"),
        ("rise", 0.0, False, "damp"),
        ("balance", 0.0, False, "balance"),
    ],
)
def test_rest_and_the_safe_state_in_each_stance(model, stance, speed, at_rest, safe_state):
    walker = walker_in(stance, model).sense(drift=np.full(12, speed))
    assert (walker.status.at_rest, walker.status.safe_state) == (at_rest, safe_state)
    assert walker.controller.resting == at_rest


@pytest.mark.parametrize(("forward", "at_rest"), [(0.0, True), (2.0, False)])
def test_one_that_balances_rests_when_its_base_does_whatever_its_legs_do(model, forward, at_rest):
    walker = ScriptedWalker(model, simulated=True).sense(base=base_state(forward=forward), drift=np.ones(12))
    assert walker.tick(3).status.at_rest == walker.controller.resting == at_rest


@pytest.mark.parametrize("order", [Run(), TakeOver()], ids=["run", "take over"])
@pytest.mark.parametrize(
    ("stance", "simulated", "base", "refusal"),
    [
        ("hold", False, TILTED, Code.NOT_UPRIGHT),
        ("damp", False, None, Code.NO_BASE_READING),
        ("damp", True, TILTED, None),
        ("rise", False, TILTED, None),
        ("balance", False, TILTED, None),
    ],
)
def test_a_real_walker_has_to_be_upright_to_begin_getting_up(model, order, stance, simulated, base, refusal):
    walker = walker_in(stance, model, simulated=simulated).sense(base=base)
    assert walker.ask(order) is refusal
    assert len(walker.of(Break)) == simulated, "a simulated one is put back on its feet"
    assert walker.ask(Stop()) is None and walker.ask(order) is Code.IS_STOPPED


def test_getting_up_takes_the_legs_all_the_way_home_and_leaves_an_arm_alone(armed):
    walker = ScriptedWalker(armed).must(Stop(damp=True), Reset())
    home = walker.robot.position.copy()
    walker.sense(position=home + np.array([0, 0.3, -0.6] * 4 + [0.4, 0])).tick().must(Run()).tick(10)
    assert walker.robot.position - home == pytest.approx([0, 0.26, -0.52] * 4 + [0.4, 0])
    assert walker.tick(62).status.stance == "rise" and walker.tick(4).status.stance == "balance"


@pytest.mark.parametrize("stance", ["hold", "rise", "balance"])
def test_toppling_is_a_fall_in_any_stance(model, stance):
    walker = walker_in(stance, model).tick().sense(base=TOPPLED).tick(2)
    assert (walker.status.mode, walker.reason, walker.status.stance) == ("stopped", Code.FALLEN, "damp")
    assert walker.robot.limp and walker.controller.take_accident() == Accident("fall", Code.FALLEN())
    assert [each.criteria["no_fall"] for each in walker.of(EpisodeEnded)] == ([False] if stance == "balance" else [])


def test_a_simulated_walker_is_watched_for_a_fall_from_its_first_tick(model):
    assert ScriptedWalker(model, simulated=True).sense(base=TOPPLED).tick().reason is Code.FALLEN


def test_a_limp_walker_raises_no_second_alarm(model):
    walker = walker_in("damp", model).must(Run()).sense(base=TOPPLED).tick()
    assert walker.reason is Code.FALLEN and walker.controller.take_accident() is None


@pytest.mark.parametrize("base", [None, np.full(13, np.nan)], ids=["none", "no numbers"])
def test_without_a_reading_of_its_base_it_goes_limp_but_its_episode_has_no_fall(model, base):
    walker = walker_in("balance", model).sense(base=base).tick()
    assert (walker.reason, walker.status.stance, walker.of(EpisodeEnded)) == (Code.NO_BASE_READING, "damp", [])
    assert (walker.status.balancing, walker.status.velocity_command) == ("", (0, 0, 0))
    assert walker_in("hold", model).sense(base=base).tick().status.stance == "hold"


def test_the_base_is_watched_every_20_ms_and_a_gap_counts_for_40(model, monkeypatch):
    seconds = []
    monkeypatch.setattr(Standstill, "observe", lambda own, travel, elapsed: seconds.append(elapsed))
    ScriptedWalker(model, simulated=True, period=0.0039).tick(11)
    assert seconds == pytest.approx([0.04, 0.0195, 0.0195])


@pytest.mark.parametrize(("period", "ticks"), [(0.002, 5), (0.0041, 2), (0.0069, 1)])
def test_its_pose_is_streamed_on_the_tick_nearest_to_every_10_ms(model, period, ticks):
    poses = ScriptedWalker(model, period=period).tick(3 * ticks).of(BasePose)
    assert [each.time for each in poses] == pytest.approx(np.arange(3) * ticks * period)


@pytest.mark.parametrize(
    ("stance", "writable", "limp"),
    [("hold", True, False), ("rise", True, True), ("balance", True, True), ("balance", False, False)],
)
def test_a_shutdown_makes_limp_the_legs_that_it_drives_and_lets_the_policy_go(model, stance, writable, limp):
    walker, closed = walker_in(stance, model).sense(writable=writable), []
    walker.controller._inference.close = lambda: closed.append(True)
    walker.controller.close()
    assert walker.robot.limp == limp and closed


@pytest.mark.parametrize(("before", "after"), [("hold", "hold"), ("balance", "hold"), ("rise", "damp"), ("damp",) * 2])
def test_the_stance_after_an_outage(model, before, after):
    status = walker_in(before, model).sense(writable=False).tick().status
    assert status.mode == "hold"
    assert (status.stance, status.balancing, status.velocity_command) == (after, "", (0, 0, 0))


def test_a_stop_makes_a_walker_that_is_getting_up_limp(model):
    assert walker_in("rise", model).must(Stop()).tick().robot.limp


def reaching(armed):
    """Its policy has begun to swing the arm and to close the gripper."""
    walker = walker_in("balance", armed, Gait("trot", more=["swing", "jaw"]))
    assert walker.robot.position[SWING] < 0 and 0.6 < walker.robot.position[JAW] < 1
    return walker


def test_a_policy_that_only_balances_for_an_operator_moves_neither_an_arm_nor_a_gripper(armed):
    walker = reaching(armed)
    jaw = walker.robot.position[JAW]
    walker.must(TakeOver()).tick(10)
    assert walker.robot.position[JAW] == jaw and walker.controller.motion.resting
    walker.controller.mark(success=True)
    assert walker.of(EpisodeEnded)[0].interrupted


def test_a_gripper_does_not_finish_its_last_move_while_the_robot_gets_up(armed):
    walker = reaching(armed).must(Stop(damp=True), Reset())
    folded = np.append(FOLDED, walker.robot.position[SWING:])
    walker.sense(position=folded).tick().must(TakeOver()).tick(3)
    assert walker.robot.position[JAW] == folded[JAW]


def test_an_arm_that_does_not_follow_is_left_where_it_is(armed):
    walker = walker_in("balance", armed).must(Stop()).tick()
    walker.robot.position[SWING] = 1.0
    walker.must(Reset(), Run()).sense().tick()
    assert (walker.reason, walker.status.stance) == (Code.NOT_FOLLOWING, "balance")
    assert walker.robot.position[SWING] == 1


def test_a_jog_without_speeds_is_taken_as_standing(model):
    assert ScriptedWalker(model, simulated=True).must(TakeOver()).ask(Jog(grip="close")) is None


def test_the_last_line_check_holds_an_arm_that_is_planned_to_move_while_nobody_drives(armed, monkeypatch):
    monkeypatch.setattr(WalkerMotion, "legs_alone", lambda own, intent: intent)
    assert ScriptedWalker(armed, Gait("trot", more=["swing"]), simulated=True).tick(3).robot.position[SWING] == 0
