"""A model's visible shapes as triangles, each in the frame of its body."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices

_SEGMENTS = 20
_KIND = mujoco.mjtGeom
_Surface = tuple[Floats, Floats, Indices]


@dataclass(frozen=True)
class Shape:
    body: int
    colour: Floats
    vertices: Floats
    normals: Floats  # zero where the surface is to be shaded flat
    faces: Indices


def visible_geoms(model: Any) -> list[int]:
    """MuJoCo's convention: groups 0 to 2 are for looking at. A model with none of those shows what it has."""
    drawable = (_KIND.mjGEOM_SPHERE, _KIND.mjGEOM_CAPSULE, _KIND.mjGEOM_ELLIPSOID, _KIND.mjGEOM_CYLINDER)
    solid = np.isin(model.geom_type, [int(kind) for kind in (*drawable, _KIND.mjGEOM_BOX, _KIND.mjGEOM_MESH)])
    solid &= model.geom_rgba[:, 3] > 0
    shown = solid & (model.geom_group <= 2)
    return [int(geom) for geom in np.flatnonzero(shown if shown.any() else solid)]


def drawn_geoms(model: Any) -> list[int]:
    """The visible ones, but for any that repeats an opaque one in the same place, as a converted URDF's often do."""
    traits = ("bodyid", "type", "dataid", "matid", "size", "pos", "quat", "rgba")
    rows = np.column_stack([getattr(model, f"geom_{each}") for each in traits])
    geoms = visible_geoms(model)
    first = {rows[geom].tobytes(): geom for geom in reversed(geoms)}
    return [geom for geom in geoms if first[rows[geom].tobytes()] == geom or colour_of(model, geom)[3] < 1]


def floor_height(model: Any) -> float:
    planes = model.geom_pos[model.geom_type == _KIND.mjGEOM_PLANE]
    return float(planes[0, 2]) if len(planes) else 0.0


def shapes(model: Any) -> list[Shape]:
    found = []
    for geom in drawn_geoms(model):
        vertices, normals, faces = surface(model, geom)
        flat = np.zeros(9)
        mujoco.mju_quat2Mat(flat, model.geom_quat[geom])
        turn = flat.reshape(3, 3).T
        placed = vertices @ turn + model.geom_pos[geom]
        found.append(Shape(int(model.geom_bodyid[geom]), colour_of(model, geom)[:3], placed, normals @ turn, faces))
    return found


def colour_of(model: Any, geom: int) -> Floats:
    """RGBA: its own, or else its material's."""
    material = model.geom_matid[geom]
    is_own = material < 0 or not np.allclose(model.geom_rgba[geom], (0.5, 0.5, 0.5, 1))
    return np.array(model.geom_rgba[geom] if is_own else model.mat_rgba[material], float)


def corner_places(model: Any, mesh: int) -> Floats | None:
    """(faces, 3, 2): where each corner of a mesh is in its texture, if it says."""
    if model.mesh_texcoordadr[mesh] < 0:
        return None
    corners = model.mesh_facetexcoord[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    return np.array(model.mesh_texcoord[model.mesh_texcoordadr[mesh] + corners], float)


def surface(model: Any, geom: int, segments: int = _SEGMENTS) -> _Surface:
    """In the geom's own frame. A round shape has that many ``segments`` around its axis."""
    kind = _KIND(model.geom_type[geom])
    size = np.array(model.geom_size[geom])
    if kind == _KIND.mjGEOM_MESH:
        mesh = model.geom_dataid[geom]
        vertices = np.array(model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]], float)
        faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
        return vertices, np.zeros_like(vertices), faces.astype(np.intp)
    if kind == _KIND.mjGEOM_BOX:
        return box(size)
    radius, half = size[:2]
    if kind == _KIND.mjGEOM_CYLINDER:
        rim = [(radius, -half, 0, -1), (radius, -half, 1, 0), (radius, half, 1, 0), (radius, half, 0, 1)]
        return _revolve(np.array([(0, -half, 0, -1), *rim, (0, half, 0, 1)]), segments)
    rings = max(segments // 4, 2) + 1
    latitude = np.concatenate([np.linspace(-np.pi / 2, 0, rings), np.linspace(0, np.pi / 2, rings)])
    arc = np.stack([np.cos(latitude), np.sin(latitude)], axis=1)
    vertices, normals, faces = _revolve(np.hstack([arc, arc]), segments)
    if kind == _KIND.mjGEOM_ELLIPSOID:
        normals = normals / size
        return vertices * size, normals / np.linalg.norm(normals, axis=1, keepdims=True), faces
    vertices *= radius
    if kind == _KIND.mjGEOM_CAPSULE:
        vertices[:, 2] += np.repeat([-half, half], len(vertices) // 2)
    return vertices, normals, faces


def box(half_size: Floats) -> _Surface:
    corners = []
    normals = []
    for axis in range(3):
        for side in (1, -1):
            corners += [np.roll([side, u * side, v], axis) for u, v in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
            normals += [np.roll([side, 0, 0], axis)] * 4
    faces = (4 * np.arange(6)[:, None, None] + np.array([[0, 1, 2], [0, 2, 3]])).reshape(-1, 3)
    return np.array(corners) * half_size, np.array(normals, float), faces


def _revolve(profile: Floats, segments: int) -> _Surface:
    """Sweep rows of (radius, height, radial normal, vertical normal), bottom first, around the z axis."""
    angle = np.linspace(0, 2 * np.pi, segments, endpoint=False)

    def swept(radial: Floats, vertical: Floats) -> Floats:
        columns = (
            np.outer(radial, np.cos(angle)),
            np.outer(radial, np.sin(angle)),
            np.outer(vertical, np.ones_like(angle)),
        )
        return np.stack(columns, axis=2).reshape(-1, 3)

    here = np.arange((len(profile) - 1) * segments)
    beside = here - here % segments + (here + 1) % segments
    faces = np.stack([here, beside, beside + segments, here, beside + segments, here + segments], axis=1)
    return swept(profile[:, 0], profile[:, 1]), swept(profile[:, 2], profile[:, 3]), faces.reshape(-1, 3)
