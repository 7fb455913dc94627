"""What an adapted version has beside its parent's graph, for each camera."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from twindeck.comms.messages import Name

ADAPTATION = "adaptation.msgpack"
_Gain = Annotated[float, Meta(ge=0, le=100)]
_Side = Annotated[int, Meta(ge=1, le=4096)]


class Appearance(Struct, frozen=True):
    """How a camera's real pictures differed from the twin's: by factors on red, green and blue, and by their noise."""

    gain: tuple[_Gain, _Gain, _Gain]  # of whatever has none of its own
    bodies: dict[Name, tuple[_Gain, _Gain, _Gain]]
    noise: Annotated[float, Meta(ge=0, le=1000)]  # levels of 255 at the camera's own size
    size: tuple[_Side, _Side]
    scenery: bytes = b""  # for a fixed camera, the factors of each pixel of that size, in half precision

    def __post_init__(self) -> None:
        if self.scenery and not np.isfinite(self.scenery_gains).all():
            raise ValueError("its scenery has factors that are not numbers")

    @property
    def scenery_gains(self) -> NDArray[np.float32]:
        return np.frombuffer(self.scenery, "<f2").reshape(*self.size[::-1], 3).astype(np.float32)


class Adaptation(Struct, frozen=True):
    format: Literal[1]
    appearances: dict[Name, Appearance] = {}

    @classmethod
    def read(cls, data: bytes) -> "Adaptation":
        """An empty one from no data. Raises ``ValueError``."""
        return msgspec.msgpack.decode(data, type=cls) if data else cls(1)
