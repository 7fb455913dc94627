"""A picture at the size at which it is watched, and the measures that are taken of it."""

import io
import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twindeck.comms.plain_pictures import MAX_PIXELS
from twindeck.twin.arrays import Mask
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import Size

Plane = NDArray[np.float32]
CELL = 4
"""Pixels a side. Masks and colours are kept for each cell."""
WINDOW = 15
"""Pixels a side, over which a feature is followed and its detail is measured."""
_AREA = 320 * 240
_SIDE_STEP = 16
_BLANK = 0.6  # levels
_BLANK_SHARE = 0.015  # of the mean level
_DARK = 12.0  # levels
_FAINT = 0.02  # of the mean level. Contrast below this is mostly noise, and is not stretched

cv2.setNumThreads(1)  # at this size a second one gains nothing, and spins on a core that others need


class Photo:
    def __init__(self, pixels: Pixels, own_size: Size | None = None) -> None:
        self.pixels = pixels
        self.size: Size = pixels.shape[1], pixels.shape[0]
        self.own_size = own_size or self.size
        """Of the camera's picture."""

    @classmethod
    def decoded(cls, jpeg: bytes) -> "Photo | None":
        """None for what is damaged or too large."""
        try:
            picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
            own_size = picture.size
            if math.prod(own_size) > MAX_PIXELS:
                return None
            scale = min(math.sqrt(_AREA / math.prod(own_size)), 1.0)
            width, height = (_SIDE_STEP * max(round(side * scale / _SIDE_STEP), 2) for side in own_size)
            picture.draft("RGB", (width, height))
            pixels = np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
            return cls(resized(pixels, (width, height)), own_size)
        except (OSError, ValueError, Image.DecompressionBombError):
            return None

    @cached_property
    def grey(self) -> Plane:
        return np.asarray(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY), np.float32)

    @cached_property
    def level(self) -> float:
        return float(cv2.mean(self.grey)[0])

    @cached_property
    def cells(self) -> Plane:
        """(rows, columns, 3): each cell's mean colour."""
        return by_cell(self.pixels.astype(np.float32))

    @cached_property
    def grey_cells(self) -> Plane:
        return by_cell(self.grey)

    @cached_property
    def is_blank(self) -> bool:
        return bool(cv2.meanStdDev(self.grey_cells)[1].item() < _BLANK + _BLANK_SHARE * self.level)

    @property
    def is_dark(self) -> bool:
        return self.level < _DARK

    @cached_property
    def band(self) -> Plane:
        """Without the finest noise, and without shading."""
        return band_of(self.grey)

    @cached_property
    def contrast(self) -> Plane:
        """The band's RMS about each pixel, in levels."""
        power = windowed(self.band * self.band)
        return np.sqrt(np.maximum(power, 0, out=power), out=power)

    @cached_property
    def contrast_cells(self) -> Plane:
        return by_cell(self.contrast)

    @cached_property
    def detail(self) -> Pixels:
        """The band at an even contrast, about 128, so that it is the same in any light and in shadow."""
        even = self.band / (self.contrast + np.float32(_FAINT * self.level + 0.1))
        return np.asarray(cv2.addWeighted(even, 50, even, 0, 128, dtype=cv2.CV_8U), np.uint8)


def band_of(grey: Plane) -> Plane:
    return np.asarray(blurred(grey, 0.8) - cv2.blur(cv2.blur(grey, (7, 7)), (7, 7)), np.float32)


def blurred(plane: Plane, sigma: float) -> Plane:
    side = 2 * math.ceil(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(plane, (side, side), sigma), np.float32)


def windowed(plane: Plane) -> Plane:
    return np.asarray(cv2.blur(plane, (WINDOW, WINDOW)), np.float32)


def by_cell(values: Plane) -> Plane:
    return np.asarray(cv2.resize(values, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA), np.float32)


def in_all_colours(mask: Mask) -> Mask:
    """Many times faster than ``all`` along so short an axis."""
    return np.asarray(mask[..., 0] & mask[..., 1] & mask[..., 2])


def enlarged(mask: Mask, factor: int) -> Mask:
    return mask.repeat(factor, axis=1).repeat(factor, axis=0)


def grown(mask: Mask, cells: int) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), None, iterations=cells)).view(bool)  # type: ignore[call-overload]


def patches_of(mask: Mask, least: float) -> list[Mask]:
    """Its connected parts of at least so many cells, the largest first. Lines one cell wide are none."""
    if np.count_nonzero(mask) < least:
        return []
    square = np.ones((2, 2), np.uint8)
    solid = cv2.dilate(cv2.erode(mask.astype(np.uint8), square, anchor=(0, 0)), square, anchor=(1, 1))
    if cv2.countNonZero(solid) < least:
        return []
    _, labels, figures, _ = cv2.connectedComponentsWithStats(solid)
    areas = figures[1:, cv2.CC_STAT_AREA]
    return [labels == label + 1 for label in np.argsort(-areas, kind="stable") if areas[label] >= least]


def at(values: NDArray[Any], pixels: NDArray[Any], step: int = 1) -> NDArray[Any]:
    """Those under (n, 2) pixels, where one value covers ``step`` pixels a side."""
    columns, rows = (pixels // step).astype(np.intp).T
    return np.asarray(values[rows, columns])
