"""What a shadow finds, on the real agent."""

import threading
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from msgspec.structs import replace
from perfect_cell import PerfectCell, with_task
from picture_policies import push, push_policy
from PIL import Image
from pretend_cell import with_cell
from small_walker import small_walker, trot
from staged_cells import PAN, linear, releasing, renamed, shadow_orders, taskless
from walker_rig import WalkerRig

from twindeck.comms.events import Code
from twindeck.comms.messages import Decision
from twindeck.comms.requests import Deploy, Promote, Reset, RollBack, Run, SetSpeed, StartShadow, Stop
from twindeck.comms.staged_release import MOST_DEPARTURES, Departure, ShadowEvidence
from twindeck.twin.agent.exceptions import DrivingFault
from twindeck.twin.agent.release import shadow_run
from twindeck.twin.agent.release.departures import DepartureMeter, with_window
from twindeck.twin.agent.release.shadow_run import TimedInference
from twindeck.twin.agent.remote.remote_policy import RemotePolicy
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Policies

WINDOW = shadow_run.WINDOW_SECONDS


def shadowed(folder, candidate, incumbent=None, seconds=1.3, orders=(), **options):
    cell = PerfectCell(taskless(folder, incumbent), **options).must(*orders, Run())
    cell.run(0.13)
    cell.must(*shadow_orders(candidate)).run(seconds)
    return cell


SAME_MOTION = {
    "itself": linear("new"),
    "another rate": linear("new", rate=7),
    "a chunk": linear("new", bias=[0.2] * 8, horizon=4),
    "a history": linear("new", bias=[0], weights=[[-4], [4]], history=2),
    "increments": linear("new", "position_increment", [0.004], rate=50),
    "positions": linear("new", "position", [0.01], [[1]], [f"joint_position({PAN})"]),
}


@pytest.mark.parametrize("kind", SAME_MOTION)
def test_another_kind_of_policy_that_moves_alike_does_not_act_otherwise(tmp_path, kind):
    shadow = shadowed(tmp_path, SAME_MOTION[kind]).status.staged.shadow
    assert shadow.seconds == pytest.approx(4.5 * WINDOW, abs=0.13)
    assert (shadow.differing, shadow.departures) == (0, ())
    assert shadow.largest_distance < (1e-9 if kind == "itself" else 0.006)


@pytest.mark.parametrize(("period", "speed"), [(0.01, 1.0), (0.002, 1.0), (0.01, 0.5)])
@pytest.mark.parametrize("kind", ["velocity", "position_increment"])
def test_it_says_how_far_the_command_would_have_drifted_in_a_window(tmp_path, kind, period, speed):
    candidate = linear("new", kind, [0.0])
    cell = shadowed(tmp_path, candidate, linear("old", bias=[0.4]), orders=[SetSpeed(speed)], period=period)
    shadow = cell.status.staged.shadow
    (departure,) = shadow.departures
    assert shadow.differing == shadow.seconds > 0
    assert (departure.joint, departure.unit) == (PAN, "rad")
    assert departure.gap == pytest.approx(-0.4 * speed * WINDOW, abs=0.02)
    reach = np.linalg.norm((cell.tool - [0, 0.8, 0])[:2])
    assert departure.distance == pytest.approx(-departure.gap * reach, rel=0.01)
    assert shadow.mean_distance == pytest.approx(shadow.largest_distance, rel=0.2)


@pytest.mark.parametrize(("period", "speed"), [(0.002, 1.0), (0.01, 0.5)])
def test_it_takes_up_the_incumbents_clock_and_pace_each_time_that_drives(tmp_path, period, speed):
    new, old = (linear(name, weights=[[0.5]]) for name in ("new", "old"))
    cell = shadowed(tmp_path, new, old, 0.6, [SetSpeed(speed)], period=period)
    cell.must(Stop(), Reset()).run(0.3)
    cell.must(Run()).run(0.6)
    shadow = cell.status.staged.shadow
    assert 0.9 < shadow.seconds < 1.2 and shadow.largest_distance < 1e-6 and shadow.slowest_answer == 0


def test_it_says_when_and_for_how_long(tmp_path):
    late = linear("new", weights=[[-0.5]], inputs=["clip(100 * (time - 1.4), 0, 1)"])
    shadow = shadowed(tmp_path, late, seconds=1.8).status.staged.shadow
    assert (shadow.seconds, shadow.differing) == pytest.approx((7 * WINDOW, 2 * WINDOW))
    assert 1.5 < shadow.departures[0].wall < 1.95


def test_a_shadow_changes_no_command_and_no_decision(tmp_path):
    alone = PerfectCell(taskless(tmp_path)).must(Run())
    alone.run(1.43)
    for candidate in (linear("new", bias=[-9]), linear("new", "position", [1], joints="left_gripper")):
        cell = shadowed(tmp_path, candidate)
        assert cell.status.staged.shadow.differing > 0
        assert np.array_equal(cell.robot.written, alone.robot.written)
        assert cell.of(Decision) == alone.of(Decision)


def test_a_candidate_with_the_same_actions_is_told_the_action_that_was_applied(tmp_path):
    repeats = {"bias": [0], "weights": [[1]], "inputs": ["last_action"]}
    assert shadowed(tmp_path, linear("new", **repeats)).status.staged.shadow.largest_distance < 1e-6
    turning = linear("old", weights=[[0.5]])
    assert shadowed(tmp_path, linear("new", **repeats), turning).status.staged.shadow.differing == 0
    other = linear("new", actions=[{"type": "velocity", "joints": PAN, "clip": 9}], **repeats)
    assert shadowed(tmp_path, other).status.staged.shadow.differing > 0


def test_only_the_policys_own_driving_is_compared(tmp_path):
    cell = shadowed(tmp_path, linear("new", bias=[0]), seconds=0.6)
    cell.must(Stop()).run(0.5)
    assert cell.status.staged.shadow.seconds == pytest.approx(2 * WINDOW)


@pytest.mark.parametrize(
    ("inputs", "code"), [(["1e7 * clip(time - 0.5, 0, 1)"], Code.POLICY_NOT_A_NUMBER), (["time"], Code.POLICY_RAISED)]
)
def test_nonsense_or_an_error_fails_the_candidate_and_the_robot_drives_on(tmp_path, inputs, code):
    cell = shadowed(tmp_path, linear("new", weights=[[1]], inputs=inputs), seconds=0.1)
    if code is Code.POLICY_RAISED:
        cell.agent.controller.versions.named("new").act = lambda inputs, memory: 1 / 0
    cell.run(0.6)
    status = cell.status
    assert (status.staged.stage, status.staged.ended_in, status.staged.why.code) == ("failed", "shadow", code)
    assert (status.mode, status.policy, status.events.release.code) == ("policy", "old", Code.SHADOW_FAILED)
    assert cell.agent.controller.on_plan is None
    assert cell.record[-1][1:3] == ("release", "The release of new failed")
    assert "not in shadow" in cell.ask(Promote(Deploy("new", "please", status.staged.hash)))


def test_observations_that_were_dropped_are_counted_and_not_compared(tmp_path):
    cell = shadowed(tmp_path, linear("new"), seconds=0.6)
    shadow = cell.agent._staging._shadow
    shadow.follow, follow = (lambda seen: None), shadow.follow
    cell.run(1.0)
    shadow.follow = follow
    cell.run(0.6)
    evidence = cell.status.staged.shadow
    assert evidence.missed == pytest.approx(1.0) and evidence.differing == 0 and 1.0 <= evidence.seconds < 1.2


def pushing(policy):
    return PerfectCell(releasing(push()).using(None), position=push().cell.task.home, policy=policy, simulated=True)


def run_with_pictures(cell, seconds):
    runner, grey = cell.agent.controller.runner, Image.new("RGB", (320, 240), "grey")
    cell.run(seconds, until=lambda: setattr(runner, "pictures", {"front": (cell.now, grey)}))


def test_pictures_that_the_candidate_lacks_are_told_and_not_held_against_it():
    cell = pushing("push-v2").must(StartShadow(Deploy("push-cam", "a trial")))
    cell.run(0.6)
    staged = cell.status.staged
    assert (staged.stage, staged.shadow.seconds, staged.shadow.hindrance.code) == ("shadow", 0, Code.NO_PICTURE)
    run_with_pictures(cell, 0.7)
    assert cell.status.staged.shadow.seconds > 0 and cell.status.staged.shadow.hindrance is None


def test_a_candidate_that_needs_objects_waits_for_them_where_the_incumbent_does_not():
    cell = pushing("push-cam").must(*shadow_orders(renamed(push_policy("push-v2"), "new")))
    run_with_pictures(cell, 0.5)
    cell.robot.seeing = False
    run_with_pictures(cell, 0.45)
    assert cell.status.staged.shadow.hindrance is None
    run_with_pictures(cell, 0.1)
    assert (cell.mode, cell.status.staged.shadow.hindrance) == ("policy", Code.OBJECTS_NOT_SEEN())
    compared = cell.status.staged.shadow.seconds
    run_with_pictures(cell, 0.3)
    cell.robot.seeing = True
    run_with_pictures(cell, 0.1)
    assert cell.status.staged.shadow.seconds == compared, "the time without them is no evidence"


@pytest.mark.parametrize(("rate", "differs"), [(3.0, False), (1.5, True)])
def test_a_walkers_shadow_joins_its_gait_and_no_stage_slows_it(tmp_path, rate, differs):
    rig = WalkerRig(releasing(small_walker(tmp_path), 0.7))
    rig.run(0.37)
    upload, start = shadow_orders(trot("new", rate))
    assert rig.ask(upload) is rig.ask(start) is None
    rig.run(1.4)
    shadow = rig.status.staged.shadow
    assert shadow.differing == shadow.seconds if differs else shadow.largest_distance < 1e-6
    assert rig.ask(Promote(start.deploy)) is rig.ask(Stop()) is None
    rig.run(0.05)
    status = rig.status
    assert (status.staged.stage, status.staged.not_slowed.code) == ("probation", Code.WALKER_NEEDS_PACE)
    assert (status.speed, status.mode) == (1, "stopped")


def test_a_walkers_shadow_is_told_the_velocity_that_the_incumbent_is(tmp_path):
    rig = WalkerRig(releasing(small_walker(tmp_path)))
    for order in (SetSpeed(0.5), *shadow_orders(trot("new", 3.0))):
        assert rig.ask(order) is None
    rig.run(0.7)
    assert rig.status.staged.shadow.seconds > 0 and rig.status.staged.shadow.largest_distance < 1e-6


def test_a_server_is_never_put_in_a_walkers_shadow(tmp_path):
    rig = WalkerRig(small_walker(tmp_path))
    rig.controller.versions.add(Mock(RemotePolicy, manifest=trot("far").manifest, hash="far"))
    assert rig.ask(StartShadow(Deploy("far", "a trial"))) is Code.SERVER_CANNOT_BALANCE


def test_a_shadow_that_ends_lets_go_of_its_policy(tmp_path):
    cell = shadowed(tmp_path, linear("new"), seconds=0.1)
    shadow = cell.agent._staging._shadow
    shadow._inference.close = Mock()
    assert shadow._runner.state is not None
    cell.must(RollBack())
    assert shadow._runner.state is None and shadow._inference.close.called


def test_a_copy_on_wheels_does_not_act_otherwise():
    rig = WalkerRig(releasing(Model.load("station")))
    rig.run(0.5)
    for order in shadow_orders(renamed(rig.controller.versions.active, "new")):
        assert rig.ask(order) is None
    assert np.abs(rig.run(0.8)).max() > 0.05
    assert rig.status.staged.shadow.seconds > 0 and rig.status.staged.shadow.largest_distance < 0.002


@pytest.mark.parametrize("command", ["", "[0.3, 0, 0]"], ids=["by the policy", "by the task"])
def test_a_copy_joins_a_base_that_rolls_without_a_departure(tmp_path, command):
    actions = [{"type": "velocity", "joints": "elbow"} if command else {"type": "base_velocity", "axes": ["x"]}]
    (path := tmp_path / "old.bundle").write_bytes(linear("old", bias=[0.0 if command else 0.3], actions=actions).data)
    station = with_cell(Model.load("station"), policies=Policies(bundles=(str(path),)))
    rig = WalkerRig(releasing(with_task(station, command=command)))
    rig.run(0.7)
    for order in shadow_orders(renamed(rig.controller.versions.active, "new")):
        assert rig.ask(order) is None
    assert rig.run(0.6)[0] > 0.1
    assert rig.status.staged.shadow.seconds > 0 and rig.status.staged.shadow.largest_distance < 0.002


def test_wheels_count_by_the_way_of_the_base_and_a_gripper_by_its_travel():
    arm = Model.load("station").arm
    meter, (gripper, *_) = DepartureMeter(arm), arm.grippers
    rolled, opened = arm.rest.copy(), arm.rest.copy()
    rolled[arm.wheels.joints] += arm.wheels.rolling @ [0.1, 0, 0]
    assert meter.between(rolled, arm.rest, 7.0).distance == pytest.approx(0.1)
    opened[gripper] += 0.75 * (arm.opened - arm.shut)[gripper]
    found = meter.between(opened, arm.rest, 7.0)
    assert (found.wall, found.joint, found.unit) == (7.0, arm.joints[gripper], "travel")
    assert (found.gap, found.size) == pytest.approx((0.75, 1.5))


def test_a_joint_departs_by_three_degrees_though_its_tool_stays(demo):
    turned = demo.arm.rest.copy()
    turned[5] += np.radians(3)
    assert DepartureMeter(demo.arm).between(turned, demo.arm.rest, 0.0).size == pytest.approx(1)


def test_the_largest_departures_are_kept_and_one_for_each_moment():
    evidence, base = ShadowEvidence(), Departure(0, 0, 0.01, "j", 0, "rad")
    for wall, size in [(0, 0.99), (10, 30), (11.9, 31), (13.9, 1), *((20 + 2 * n, 2 + n) for n in range(7))]:
        evidence = with_window(evidence, 0.25, replace(base, wall=wall, size=size))
    assert [each.size for each in evidence.departures] == [31, 8, 7, 6, 5, 4, 3, 2][:MOST_DEPARTURES]
    assert (evidence.seconds, evidence.differing, evidence.mean_distance) == pytest.approx((2.75, 2.5, 0.01))


class Clock:
    now = 0.0

    def __call__(self):
        return self.now

    def taking(self, seconds, result=lambda: "answer"):
        self.now += seconds
        return result()


def test_an_answer_comes_after_as_much_of_the_robots_time_as_it_took():
    inference = TimedInference(clock := Clock(), 0.01, 1.0)
    inference.advance(5.0)
    assert inference.run(None, lambda: clock.taking(0.005)).result(0) == "answer"
    answer = inference.run(None, lambda: clock.taking(0.21, lambda: 1 / 0))
    inference.advance(5.19)
    assert not answer.done()
    inference.advance(5.21)
    assert isinstance(answer.exception(0), ZeroDivisionError) and inference.slowest == pytest.approx(0.21)
    inference.close()


def test_an_answer_is_awaited_for_as_long_as_one_that_drove_would_be(monkeypatch):
    monkeypatch.setattr(shadow_run.time, "process_time", clock := Clock())
    monkeypatch.setattr(shadow_run, "_POLL_SECONDS", 0.001)
    clock.now, candidate = 100.0, linear("new")
    inference = shadow_run._timed_inference(candidate, 1.0)

    def answer(seconds):
        return inference.run(candidate, lambda: clock.taking(seconds, lambda: threading.Event().wait(0.05)))

    assert answer(0.29).done()
    with pytest.raises(DrivingFault, match="no answer for 300 ms"):
        answer(0.31)


@pytest.mark.parametrize("busy", [True, False])
def test_an_answer_that_hangs_is_cut_short(monkeypatch, busy):
    if not busy:
        monkeypatch.setattr(shadow_run, "_LONGEST_WAIT", 0.0)
    inference, cut = TimedInference(clock := Clock(), 0.0, 1.0), threading.Event()
    with pytest.raises(DrivingFault, match=f"no answer for {1000 * busy} ms"):
        inference.run(SimpleNamespace(interrupt=cut.set), lambda: clock.taking(2.0 if busy else 0.0, cut.wait))
    assert cut.is_set()


@pytest.mark.parametrize(("seconds", "code"), [(0.03, None), (0.12, Code.POLICY_TOO_SLOW)])
def test_a_candidate_is_judged_by_the_time_that_its_answers_take(tmp_path, monkeypatch, seconds, code):
    cell = shadowed(tmp_path, linear("new"), seconds=0.01)
    staging, candidate = cell.agent._staging, cell.agent.controller.versions.named("new")
    monkeypatch.setattr(shadow_run.time, "process_time", clock := Clock())
    candidate.act = lambda *given, act=candidate.act: clock.taking(seconds, lambda: act(*given))
    staging._shadow.__init__(staging._shadow._setup, cell.model.stock, candidate, ShadowEvidence(), timed=True)
    cell.run(3)
    staged = cell.status.staged
    cell.agent.close()
    assert (staged.why and staged.why.code, staged.shadow.slowest_answer) == (code, pytest.approx(seconds))
