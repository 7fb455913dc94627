"""Trials of a policy that takes pictures."""

import dataclasses
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from picture_policies import push, push_policy

from twindeck.comms.events import Code, text_of
from twindeck.comms.messages import Decision, Picture
from twindeck.twin.errors import InputError
from twindeck.twin.gate.case_look import as_shown, look_name
from twindeck.twin.gate.gating import gate
from twindeck.twin.gate.outcome import Outcome
from twindeck.twin.gate.packed_twin import PackedTwin
from twindeck.twin.gate.reproducing import felt_by
from twindeck.twin.gate.rollout import RolloutRunner, Trials, record_trial, run_trials, runner_for
from twindeck.twin.logs.recording import Recording
from twindeck.twin.pipeline.diagnosed_changes import changes_from
from twindeck.twin.policy.adaptation import ADAPTATION, Adaptation, Appearance
from twindeck.twin.policy.registry import register
from twindeck.twin.world.policy_views import PolicyViews
from twindeck.twin.world.rendered_cameras import Exposure
from twindeck.twin.world.scenario import Scenario


def decisions(changes, policy=None, ticks=1000):
    told = []
    runner = runner_for(PackedTwin.of(push()), "mujoco")
    trial = runner.begin(policy or push_policy(), Scenario("a", "nominal", changes), 3, emit=told.append)
    trial.advance(ticks)
    return [each for each in told if isinstance(each, Decision)], trial.outcome


def test_only_the_pictures_that_a_policy_is_asked_about_are_rendered(monkeypatch):
    sizes = []
    picture = Exposure.picture
    monkeypatch.setattr(Exposure, "picture", lambda self, size: sizes.append(size) or picture(self, size))
    assert decisions({}, push_policy("push-v2"), 50)[0] and not sizes
    made, outcome = decisions({})
    assert outcome.success and set(sizes) == {(96, 72)} and len(made) <= len(sizes) <= len(made) + 1


@pytest.mark.parametrize("later", [0, 100])
def test_pictures_come_at_the_cameras_rate_and_late(later):
    made, _ = decisions({"camera_delay": later}, ticks=80)
    stamps = np.array([each.pictures["front"][0] for each in made])
    ages = np.array([each.sensed for each in made]) - stamps - later / 1000
    assert 20 * stamps == pytest.approx(np.rint(20 * stamps), abs=1e-3) and 0.029 < ages.min() <= ages.max() < 0.081


def test_a_scenarios_look_reaches_the_policy_and_a_trial_can_be_repeated():
    usual, again, covered = (decisions(each, ticks=40)[0] for each in ({}, {}, {"picture_blocked": 100}))
    assert usual == again and usual[-1].mean != covered[-1].mean
    assert max(covered[0].spread) > 2 * max(usual[0].spread)


def test_a_camera_without_a_pose_is_an_error_and_no_failure():
    model = push()
    unplaced = replace(model.cell.cameras[0], kind="usb", position=None)
    twin = PackedTwin.of(dataclasses.replace(model, cell=replace(model.cell, cameras=(unplaced,))))
    with pytest.raises(InputError, match="its pose is unknown: run calibrate-camera"):
        RolloutRunner(twin, "mujoco").run(push_policy(), Scenario("a", "nominal"), 0)


def test_a_recorded_trial_has_its_pictures_and_a_frozen_camera_repeats_one(tmp_path):
    frozen = Scenario("a", "incident", {"picture_frozen": {"value": 0.3, "at": 0.5}})
    record_trial(Trials(PackedTwin.of(push()), push_policy().data, frozen, [1]), tmp_path / "trial.mcap")
    pictures = [each for each in Recording(tmp_path / "trial.mcap").with_pictures() if isinstance(each, Picture)]
    during = {each.jpeg for each in pictures if 0.49 < each.time < 0.79}
    after = {each.jpeg for each in pictures if 0.81 < each.time < 1.11}
    assert (len(during), len(after)) == (1, 6)


def test_a_visual_cause_is_reproduced_only_for_a_policy_that_feels_it():
    def alarm(cause, time, **changes):
        return SimpleNamespace(
            cause=cause, time=time, camera="front", changes=changes, estimate=None, joint=None, group=""
        )

    alarms = [alarm("light_changed", 2.0, light_level=0.5), alarm("picture_frozen", 6.0, picture_frozen=3)]
    episodes = [SimpleNamespace(start=5.0, episode=SimpleNamespace(policy="push-cam"))]
    policy = push_policy()
    adapted = policy.repacked(policy.manifest, {ADAPTATION: msgspec.msgpack.encode(Adaptation(1))})
    blind, seeing, adapted = (
        changes_from(felt_by(register(data), alarms, episodes), 5.0)
        for data in (push_policy("push-v2").data, policy.data, adapted)
    )
    frozen = {"picture_frozen": {"value": 3, "at": 1}}
    assert (blind, seeing, adapted) == ({}, {"light_level": 0.5} | frozen, frozen)


def test_a_gate_shows_both_policies_the_look_that_one_was_adapted_to():
    policy = push_policy()
    red = Adaptation(1, appearances={"front": Appearance((1.5, 0.4, 0.3), {}, 1.0, (96, 72))})
    data = msgspec.msgpack.encode(red)
    adapted = register(policy.repacked(replace(policy.manifest, name="red"), {ADAPTATION: data}))
    plain = register(policy.data)
    asked = []

    def pretend(work, jobs, progress):
        asked.extend(jobs)
        return [[Outcome(seed, 1.0) for seed in job.seeds] for job in jobs]

    for pair in (adapted, plain), (plain, adapted):
        result = gate(push(), *pair, SimpleNamespace(map=pretend))
        assert {job.adaptation for job in asked} == {data} and result.look_of.name == "red"
        assert "camera setup" in result.as_pass.settings and "moved light" in result.as_pass.scenarios
    world = runner_for(PackedTwin.of(push()), "mujoco").world
    usual, shown = (PolicyViews.of(push(), policy, each).picture(world.expose("front")) for each in (None, red))
    assert np.median(shown / np.maximum(usual, 1), axis=(0, 1)) == pytest.approx([1.5, 0.4, 0.3], abs=0.03)


@pytest.mark.parametrize(
    ("found_in", "asked", "own", "keeps_light", "shown"),
    [
        (b"", b"", b"", True, b""),
        (b"", b"red", b"", True, b""),
        (b"", b"red", b"red", False, b"red"),
        (b"", b"", b"red", False, b"red"),
        (b"red", b"", b"red", True, b"red"),
        (b"red", b"red", b"", True, b"red"),
        (b"red", b"blue", b"red", True, b"red"),
        (b"red", b"blue", b"blue", False, b"blue"),
    ],
)
def test_an_incidents_light_comes_only_on_top_of_the_look_that_it_was_found_in(
    found_in, asked, own, keeps_light, shown
):
    case = Scenario("a", "incident", {"light_colour": 60, "latency": 40}, look=look_name(found_in))
    scenario, look = as_shown(case, asked, own)
    assert (scenario.changes, look) == (case.changes if keeps_light else {"latency": 40}, shown)
    boundary = replace(case, kind="boundary")
    assert as_shown(boundary, asked, own) == (boundary, asked or own)


def test_a_version_that_was_adapted_to_an_incidents_light_does_not_get_it_twice():
    policy = push_policy()
    adapted = policy.repacked(policy.manifest, {ADAPTATION: msgspec.msgpack.encode(Adaptation(1))})
    dark = Scenario("dark", "incident", {"light_level": 0}, time_budget=4.0)
    before, after = (run_trials(Trials(PackedTwin.of(push()), each, dark, [3]))[0] for each in (policy.data, adapted))
    assert (before.success, after.success) == (False, True)


def test_a_gate_says_why_the_robot_held_if_it_mostly_did():
    seeing, blind = (register(push_policy(name).data) for name in ("push-cam", "push-v2"))
    too_slow = Code.CAMERA_TOO_SLOW("front", "8", "30")

    def pretend(work, jobs, progress):
        held = Outcome(0, 1.0, ("on_mark",), text_of(too_slow), held_event=too_slow)
        outcomes = {seeing.data(): held, blind.data(): Outcome(0, 1.0)}
        return [[replace(outcomes[job.bundle], seed=seed) for seed in job.seeds] for job in jobs]

    told, untold = (
        "\n".join(map(str, gate(push(), *pair, SimpleNamespace(map=pretend)).summary()))
        for pair in ((seeing, blind), (blind, seeing))
    )
    assert "46 of 46 trials, as in the first: the camera 'front' gives 8 pictures" in told and "ended" not in untold
