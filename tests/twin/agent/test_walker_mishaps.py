"""What becomes of a walker that nobody drives, when its readings, its link or its policies fail."""

import numpy as np
import pytest
from small_walker import scene, small_walker, trot, write_cell
from walker_rig import PERIOD, WalkerRig, steering

from twindeck.comms.events import Code
from twindeck.comms.messages import AuditEntry, Break, Decision, EpisodeStarted, Imu
from twindeck.comms.requests import Deploy, Reset, RollBack, Run, Stop
from twindeck.twin.agent.trial import Trial
from twindeck.twin.task.checking import checked_model
from twindeck.twin.world import base_scenarios
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.scenario import Start
from twindeck.twin.world.world import World


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    return small_walker(tmp_path_factory.mktemp("walker"))


def real(model, *orders):
    rig = WalkerRig(model, real=True)
    rig.run(0.2)
    for order in orders:
        assert rig.ask(order) is None
        rig.run(0.1)
    return rig


def hiccup(rig):
    rig.driver.changes["writable"] = False
    rig.run(0.03)
    rig.driver.changes.clear()
    rig.run(0.2)


@pytest.mark.parametrize("orders", [(Stop(),), (Stop(), Reset())], ids=["stopped", "hold"])
@pytest.mark.parametrize("reason", [Code.NO_BASE_READING, Code.NO_JOINT_READING, Code.FALLEN], ids=lambda x: x.name)
def test_a_standing_walker_that_collapses_says_why_and_raises_an_alarm(walker, orders, reason):
    rig = real(walker, Run(), *orders)
    if reason is Code.FALLEN:
        rig.put_base(0.2, roll=1.3)
    else:
        rig.driver.changes = {"base": None} if reason is Code.NO_BASE_READING else {"position": np.full(12, np.nan)}
    rig.run(0.2)
    assert (rig.status.stance, rig.reason) == ("damp", reason)
    assert [each.cause for each in rig.status.unacknowledged] == ["fall"]
    assert [each.event.code for each in rig.of(AuditEntry) if each.event][-1] is reason


def test_the_failure_of_a_policy_that_only_balances_is_told_and_recorded(walker):
    rig = real(walker, Run(), Stop())
    rig.break_policy("brisk")
    rig.run(0.05)
    assert (rig.status.mode, rig.reason, rig.status.balancing) == ("stopped", Code.POLICY_RAISED, "trot")
    assert rig.of(AuditEntry)[-1].event.code is Code.POLICY_RAISED and not rig.status.unacknowledged
    assert rig.of(AuditEntry)[-1].kind == "mode"
    rig.break_policy("trot")
    rig.run(0.05)
    assert rig.status.stance == "damp" and len(rig.status.unacknowledged) == 1


@pytest.mark.parametrize("rising", [False, True])
def test_an_outage_does_not_stiffen_a_walker_that_was_limp_or_getting_up(walker, rising):
    rig = real(walker, Stop(damp=True))
    if rising:
        rig.run(2.0)
        rig.ask(Reset())
        rig.ask(Run())
        rig.run(0.05)
        assert rig.status.stance == "rise"
    hiccup(rig)
    assert rig.status.stance == "damp" and not rig.driver.sent[-1].stiffness.any()


def test_a_held_walker_that_topples_goes_limp(walker):
    rig = real(walker, Run())
    hiccup(rig)
    assert rig.status.stance == "hold"
    rig.put_base(0.2, roll=1.3)
    rig.run(0.03)
    assert (rig.status.mode, rig.reason, len(rig.status.unacknowledged)) == ("stopped", Code.FALLEN, 1)
    assert not rig.driver.sent[-1].stiffness.any()


def test_one_that_lies_on_its_back_when_the_agent_starts_is_left_limp_without_an_alarm(walker):
    rig = WalkerRig(walker, real=True)
    rig.put_base(0.1, roll=3.1)
    rig.start()
    rig.run(0.2)
    assert (rig.status.mode, rig.status.stance, rig.status.unacknowledged) == ("hold", "damp", ())
    assert not any(each.stiffness.any() for each in rig.driver.sent[1:])


def test_toppling_while_it_gets_up_is_a_fall(walker):
    rig = real(walker, Stop(damp=True))
    rig.run(2.0)
    rig.ask(Reset())
    rig.ask(Run())
    rig.run(0.05)
    rig.put_base(0.2, roll=1.3)
    rig.run(0.03)
    assert (rig.reason, len(rig.status.unacknowledged)) == (Code.FALLEN, 1)


def test_legs_that_lie_beyond_their_servos_ranges_are_held_there_and_come_back_slowly(tmp_path):
    model = small_walker(
        tmp_path, mjcf=scene().replace('_knee" kp="40" kv="0.5" inheritrange="1"', '_knee" kp="40" ctrlrange="-2 -1"')
    )
    rig = WalkerRig(model, real=True)
    folded = np.array([0, 1.3, -2.7] * 4)
    rig.driver.changes = {"position": folded, "base": np.array([0, 0, 0.07, 1, *[0] * 9])}
    rig.start()
    rig.run(0.3)
    assert rig.ask(Run()) is None
    rig.run(0.1)
    sent = np.array([each.position for each in rig.driver.sent])
    assert len(sent) > 25 and np.array_equal(sent[0], folded)
    assert np.abs(np.diff(sent, axis=0)).max() == pytest.approx(0.8 * PERIOD)


def test_run_does_not_move_a_simulated_walker_to_its_start_because_an_arm_was_limp(tmp_path):
    arm = '<body name="mast"><joint name="swing" axis="0 0 1"/><geom size="0.02" mass="0.1"/></body>'
    mjcf = scene(arm, '<position joint="swing" kp="20" kv="0.5"/>')
    rig = WalkerRig(small_walker(tmp_path, more='safety.base.safe_states.mast = "damp"', mjcf=mjcf))
    rig.run(1.0)
    rig.ask(Stop())
    rig.run(0.05)
    rig.ask(Reset())
    rig.ask(Run())
    assert rig.base[0] > 0.15 and not rig.of(Break)


def test_a_walker_balances_but_does_not_set_out_while_its_goal_has_not_been_seen(tmp_path):
    task = 'time_budget = 5.0\nreset = "none"\ncommand = "towards(goal)"\nobjects.goal = {}'
    mjcf = scene().replace("</worldbody>", '<body name="goal" mocap="true" pos="3 0 0"/></worldbody>')
    rig = WalkerRig(small_walker(tmp_path, task, mjcf=mjcf), real=True)
    rig.run(0.15)
    rig.ask(Run())
    rig.run(0.5)
    assert rig.reason is Code.OBJECTS_NOT_SEEN
    assert len(rig.of(Decision)) > 20 and not any(any(each.velocity_command) for each in rig.of(Decision))
    rig.take_over()
    assert rig.run(1.0, steering(0.3))[0] > 0.1


def test_each_window_of_a_real_walker_draws_other_commands(tmp_path):
    rig = real(small_walker(tmp_path, 'time_budget = 0.3\nreset = "none"\ncommand = "[drawn(0, 0.3), 0, 0]"'), Run())
    rig.run(1.0)
    draws = [each.draw for each in rig.of(EpisodeStarted)]
    assert len(set(draws)) == len(draws) > 2
    assert len({each.velocity_command[0] for each in rig.of(Decision)}) >= len(draws)


def test_a_policy_that_is_too_slow_to_drive_still_balances(walker):
    rig = WalkerRig(walker, real=True, history=("trot",))
    rig.run(0.2)
    rig.ask(Run())
    for tick in range(200):
        rig.driver.silent = tick % 4 > 0
        rig.run(PERIOD)
    assert (rig.reason, rig.status.stance) == (Code.POLICY_TOO_SLOW, "balance")
    assert rig.of(Decision)[-1].time > rig.status.time - 0.05 and rig.of(Decision)[-1].velocity_command[0] < 0.1
    assert [each.event.code for each in rig.of(AuditEntry) if each.event].count(Code.POLICY_TOO_SLOW) == 1


def test_a_simulator_that_runs_slower_than_the_agent_breaks_neither_the_gait_nor_the_policys_rate(walker):
    rig = real(walker, Run())
    began = rig.world.time
    for _ in range(150):
        rig.driver.changes["time"] = (began + rig.world.time) / 2
        rig.run(PERIOD)
    steps = np.diff([(each.sensed, each.driven_for) for each in rig.of(Decision)], axis=0).max(axis=0)
    assert rig.status.mode == "policy" and steps[0] > 0.2 and steps[1] < 0.035


@pytest.mark.parametrize("sensor", ["imu", "base"])
def test_a_sensor_that_repeats_itself_under_new_stamps_while_the_legs_move_has_failed(walker, sensor):
    rig = real(walker, Run())
    turn = tuple(np.roll(rig.base[3:7], -1).tolist())
    frozen = rig.base
    for _ in range(16):
        imu = Imu(rig.world.time, turn, (0.0, 0.1, 0.0))
        rig.driver.changes = {"base": None, "imu": imu} if sensor == "imu" else {"base": frozen}
        rig.run(PERIOD)
    assert (rig.reason, rig.status.stance) == (Code.NO_BASE_READING, "damp")


def test_a_deployment_does_not_measure_the_robot_up_in_the_control_loop(walker, monkeypatch):
    rig = real(walker, Run(), RollBack())
    monkeypatch.delattr(base_scenarios, "Stance")
    assert rig.ask(Deploy("brisk", reason="why")) is None


def test_a_simulated_walker_has_its_force_sensors_from_the_start_though_its_camera_is_late(tmp_path):
    model = small_walker(tmp_path, "time_budget = 1.0\ncamera_period = 0.1")
    world = World(model.stock.mjcf, model.cell, Conditions(perception_delay=0.1), 0)
    assert np.isfinite(world.read().percept.sensors["accelerometer"]).all()


def test_a_phase_whose_rate_varies_goes_on_through_a_rollback_and_into_a_trial(tmp_path):
    path = write_cell(tmp_path)
    inputs = ["0.1 * sin(phase(1 + 5 * velocity_command[0]))", "[0, 0, 0, 0]"]
    for name in ("trot", "brisk"):
        (tmp_path / f"{name}.bundle").write_bytes(trot(name, inputs=inputs).data)
    rig = WalkerRig(model := checked_model(path))
    rig.run(0.3)
    rig.ask(RollBack())
    rig.run(0.3)
    turns = np.array([each.turns for each in rig.of(Decision)])
    assert turns[0] == 0 and turns.max() < 1 and np.diff(turns)[1:] % 1 == pytest.approx(2.5 / 50)

    stream = []
    trial = Trial(model.cell, model.arm, rig.world, trot(inputs=inputs), stream.append)
    trial.resume(Start(tuple(rig.world.home), clock=4.0, turns=0.7))
    trial.advance(1)
    assert [each.turns for each in stream if isinstance(each, Decision)] == [0.7]
