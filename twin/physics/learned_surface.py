"""A level surface that a calibration has learned: it gives way like a spring, and has dry friction."""

import math

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.spec.calibration_residual import Surface

_MARGIN = 0.5
"""It is taken to go on around the touches by this share of the limb's length. Beyond that it slopes away."""
_THICKNESS = 0.1
"""A tool that is further under it, as a share of that length, has gone past its edge."""
_TOLERANCE = 0.02
"""The members may differ by about this share of that length."""


def contact_force(
    before: Floats, depth: Floats, velocity: Floats, compliance: Floats, friction: Floats, mobility: Floats, span: float
) -> Floats:
    """The force (..., 3) for the next ``span`` seconds, on a point at that ``depth`` and ``velocity`` (..., 3).

    A further newton along each axis would change the point's speed by ``mobility`` (..., 3). The spring is damped,
    and no stiffer than a force that is held for so long can be without bouncing. Friction builds on the one ``before``.
    """
    pressing = np.maximum(depth - span * velocity[..., 2], 0.0) / np.maximum(compliance, span * mobility[..., 2])
    force = before - velocity / (mobility.sum(axis=-1, keepdims=True) + 1e-12)
    force *= np.minimum(friction * pressing / (np.hypot(force[..., 0], force[..., 1]) + 1e-12), 1.0)[..., None]
    force[..., 2] = pressing
    return np.asarray(force)


def joint_mobility(inertia: Floats, damping: Floats, stiffness: Floats, span: float) -> Floats:
    """The speed that a unit of effort gives each servoed joint within ``span`` seconds."""
    return np.asarray(1 / (inertia / span + damping + stiffness * span))


class LearnedSurface:
    """The members' mean. It sinks where they disagree about the tool's height over it, and far from the touches."""

    def __init__(self, surface: Surface) -> None:
        members = surface.members
        self._surface = surface
        figures = np.array([(*each.point, each.height) for each in members])
        mean = figures.mean(axis=0)
        self.point: Floats = mean[:3]
        self.height = mean.item(3)
        self._differences = (figures - mean) / math.sqrt(len(members))
        self.compliance = np.exp(np.mean([np.log(each.compliance) for each in members], keepdims=True))
        self.friction = np.mean([each.friction for each in members], keepdims=True)

    def depth(self, place: Floats, rotation: Floats) -> float | None:
        """Of the ``point``, which is at ``place``, in a link with this rotation. None if it cannot touch."""
        surface = self._surface
        x, y, z = place.tolist()
        thickness = _THICKNESS * surface.length
        if z > self.height + thickness:
            return None
        apart = self._differences[:, 3] - self._differences[:, :3].dot(rotation[2])
        disagreement = float(apart.dot(apart)) / (_TOLERANCE * surface.length)
        outside = (
            max(low - at, at - high, 0.0) for at, low, high in zip((x, y), surface.low, surface.high, strict=True)
        )
        beyond = max(math.hypot(*outside) - _MARGIN * surface.length, 0.0)
        depth = self.height - disagreement - beyond - z
        return depth if abs(depth) < thickness else None
