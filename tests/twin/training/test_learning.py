import io
import zipfile

import gymnasium
import numpy as np
import polars as pl
import pyarrow.parquet
import pytest
import torch
from gymnasium.utils.env_checker import check_env

from twindeck.comms.messages import Asset
from twindeck.comms.requests import HandBack, Jog, TakeOver
from twindeck.console.cli.sim import build_agent
from twindeck.twin.agent.supervisor import Console
from twindeck.twin.errors import InputError
from twindeck.twin.gate.packed_twin import PackedTwin, open_cell
from twindeck.twin.gate.rollout import RolloutRunner
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.registry import find_version
from twindeck.twin.training.bundling import add_policy
from twindeck.twin.training.environment import PickEnv
from twindeck.twin.training.recorded_episodes import corrections_in
from twindeck.twin.world.scenario import Scenario


def test_the_environment_passes_its_checker_and_a_good_policy_earns_its_reward():
    environment = gymnasium.make("twindeck/Pick-v0", curriculum=2)
    check_env(environment.unwrapped)
    policy, (seen, nominal), done = Bundle(find_version("v2").data()), environment.reset(seed=1), False
    while not done:
        seen, reward, done, late, _ = environment.step(policy.act(seen.astype(float))[0].clip(-1, 1).astype("f4"))
        assert not late
    halfway, calibrated = (environment.reset()[1] for _ in range(2))
    assert reward == 1 and [each["progress"] for each in (nominal, halfway, calibrated)] == [0, 0.5, 1]
    assert nominal["conditions"].perception_delay == 0 < calibrated["conditions"].perception_delay


def test_randomisation_comes_from_a_file_and_is_centred_on_the_calibration(tmp_path, demo):
    (ranges := tmp_path / "ranges.toml").write_text("delay = [100, 100]\nsize = [0.5, 0.5]")
    environment = PickEnv(randomisation=ranges)
    seen, about = environment.reset(seed=0)
    assert about["conditions"].command_delay == pytest.approx(demo.drive.delay + 0.1)
    assert seen[2] + seen[9] == pytest.approx(0.01, abs=0.006), "the part's height"
    ranges.write_text("mass = [2, 1]")
    with pytest.raises(InputError, match="lower end"):
        PickEnv(randomisation=ranges)


class Remembering(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = torch.nn.LSTMCell(19, 4), torch.nn.Linear(4, 5)

    def forward(self, observation, memory):
        hidden, cell = self.cell(observation, memory)
        return 0.1 * self.head(hidden), (hidden, cell)


def test_one_call_bundles_a_recurrent_module_whose_memory_the_robot_carries(demo):
    torch.manual_seed(0)
    module, memory, decisions = Remembering(), (torch.zeros(1, 4), torch.zeros(1, 4)), []
    policy, runner = Bundle(add_policy(module, "lstm", memory).data()), RolloutRunner(PackedTwin.of(demo), "mujoco")
    act, observed = policy.act, []
    policy.act = lambda seen: (observed.append(seen), act(seen))[1]
    runner.begin(
        policy, Scenario("a", "nominal"), 0, emit=lambda each: hasattr(each, "mean") and decisions.append(each)
    ).advance(60)
    assert len(decisions) > 5 and decisions[0].spread == []
    for seen, decision in zip(observed, decisions, strict=False):
        expected, memory = module(torch.tensor(seen[None, :19], dtype=torch.float32), memory)
        assert decision.mean == pytest.approx(expected[0].tolist(), abs=1e-6)


def test_an_onnx_file_is_added_with_its_lineage_and_a_wrong_one_is_refused(twindeck, tmp_path):
    parent = open_cell("demo")[1][1]
    (graph := tmp_path / "mine.onnx").write_bytes(zipfile.ZipFile(io.BytesIO(parent.data())).read("policy.onnx"))
    assert twindeck("policy", "add", graph, "--like", "v2", "--json").json["name"] == "mine"
    assert twindeck("policy", "--json").json["versions"][-1]["parent"] == "v2"
    assert twindeck("policy", "add", graph).failed_with("named mine already")
    assert twindeck("policy", "add", graph, "--name", "../up").failed_with("manifest is wrong")
    (tmp_path / "m.toml").write_text('observation = ["gripper"]')
    assert twindeck("policy", "add", graph, "--name", "short", "--manifest", tmp_path / "m.toml").failed_with(
        "is refused"
    )
    assert twindeck("train", "--from", "mine").failed_with("does not have the weights")


def test_a_takeover_becomes_corrections_and_flagged_frames_of_a_dataset(twindeck, tmp_path, demo):
    agent, recorder, ana = (
        build_agent("demo", None, 0, [], paced=False),
        Recorder(log := tmp_path / "a.mcap"),
        Console(b"", "a", "ana"),
    )
    for message in (*(Asset(*each) for each in agent.assets.items()), agent.description):
        recorder.write(message)
    agent.emit, script = recorder.write, {100: TakeOver(), 110: Jog(), 700: HandBack()}
    script |= dict.fromkeys(range(111, 200), Jog())
    script |= dict.fromkeys(range(200, 700, 10), Jog(velocity=(0, 0.09, 0, 0, 0, 0)))
    for tick in range(4500):
        if order := script.get(tick):
            agent.request(ana, order, agent.time, agent.time)
        agent.tick(agent.time)
    recorder.close()
    seen, actions = corrections_in([log], demo, open_cell("demo")[1][1].manifest)
    assert len(seen) > 15 and np.median(actions, axis=0) == pytest.approx([0, 0.2, 0, 0, -1], abs=0.01)

    assert "Wrote 2 episodes" in twindeck("dataset", log, "--out", tmp_path / "set").out
    frames = pl.read_parquet(tmp_path / "set/data/chunk-000/file-000.parquet")
    flagged = frames.group_by("episode_index", maintain_order=True).agg(pl.sum("intervention"))
    assert flagged["intervention"].to_list() == [60, 0]
    assert pyarrow.parquet.read_schema(tmp_path / "set/meta/tasks.parquet").pandas_metadata["index_columns"] == ["task"]
    ours, again = (twindeck("info", each, "--json").json for each in (log, tmp_path / "set"))
    assert (again["joints"], again["episodes"], again["warnings"]) == (ours["joints"], 2, [])
    assert twindeck("dataset", log, "--out", tmp_path / "set").failed_with("already exists")
