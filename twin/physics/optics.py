"""A pinhole camera with z up, and the model's shapes as such a camera's painter needs them."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.geometry import visible_geoms
from twindeck.twin.spec.cell import Camera


@dataclass(frozen=True)
class Solid:
    """A box, or if ``round`` a cylinder along z, within these half sizes."""

    position: Floats
    rotation: Floats
    size: Floats
    colour: Floats
    round: bool


class Solids:
    def __init__(self, model: Any) -> None:
        kinds = mujoco.mjtGeom
        self._geoms = [geom for geom in visible_geoms(model) if model.geom_type[geom] != kinds.mjGEOM_PLANE]
        self._looks = [
            (
                model.geom_aabb[geom, 3:],
                model.geom_rgba[geom, :3].astype(float),
                model.geom_type[geom] not in (int(kinds.mjGEOM_BOX), int(kinds.mjGEOM_MESH)),
            )
            for geom in self._geoms
        ]

    def posed(self, data: Any) -> list[Solid]:
        places = data.geom_xpos[self._geoms]
        turns = data.geom_xmat[self._geoms].reshape(-1, 3, 3)
        return [Solid(place, turn, *look) for place, turn, look in zip(places, turns, self._looks, strict=True)]


def projected(camera: Camera, points: Floats) -> Floats:
    """(points, 2): from the top left, as shares of the picture's width and height. NaN behind the camera."""
    offsets = (points - np.array(camera.position)) @ _axes(camera)
    return np.asarray(0.5 + offsets[:, :2] / np.where(offsets[:, 2:] > 0.01, offsets[:, 2:], np.nan))


@lru_cache(16)
def _axes(camera: Camera) -> Floats:
    forward = np.subtract(camera.look_at, camera.position or (0, 0, 0))
    right = np.cross(forward, camera.up)
    axes = np.array([each / np.linalg.norm(each) for each in (right, np.cross(forward, right), forward)])
    height = 2 * math.tan(math.radians(camera.field_of_view) / 2)
    return np.asarray(axes.T / (height * camera.size[0] / camera.size[1], height, 1))
