"""What an adapted version has beside its parent's graph, for each camera."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from twindeck.comms.messages import Finite, Name, Vector
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.cell import Positive

ADAPTATION = "adaptation.msgpack"
MOST_GAIN = 100.0
_Gain = Annotated[float, Meta(ge=0, le=MOST_GAIN)]
_Side = Annotated[int, Meta(ge=1, le=4096)]
_Layer = Annotated[list[Annotated[list[Finite], Meta(max_length=64)]], Meta(max_length=65)]


class ColourStatistics(Struct, frozen=True):
    """Of red, green and blue, in levels of 255."""

    mean: Vector
    deviation: tuple[Positive, Positive, Positive]


class Adapter(Struct, frozen=True):
    """Turns each colour of a real picture into the one that the twin would have there.

    A standardised real colour z becomes the standardised twin's colour z + perceptron(z).
    """

    real: ColourStatistics
    twin: ColourStatistics
    layers: Annotated[list[_Layer], Meta(max_length=4)] = []  # weights, with the biases as the last row

    def __post_init__(self) -> None:
        if not all(self.layers):
            raise ValueError("a layer of its adapter is empty")
        self(np.zeros((1, 1, 3), np.uint8))  # layers that do not fit raise a ValueError

    def __call__(self, picture: Pixels) -> Pixels:
        colours = (picture.reshape(-1, 3) - _single(self.real.mean)) / _single(self.real.deviation)
        hidden = colours
        for index, layer in enumerate(map(_single, self.layers)):
            hidden = (np.maximum(hidden, 0) if index else hidden) @ layer[:-1] + layer[-1]
        if self.layers:
            colours = colours + hidden
        values = colours * _single(self.twin.deviation) + _single(self.twin.mean)
        return np.asarray(np.rint(values).clip(0, 255), np.uint8).reshape(picture.shape)


class Appearance(Struct, frozen=True):
    """How a camera's real pictures differed from the twin's: by factors on red, green and blue, and by their noise."""

    gain: tuple[_Gain, _Gain, _Gain]  # of whatever has none of its own
    bodies: dict[Name, tuple[_Gain, _Gain, _Gain]]
    noise: Annotated[float, Meta(ge=0, le=255)]  # levels of 255, at that size
    size: tuple[_Side, _Side]
    scenery: bytes = b""  # for a fixed camera, the factors of each pixel, in half precision

    def __post_init__(self) -> None:
        if self.scenery and not np.isfinite(self.scenery_gains).all():
            raise ValueError("its scenery has factors that are not numbers")

    @property
    def scenery_gains(self) -> NDArray[np.float32]:
        return np.frombuffer(self.scenery, "<f2").reshape(*self.size[::-1], 3).astype(np.float32)


class Adaptation(Struct, frozen=True):
    format: Literal[1]
    adapters: dict[Name, Adapter] = {}
    appearances: dict[Name, Appearance] = {}

    @classmethod
    def read(cls, data: bytes) -> "Adaptation":
        """An empty one from no data. Raises ``ValueError``."""
        return msgspec.msgpack.decode(data, type=cls) if data else cls(1)


def _single(values: object) -> NDArray[np.float32]:
    return np.array(values, np.float32)
