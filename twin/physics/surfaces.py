"""What a camera can see of a model: each shape's triangles at several levels of detail, with its paint."""

import math
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.physics.decimation import carried_over, decimate
from twindeck.twin.physics.geometry import box, colour_of, corner_places, drawn_geoms, surface
from twindeck.twin.physics.texture_mapping import places_on
from twindeck.twin.physics.textures import colour_texture

TOLERANCES = np.array([0.00005, 0.0004, 0.0012, 0.0035])
"""By how much (m) each level of detail may stray from the true surface."""
NEW_OBJECT, BOARD, SKY = -3, -2, -1
BOARD_SQUARES = (12, 9)
"""With its margin."""
_SQUARE = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
_SQUARE_NORMALS = np.tile([0.0, 0.0, 1.0], (4, 1))
_SQUARE_FACES = np.array([[0, 1, 2], [0, 2, 3]])
_CELL_OVER_ERROR = 5
_ENDLESS = 40.0  # m; half of a plane without a size
_SKY_AWAY = 100.0
_KIND = mujoco.mjtGeom
_Triangles = tuple[Floats, Indices]
"""Rows of position, normal and place in the texture; and faces."""


@dataclass(frozen=True)
class Surfaces:
    """There is a row for each of the ``geoms``, then one each for the ``NEW_OBJECT``, the ``BOARD`` and the ``SKY``."""

    geoms: Indices
    vertices: Floats  # position, normal, place in the texture, and row
    faces: Indices
    first: Indices  # (rows, levels), among the faces
    count: Indices
    radius: Floats
    colour: Floats  # RGBA
    glow: Floats
    faceted: Mask
    texture: Indices  # the model's, or -1; the board's follows them

    @classmethod
    def of(cls, model: Any) -> "Surfaces":
        planes = (model.geom_type == _KIND.mjGEOM_PLANE) & (model.geom_group <= 2) & (model.geom_rgba[:, 3] > 0)
        geoms = [*drawn_geoms(model), *np.flatnonzero(planes).tolist()]
        sky = int(next(iter(np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)), -1))
        corners, normals, faces = box(np.ones(3))
        cube = np.hstack([corners / 2, normals, corners]), faces
        around = np.hstack([corners * _SKY_AWAY, -normals, corners[:, [0, 2, 1]] * (1, 1, -1)]), faces[:, ::-1]
        board = np.hstack([_SQUARE * (*BOARD_SQUARES, 0) / 2, _SQUARE_NORMALS, (_SQUARE + 1) / 2]), _SQUARE_FACES
        rows = [*(_levels(model, geom) for geom in geoms), [cube], [board], [around]]
        vertices: list[Floats] = []
        runs: list[Indices] = []
        first = np.zeros((len(rows), len(TOLERANCES)), np.intp)
        count = np.zeros_like(first)
        vertex_total = 0
        face_total = 0
        for row, levels in enumerate(rows):
            for level, (own, faces) in enumerate(levels):
                first[row, level:] = face_total
                count[row, level:] = len(faces)
                vertices.append(np.column_stack([own, np.full(len(own), row)]))
                runs.append(faces + vertex_total)
                vertex_total += len(own)
                face_total += len(faces)
        return cls(
            np.array(geoms, np.intp),
            np.concatenate(vertices),
            np.concatenate(runs),
            first,
            count,
            np.array([np.linalg.norm(levels[0][0][:, :3], axis=1).max() for levels in rows]),
            np.array([*(colour_of(model, geom) for geom in geoms), *np.ones((3, 4))]),
            np.array([*(_glow(model, geom) for geom in geoms), 0.0, 0.0, 1.0]),
            np.append(model.geom_type[geoms] == _KIND.mjGEOM_MESH, [False] * 3),
            np.array([*(colour_texture(model, geom) for geom in geoms), -1, model.ntex, sky]),
        )


def _glow(model: Any, geom: int) -> float:
    material = model.geom_matid[geom]
    return 0.0 if material < 0 else float(np.clip(model.mat_emission[material], 0, 1))


def _levels(model: Any, geom: int) -> list[_Triangles]:
    """The last one also stands for the levels that it leaves out."""
    kind = model.geom_type[geom]
    size = model.geom_size[geom]
    if kind == _KIND.mjGEOM_PLANE:
        corners = _SQUARE * np.where(size > 0, size, _ENDLESS)
        return [_mapped(model, geom, corners, _SQUARE_NORMALS, _SQUARE_FACES)]
    if kind == _KIND.mjGEOM_BOX:
        return [_mapped(model, geom, *surface(model, geom))]
    if kind == _KIND.mjGEOM_MESH:
        return _mesh_levels(model, geom)
    radius = size.max() if kind == _KIND.mjGEOM_ELLIPSOID else size[0]
    segments = [min(max(math.ceil(math.pi * math.sqrt(radius / 2 / error)), 6), 64) for error in TOLERANCES]
    return [_mapped(model, geom, *surface(model, geom, each)) for each in segments]


def _mesh_levels(model: Any, geom: int) -> list[_Triangles]:
    vertices, _, faces = surface(model, geom)
    texture = colour_texture(model, geom)
    is_flat = texture >= 0 and model.tex_type[texture] == mujoco.mjtTexture.mjTEXTURE_2D
    places = corner_places(model, model.geom_dataid[geom]) if is_flat else None
    levels = []
    for error in TOLERANCES:
        points, kept, sources = vertices, faces, np.arange(len(faces))
        if error > TOLERANCES[0] and len(faces) > 50:
            points, kept, sources = decimate(vertices, faces, error * _CELL_OVER_ERROR)
        if places is None:
            levels.append(_mapped(model, geom, points, np.zeros_like(points), kept))
        else:
            own = carried_over(places[sources], vertices[faces[sources]], points[kept]).reshape(-1, 2)
            rows = np.column_stack([points[kept].reshape(-1, 3), np.zeros((len(own), 3)), own, np.zeros(len(own))])
            rows, corners = np.unique(rows.round(5), axis=0, return_inverse=True)
            levels.append((rows, corners.reshape(-1, 3)))
    return levels


def _mapped(model: Any, geom: int, vertices: Floats, normals: Floats, faces: Indices) -> _Triangles:
    """With places in its texture, for a shape that brings none."""
    texture = colour_texture(model, geom)
    if texture < 0:
        return np.hstack([vertices, normals, np.zeros_like(vertices)]), faces
    corners = vertices[faces]
    places = places_on(model, geom, corners, normals[faces], model.tex_type[texture] == mujoco.mjtTexture.mjTEXTURE_2D)
    rows, corner = np.unique(np.dstack([corners, normals[faces], places]).reshape(-1, 9), axis=0, return_inverse=True)
    return rows, corner.reshape(-1, 3)


def bring_planes_near(model: Any, positions: Floats, rotations: Floats, point: Floats) -> None:
    """Shifts the ``positions`` of endless planes in whole steps, so that the ``point`` is never near their edges."""
    endless = (model.geom_type == _KIND.mjGEOM_PLANE) & ~model.geom_size[:, :2].any(axis=1)
    for geom in np.flatnonzero(endless):
        axes = rotations[geom].reshape(3, 3)[:, :2]
        positions[geom] += axes @ (_ENDLESS * np.round((point - positions[geom]) @ axes / _ENDLESS))
