import numpy as np
import pytest
import safetensors.torch
import torch

from twindeck.twin.gate.packed_twin import open_cell
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.manifest_files import manifest_from
from twindeck.twin.training.examples import Examples, as_row
from twindeck.twin.training.learner import Learner

NOTHING = np.zeros(0)


@pytest.mark.parametrize("cell", ["pick", "push"])
def test_it_goes_on_from_a_bundles_weights_in_either_format(cell):
    model, versions = open_cell(cell)
    parent = Bundle(versions[1].data())
    seen = {name: np.add(each.centre, each.scale) for name, each in parent.manifest.inputs.items()}
    before = parent.act(seen, NOTHING)
    learner = Learner(model, parent.manifest, parent.steps, parent.weights)
    after = Bundle(learner.learn(Examples(as_row(seen)[None], before.actions[None]), 0)).act(seen, NOTHING)
    assert not learner.is_new
    assert after.actions == pytest.approx(before.actions, abs=1e-5) and after.spread == pytest.approx(before.spread)


def test_the_graph_gives_what_the_network_does(demo):
    torch.manual_seed(0)
    inputs = {"mean": {"quantities": ["joint_position"], "history": 2}, "row": "tool_height"}
    manifest = manifest_from({"name": "a", "rate": 20, "inputs": inputs, "actions": [{"type": "position"}]})
    rows = np.random.default_rng(0).normal(0, 1, (50, 15))
    learner = Learner(demo, manifest, 3, width=8)
    policy = Bundle(learner.learn(Examples(rows, np.sin(3 * rows[:, None, :7]).repeat(3, axis=1)), 5))
    answer = policy.act({"mean": rows[0, :14], "row": rows[0, 14:]}, NOTHING)
    centre, scale = learner.normalisation
    mean, spread = learner.network(torch.tensor((rows[:1] - centre) / scale, dtype=torch.float32))
    assert answer.actions == pytest.approx(mean[0].detach().numpy(), abs=1e-5)
    assert answer.spread == pytest.approx(spread[0, 0].detach().numpy(), rel=1e-4)


@pytest.mark.parametrize("weights", [b"", b"nonsense", safetensors.torch.save({"body.0.bias": torch.zeros(64)})])
def test_other_weights_than_its_own_make_a_new_network(demo, weights):
    assert Learner(demo, Bundle(open_cell("pick")[1][0].data()).manifest, 1, weights).is_new


def test_a_new_network_learns_the_small_motion_in_large_joint_targets(demo):
    torch.manual_seed(0)
    inputs = {"#1": {"quantities": ["joint_position"], "history": 2}, "#0": "tool_height"}
    manifest = manifest_from({"name": "a", "rate": 20, "inputs": inputs, "actions": [{"type": "position"}]})
    rows = np.random.default_rng(0).normal(2, 1, (3000, 15))
    targets = rows[:, None, 7:14] + 0.01 * np.abs(rows[:, None, 14:] - 2) * np.arange(1, 4)[:, None]
    policy = Bundle(Learner(demo, manifest, 3, width=32).learn(Examples(rows[20:], targets[20:]), 500))
    answers = [policy.act({"#0": row[:14], "#1": row[14:]}, NOTHING).actions for row in rows[:20]]
    assert np.abs(answers - targets[:20]).mean() < 0.002
