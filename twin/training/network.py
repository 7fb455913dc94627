"""A small Gaussian policy in torch: fitting it to a teacher's actions, and exporting it."""

import logging
import warnings
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from twindeck.twin.arrays import Floats
from twindeck.twin.policy.conventions import ACTIONS

_WIDTH = 64
_BATCH = 256


class GaussianPolicy(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU())
        self.mean = nn.Linear(_WIDTH, ACTIONS)
        self.spread = nn.Linear(_WIDTH, ACTIONS)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(observation)
        return self.mean(hidden), torch.sigmoid(self.spread(hidden.detach())) + 0.01


def fit(network: GaussianPolicy, observations: Floats, actions: Floats, steps: int) -> None:
    """The mean by regression, and the spread by likelihood without disturbing the mean."""
    inputs, targets = torch.tensor(observations, dtype=torch.float32), torch.tensor(actions, dtype=torch.float32)
    optimiser = torch.optim.AdamW(network.parameters(), lr=5e-3, weight_decay=1e-2, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (_BATCH,))
        mean, spread = network(inputs[batch])
        likelihood = nn.functional.gaussian_nll_loss(mean.detach(), targets[batch], spread**2)
        loss = nn.functional.smooth_l1_loss(mean, targets[batch], beta=0.1) + likelihood
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()


def export(network: GaussianPolicy, inputs: int) -> tuple[bytes, bytes]:
    """The ONNX graph and the safetensors weights."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            (torch.zeros(2, inputs),),
            input_names=["observation"],
            output_names=["mean", "spread"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            verbose=False,
        )
    if program is None:
        raise RuntimeError("torch exported no graph")
    model = program.model_proto
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # stack traces, with the paths of the machine that trained it
    return model.SerializeToString(), safetensors.torch.save(network.state_dict())
