"""Trains an adapter by matching the statistics of real colours to those of the twin's. The policy takes no part.

The measure is the sliced Wasserstein distance (Rabin, Peyré, Delon and Bernot, 2011). It is taken between pairs: a
pixel's colour, and the colour that the twin without objects has there. So the table stays the table and the robot the
robot, while the objects are matched by their share of the picture alone, wherever they are.
"""

import numpy as np
import torch
from torch import Tensor, nn

from twindeck.twin.gate.progress import Progress
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.adaptation import Adapter, ColourStatistics
from twindeck.twin.training.paired_pictures import PairedPictures

_WIDTH = 32
_STEPS = 800
_PIXELS = 2048  # in a step
_SLICES = 16
_PLACE_WEIGHT = 0.5  # of the twin's colour in a pair
_LEAST_DEVIATION = 1.0  # levels of 255


def matched_adapter(pictures: PairedPictures, progress: Progress) -> Adapter:
    """It begins as plain colour normalisation."""
    real_statistics, twin_statistics = map(_statistics, (pictures.real, pictures.usual))
    real = _standardised(pictures.real, real_statistics)
    bare = _standardised(pictures.bare, twin_statistics)
    usual = _standardised(pictures.usual, twin_statistics)
    is_object = torch.from_numpy(pictures.usual_bodies != pictures.bare_bodies).reshape(-1, 1)
    layers = nn.Linear(3, _WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 3)
    perceptron = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    for parameter in layers[-1].parameters():
        nn.init.zeros_(parameter)
    optimiser = torch.optim.Adam(perceptron.parameters(), lr=1e-2, betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    for step in range(_STEPS):
        here, elsewhere = torch.randint(len(real), (2, _PIXELS))
        place = _PLACE_WEIGHT * bare[here]
        adapted = real[here] + perceptron(real[here])
        wanted = torch.where(is_object[elsewhere], usual[elsewhere], bare[here])
        optimiser.zero_grad()
        torch.autograd.backward(_sliced_distance(torch.cat([adapted, place], 1), torch.cat([wanted, place], 1)))
        optimiser.step()
        schedule.step()
        progress((step + 1) / _STEPS)
    weights = [torch.vstack([layer.weight.T, layer.bias]).tolist() for layer in layers]
    return Adapter(real_statistics, twin_statistics, weights)


def _statistics(pictures: Pixels) -> ColourStatistics:
    colours = pictures.reshape(-1, 3)
    deviation = np.maximum(colours.std(axis=0), _LEAST_DEVIATION)
    return ColourStatistics(tuple(colours.mean(axis=0).tolist()), tuple(deviation.tolist()))


def _standardised(pictures: Pixels, statistics: ColourStatistics) -> Tensor:
    return (torch.from_numpy(pictures).reshape(-1, 3) - torch.tensor(statistics.mean)) / torch.tensor(
        statistics.deviation
    )


def _sliced_distance(first: Tensor, second: Tensor) -> Tensor:
    """Squared, between two sets of as many points: along a line, the best matching is the sorted one."""
    directions = nn.functional.normalize(torch.randn(_SLICES, first.shape[1]), dim=1)
    return ((directions @ first.T).sort(1).values - (directions @ second.T).sort(1).values).square().mean()
