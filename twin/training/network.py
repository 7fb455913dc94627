"""A small Gaussian policy in torch, and fitting it to examples."""

import torch
from torch import Tensor, nn

_BATCH = 256
_RIDGE = 1e-4


class GaussianPolicy(nn.Module):
    """Gives a chunk of actions and its spread: a fixed linear ``baseline``, and what is learnt, in steps of ``unit``.

    A joint target is mostly where the joint already is. The baseline takes that, and leaves the motion to learn.
    """

    baseline: Tensor
    unit: Tensor

    def __init__(self, inputs: int, steps: int, size: int, width: int) -> None:
        super().__init__()
        self._chunk = -1, steps, size
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.mean = nn.Linear(width, steps * size)
        self.spread = nn.Linear(width, steps * size)
        self.register_buffer("baseline", torch.zeros(inputs + 1, steps * size))
        self.register_buffer("unit", torch.ones(steps * size))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        row = torch.cat([each.flatten(1) for each in inputs], dim=1)
        mean, spread = self.learnt(row)
        return (self.linear(row) + self.unit * mean).reshape(self._chunk), (self.unit * spread).reshape(self._chunk)

    def linear(self, row: Tensor) -> Tensor:
        return row @ self.baseline[:-1] + self.baseline[-1]

    def learnt(self, row: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(row)
        return self.mean(hidden), torch.sigmoid(self.spread(hidden.detach())) + 0.01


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
    optimiser = torch.optim.AdamW(network.parameters(), lr=5e-3, weight_decay=1e-2, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        batch = torch.randint(len(inputs), (_BATCH,))
        mean, spread = network.learnt(inputs[batch])
        likelihood = nn.functional.gaussian_nll_loss(mean.detach(), targets[batch], spread**2)
        loss = nn.functional.smooth_l1_loss(mean, targets[batch], beta=0.1) + likelihood
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
