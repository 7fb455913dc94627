"""What a lens and a sensor do to a picture."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.physics.look import Look
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import CameraGeometry, Size

_Gains = NDArray[np.float32]
_LEAST_BLUR = 0.25  # pixels; less changes nothing
_SOFT_EDGE = 0.015  # of the view, for what is too near to be in focus
_NOISE_STOCK = 1 << 18


def resized(picture: Pixels, size: Size) -> Pixels:
    """Stretched to that size. Each pixel is the mean of those that it covers."""
    import cv2

    if picture.shape[1::-1] == tuple(size):
        return picture
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def as_sensed(picture: Pixels, camera: CameraGeometry, look: Look, random: np.random.Generator | None) -> Pixels:
    """The picture may have another size than the camera, and then gets the blur and noise that resizing would leave."""
    import cv2

    height, width, _ = picture.shape
    across = width / camera.size[0]
    down = height / camera.size[1]
    changes = look.changes_of(camera.name)
    blur = math.hypot(*(each.blur for each in changes))
    if blur * max(across, down) > _LEAST_BLUR:
        picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), blur * across, sigmaY=blur * down))
    covers = tuple((each.blocked, each.seed) for each in changes if each.blocked)
    noise = 0.0 if random is None else look.noise * min(math.sqrt(across * down), 1.0)
    if not (covers or look.vignette or noise):
        return picture
    values = picture.astype(np.float32)
    if covers or look.vignette:
        gains, added = _shading((width, height), look.vignette, covers)
        values *= gains
        values += added
    if noise and random is not None:
        stock = _noise(values.size)
        values += np.float32(noise) * stock[random.integers(_NOISE_STOCK) :][: values.size].reshape(values.shape)
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)


@lru_cache(8)
def _noise(count: int) -> _Gains:
    """A picture takes a stretch of these, which is ten times faster than drawing its own."""
    return np.random.default_rng(0).standard_normal(count + _NOISE_STOCK, np.float32)


@lru_cache(8)
def _shading(size: Size, vignette: float, covers: tuple[tuple[float, int], ...]) -> tuple[_Gains, _Gains]:
    """A factor and a term for each value. A cover is a dull shape with a wavy edge, which comes in from one side."""
    x, y = np.meshgrid(*((np.arange(side, dtype=np.float32) + 0.5) / side - 0.5 for side in size))
    gains = np.repeat((1 - 2 * vignette * (x * x + y * y))[..., None], 3, axis=2)
    added = np.zeros_like(gains)
    for share, seed in covers:
        random = np.random.default_rng(seed)
        heading, phase = random.uniform(0, math.tau, 2).tolist()
        inwards = x * math.cos(heading) + y * math.sin(heading)
        along = y * math.cos(heading) - x * math.sin(heading)
        inwards += 0.04 * np.sin(9 * along + phase) + 0.3 * along * along
        edge = float(np.quantile(inwards, share)) if share < 1 else math.inf
        cover = (0.5 + (edge - inwards) / (2 * _SOFT_EDGE)).clip(0, 1)[..., None]
        gains *= 1 - cover
        added += cover * (random.uniform(15, 70) * random.uniform(0.85, 1.15, 3) - added)
    return gains.astype(np.float32), added.astype(np.float32)
