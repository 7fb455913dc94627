"""How one input of a graph takes pictures: as its shape and type tell, and for the rest as its manifest does."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.policy.manifest import LAYOUTS, Layout, PictureInput
from twindeck.twin.spec.camera_geometry import Size

Dimensions = Sequence[int | None]
"""None where the graph leaves one open."""
LEAST_SIDE = 8
_MOST_NUMBERS = 50_000_000
_FEWEST_LEVELS = 16  # that an input of integers is left with
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


class PictureFormat:
    """Raises ``InputError`` if the pictures that are ``given`` cannot fill an input of these ``dimensions``."""

    def __init__(self, given: PictureInput, dimensions: Dimensions, *, integer: bool = False) -> None:
        self.given = given
        self.layout, self.channels = _only_fit(given, dimensions)
        self.size = _size(given, dimensions, self.layout)
        shape = list(dimensions)
        down, across = sides(self.layout)
        shape[across], shape[down] = self.size
        numbers = given.frames * self.channels * math.prod(self.size)
        if numbers > _MOST_NUMBERS:
            raise InputError(f"its pictures have more than {_MOST_NUMBERS:,} numbers")
        self.shape = _filled(shape, numbers)
        for values in given.centre, given.scale:
            if isinstance(values, tuple) and len(values) != self.channels:
                raise InputError(f"it has {self.channels} channels, and is normalised by {len(values)}")
        low, high = given.range or (0, 255 if integer else 1)
        self._gain = np.float32((high - low) / 255) / np.array(given.scale, np.float32)
        self._offset = ((low - np.array(given.centre)) / np.array(given.scale)).astype(np.float32)
        self._range = low, high
        if integer and (self._offset.min() < 0 or self._gain.min() * 255 < _FEWEST_LEVELS or self._white > 255.5):
            span = f"{self._offset.min():.3g} to {self._white:.3g}"
            raise InputError(
                f"it takes whole numbers from 0 to 255, and its range, centre and scale give {span}: leave them out"
            )
        self._is_plain = bool((self._gain == 1).all() and not self._offset.any() and self.channels == 3)
        self._integer = integer

    @classmethod
    def stated(cls, given: PictureInput, size: Size) -> "PictureFormat":
        """Where there is no graph yet. ``size`` stands in if the manifest has none."""
        width, height = given.size or size
        lengths = {"t": given.frames, "c": 1 if given.colours == "grey" else 3, "h": height, "w": width}
        layout = given.layout or "tchw"
        if layout == "hwtc":
            return cls(given, (1, height, width, lengths["t"] * lengths["c"]))
        dimensions = [lengths[axis] for axis in layout if axis != "t" or given.frames > 1]
        return cls(replace(given, layout=layout), (1, *dimensions))

    @property
    def _white(self) -> float:
        return float(np.max(255 * self._gain + self._offset))

    @property
    def spelt(self) -> PictureInput:
        """With all that was read from the graph."""
        colours = "grey" if self.channels == 1 else self.given.colours
        return replace(self.given, size=self.size, layout=self.layout, colours=colours, range=self._range)

    @property
    def bounds(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The arrays for black and for white."""
        black, white = ([np.full((*self.size[::-1], 3), level, np.uint8)] * self.given.frames for level in (0, 255))
        return self.array(black), self.array(white)

    def array(self, frames: Sequence[Pixels]) -> NDArray[Any]:
        """``frames`` are RGB of any size: the oldest step first, and within a step each camera in turn."""
        values = np.array([self._fitted(frame) for frame in frames], np.float32)
        if self.channels == 1:
            values = (values @ _LUMA)[..., None]
        elif self.given.colours == "bgr":
            values = values[..., ::-1]
        values = values * self._gain + self._offset
        if self._integer:
            values = np.rint(values)
        if self._is_plain:
            values = values.astype(np.uint8)
        return np.transpose(values, ["thwc".index(axis) for axis in self.layout]).reshape(self.shape)

    def _fitted(self, frame: Pixels) -> Pixels:
        """A crop keeps the middle, and padding is black and even on both sides."""
        if self.given.fit == "stretch":
            return resized(frame, self.size)
        width, height = self.size
        rows, columns, _ = frame.shape
        factor = (max if self.given.fit == "crop" else min)(width / columns, height / rows)
        scaled = resized(frame, (max(round(columns * factor), 1), max(round(rows * factor), 1)))
        top, left = np.abs(np.subtract(scaled.shape[:2], (height, width))) // 2
        if self.given.fit == "crop":
            return scaled[top : top + height, left : left + width]
        padded = np.zeros((height, width, 3), np.uint8)
        padded[top : top + scaled.shape[0], left : left + scaled.shape[1]] = scaled
        return padded


def least_size(formats: Iterable[PictureFormat], camera: str) -> Size | None:
    """At which that camera's pictures lose nothing. None if they need its own aspect ratio, or if nothing says."""
    taking = [each for each in formats if camera in each.given.cameras]
    if not taking or any(each.given.fit != "stretch" for each in taking):
        return None
    return max(each.size[0] for each in taking), max(each.size[1] for each in taking)


def sides(layout: Layout) -> tuple[int, int]:
    """Which dimensions are the height and the width, counted from the end."""
    return (-2, -1) if layout.endswith("w") else (-3, -2)


def fitting_layouts(given: PictureInput, dimensions: Dimensions) -> Iterator[tuple[Layout, int]]:
    """Each with its number of channels. Three grey frames look like one in colour, so they are never assumed."""
    frames = given.frames
    unsaid = (3, 1) if frames % 3 else (3,)
    for channels in {"": unsaid, "grey": (1,)}.get(given.colours, (3,)):
        for layout in (given.layout,) if given.layout else LAYOUTS:
            if _fits(layout, frames, channels, dimensions):
                yield layout, channels


def _fits(layout: Layout, frames: int, channels: int, dimensions: Dimensions) -> bool:
    down, across = sides(layout)
    if len(dimensions) < -down or any((dimensions[side] or LEAST_SIDE) < LEAST_SIDE for side in (down, across)):
        return False
    rest = [1, 1, *(each for place, each in enumerate(dimensions, -len(dimensions)) if place not in (down, across))]
    known = math.prod(each or 1 for each in rest)
    if (frames * channels) % known if None in rest else frames * channels != known:
        return False
    if layout == "cthw":
        return rest[-2] == channels and rest[-1] in (frames, None)
    if layout == "tchw":
        return channels == 1 or rest[-1] in (channels, frames * channels, None)
    return rest[-1] == (channels if layout == "thwc" else frames * channels)


def _only_fit(given: PictureInput, dimensions: Dimensions) -> tuple[Layout, int]:
    fits = list(fitting_layouts(given, dimensions))
    shape = f"its shape {[each or '?' for each in dimensions]}"
    if not fits:
        what = f"{given.frames} pictures, which its cameras and history make" if given.frames > 1 else "one picture"
        raise InputError(f"{shape} does not hold {what}: check its history, colours and layout")
    layout, channels = fits[0]
    alike = [other for other, count in fits if count == channels and min(given.frames, channels) > 1]
    if len(alike) > 1:
        raise InputError(f"{shape} fits the layouts {listed(alike)}: say which as its layout")
    return layout, channels


def _size(given: PictureInput, dimensions: Dimensions, layout: Layout) -> Size:
    height, width = (dimensions[side] for side in sides(layout))
    if given.size is None:
        if width is None or height is None:
            raise InputError("the graph takes pictures of any size: give it the size that it was trained on")
        return width, height
    if any(own not in (None, stated) for own, stated in zip((width, height), given.size, strict=True)):
        raise InputError(f"the graph takes pictures of the size {[width or '?', height or '?']}")
    return given.size


def _filled(shape: Dimensions, numbers: int) -> tuple[int, ...]:
    """The last open dimension takes what is left over, and any other is 1."""
    filled = [each or 1 for each in shape]
    if None in shape:
        last = max(place for place, each in enumerate(shape) if each is None)
        filled[last] = numbers // math.prod(filled)
    return tuple(filled)
