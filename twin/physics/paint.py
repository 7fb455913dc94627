"""The colours and patterns of a model's surfaces under a look."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.look import TextureChange
from twindeck.twin.physics.scene_state import geoms_of
from twindeck.twin.physics.surfaces import BOARD_SQUARES, Surfaces
from twindeck.twin.physics.textures import Pixels

_PATTERN_SIDE = 128
_TILES = math.log(0.03), math.log(0.8)  # m; the pattern repeats after a length between these
_BRIGHTNESS = 0.6  # the most by which the logarithm of a surface's colours changes
_HUE = 0.45  # and that of each one


@cache
def pattern() -> Pixels:
    """A tile whose amplitude falls with frequency, as in pictures of real things, and with some hard edges."""
    random = np.random.default_rng(0)
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(_PATTERN_SIDE, 1 / _PATTERN_SIDE)] * 2))
    amplitude = np.where(frequency > 0, np.maximum(frequency, 2) ** -1.3, 0)
    fields = np.fft.ifft2(np.fft.fft2(random.standard_normal((5, _PATTERN_SIDE, _PATTERN_SIDE))) * amplitude).real
    fields /= fields.std(axis=(1, 2), keepdims=True)
    values = 0.35 * fields[0] + 0.3 * np.tanh(6 * fields[1]) + 0.12 * fields[2:]
    return np.asarray(127.5 * (1 + values.clip(-1, 1))).round().astype(np.uint8).transpose(1, 2, 0)[None]


def chessboard() -> Pixels:
    columns, rows = BOARD_SQUARES
    squares = np.pad(np.indices((rows - 2, columns - 2)).sum(axis=0) % 2, 1, constant_values=1)
    return np.kron(np.where(squares, 225, 25), np.ones((48, 48))).astype(np.uint8)[None, ..., None].repeat(3, axis=3)


def paint_table(arm: Arm, surfaces: Surfaces, changes: Sequence[TextureChange]) -> NDArray[np.float32]:
    """(rows, 7, 4), as the camera's shader takes it, with the poses left at zero. The strongest pattern wins."""
    count = len(surfaces.geoms)
    table = np.zeros((len(surfaces.colour), 7, 4), np.float32)
    table[:, 3] = surfaces.colour
    table[:, 3, 3] = 1 - (1 - surfaces.colour[:, 3]) ** 2  # one that shows through has a back too
    table[:, 4, 1] = surfaces.glow
    table[:, 4, 2] = [*arm.model.geom_bodyid[surfaces.geoms], 0, 0, -1]
    shapes = table[:count]
    for change in sorted(changes, key=lambda each: each.strength):
        random = np.random.default_rng(change.seed)
        shift = random.uniform(-_BRIGHTNESS, _BRIGHTNESS, (count, 1)) + random.uniform(-_HUE, _HUE, (count, 3))
        axes = random.standard_normal((count, 2, 4)) / np.exp(random.uniform(*_TILES, (count, 1, 1)))
        contrast = random.uniform(0.5, 1, count)
        chosen = geoms_of(arm, change.on)[surfaces.geoms] if change.on else np.ones(count, bool)
        shapes[chosen, 3, :3] *= np.exp(change.strength * shift[chosen])
        shapes[chosen, 4, 0] = change.strength * contrast[chosen]
        shapes[chosen, 5:, :3] = axes[chosen, :, :3]
        shapes[chosen, 5:, 3] = axes[chosen, :, 3] % 1
    return table
