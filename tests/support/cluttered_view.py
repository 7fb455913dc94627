"""A camera that no model knows of, looking at made-up clutter, on a robot with one joint."""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from twindeck.comms.messages import Description, Picture, Sample
from twindeck.twin.cameras.jpeg import jpeg_of

DESCRIPTION = Description("run", "bench", ("j",), 1.7e9)


@cache
def clutter(seed=0):
    random = np.random.default_rng(seed)
    picture = np.full((240, 320, 3), 110, np.uint8)
    for _ in range(400):
        corner = random.integers(-10, 320, 2)
        colour = random.integers(50, 170) + random.integers(-25, 25, 3)
        cv2.rectangle(picture, corner.tolist(), (corner + random.integers(5, 30, 2)).tolist(), colour.tolist(), -1)
    return cv2.GaussianBlur(picture, (0, 0), 0.6).astype(np.float32)


@cache
def _noise():
    return np.random.default_rng(0).standard_normal(300_000, np.float32)


def shifted(picture, right, degrees=0.0):
    matrix = cv2.getRotationMatrix2D((159.5, 119.5), degrees, 1.0)
    matrix[0, 2] += right
    return cv2.warpAffine(picture, matrix, (320, 240), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def stream(start, end, scene=lambda time: clutter(), joint=lambda time: 0.0, noise=2.0, camera="top"):
    """``scene`` gives a picture, or the JPEG itself."""
    for tick in range(round(50 * start), round(50 * end)):
        time = tick / 50
        yield Sample(time, [joint(time)])
        if tick % 20 == 1:
            shown = scene(time)
            if not isinstance(shown, bytes):
                shown = shown + noise * _noise()[tick % 60_000 :][: shown.size].reshape(shown.shape)
                shown = jpeg_of(Image.fromarray(shown.clip(0, 255).astype(np.uint8)), 80)
            yield Picture(time, camera, shown)
