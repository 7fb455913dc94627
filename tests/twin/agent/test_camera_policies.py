"""A bundle that takes pictures, on the plant and at the robot's check of its pass."""

import dataclasses
import threading

import numpy as np
import pytest
from msgspec.structs import replace
from picture_policies import push, push_policy
from PIL import Image

from twindeck.comms.events import Code
from twindeck.comms.messages import Decision, EpisodeStarted, Percept
from twindeck.comms.requests import Deploy, GatePass, Upload
from twindeck.twin.agent import camera_histories
from twindeck.twin.agent.gate_check import camera_settings, settings_of
from twindeck.twin.agent.journal import Journal
from twindeck.twin.agent.policy_loader import PolicyLoader
from twindeck.twin.agent.versions import Versions
from twindeck.twin.errors import InputError
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest import Input
from twindeck.twin.world.default_scenarios import gate_scenarios

GREY = Image.new("RGB", (320, 240), (120, 120, 120))


def showing(cell, picture=GREY):
    def show():
        cell.controller.runner.pictures = {"front": (cell.plant.time - 0.03, picture)}

    show()
    return show


def with_task(**changes):
    model = push()
    return dataclasses.replace(model, cell=replace(model.cell, task=replace(model.cell.task, **changes)))


def test_a_decision_names_its_picture_which_is_from_after_the_objects_were_placed(bench):
    cell = bench(push(), [push_policy()])
    cell.run(0.5, until=showing(cell))
    (started,) = cell.of(EpisodeStarted)
    assert max(each.captured for each in cell.of(Percept) if each.time <= started.time + 0.002) > 0
    assert len(cell.of(Decision)) > 2
    for each in cell.of(Decision):
        assert each.pictures == {"front": [pytest.approx(each.sensed - 0.03, abs=0.003)]}


def test_a_robot_that_is_put_at_its_start_waits_for_a_picture_of_that(bench):
    cell = bench(
        with_task(reset="start", objects={}, criteria={}, give_up="", quantities={}, rewards={}), [push_policy()]
    )
    showing(cell)
    cell.run(0.2)
    assert cell.of(EpisodeStarted) and not cell.of(Decision)
    cell.run(0.1, until=showing(cell))
    assert cell.of(Decision)


def test_a_missing_or_a_stale_picture_holds_the_robot_and_is_not_the_policys_fault(bench):
    for seconds in (0, 0.3):
        cell = bench(push(), [push_policy()])
        if seconds:
            cell.run(seconds, until=showing(cell))
        assert cell.run(1.1, until=lambda: cell.supervisor.mode == "hold")  # noqa: B023
        assert cell.supervisor.reason == Code.NO_PICTURE("front") and cell.controller.take_policy_failure() is None


def test_pictures_that_would_fill_the_memory_are_refused(bench, monkeypatch):
    monkeypatch.setattr(camera_histories, "MAX_KEPT_MIB", 0.1)
    cell = bench(push(), [push_policy()])
    cell.run(0.3, until=showing(cell))
    assert cell.supervisor.reason.code is Code.POLICY_DOES_NOT_FIT and not cell.of(Decision)


@pytest.mark.parametrize(
    ("observes", "simulated", "judge", "drives"),
    [
        ("position(tool)", True, "stream", True),
        ("position(block)", True, "stream", False),
        ("commanded(to_block)", True, "stream", False),
        ("position(tool)", False, "stream", False),
        ("position(tool)", False, "outside", True),
    ],
)
def test_objects_are_needed_only_to_observe_or_to_judge_by(bench, observes, simulated, judge, drives):
    policy = push_policy()
    first, _, *rest = policy.manifest.inputs["robot"].quantities
    policy = Bundle(policy.repacked(replace(policy.manifest, inputs={"robot": Input((first, observes, *rest))}), {}))
    cell = bench(with_task(judge=judge), [policy])
    cell.plant.simulated = simulated
    cell.plant.inject("camera_dropout", 10, "")
    cell.run(0.7, until=showing(cell))
    assert bool(cell.of(Decision)) == drives
    assert cell.supervisor.reason == (None if drives else Code.OBJECTS_NOT_SEEN())


def test_the_control_thread_never_touches_a_pixel(bench, until):
    threads = []

    class Watched:
        size = 320, 240

        def __array__(self):
            threads.append(threading.current_thread())
            return np.asarray(GREY)

    cell = bench(push(), [push_policy()], threaded=True)
    cell.run(0.2, until=showing(cell, Watched()))
    until(lambda: threads)
    cell.controller.close()
    assert threading.current_thread() not in threads


@pytest.mark.parametrize("uploaded", [False, True])
def test_a_pass_of_a_camera_policy_must_have_run_the_visual_scenarios(uploaded):
    model = push()
    active = push_policy("push-v2")

    def refusal(candidate, visual, reason="", spoilt=(), **camera):
        own = [active] if uploaded else [active, candidate]
        loader = PolicyLoader(Journal(), own, model.stock, model.cell.task, model.cell.cameras, threaded=False)
        ran = {each.name: each.hash for each in gate_scenarios(model, (), visual=visual)} | dict.fromkeys(spoilt, "0")
        cameras = [replace(each, **camera) for each in model.cell.cameras]
        settings = settings_of(model.cell, model.calibration.hash) | camera_settings(cameras, candidate.manifest)
        passed = GatePass("id", active.hash, next(iter(model.assets)), candidate.hash, settings, ran, 40, 40)
        order = replace(Deploy(candidate.manifest.name, reason, candidate.hash), gate=passed)
        try:
            loader.check_gate(order, active, model, None if uploaded else candidate)
            if uploaded:
                loader.receive("a", Upload(0, candidate.data))
                loader.load("a", order)
                assert loader.finish(Versions([active], ["push-v2"]))
        except InputError as error:
            return str(error)
        return ""

    assert refusal(push_policy(), True) == refusal(push_policy("push-v1"), False) == ""
    assert refusal(push_policy(), False, "a trial") == ""
    assert "dim warm light" in refusal(push_policy(), False)
    assert "changed: moved light:" in refusal(push_policy(), True, spoilt=["moved light"])
    assert "another camera setup" in refusal(push_policy(), True, rate=30)
    assert refusal(push_policy(), True, kind="usb", source="/dev/video2") == ""


def test_a_pass_of_a_policy_without_cameras_does_not_depend_on_them():
    assert camera_settings(push().cell.cameras, push_policy("push-v2").manifest) == {}
