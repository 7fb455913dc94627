"""A picture's lighting and texture, against the model's own picture of the same state.

Light changes every surface alike, and paint changes each in its own way. So the light is the median over the model's
shapes, however large each is. Texture is taken from the logarithm of the brightness, which no light level changes.
"""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import Size

STEP = 2
"""Pixels between the rays that tell the shapes apart."""
_LONGEST_SIDE = 160
_FEWEST_RAYS = 4
_LARGE = 0.06  # of the picture
_ENOUGH_LIT = 0.8
_DOUBT = 2.5  # standard errors of a mean, which are two of a median
_SIGMAS = (0.7, 1.4, 2.8, 5.6)
_CLIPPED = 250
_NEARLY_CLIPPED = 230  # vignetting and a camera's own curve leave a highlight below white
_DARK = 8.0  # levels
_FLOOR = 0.002
_LUMA = np.array([0.3, 0.59, 0.11], np.float32)


def measured_size(size: Size) -> Size:
    factor = min(_LONGEST_SIDE / max(size), 1)
    width, height = (STEP * max(round(side * factor / STEP), 4) for side in size)
    return width, height


class AsModelled:
    """``shapes`` has the geom that each ray meets, or -1. Unless the state is ``known``, small ones may be hidden."""

    def __init__(self, pixels: Pixels, shapes: Indices, *, known: bool) -> None:
        self._size = pixels.shape[1], pixels.shape[0]
        self._pixels = pixels
        self._lit = _lit(pixels)
        labels = shapes.astype(np.float32)
        around = np.ones((3, 3), np.uint8)
        inside = np.where(cv2.erode(labels, around) == cv2.dilate(labels, around), shapes, -1).ravel()
        rays = [np.flatnonzero(inside == each) for each in np.unique(inside[inside >= 0])]
        fewest = _FEWEST_RAYS if known else _LARGE * shapes.size
        self._rays = [each for each in rays if len(each) >= fewest] or [np.arange(shapes.size)]
        self._colours = self._colours_in(pixels)

    def figures(self, pixels: Pixels) -> dict[str, float]:
        """Those of lighting are in their perturbations' units. The bands are factors on the model's contrast.

        Each figure of lighting has a doubt, which grows as the shapes disagree about it.
        """
        pixels = resized(pixels, self._size)
        colours = self._colours_in(pixels)
        ratios = np.log((colours + 1) / (self._colours + 1))
        both = np.hstack([colours, self._colours])
        usable = ((both > _DARK) & (both < _NEARLY_CLIPPED)).all(axis=1)
        red, green, blue = ratios[usable if usable.any() else ~usable].T
        warmth = np.tanh(np.median(red - blue) / 2)
        level = np.exp(np.median(red + blue) / 2) / np.sqrt(1 - warmth**2)
        tint = np.exp(np.median(green - (red + blue) / 2)) * np.sqrt(1 - warmth**2) - 1
        hues = np.array([red - blue, green - (red + blue) / 2])
        scatter = np.hypot(*(hues - np.median(hues, axis=1, keepdims=True))).mean() if usable.any() else np.nan
        # The model's picture in the same light has the same highlights cut off.
        relit = np.minimum(
            self._pixels * (level * np.array([1 + warmth, 1 + tint, 1 - warmth])).astype(np.float32), 255
        )
        lit = _lit(pixels) & self._lit
        shows_texture = lit.sum() > _ENOUGH_LIT * self._lit.sum()
        fine, medium, coarse, broad = (
            (np.median(own[lit]) + _FLOOR) / (np.median(modelled[lit]) + _FLOOR) if shows_texture else np.nan
            for own, modelled in zip(_bands(pixels), _bands(relit), strict=True)
        )
        found = {"level": level, "warmth": 100 * warmth, "tint": 100 * tint, "hues": 100 * scatter}
        found |= {"fine": fine, "medium": medium, "coarse": coarse, "broad": broad}
        parts = {"level": level * (red + blue) / 2, "warmth": 50 * hues[0], "tint": 100 * hues[1]}
        found |= {f"{name} doubt": _DOUBT * each.std() / max(len(each) - 1, 1) ** 0.5 for name, each in parts.items()}
        return {name: float(value) for name, value in found.items()}

    def _colours_in(self, pixels: Pixels) -> Floats:
        small = resized(pixels, (self._size[0] // STEP, self._size[1] // STEP)).reshape(-1, 3)
        return np.array([np.median(small[each], axis=0) for each in self._rays])


def _bands(pixels: NDArray[np.uint8 | np.float32]) -> list[Floats]:
    """The size of each octave at each pixel, from the finest. Every other pixel is enough."""
    levels = [np.log(pixels @ _LUMA + 2)]
    levels += [cv2.GaussianBlur(levels[0], (0, 0), sigma) for sigma in _SIGMAS]
    return [np.abs(finer - coarser)[::2, ::2] for finer, coarser in pairwise(levels)]


def _lit(pixels: Pixels) -> Mask:
    """Where there is neither too little light nor too much for any texture to show."""
    brightness = pixels[::2, ::2] @ _LUMA
    return np.asarray((brightness > _DARK) & (pixels[::2, ::2].max(axis=2) < _CLIPPED))
