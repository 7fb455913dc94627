"""The simulated cell's camera. It paints flat shapes from back to front, so it needs no OpenGL and little time."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.optics import Solid, projected
from twindeck.twin.spec.cell import Camera

_BACKGROUND = (38, 40, 44)
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_FACES = [
    (np.flatnonzero(_CORNERS[:, axis] == sign)[[0, 1, 3, 2]], axis, sign) for axis in range(3) for sign in (-1, 1)
]
_TURN = np.linspace(0, math.tau, 10, endpoint=False)
_RING = np.stack([np.cos(_TURN), np.sin(_TURN), 0 * _TURN], axis=1)
_LIGHT = np.array([0.3, -0.4, 0.85])


def painted(solids: Sequence[Solid], camera: Camera) -> Image.Image:
    picture = Image.new("RGB", camera.size, _BACKGROUND)
    draw = ImageDraw.Draw(picture)
    eye = np.array(camera.position)
    # Whatever is large and flat lies under the rest, wherever its middle is.
    for solid in sorted(
        solids, key=lambda each: (each.size[:2].min() < 0.08 or each.size[2] > 0.05, -math.dist(each.position, eye))
    ):
        for points, normal in _facets(solid, eye):
            pixels = projected(camera, points)
            if np.isfinite(pixels).all():
                shade = (255 * solid.colour * (0.65 + 0.45 * max(float(normal @ _LIGHT), -0.4))).clip(0, 255)
                draw.polygon((pixels * camera.size).ravel().tolist(), tuple(shade.astype(int).tolist()))
    return picture


def _facets(solid: Solid, eye: Floats) -> Iterator[tuple[Floats, Floats]]:
    turn = solid.rotation
    towards = eye - solid.position
    if not solid.round:
        corners = solid.position + (_CORNERS * solid.size) @ turn.T
        yield from (
            (corners[rows], sign * turn[:, axis])
            for rows, axis, sign in _FACES
            if sign * turn[:, axis] @ towards > solid.size[axis]
        )
        return
    radius = solid.size[0]
    axis = turn[:, 2] * math.copysign(solid.size[2], turn[:, 2] @ towards)
    side = np.array(
        [
            axis[1] * towards[2] - axis[2] * towards[1],
            axis[2] * towards[0] - axis[0] * towards[2],
            axis[0] * towards[1] - axis[1] * towards[0],
        ]
    )
    side *= radius / max(math.hypot(*side), 1e-9)
    ring = solid.position + radius * _RING @ turn.T
    facing = towards / math.hypot(*towards)
    yield ring - axis, facing
    yield solid.position + np.array([side - axis, side + axis, axis - side, -side - axis]), facing
    yield ring + axis, axis / math.hypot(*axis)
