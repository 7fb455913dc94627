"""A small Gaussian policy in torch, and fitting it to an expert's actions."""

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
    inputs = torch.tensor(observations, dtype=torch.float32)
    targets = torch.tensor(actions, dtype=torch.float32)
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
