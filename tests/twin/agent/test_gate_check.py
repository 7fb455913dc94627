"""What the robot itself asks of a pass."""

import dataclasses
import gc
import queue
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from twindeck.comms import wire
from twindeck.comms.requests import MOST_SCENARIOS, Deploy, GatePass, Request
from twindeck.twin.agent import gate_check
from twindeck.twin.agent.gate_check import RobotScenarios, settings_of
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.policy_loader import PolicyLoader
from twindeck.twin.agent.versions import NoPolicy
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.cell import Limits
from twindeck.twin.world.default_scenarios import default_scenarios
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_files import add_scenario

DEFAULTS = default_scenarios(Model.load("demo"))
CASE = Scenario("late night", "incident", required=0.8, cell="Demo cell")


def hashes(*scenarios):
    return {each.name: each.hash for each in (*DEFAULTS, *scenarios)}


def with_cell(model, **changes):
    return dataclasses.replace(model, cell=replace(model.cell, **changes))


@pytest.fixture
def robot(demo, bundles):
    """It runs v2, and ``passed`` is a sound pass of v3."""
    loader = PolicyLoader(Journal(), bundles, demo.stock, demo.cell.task, threaded=False)
    settings = settings_of(demo.cell, demo.calibration.hash)
    passed = GatePass("id", bundles[1].hash, next(iter(demo.assets)), bundles[2].hash, settings, hashes(), 40, 40)

    def refusal(order=Deploy("v3"), model=demo, active=bundles[1], gate=passed, **changes):  # noqa: B008
        try:
            loader.check_gate(replace(order, gate=gate and replace(gate, **changes)), active, model)
        except InputError as error:
            return str(error)
        return ""

    return SimpleNamespace(refusal=refusal, loader=loader, passed=passed)


def test_a_pass_is_for_this_candidate_against_the_active_version(robot, bundles):
    assert robot.refusal() == robot.refusal(Deploy("V3")) == robot.refusal(Deploy("new", hash=bundles[2].hash)) == ""
    assert robot.refusal(Deploy("v3", "a trial"), gate=None) == ""
    ungated = "v3 has not passed the gate against v2: gate it, or override with a reason"
    assert robot.refusal(gate=None) == robot.refusal(Deploy("v3", "  "), gate=None) == ungated
    assert robot.refusal(against=bundles[0].hash) == ungated
    assert "against none" in robot.refusal(active=NoPolicy(), against="")
    assert "does not name v1" in robot.refusal(Deploy("v1"))
    assert "does not name v3" in robot.refusal(Deploy("v3", hash=bundles[0].hash))
    assert "does not name server" in robot.refusal(Deploy("server"), candidate="")
    assert "does not name v3" in robot.refusal(gate=GatePass("id", robot.passed.against, robot.passed.model))


def test_a_refusal_says_which_binding_differs(robot, demo):
    cell = demo.cell
    changed = {
        "task": with_cell(demo, task=replace(cell.task, time_budget=5.0)),
        "set of safety limits": with_cell(demo, safety=replace(cell.safety, tool_speed=0.9)),
        "calibration": dataclasses.replace(demo, calibration=replace(demo.calibration, notes=("newer",))),
        "command delay or feed-forward": with_cell(demo, robot=replace(cell.robot, delay=0.2)),
    }
    for what, model in changed.items():
        assert robot.refusal(model=model).startswith(f"v3 passed the gate with another {what} than the robot has now")
    assert "feed-forward" in robot.refusal(
        model=with_cell(demo, robot=replace(cell.robot, feed_forward=not cell.robot.feed_forward))
    )
    assert "another calibration than" in robot.refusal(model=demo.using(None))
    assert robot.refusal(model=demo.using(None), settings=settings_of(cell, "")) == ""
    assert "with another model than" in robot.refusal(gate=replace(robot.passed, model="other"))
    assert "with another model and another task and" in robot.refusal(gate=replace(robot.passed, model=""), settings={})
    assert robot.refusal(model=with_cell(demo, name="Its twin", cameras=())) == ""


def test_the_floor_is_the_robots_own(robot, demo):
    assert robot.refusal(successes=36) == robot.refusal(successes=20, trials=20) == ""
    assert "succeeded in 35 of 40 nominal trials, and the robot needs 90% of 20 or more" in robot.refusal(successes=35)
    for successes, trials in ((0, 40), (0, 0), (19, 19), (41, 40)):
        assert "the robot needs 90%" in robot.refusal(successes=successes, trials=trials)
    assert "needs 97.5%" in robot.refusal(model=with_cell(demo, limits=Limits(success_rate=0.975)), successes=38)
    assert robot.refusal(model=with_cell(demo, limits=Limits(success_rate=0.5)), successes=20) == ""
    without_a_limit = {"model": demo.using(None), "settings": settings_of(demo.cell, "")}
    assert "needs 90%" in robot.refusal(**without_a_limit, successes=35)


def test_a_pass_must_have_run_each_scenario_on_the_robots_computer_as_it_is_now(robot, home):
    assert "added or changed: nominal" in robot.refusal(scenarios=hashes() | {"nominal": "other"})
    add_scenario(replace(CASE, name="elsewhere", cell="Another cell"))
    assert robot.refusal() == ""
    add_scenario(replace(CASE, name="same model", cell="Its old name", model=robot.passed.model))
    assert "added or changed: same model:" in robot.refusal()
    (home / "scenarios/same-model.toml").unlink()
    path = add_scenario(CASE)
    assert "added or changed: late night" in robot.refusal()
    assert "added or changed: late night" in robot.refusal(scenarios=hashes(replace(CASE, required=0.1)))
    assert robot.refusal(scenarios=hashes(CASE)) == ""
    path.write_text("")
    assert f"on the robot, a scenario file is damaged, so mend or remove it: {path}" in robot.refusal()
    assert robot.refusal(Deploy("v3", "a trial")) == ""


def test_the_robot_remembers_what_any_console_has_shown_it_until_that_is_retired(robot, demo, bundles):
    assert "added or changed: late night" in robot.refusal(Deploy("v3", scenarios=hashes(CASE)))
    assert robot.refusal(Deploy("v3", scenarios=hashes(CASE)), scenarios=hashes(CASE)) == ""
    assert robot.loader.scenarios == ("late night",)
    assert "without scenarios that the robot knows of (late night)" in robot.refusal(Deploy("v3", scenarios=hashes()))
    assert robot.refusal(Deploy("v3", "in a hurry"), gate=None) == ""
    assert robot.refusal(Deploy("v3", "in a hurry"), successes=0) == ""
    other = replace(CASE, name="early morning")
    assert robot.refusal(Deploy("v3", scenarios=hashes(other)), scenarios=hashes(CASE, other)) == ""
    assert robot.loader.scenarios == ("late night", "early morning")
    assert robot.refusal(Deploy("v3", "that fixture is gone"), scenarios=hashes(other)) == ""
    assert robot.loader.scenarios == ("early morning",)


def test_the_largest_library_fits_in_a_request_and_the_robots_memory_is_bounded(robot):
    for prefix in "ab":
        many = {f"{prefix}{index:079}": CASE.hash for index in range(MOST_SCENARIOS)}
        order = Deploy("v3", "x" * 1000, "0" * 64, replace(robot.passed, scenarios=many), many)
        assert len(frame := wire.encode(0, Request("a", order))) < wire.MAX_REQUEST_BYTES
        assert wire.decode(frame, wire.REQUESTS)[1].body == order
        robot.refusal(Deploy("v3", scenarios=many))
    assert len(robot.loader.scenarios) == MOST_SCENARIOS and robot.loader.scenarios[-1].startswith("a")


def test_a_running_robot_reads_its_scenarios_off_the_control_thread(until, monkeypatch):
    monkeypatch.setattr(gate_check, "_READ_EVERY", 0.001)
    before, readers, stored = set(threading.enumerate()), set(), gate_check.stored
    scenarios = RobotScenarios(threaded=True)
    monkeypatch.setattr(gate_check, "stored", lambda folder: readers.add(threading.current_thread()) or stored(folder))
    assert scenarios.current() == []
    add_scenario(CASE)
    until(lambda kept=scenarios: kept.current() == [CASE], 3)
    assert threading.current_thread() not in readers
    monkeypatch.setattr(gate_check, "_STALE_AFTER", -1.0)
    with pytest.raises(InputError, match="disk does not answer"):
        scenarios.current()
    (thread,) = set(threading.enumerate()) - before
    del scenarios
    gc.collect()
    thread.join(3)
    assert not thread.is_alive()


def test_they_are_read_four_times_a_second_and_trusted_for_ten(monkeypatch):
    clock, slept, others = SimpleNamespace(now=0.0), queue.SimpleQueue(), threading.enumerate()

    def sleep(seconds):
        if threading.current_thread() in others:
            time.sleep(seconds)
        else:
            slept.put((seconds, threading.current_thread()))
            sys.exit()

    monkeypatch.setattr(threading, "excepthook", lambda death: None)
    monkeypatch.setattr(gate_check, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    scenarios = RobotScenarios(threaded=True)
    seconds, reader = slept.get(timeout=2)
    reader.join(2)
    assert (seconds, reader.daemon) == (0.25, True)
    clock.now = 9.9
    assert scenarios.current() == []
    clock.now = 10.1
    with pytest.raises(InputError, match="disk does not answer"):
        scenarios.current()
