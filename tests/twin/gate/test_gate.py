import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from twindeck.twin.gate import gating, verdict
from twindeck.twin.gate.results import pass_for
from twindeck.twin.gate.scenario import Changes, Scenario, add_scenario, library
from twindeck.twin.gate.stage import Trials, run_trials
from twindeck.twin.gate.twin_file import PackedTwin, open_cell
from twindeck.twin.gate.workers import Workers

NOMINAL = Scenario("nominal", "nominal")


def gates(candidate, incumbent, repeats=400):
    draws = np.random.default_rng(0).random((repeats, 16, 20, 2)) < (candidate, incumbent)
    found = [verdict.judge(dict(enumerate(each)), {}).verdict for each in draws.tolist()]
    return {name: found.count(name) / repeats for name in ("pass", "fail", "inconclusive")}


def test_the_verdict_keeps_its_error_rates():
    assert max(gates(rate, rate)["fail"] for rate in (0.5, 0.85, 0.99)) <= 0.05
    assert gates(0.99, 0.99)["pass"] > 0.95 and gates(0.7, 0.9)["fail"] > 0.95
    assert gates(0.85, 0.9)["pass"] <= 0.07, "worse by the margin"
    assert gates(0.5, 0.5)["inconclusive"] > 0.5
    assert verdict._chance_of_so_many_losses(2, 9) == pytest.approx(binomtest(2, 11, alternative="less").pvalue)


def test_one_scenario_can_fail_a_policy_that_is_better_on_the_whole():
    better = {name: [(True, False)] * 5 + [(True, True)] * 15 for name in "abcdefgh"}
    assert verdict.judge(better | {"night": [(False, True)] * 12 + [(True, True)] * 8}, {}).reason.endswith(
        "worse in night"
    )
    assert verdict.judge(better | {"night": [(False, False)] * 20}, {}).verdict == "pass"
    assert verdict.judge(better | {"night": [(False, False)] * 20}, {"night": 0.8}).verdict == "fail"


def test_the_library_has_every_kind_and_a_case_only_for_its_own_model(twindeck, home):
    assert len(library("a")) >= 16 and {each.kind for each in library("a")} == {
        "nominal",
        "boundary",
        "incident",
        "degraded",
    }
    mine = Scenario("mine", "incident", Changes(latency=9.5), required=0.8, model="a")
    add_scenario(mine)
    assert library("a")[-1] == mine and mine not in library("b")
    (home / "scenarios/bad.toml").write_text(
        'format = 1\nscenario = [{name = "x", kind = "nominal", changes = {lag = 1}}]'
    )
    assert twindeck("gate", "v2", "--against", "v1").failed_with("unknown field `lag`")


def test_a_gate_fails_v3_and_a_failed_trial_replays_exactly(twindeck, monkeypatch, tmp_path):
    monkeypatch.setattr(gating, "library", lambda _: [NOMINAL])
    result = twindeck("gate", "v3", "--against", "v2", "--json")
    found, (model, own) = result.json, open_cell("demo")
    assert (result.status, found["verdict"], found["scenarios"]["nominal"]["incumbent"]["successes"]) == (1, "fail", 20)
    assert pass_for(own[2].hash, own[1].hash, PackedTwin.of(model).hash) is None
    assert "it missed" in twindeck("trial", found["id"], "nominal", tmp_path / "trial.mcap").out
    assert (
        twindeck("check", tmp_path / "trial.mcap", "--json").json["layers"]["task"]["metrics"]["success_rate"]["last"]
        == 0
    )
    assert [each["gate"] for each in twindeck("policy", "--json").json["versions"]] == ["", "", "fail against v2"]


def test_outcomes_depend_on_the_seed_alone_and_each_change_has_an_effect():
    model, own = open_cell("demo")
    twin, bundle = PackedTwin.of(model), own[1].data()
    with closing(Workers()) as workers:
        (spread,) = gating.outcomes([Trials(twin, bundle, NOMINAL, range(7))], workers)
    spoilers = (
        Changes(part_size=1.8),
        Changes(part_offset=40),
        Changes(camera_dropout=1),
        Changes(latency=600),
        Changes(friction=20),
    )
    for changes in spoilers:
        assert not run_trials(Trials(twin, bundle, Scenario("a", "boundary", changes), [3]))[0].success, changes
    assert run_trials(Trials(twin, bundle, NOMINAL, [6, 3])) == [spread[6], spread[3]]
    assert (
        run_trials(Trials(twin, bundle, Scenario("a", "degraded", Changes(policy_rate=0.5)), [3]))[0].timing_misses > 10
    )


def test_pybullet_is_another_engine_on_which_a_robust_policy_still_picks(twindeck, tmp_path):
    model, own = open_cell("demo")
    ours, theirs = (
        run_trials(Trials(PackedTwin.of(model), own[1].data(), NOMINAL, range(4), each))
        for each in ("mujoco", "pybullet")
    )
    assert all(each.success for each in theirs) and [each.seconds for each in theirs] != [each.seconds for each in ours]
    twindeck("sim", "--engine", "pybullet", "--record", tmp_path / "a.mcap", "--seconds", 4)
    assert (
        twindeck("check", tmp_path / "a.mcap", "--json").json["layers"]["task"]["metrics"]["success_rate"]["last"]
        == 100
    )


def test_a_two_node_ray_cluster_gives_the_same_outcomes():
    """In a network namespace of its own, since Ray looks for peers and listens on every interface."""
    isolated = ["unshare", "--net", "--map-root-user"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    done = subprocess.run(
        [*isolated, sys.executable, "-P", Path(__file__).with_name("on_ray.py")], capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1:] == ["the same on 2 nodes"], done.stderr


@pytest.mark.parametrize(
    ("fault", "advice"),
    [("part_offset=30@4", "Recalibrate the camera"), ("encoder_offset=0.0@4", "The twin lacks a factor")],
    ids=["a perception offset", "a failure that the twin cannot explain"],
)
def test_reproduction_says_what_to_do(twindeck, tmp_path, monkeypatch, fault, advice):
    from twindeck.twin.plant.plant import Plant

    if "lacks" in advice:  # oily parts, which no sensor tells from the usual ones
        present = Plant.present_part
        monkeypatch.setattr(
            Plant, "present_part", lambda plant: (present(plant), plant.arm.model.geom_friction.fill(0.003))
        )
    twindeck("sim", "--record", log := tmp_path / "a.mcap", "--seconds", 12, "--fault", fault)
    found = twindeck("reproduce", log, "--trials", 5, "--json").json
    assert found["failed"] and advice in found["advice"]
    if "camera" in advice:
        assert found["verdict"] == "reproduced" and twindeck("train", log).failed_with("Do not train", status=1)


def test_any_moment_can_be_tried_with_another_version(twindeck, recording, tmp_path):
    options = "--at", 2.0, "--trials", 3, "--json"
    found = twindeck("reproduce", recording, *options, "--policy", "v1", "--record", tmp_path / "ghost.mcap").json
    start = found["scenario"]["start"]
    assert start["grip"] == 0 and start["part"][2] > 0.04, "the part is in the hand"
    assert twindeck("reproduce", recording, *options).json["failures"] == 0
    first = twindeck("info", tmp_path / "ghost.mcap", "--json").json["signals"]["elbow_joint.position"]
    assert first["min"] <= start["position"][2] + 1e-3 and start["position"][2] - 1e-3 <= first["max"]
    assert twindeck("reproduce", "abcdef").failed_with("no incident's id begins")
