"""A policy that sees: keypoints from each camera, from those what its teacher observes, and then the teacher.

The keypoints are spatial soft-argmaxes (Levine, Finn, Darrell and Abbeel, 2016).
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from twindeck.twin.gate.progress import Progress
from twindeck.twin.training.camera_examples import PictureExamples
from twindeck.twin.training.network import GaussianPolicy

_STRIDE = 4  # pixels from one cell of a heat map to the next
_FREE_KEYPOINTS = 6
_WIDTH = 128
_BATCH = 32
_TARGET_WIDTH = 0.7  # cells, of the heat map that an object's keypoint is taught
_HEAT_WEIGHT = 0.1
_FAMILIAR = 0.95
_LEAST_SCALE = 1e-3


def _convolution(before: int, after: int, side: int, stride: int = 1, dilation: int = 1) -> list[nn.Module]:
    layer = nn.Conv2d(before, after, side, stride, dilation * (side // 2), dilation, bias=False)
    return [layer, nn.BatchNorm2d(after), nn.ReLU()]


class Keypoints(nn.Module):
    """Of one camera. The first are taught to lie on the task's objects, and the rest find their own use."""

    cells: Tensor

    def __init__(self, height: int, width: int, count: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *_convolution(3, 16, 5, stride=2),
            *_convolution(16, 24, 3, stride=2),
            *_convolution(24, 24, 3),
            *_convolution(24, 24, 3, dilation=2),
            nn.Conv2d(24, count, 1),
        )
        rows, columns = (torch.arange(0.0, side, _STRIDE) for side in (height, width))
        self.register_buffer("cells", torch.cartesian_prod(rows, columns).flip(1))
        self._middle = width / 2

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Their places, from about -2 to 2; their standard deviations, in pixels; the logarithms of their heat maps."""
        heat = self.layers(pictures - 0.5).flatten(2).log_softmax(2)
        weights = heat.exp()
        pixels = weights @ self.cells
        variance = (weights @ self.cells.square() - pixels.square()).sum(2)
        return 2 * (pixels / self._middle - 1), variance.clamp(min=1e-3).sqrt(), heat


class HiddenEstimator(nn.Module):
    """From pictures and the robot's own quantities to the hidden ones, and a doubt that is up to 1 as a rule."""

    own_centre: Tensor
    own_scale: Tensor
    centre: Tensor
    scale: Tensor
    usual_blur: Tensor

    def __init__(self, examples: PictureExamples) -> None:
        super().__init__()
        self.taught = examples.keypoints[0].shape[1]
        count = self.taught + _FREE_KEYPOINTS
        self.cameras = nn.ModuleList(Keypoints(each.shape[1], each.shape[2], count) for each in examples.pictures)
        given = 2 * count * len(self.cameras) + examples.own.shape[1]
        hidden = examples.hidden.shape[1]
        self.direct = nn.Linear(given, hidden)
        self.curved = nn.Sequential(
            nn.Linear(given, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, hidden)
        )
        for prefix, values in ("own_", examples.own), ("", examples.hidden):
            self.register_buffer(f"{prefix}centre", torch.tensor(values.mean(axis=0)).float())
            self.register_buffer(f"{prefix}scale", torch.tensor(values.std(axis=0)).float().clamp(min=_LEAST_SCALE))
        self.register_buffer("usual_blur", torch.ones(()))

    def forward(self, own: Tensor, pictures: Sequence[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
        places, blurs, heats = zip(
            *(each(seen) for each, seen in zip(self.cameras, pictures, strict=True)), strict=True
        )
        row = torch.cat([*(each.flatten(1) for each in places), (own - self.own_centre) / self.own_scale], dim=1)
        blur = torch.cat([each[:, : max(self.taught, 1)] for each in blurs], dim=1).mean(1)
        return self.centre + self.scale * (self.direct(row) + self.curved(row)), blur / self.usual_blur, list(heats)


class CameraPolicy(nn.Module):
    """Its spread is the teacher's, and widens as the objects' keypoints blur beyond what training saw.

    ``places``, ``centre`` and ``scale`` make the teacher's inputs from each step's own and hidden quantities.
    """

    places: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(
        self,
        estimator: HiddenEstimator,
        teacher: GaussianPolicy,
        places: Tensor,
        centre: Tensor,
        scale: Tensor,
        spread_floor: float,
    ) -> None:
        super().__init__()
        self.estimator = estimator
        self.teacher = teacher
        for name, values in {"places": places, "centre": centre, "scale": scale}.items():
            self.register_buffer(name, values)
        self._spread_floor = spread_floor

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The robot's own quantities, then each camera's pictures."""
        own = inputs[0].flatten(0, -2)
        hidden, doubt, _ = self.estimator(own, [each.flatten(0, -4) for each in inputs[1:]])
        row = torch.cat([own, hidden], dim=1).flatten()[self.places]
        actions, spread = self.teacher(((row - self.centre) / self.scale)[None])
        return actions, spread.clamp(min=self._spread_floor) * doubt[-1].clamp(min=1)


def fitted_estimator(examples: PictureExamples, steps: int, progress: Progress) -> HiddenEstimator:
    """On a GPU if there is one."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    estimator = HiddenEstimator(examples)
    estimator.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    pictures = [torch.from_numpy(each).to(device) for each in examples.pictures]
    own, hidden, *keypoints = (
        torch.from_numpy(each).float().to(device) for each in (examples.own, examples.hidden, *examples.keypoints)
    )

    def estimated(batch: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        return estimator.forward(own[batch], [each[batch].permute(0, 3, 1, 2) / 255 for each in pictures])

    optimiser = torch.optim.AdamW(estimator.parameters(), weight_decay=1e-2, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, steps, pct_start=0.1)
    for step in range(steps):
        batch = torch.randint(len(own), (_BATCH,), device=device)
        estimate, _, heats = estimated(batch)
        loss = nn.functional.smooth_l1_loss(estimate / estimator.scale, hidden[batch] / estimator.scale, beta=0.05)
        for camera, heat, pixels in zip(estimator.cameras, heats, keypoints, strict=True):
            loss += _HEAT_WEIGHT * _heat_loss(heat, pixels[batch], camera.get_buffer("cells"))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        progress((step + 1) / steps)
    estimator.eval()
    with torch.no_grad():
        batches = torch.randint(len(own), (_BATCH, _BATCH), device=device)
        estimator.usual_blur = torch.cat([estimated(batch)[1] for batch in batches]).quantile(_FAMILIAR)
    estimator.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return estimator


def _heat_loss(heat: Tensor, pixels: Tensor, cells: Tensor) -> Tensor:
    """The cross-entropy with a small Gaussian on each object that is in view."""
    distances = (pixels.nan_to_num(-1e3)[:, :, None] - cells).square().sum(3) / _STRIDE**2
    in_view = distances.amin(2) < 1
    entropies = -((-distances / (2 * _TARGET_WIDTH**2)).softmax(2) * heat[:, : pixels.shape[1]]).sum(2)
    return (entropies * in_view).sum() / in_view.sum().clamp(min=1)
