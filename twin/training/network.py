"""A small Gaussian policy in torch, and fitting it to examples."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

LEAST_SPREAD = 0.01  # of a unit
_BATCH = 256
_RATE = 5e-3
_RIDGE = 1e-4
_ADAMW: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 1e-2,
    "amsgrad": False,
    "maximize": False,
}


class GaussianPolicy(nn.Module):
    """Gives a chunk of actions and its spread: a fixed linear ``baseline``, and what is learnt, in steps of ``unit``.

    A joint target is mostly where the joint already is. The baseline takes that, and leaves the motion to learn.
    """

    baseline: Tensor
    unit: Tensor

    def __init__(self, inputs: int, steps: int, size: int, width: int) -> None:
        super().__init__()
        self.steps = steps
        self.size = size
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.mean = nn.Linear(width, steps * size)
        self.spread = nn.Linear(width, steps * size)
        self.register_buffer("baseline", torch.zeros(inputs + 1, steps * size))
        self.register_buffer("unit", torch.ones(steps * size))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        row = torch.cat([each.flatten(1) for each in inputs], dim=1)
        mean, spread = self.learnt(row)
        chunk = -1, self.steps, self.size
        return (self.linear(row) + self.unit * mean).reshape(chunk), (self.unit * spread).reshape(chunk)

    def linear(self, row: Tensor) -> Tensor:
        return row @ self.baseline[:-1] + self.baseline[-1]

    def learnt(self, row: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(row)
        return self.mean(hidden), torch.sigmoid(self.spread(hidden.detach())) + LEAST_SPREAD


def fit_baseline(network: GaussianPolicy, inputs: Tensor, actions: Tensor, absolute: Tensor, bounded: Tensor) -> None:
    """Only ``absolute`` numbers of the chunk get a baseline, and ``bounded`` ones keep the unit that they have."""
    design = torch.cat([inputs, torch.ones(len(inputs), 1)], dim=1).double()
    square = design.T @ design + _RIDGE * len(design) * torch.eye(design.shape[1])
    network.baseline[:] = torch.linalg.solve(square, design.T @ actions.double()) * absolute
    size = (actions - network.linear(inputs)).square().mean(dim=0).sqrt().clamp(min=1e-4)
    network.unit[:] = torch.where(bounded & ~absolute, 1.0, 2 * size)


def fit(network: GaussianPolicy, inputs: Tensor, actions: Tensor, steps: int) -> None:
    """The mean by regression, and the spread by likelihood without disturbing the mean."""
    targets = (actions - network.linear(inputs)) / network.unit
    parameters: list[Tensor] = list(network.parameters())
    means = [torch.zeros_like(each) for each in parameters]
    squares = [torch.zeros_like(each) for each in parameters]
    counts = [torch.zeros(()) for _ in parameters]
    for step in range(steps):
        batch = torch.randint(len(inputs), (_BATCH,))
        wanted = targets.index_select(0, batch)
        mean, spread = network.learnt(inputs.index_select(0, batch))
        surprise = (spread.log() + ((mean.detach() - wanted) / spread).square() / 2).mean()
        loss = nn.functional.smooth_l1_loss(mean, wanted, beta=0.1) + surprise
        gradients = list(torch.autograd.grad(loss, parameters))
        rate = _RATE * (1 + math.cos(math.pi * step / steps)) / 2
        # The optimiser's class would load torch's compiler, which takes as long as two thousand of these steps.
        with torch.no_grad():
            adamw(parameters, gradients, means, squares, [], counts, fused=True, lr=rate, **_ADAMW)
