"""Where a camera is and how it projects, in OpenCV's conventions."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from twindeck.comms.messages import Finite, Name, Vector
from twindeck.twin.arrays import Floats

Size = tuple[int, int]
"""A picture's width and height."""
Intrinsics = tuple[Finite, Finite, Finite, Finite]
"""fx, fy, cx and cy in pixels. The middle of the top left pixel is at 0, 0."""
Distortion = Annotated[tuple[Finite, ...], Meta(max_length=8)]
"""k1, k2, p1, p2, k3, k4, k5 and k6, or the first few of them."""
_Side = Annotated[int, Meta(ge=1, le=16384)]


class CameraGeometry(Struct, frozen=True, forbid_unknown_fields=True):
    """The pose is that of the optical frame (x to the right, y down, z ahead) in the frame that it is ``on``."""

    name: Name
    on: Name  # ``tool``, a joint group, a body or a site; empty for the base
    position: Vector
    orientation: tuple[Finite, Finite, Finite, Finite]  # w, x, y, z
    size: tuple[_Side, _Side]
    intrinsics: Intrinsics
    distortion: Distortion = ()
    time_offset: Finite = 0.0  # s; a picture that is stamped t shows the robot as it was at t + time_offset

    def __post_init__(self) -> None:
        if min(self.intrinsics[:2]) <= 0:
            raise ValueError("a focal length must be above zero")
        if not any(self.orientation):
            raise ValueError("an orientation cannot be zero")

    @property
    def matrix(self) -> Floats:
        fx, fy, cx, cy = self.intrinsics
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)

    @property
    def coefficients(self) -> Floats:
        """All eight of the distortion's."""
        return np.pad(np.array(self.distortion, float), (0, 8 - len(self.distortion)))

    def resized(self, size: Size) -> "CameraGeometry":
        """The same view, with its picture stretched to that size."""
        across = size[0] / self.size[0]
        down = size[1] / self.size[1]
        fx, fy, cx, cy = self.intrinsics
        intrinsics = fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5
        return replace(self, size=size, intrinsics=intrinsics)


def centred_intrinsics(size: Size, field_of_view: float) -> Intrinsics:
    """With square pixels. The field of view is in degrees, from top to bottom."""
    focal = size[1] / 2 / math.tan(math.radians(field_of_view) / 2)
    return focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2
