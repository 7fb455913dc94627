import operator
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from twindeck.twin.errors import InputError
from twindeck.twin.gate import gating
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import Trials, run_trials
from twindeck.twin.gate.workers import Workers, usable_cores
from twindeck.twin.world.scenario import Scenario
from twindeck.twin.world.scenario_files import add_scenario, library

NOMINAL = Scenario("nominal", "nominal")


def test_the_library_has_a_case_only_for_its_own_cell(twindeck, home):
    mine = Scenario("mine", "incident", {"latency": 9.5}, required=0.8, cell="A", model="a")
    add_scenario(mine)
    assert library("A", "b")[-1] == library("renamed", "a")[-1] == mine and mine not in library("B", "b")
    (home / "scenarios/bad.toml").write_text(
        'format = 1\nscenario = [{name = "x", kind = "nominal", changes = {lag = 1}}]'
    )
    assert twindeck("gate", "v2", "--against", "v1").failed_with("changes.lag: there is no such target")


def test_a_gate_fails_v3_and_a_failed_trial_replays_exactly(twindeck, monkeypatch, tmp_path):
    monkeypatch.setattr(gating, "gate_scenarios", lambda *_, **__: [NOMINAL])
    result = twindeck("gate", "v3", "--against", "v2", "--json")
    found = result.json
    assert (result.status, found["verdict"], found["scenarios"]["nominal"]["incumbent"]["success"]) == (1, "fail", 1)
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
        {"object_size": 1.8},
        {"camera_offset": 60},
        {"camera_dropout": 1},
        {"latency": 600},
        {"friction": 20},
    )
    for changes in spoilers:
        assert not run_trials(Trials(twin, bundle, Scenario("a", "boundary", changes), [3]))[0].success, changes
    assert run_trials(Trials(twin, bundle, NOMINAL, [6, 3])) == [spread[6], spread[3]]
    assert run_trials(Trials(twin, bundle, Scenario("a", "degraded", {"policy_rate": 0.5}), [3]))[0].timing_misses > 10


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


@pytest.mark.slow
def test_a_two_node_ray_cluster_gives_the_same_outcomes():
    """In a network namespace of its own, since Ray looks for peers and listens on every interface."""
    isolated = ["unshare", "--net", "--map-root-user"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a network namespace")
    done = subprocess.run(
        [*isolated, sys.executable, "-P", Path(__file__).with_name("on_ray.py")], capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1:] == ["the same on 2 nodes"], done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl+C", "SIGTERM"])
def test_a_signal_while_the_workers_start_ends_the_gate_quietly(until, number):
    command = [sys.executable, "-P", "-m", "twindeck.console.cli", "gate", "v2", "--against", "v1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        until(lambda: len(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()) > 1)
        time.sleep(0.1)
        os.killpg(process.pid, number)
        assert (process.communicate(timeout=60), process.returncode) == ((b"", b""), 128 + number)


def test_a_worker_that_hangs_does_not_hold_up_the_end_and_one_that_dies_is_one_line():
    with pytest.raises(InputError, match="a worker process was ended"), closing(Workers()) as workers:
        workers.map(operator.call, [partial(os._exit, 1)] * usable_cores() + [partial(len, bytes(2**20))] * 3)
    with pytest.raises(ZeroDivisionError), closing(Workers()) as workers:
        workers.map(time.sleep, [0, 3600], lambda share: 1 / 0)
