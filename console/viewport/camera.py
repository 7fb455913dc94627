"""A camera that orbits a point, with z up."""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import Floats

PRESETS = {"Overview": (35.0, 24.0), "Front": (0.0, 8.0), "Side": (-90.0, 8.0), "Top": (0.0, 89.9)}
"""Where the camera stands: azimuth from +x, and elevation, in degrees."""
PRESET_TITLES = {"Overview": phrase("Overview"), "Front": phrase("Front"), "Side": phrase("Side"), "Top": phrase("Top")}
_FOCAL = 1 / math.tan(math.radians(32) / 2)


@dataclass
class OrbitCamera:
    centre: Floats
    distance: float
    azimuth: float = PRESETS["Overview"][0]
    elevation: float = PRESETS["Overview"][1]

    @classmethod
    def framing(cls, points: Floats, preset: str = "Overview") -> "OrbitCamera":
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = max(float(np.linalg.norm(points - centre, axis=1).max()), 0.05)
        return cls(centre, 1.1 * radius * _FOCAL, *PRESETS[preset])

    @property
    def heading(self) -> float:
        """The direction in which it looks, about z, in radians."""
        return math.radians(self.azimuth + 180)

    def axes(self) -> Floats:
        """Rows: right, up and backward, in the world frame."""
        azimuth, elevation = math.radians(self.azimuth), math.radians(self.elevation)
        ca, sa = math.cos(azimuth), math.sin(azimuth)
        ce, se = math.cos(elevation), math.sin(elevation)
        return np.array([[-sa, ca, 0], [-se * ca, -se * sa, ce], [ce * ca, ce * sa, se]])

    def view(self) -> Floats:
        matrix = np.eye(4)
        axes = self.axes()
        matrix[:3, :3] = axes
        matrix[:3, 3] = -axes @ self.centre - (0, 0, self.distance)
        return matrix

    def projection(self, width: int, height: int) -> Floats:
        """Upside down, so that the rows of the picture come out in the order that Qt wants."""
        near = self.distance / 30
        far = self.distance * 30 + 10
        side = min(width, height)
        matrix = np.diag([_FOCAL * side / width, -_FOCAL * side / height, (far + near) / (near - far), 0.0])
        matrix[2, 3] = 2 * far * near / (near - far)
        matrix[3, 2] = -1.0
        return matrix

    def pixels(self, points: Floats, width: int, height: int) -> Floats:
        """(n, 2) for world points (n, 3). NaN behind the camera."""
        seen = (points - self.centre) @ self.axes().T
        depth = self.distance - seen[:, 2:]
        scale = _FOCAL * min(width, height) / 2 / np.where(depth > self.distance / 30, depth, np.nan)
        return np.array(seen[:, :2] * scale * (1, -1) + (width / 2, height / 2))

    def shift(self, at: Floats, right: float, down: float, side: int) -> Floats:
        """The move in the world, at the depth of ``at``, that looks like this many pixels."""
        axes = self.axes()
        depth = self.distance - float((at - self.centre) @ axes[2])
        return np.array((right * axes[0] - down * axes[1]) * 2 * depth / (_FOCAL * side))

    def orbit(self, right: float, down: float) -> None:
        self.azimuth -= 0.35 * right
        self.elevation = min(max(self.elevation + 0.35 * down, -20.0), 89.9)

    def zoom(self, notches: float) -> None:
        self.distance = min(max(self.distance * 0.88**notches, 0.05), 100.0)
