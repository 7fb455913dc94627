import numpy as np
import pytest
from small_walker import TASK, scene, small_walker, trot, write_cell
from walker_rig import PERIOD, WalkerRig, steering

from twindeck.comms.events import Code
from twindeck.comms.messages import AuditEntry, BasePose, Break, Decision, EpisodeEnded, Sample
from twindeck.comms.requests import (
    Acknowledge,
    Calibrate,
    Deploy,
    HandBack,
    Jog,
    Reset,
    RollBack,
    Run,
    SetSpeed,
    Stop,
    StopAfterCycle,
    TakeOver,
)
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.task.checking import checked_model
from twindeck.twin.world.conditions import Conditions

STILL = pytest.approx([0, 0, 0], abs=0.03)


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    return small_walker(tmp_path_factory.mktemp("walker"))


@pytest.fixture
def rig(walker):
    walking = WalkerRig(walker)
    walking.run(0.5)
    return walking


@pytest.fixture
def real(walker):
    holding = WalkerRig(walker, real=True)
    holding.run(0.2)
    return holding


def with_marcher(folder, history):
    """``march`` walks on whatever it is told."""
    path = write_cell(folder)
    (folder / "march.bundle").write_bytes(trot("march", command="[0.3, 0, 0]").data)
    path.write_text(path.read_text().replace('"brisk.bundle"]', '"brisk.bundle", "march.bundle"]'))
    rig = WalkerRig(checked_model(path), history=history)
    rig.run(0.3)
    return rig


def fall(rig):
    rig.put_base(0.2, roll=1.3)
    rig.run(0.04)


def test_it_walks_as_the_task_says_and_is_scored_in_windows_without_a_pause(rig):
    assert rig.run(3.6)[0] == pytest.approx(0.3, abs=0.07)
    status = rig.status
    assert (status.stance, status.safe_state, status.balancing) == ("balance", "balance", "brisk")
    assert (status.velocity_command, status.at_rest, status.heading) == ((0.3, 0, 0), False, None)
    criteria = {"keeps_pace": True, "in_time": True, "no_fall": True}
    assert [(each.criteria, each.interrupted) for each in rig.of(EpisodeEnded)] == [(criteria, False)] * 2
    decisions = rig.of(Decision)
    assert np.diff([each.driven_for for each in decisions]) == pytest.approx(0.02)
    assert {tuple(each.velocity_command) for each in decisions} == {(0.3, 0, 0)}
    assert not rig.of(Break)


def test_an_action_reaches_the_legs_in_the_tick_of_its_observation(rig):
    decision = rig.of(Decision)[-1]
    (sample,) = (each for each in rig.of(Sample) if each.time == decision.sensed)
    (base,) = (each for each in rig.of(BasePose) if each.time == decision.sensed)
    assert decision.time == decision.sensed
    assert sample.command == pytest.approx(rig.world.home + decision.mean)
    assert decision.base == pytest.approx(base.state)


def test_a_stop_is_a_zero_command_to_a_policy_that_goes_on_balancing(rig):
    before = rig.of(Decision)[-1]
    assert rig.ask(Stop()) is None
    rig.run(0.02)
    after = rig.of(Decision)[-1]
    assert after.velocity_command == [0, 0, 0] and after.driven_for == pytest.approx(before.driven_for + 0.02)
    assert not rig.status.at_rest
    rig.run(1.0)
    assert rig.run(2.5) == STILL
    status = rig.status
    assert (status.mode, status.stance, status.at_rest, status.velocity_command) == (
        "stopped",
        "balance",
        True,
        (0, 0, 0),
    )
    assert not rig.of(EpisodeEnded), "standing is not held against the task"
    rig.ask(Reset())
    assert rig.run(0.3) == STILL
    rig.ask(Run())
    assert rig.run(2.1)[0] > 0.2
    assert [each.interrupted for each in rig.of(EpisodeEnded)] == [True]


def test_takeover_steers_only_while_a_jog_is_held_and_within_its_limits(rig):
    rig.ask(TakeOver())
    rig.run(0.05, steering(0.2))
    assert rig.status.velocity_command == (0, 0, 0) and rig.status.jogged is None, "every control is let go first"
    rig.run(0.02, Jog())
    assert rig.status.jogged is None
    rig.run(0.9, steering(left=0.2))
    assert rig.run(0.7, steering(left=0.2))[1] > 0.15
    assert rig.status.jogged and not rig.status.limiting and not rig.status.at_rest
    rig.run(1.3, steering(1.0, 0.3, -0.7))
    assert rig.status.velocity_command == pytest.approx((0.5, 0.15, -0.35))
    assert rig.status.events.limiting == (Code.BASE_SPEED_LIMIT(),)
    rig.run(0.2)
    assert (rig.status.mode, rig.status.velocity_command, rig.status.limiting) == ("teleop", (0, 0, 0), ())
    rig.run(0.9)
    assert (rig.status.mode, rig.reason, rig.status.stance) == ("hold", Code.LINK_LOST, "balance")
    assert rig.run(0.3) == STILL


def test_an_operators_command_builds_up_from_zero_and_drops_at_once(rig):
    rig.ask(TakeOver())
    rig.ask(Jog())
    rig.run(0.5, steering(0.5, -0.3, 0.7))
    assert rig.status.velocity_command == pytest.approx((0.2, -0.12, 0.28))
    rig.run(PERIOD, steering(-0.5, -0.05))
    assert rig.status.velocity_command == pytest.approx((-0.004, -0.05, 0))
    for order in (HandBack(), TakeOver(), Jog()):
        rig.ask(order)
    rig.run(PERIOD, steering(left=-0.3))
    assert rig.status.velocity_command == pytest.approx((0, -0.0024, 0))


@pytest.mark.parametrize(
    "jog",
    [
        Jog("joint", (0.1,) * 6),
        Jog("tool", (0.1,) * 6),
        Jog(velocity=(0.1,) * 3),
        Jog(velocity=(0.1,) * 6, group="arm"),
        Jog(home=True),
        Jog(target=(0, 0, 0)),
    ],
    ids=["joint", "tool", "short", "leg", "home", "target"],
)
def test_a_leg_cannot_be_jogged(rig, jog):
    rig.take_over()
    assert rig.ask(jog) is Code.ONLY_THE_BASE
    assert rig.ask(Jog("joint", group="arm")) is None, "an empty jog is only a heartbeat"
    assert rig.ask(Jog(velocity=(0.1,) * 6)) is None


def test_a_rollback_hands_the_gait_to_the_earlier_version_within_a_tick(rig):
    before = rig.of(Decision)[-1]
    assert rig.ask(RollBack()) is None
    rig.run(PERIOD)
    after = rig.of(Decision)[-1]
    assert after.policy_hash == rig.controller.versions.named("trot").hash != before.policy_hash
    assert after.last_action == before.mean
    assert after.driven_for == pytest.approx(before.driven_for + after.sensed - before.sensed)
    assert rig.run(1.0)[0] > 0.2 and rig.status.balancing == "trot"


def test_a_version_that_is_deployed_to_a_stopped_robot_does_not_drive_before_run(walker):
    rig = WalkerRig(walker, history=("trot",))
    rig.run(0.1)
    rig.ask(Stop())
    assert rig.ask(Deploy("brisk", reason="why")) is None
    rig.run(0.1)
    assert (rig.status.policy, rig.status.balancing) == ("brisk", "trot")
    rig.ask(Reset())
    rig.ask(Run())
    rig.run(PERIOD)
    assert rig.status.balancing == "brisk"
    rig.ask(Stop())
    rig.ask(RollBack())
    rig.run(PERIOD)
    assert rig.status.balancing == "trot"


def test_the_speed_override_lowers_the_command_and_not_the_rate_of_steps(rig):
    rig.ask(SetSpeed(0.5))
    rig.run(0.1)
    assert rig.status.velocity_command == pytest.approx((0.15, 0, 0))
    assert np.diff([each.driven_for for each in rig.of(Decision)]) == pytest.approx(0.02)


def test_a_stop_after_the_cycle_stands_at_the_end_of_the_window(rig):
    rig.ask(StopAfterCycle())
    rig.run(1.7)
    assert (rig.reason, rig.status.stance, len(rig.of(EpisodeEnded))) == (Code.CYCLE_ENDED, "balance", 1)


def test_a_failed_policy_is_replaced_at_once_and_with_none_left_the_robot_goes_limp(rig):
    rig.break_policy("brisk")
    rig.run(0.02)
    status = rig.status
    assert (status.mode, rig.reason, status.policy, status.balancing) == ("hold", Code.POLICY_RAISED, "brisk", "trot")
    assert rig.of(Decision)[-1].velocity_command == [0, 0, 0] and rig.of(Decision)[-1].time > rig.world.time - 0.025
    rig.run(0.5)
    rig.break_policy("trot")
    rig.run(1.5)
    assert (rig.status.stance, rig.status.safe_state, rig.status.balancing) == ("damp", "damp", "")
    assert rig.base[2] < 0.15
    assert rig.ask(TakeOver()) is Code.CANNOT_BE_STEERED


def test_run_gives_a_failed_policy_another_try(rig):
    brisk = rig.controller.versions.named("brisk")
    sound = brisk.act
    rig.break_policy("brisk")
    rig.run(0.02)
    brisk.act = sound
    rig.ask(Run())
    rig.run(0.1)
    rig.ask(Stop())
    rig.run(0.1)
    assert rig.status.balancing == "brisk"


@pytest.mark.parametrize(("broken", "active"), [("brisk", "trot"), ("trot", "brisk")])
def test_only_its_own_failure_rolls_a_version_on_probation_back(walker, broken, active):
    rig = WalkerRig(walker, history=("trot",))
    rig.run(0.1)
    rig.ask(Stop())
    rig.ask(Deploy("brisk", reason="why"))
    rig.ask(Reset())
    if broken == "brisk":
        rig.ask(Run())
    rig.break_policy(broken)
    rig.run(0.1)
    assert (rig.status.policy, rig.status.balancing) == (active, active)


def test_stop_makes_a_robot_limp_whose_only_policy_cannot_stand_and_says_so_before(tmp_path):
    rig = with_marcher(tmp_path, ("march",))
    assert (rig.status.stance, rig.status.safe_state) == ("balance", "damp")
    assert rig.ask(TakeOver()) is Code.CANNOT_BE_STEERED
    rig.ask(Stop())
    rig.run(PERIOD)
    assert (rig.status.stance, rig.reason) == ("damp", Code.STOPPED_BY)
    assert rig.ask(TakeOver()) is Code.IS_STOPPED


@pytest.mark.parametrize("history", [("trot", "march"), ("march", "trot")], ids="-".join)
def test_another_version_stands_in_for_one_that_cannot_stand_even_after_a_rollback(tmp_path, history):
    rig = with_marcher(tmp_path, history)
    assert rig.status.safe_state == "balance"
    rig.ask(Stop())
    rig.run(0.1)
    if history[-1] == "trot":
        rig.ask(RollBack())
    rig.run(0.1)
    assert (rig.status.policy, rig.status.stance, rig.status.balancing) == ("march", "balance", "trot")


def test_a_served_policy_never_drives_a_walker(rig):
    served = RemotePolicy.__new__(RemotePolicy)
    served.__dict__.update(manifest=trot("served").manifest, hash="", instruction="")
    rig.controller.versions.add(served)
    rig.controller.versions.history.append("served")
    rig.controller.tick(rig.world.time)
    status = rig.controller.status(0.0, {})
    assert (status.events.reason.code, status.balancing) == (Code.SERVER_CANNOT_BALANCE, "brisk")


def test_without_a_policy_it_has_nothing_to_balance_it(walker):
    rig = WalkerRig(walker, history=())
    rig.run(0.1)
    assert (rig.reason, rig.status.stance, rig.status.safe_state) == (Code.NO_POLICY, "hold", "hold")
    assert rig.ask(Run()) is Code.NO_POLICY


def test_a_fall_latches_makes_it_limp_fails_the_window_and_raises_an_alarm(rig):
    fall(rig)
    status = rig.status
    assert (status.mode, rig.reason, status.stance, status.balancing) == ("stopped", Code.FALLEN, "damp", "")
    assert [each.cause for each in status.unacknowledged] == ["fall"]
    (episode,) = rig.of(EpisodeEnded)
    assert episode.counts and episode.criteria == {"keeps_pace": True, "in_time": True, "no_fall": False}
    decided = len(rig.of(Decision))
    rig.run(2.0)
    assert len(rig.of(Decision)) == decided and rig.base[2] > 0, "it lies on the floor, and not under it"
    assert np.abs(rig.of(Sample)[-1].effort).max() < 1.5
    assert rig.of(Sample)[-1].command == pytest.approx(rig.of(Sample)[-1].position, abs=0.02)

    rig.ask(Reset())
    assert rig.ask(Run()) is Code.ALARM_UNACKNOWLEDGED
    rig.run(0.1)
    assert rig.status.stance == "damp" and not rig.of(Break)
    rig.ask(Acknowledge((status.unacknowledged[0].id,)))
    assert rig.ask(Run()) is None
    assert len(rig.of(Break)) == 1 and rig.of(Decision)[-1].driven_for > 0
    assert rig.run(1.0)[0] > 0.2 and rig.of(Decision)[decided].driven_for == 0


@pytest.mark.parametrize("how", ["sinking", "dropping"])
def test_going_down_upright_is_a_fall_too_even_while_stopped(rig, how):
    rig.ask(Stop())
    rig.run(0.1)
    if how == "sinking":
        rig.world.apply(Conditions(gravity=20.0))
    else:
        rig.put_base(5.0)
    rig.run(0.5)
    assert rig.status.stance == "damp"
    assert [each.alarm.cause for each in rig.of(AuditEntry) if each.alarm] == ["fall"]


def test_the_operator_can_make_it_limp_and_that_is_no_fall(rig):
    rig.ask(Stop())
    rig.ask(Stop(damp=True))
    rig.run(1.0)
    assert (rig.status.stance, rig.status.unacknowledged) == ("damp", ()) and rig.base[2] < 0.15
    assert "Go limp" in [each.what for each in rig.of(AuditEntry)]


def test_the_record_says_who_stopped_it_and_made_it_limp(real):
    real.ask(Stop(damp=True))
    real.run(PERIOD)
    stop, limp = real.of(AuditEntry)[-2:]
    assert (stop.who, limp.who, limp.kind, limp.what, limp.why) == ("ana", "ana", "intervention", "Go limp", "")


def test_a_task_with_resets_stands_between_its_episodes(tmp_path):
    rig = WalkerRig(small_walker(tmp_path, TASK.replace('"none"', '"operator"').replace("2.0", "0.5")))
    rig.run(0.7)
    assert (rig.reason, rig.status.stance, rig.status.velocity_command) == (Code.AWAITING_RESET, "balance", (0, 0, 0))
    rig.ask(Run())
    rig.run(PERIOD)
    assert rig.status.velocity_command == (0, 0, 0) and len(rig.of(Break)) == 2
    rig.ask(StopAfterCycle())
    rig.run(0.1)
    assert rig.reason is Code.CYCLE_ENDED


def test_a_command_that_is_no_number_holds(tmp_path):
    task = 'time_budget = 2.0\nreset = "none"\ncommand = "[(0.2 - time) ** 0.5, 0, 0]"'
    rig = WalkerRig(small_walker(tmp_path, task))
    rig.run(0.3)
    assert (rig.reason, rig.status.stance) == (Code.COMMAND_NOT_A_NUMBER, "balance")


def test_a_walker_stops_short_of_a_keep_out_zone(tmp_path):
    zone = 'safety.keep_out = [{ name = "pit", low = [1.0, -3, 0], high = [2.0, 3, 1] }]'
    rig = WalkerRig(small_walker(tmp_path, more=zone))
    rig.take_over()
    rig.run(4.0, steering(0.4))
    assert 0.2 < rig.base[0] < 0.78 and rig.status.events.limiting == (Code.NEAR_KEEP_OUT_ZONE("pit"),)
    assert rig.run(1.0, steering(-0.2))[0] < -0.1


def test_a_real_walker_holds_until_run_and_then_gets_the_models_gains(real):
    status = real.status
    assert (status.mode, status.stance, status.safe_state) == ("hold", "hold", "hold") and not real.of(Decision)
    assert real.ask(Run()) is None
    assert real.run(1.0)[0] > 0.2
    sent = real.driver.sent[-1]
    assert (set(sent.stiffness), set(sent.damping), set(sent.velocity)) == ({40}, {0.5}, {0})


def test_a_real_walker_gets_up_slowly_and_only_if_it_is_upright(real):
    real.ask(Stop(damp=True))
    real.run(4.0)
    assert set(real.driver.sent[-1].stiffness) == {0} and real.driver.sent[-1].damping == pytest.approx(3.2)
    real.ask(Reset())
    assert real.status.at_rest
    real.driver.changes["base"] = np.array([0, 0, 0, np.cos(0.3), np.sin(0.3), *[0] * 8])
    real.run(PERIOD)
    assert real.ask(Run()) is real.ask(TakeOver()) is Code.NOT_UPRIGHT
    real.driver.changes.clear()
    real.run(PERIOD)
    assert real.ask(Run()) is None
    real.driver.sent.clear()
    real.run(0.2)
    assert (real.status.stance, real.status.safe_state, real.status.at_rest) == ("rise", "damp", False)
    real.run(3.0, until=lambda: real.status.stance == "balance")
    steps = np.abs(np.diff([each.position for each in real.driver.sent], axis=0)).max(axis=1)
    assert steps.max() == pytest.approx(0.8 * PERIOD) and real.driver.sent[-1].position == pytest.approx(
        real.world.home, abs=0.01
    )
    assert real.run(1.0)[0] > 0.2 and not real.of(Break)


@pytest.mark.parametrize("mishap", ["stop", "topple", "shutdown"])
def test_getting_up_ends_limp_if_it_is_cut_short(real, mishap):
    real.ask(Stop(damp=True))
    real.run(2.0)
    real.ask(Reset())
    real.ask(Run())
    real.run(0.1)
    if mishap == "shutdown":
        real.agent.close()
    else:
        real.ask(Stop()) if mishap == "stop" else real.put_base(0.2, roll=1.3)
        real.run(0.03)
    assert real.status.stance == "damp" and set(real.driver.sent[-1].stiffness) == {0}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [({"base": None}, Code.NO_BASE_READING), ({"position": np.full(12, np.nan)}, Code.NO_JOINT_READING)],
    ids=["base", "joints"],
)
def test_a_real_walker_goes_limp_without_its_readings(real, changes, reason):
    real.ask(Run())
    real.run(0.2)
    real.driver.changes |= changes
    real.run(0.2)
    assert (real.reason, real.status.stance) == (reason, "damp")
    if "base" in changes:
        real.ask(Reset())
        assert real.ask(Run()) is reason


def test_the_cells_own_stop_does_not_cut_off_the_legs(real):
    real.ask(Run())
    real.run(0.3)
    real.driver.changes["blocked"] = "the door is open"
    real.run(0.8)
    assert (real.status.mode, real.status.stance) == ("stopped", "balance") and real.run(0.2) == STILL


def test_once_the_robot_has_taken_no_commands_nothing_balances_it_before_run(real):
    real.ask(Run())
    real.run(0.2)
    real.driver.changes["writable"] = False
    real.run(0.05)
    real.driver.changes.clear()
    decided = len(real.of(Decision))
    real.run(0.3)
    assert (real.status.mode, real.status.stance, real.status.balancing) == ("hold", "hold", "")
    assert len(real.of(Decision)) == decided


def test_a_calibration_is_not_loaded_while_a_real_walker_balances(real, rig):
    real.run(0.5)
    assert real.ask(Calibrate()) is Code.NO_EARLIER_CALIBRATION
    for each in (real, rig):
        each.ask(Run())
        each.run(0.1)
        each.ask(Stop())
        each.run(1.5)
    assert real.ask(Calibrate()) is Code.MUST_KEEP_BALANCE
    assert rig.ask(Calibrate()) is Code.NO_EARLIER_CALIBRATION


def test_an_agent_that_shuts_down_leaves_the_legs_limp_unless_it_never_drove_them(walker, real):
    real.agent.close()
    assert set(real.driver.sent[-1].stiffness) == {40}
    driven = WalkerRig(walker, real=True)
    driven.run(0.2)
    driven.ask(Run())
    driven.run(0.1)
    driven.agent.close()
    assert set(driven.driver.sent[-1].stiffness) == {0}


ARM = """
<body name="mast" pos="0 0 0.04"><joint name="swing" axis="0 0 1" range="-3 3"/>
  <geom type="capsule" size="0.01" fromto="0 0 0 0.1 0 0.05" mass="0.1"/><site name="hand" pos="0.1 0 0.05"/>
  <body pos="0.1 0 0.05"><joint name="jaw" range="0 1"/><geom size="0.01" mass="0.01"/></body>
</body>"""
ARM_SERVOS = '<position joint="swing" kp="20" kv="0.5"/><position joint="jaw" kp="5"/>'


def with_arm(folder, state, action):
    """Its policies also swing the arm, which has this safe state."""
    path = write_cell(folder, more=f'safety.base.safe_states.mast = "{state}"', mjcf=scene(ARM, ARM_SERVOS))
    for name in ("trot", "brisk"):
        (folder / f"{name}.bundle").write_bytes(trot(name, more=action).data)
    return WalkerRig(checked_model(path), real=True)


@pytest.mark.parametrize("state", ["hold", "damp"])
@pytest.mark.parametrize("kind", ["position", "velocity"])
def test_an_arm_on_a_walker_keeps_to_the_safety_filter_and_has_its_own_safe_state(tmp_path, state, kind):
    rig = with_arm(tmp_path, state, {"type": kind, "joints": "swing", "offset": 2.5})
    swing, jaw = (rig.world.arm.joints.index(name) for name in ("swing", "jaw"))
    rig.run(0.2)
    rig.ask(Run())
    assert rig.run(0.8)[0] > 0.15
    speeds = np.diff([each.position[swing] for each in rig.driver.sent]) / PERIOD
    assert 0.9 < max(speeds) <= 1.001 and rig.driver.sent[-1].stiffness[swing] == 20
    rig.ask(Stop())
    rig.run(0.8)
    before = rig.driver.sent[-1]
    assert rig.run(0.2) == STILL
    sent = rig.driver.sent[-1]
    assert sent.position[swing] == pytest.approx(before.position[swing], abs=0.01) and sent.position[swing] < 1.2
    assert (sent.stiffness == 0).nonzero()[0].tolist() == ([swing] if state == "damp" else [])
    rig.ask(Reset())
    rig.ask(Run())
    rig.run(0.4)
    assert rig.status.mode == "policy" and rig.driver.sent[-1].position[swing] > sent.position[swing] + 0.2
    fall(rig)
    assert rig.driver.sent[-1].stiffness.nonzero()[0].tolist() == [jaw], "a gripper keeps hold"


def test_an_arm_on_a_walker_that_does_not_follow_holds_while_the_legs_balance(tmp_path):
    rig = with_arm(tmp_path, "hold", {"type": "position", "joints": "swing", "offset": 2.5})
    rig.world.arm.model.jnt_range[rig.world.arm.model.joint("swing").id] = -0.01, 0.01
    rig.run(0.2)
    rig.ask(Run())
    rig.run(1.3)
    assert (rig.reason, rig.status.stance) == (Code.NOT_FOLLOWING, "balance")


def test_handing_back_goes_on_with_the_task(rig):
    rig.take_over()
    assert rig.ask(HandBack()) is None
    rig.run(0.03)
    assert rig.status.velocity_command == (0.3, 0, 0)
