import numpy as np
import pytest
import torch

from twindeck.twin.errors import InputError
from twindeck.twin.policy.bundle import Bundle
from twindeck.twin.policy.registry import registered
from twindeck.twin.training.bundling import add_policy

JOINT_TARGETS = {"rate": 20, "actions": [{"type": "position"}]}


class Remembering(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = torch.nn.LSTMCell(19, 4), torch.nn.Linear(4, 5)

    def forward(self, observation, memory):
        hidden, cell = self.cell(observation, memory)
        return 0.1 * self.head(hidden), (hidden, cell)


class Chunking(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(3 * 7 + 3, 4 * 7)

    def forward(self, part, joints, memory):
        chunk = self.head(torch.cat([joints.flatten(1), part], dim=1)).reshape(1, 4, 7) + memory
        return {"value": chunk.sum(), "chunk": chunk, "memory": memory + 1}


def test_a_recurrent_module_with_a_first_format_manifest_carries_its_memory():
    module, memory = Remembering(), (torch.zeros(1, 4), torch.zeros(1, 4))
    version = add_policy(module, "lstm", memory, action_scale=[0.45, 0.45, 0.45, 1.8, 1], joints=["of", "another"])
    policy = Bundle(version.data())
    assert policy.manifest.actions[0].scale == (0.45, 0.45, 0.45, 1.8) and module.training
    remembered = np.zeros(0)
    for seen in np.random.default_rng(0).normal(size=(3, 19)):
        answer = policy.act({"#0": seen}, remembered)
        expected, memory = module(torch.tensor(seen[None], dtype=torch.float32), memory)
        remembered = answer.memory
        assert answer.actions[0] == pytest.approx(expected[0].tolist(), abs=1e-6) and not len(answer.spread)


def test_named_inputs_and_outputs_with_history_a_chunk_and_memory():
    module = Chunking()
    inputs = {
        "joints": {"quantities": ["joint_position"], "history": 3, "centre": np.ones(7)},
        "part": "position(part)",
    }
    version = add_policy(module, "chunks", torch.zeros(1), inputs=inputs, output="chunk", horizon=2, **JOINT_TARGETS)
    policy, random = Bundle(version.data()), np.random.default_rng(0)
    seen = {"joints": random.normal(size=21), "part": random.normal(size=3)}
    answer = policy.act(seen, np.array([5.0]))
    joints, part = (torch.tensor(seen[name][None], dtype=torch.float32) for name in ("joints", "part"))
    assert answer.actions == pytest.approx(module(part, joints - 1, 5)["chunk"][0].detach().numpy(), abs=1e-5)
    assert (answer.memory.tolist(), policy.steps, policy.manifest.horizon) == ([6], 4, 2)


@pytest.mark.parametrize(
    ("changed", "told"),
    [
        ({"inputs": {"state": "position(cube)"}}, "there is no body or site 'cube'"),
        ({"inputs": {"state": "position(part)"}}, r"does not run on the inputs state \(1, 3\)"),
        ({"shapes": {"stat": (7,)}}, "the inputs are state"),
        ({"actions": [{"type": "grip"}]}, "gives 7 numbers a step, and the actions take 1"),
    ],
)
def test_a_module_that_does_not_fit_the_cell_is_refused_and_not_registered(changed, told):
    with pytest.raises(InputError, match=told):
        add_policy(torch.nn.Linear(7, 7), "wrong", **JOINT_TARGETS | {"inputs": {"state": "joint_position"}} | changed)
    assert not registered()
