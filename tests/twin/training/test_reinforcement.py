import json
import os
import signal

import pytest
import reaching_cell

from twindeck.twin.policy.registry import find_version
from twindeck.twin.training_runs import training_runs


@pytest.fixture
def short(twindeck, tmp_path):
    """A cell, with somebody's graph that stops short of the mark as its version ``short``."""

    def make(reach=0.8, more=""):
        cell = reaching_cell.write_cell(tmp_path)
        cell.write_text(cell.read_text() + more)
        (tmp_path / "policy.onnx").write_bytes(reaching_cell.graph(reach))
        added = twindeck(
            "policy", "add", tmp_path / "policy.onnx", "--manifest", tmp_path / "policy.toml", "--name=short"
        )
        assert added.status == 0, added.err
        return "--robot", cell

    return make


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["--method=ppo", "--camera=front"], "are for --method imitate"),
        (["--method=imitate", "--minutes=3"], "--minutes is for --method ppo and sac"),
        (["--method=ppo", "--minutes=0"], "above zero"),
        (["--method=a2c"], "'ppo', 'sac'"),
        (["--resume=last", "--from=v1"], "takes no other settings"),
        (["--resume=last"], "those that can be resumed are none"),
        (["--method=SAC", "--robot=push", "--from=nobody"], "there is no policy 'nobody'"),
    ],
)
def test_what_cannot_be_trained_is_one_line_and_leaves_no_run(twindeck, arguments, why):
    assert twindeck("train", *arguments).failed_with(why)
    assert twindeck("train", "--runs", "--json").json == {"runs": []}


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize(("method", "ending"), [("ppo", signal.SIGTERM), ("sac", signal.SIGKILL)])
def test_a_run_that_is_ended_goes_on_and_gives_a_version_that_passes(twindeck, spawn, until, short, method, ending):
    cell = short()
    process = spawn("train", *cell, "--from=short", f"--method={method}", "--name=better")
    until(lambda: [each for each in training_runs() if len(each.curve) > 1], 120)
    assert twindeck("train", "--resume=better").failed_with("is running already")
    os.kill(process.pid, ending)
    process.wait()
    (before,) = training_runs()
    assert "can be resumed" in twindeck("train", "--runs").out
    assert twindeck("gate", "better", "--against=short", *cell).failed_with("there is no policy 'better'")

    weights = before.folder / "checkpoint.safetensors"
    sound = weights.read_bytes()
    weights.write_bytes(sound[:1000])
    assert "cannot be resumed" in twindeck("train", "--resume=last").err
    weights.write_bytes(sound)

    made = twindeck("train", "--resume=last", "--json").json
    assert made["parent_success"]["nominal"] < 0.6 and made["success"]["nominal"] >= 0.9
    assert made["curve"][0]["steps"] == before.curve[0].steps and made["steps"] > before.steps
    assert find_version("better").manifest.parent == find_version("short").hash and not made["warnings"]
    assert twindeck("gate", "better", "--against=short", *cell).status == 0
    assert twindeck("train", "--resume", before.id).failed_with("has ended, and made better")


@pytest.mark.slow
def test_a_reward_that_pays_for_never_arriving_is_caught(twindeck, short):
    cell = short(0.8, 'rewards.near_home = "5 * exp(-10 * abs(joint_position(x)))"\nrewards.calm = "0"')
    done = twindeck("train", *cell, "--from=short", "--method=ppo", "--minutes=1.5", "--json")
    made = json.loads(done.out)
    assert made["reward_gaming"]["term"] == "near_home"
    assert made["warnings"][0].startswith("Reward rose while success did not")
