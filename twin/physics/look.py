"""The ways in which a cell and its cameras can look other than the model says. The defaults are the model itself."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from twindeck.twin.physics import rotations
from twindeck.twin.spec.camera_geometry import CameraGeometry

_Vector = tuple[float, float, float]
_ZERO = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class TextureChange:
    """A tint and a pattern for each surface, which the seed decides."""

    strength: float  # 0 to 1
    seed: int = 0
    on: str = ""  # a body, a geom or ``robot``; everything if empty


@dataclass(frozen=True)
class NewObject:
    """A cube that only cameras notice. The seed decides its colour."""

    size: float  # m
    seed: int = 0
    position: _Vector | None = None  # of its middle; a world puts one without a position on the scenery in view


@dataclass(frozen=True)
class Chessboard:
    """With 9 by 6 inner corners, and a margin of one square. Only cameras notice it."""

    square: float  # m
    on: str = ""  # the frame that carries it; it lies on the scenery if empty
    pose: tuple[float, ...] = ()  # the first three rows of its middle's, in the base; a world works it out


@dataclass(frozen=True)
class CameraChange:
    camera: str = ""  # every one if empty
    moved: _Vector = _ZERO  # m, in the frame that it is mounted on
    turned: _Vector = _ZERO  # a rotation vector (rad) in its optical frame
    blur: float = 0.0  # pixels at the camera's own size, one standard deviation
    blocked: float = 0.0  # share of the view
    frozen: bool = False
    seed: int = 0  # decides from which side it is blocked


@dataclass(frozen=True)
class Look:
    light_level: float = 1.0  # factor
    light_colour: float = 0.0  # share by which red is stronger, and blue weaker
    light_tint: float = 0.0  # share by which green is stronger
    light_turn: _Vector = _ZERO  # a rotation vector (rad) about the base
    textures: tuple[TextureChange, ...] = ()
    new_object: NewObject | None = None
    chessboard: Chessboard | None = None
    noise: float = 0.0  # levels of 255 at the camera's own size, one standard deviation
    vignette: float = 0.0  # share by which the corners are darker
    cameras: tuple[CameraChange, ...] = ()

    @property
    def light_gains(self) -> _Vector:
        level = self.light_level
        return level * (1 + self.light_colour), level * (1 + self.light_tint), level * (1 - self.light_colour)

    def changes_of(self, camera: str) -> list[CameraChange]:
        return [each for each in self.cameras if each.camera in ("", camera)]

    def placed(self, geometry: CameraGeometry) -> CameraGeometry:
        """Where that camera really is."""
        for change in self.changes_of(geometry.name):
            if any(change.moved) or any(change.turned):
                position = np.add(geometry.position, change.moved)
                orientation = rotations.product(
                    np.array(geometry.orientation), rotations.quaternion_of_vector(change.turned)
                )
                geometry = replace(geometry, position=tuple(position.tolist()), orientation=tuple(orientation.tolist()))
        return geometry
