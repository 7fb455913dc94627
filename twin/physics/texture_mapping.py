"""How MuJoCo lays a texture on a shape that has no texture coordinates of its own."""

from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats

_KIND = mujoco.mjtGeom


def places_on(model: Any, geom: int, corners: Floats, normals: Floats, is_flat: bool) -> Floats:
    """(faces, 3, 3), as are the ``corners`` and their ``normals``. A cube texture's are directions from the middle."""
    material = model.geom_matid[geom]
    kind = _KIND(model.geom_type[geom])
    size = np.where(model.geom_size[geom] > 0, model.geom_size[geom], 1.0)
    reach = size if kind == _KIND.mjGEOM_PLANE else np.maximum(np.abs(corners).max(axis=(0, 1)), 1e-9)
    by_length = model.mat_texuniform[material]
    if not is_flat:
        return corners if by_length else corners / reach
    repeats = model.mat_texrepeat[material].astype(float)
    if by_length:
        repeats *= reach[:2]
    if kind == _KIND.mjGEOM_MESH:
        places = corners[..., :2] / reach[:2] * repeats * (0.5, -0.5) - 0.5
    elif kind in (_KIND.mjGEOM_BOX, _KIND.mjGEOM_PLANE):
        places = _on_sides(corners / reach, normals) * repeats
    else:
        places = _around(kind, size[1], corners / reach, corners, normals) * repeats
    return np.pad(places, ((0, 0), (0, 0), (0, 1)))


def _on_sides(unit: Floats, normals: Floats) -> Floats:
    x, y, z = np.moveaxis(unit, 2, 0)
    facing = np.abs(normals).argmax(axis=2)
    return np.asarray((1 + np.dstack([np.where(facing == 0, y, x), -np.where(facing == 2, y, z)])) / 2)


def _around(kind: Any, half_length: float, unit: Floats, corners: Floats, normals: Floats) -> Floats:
    """Once around the axis, and from top to bottom. A cylinder's or a capsule's ends have the texture again."""
    x, y, z = np.moveaxis(unit, 2, 0)
    middle = np.arctan2(y.mean(axis=1, keepdims=True), x.mean(axis=1, keepdims=True)) / (2 * np.pi) % 1
    aside = (np.arctan2(y, x) / (2 * np.pi) - middle + 0.5) % 1 - 0.5
    turn = middle + np.where(np.hypot(x, y) > 1e-9, aside, 0)
    if kind in (_KIND.mjGEOM_SPHERE, _KIND.mjGEOM_ELLIPSOID):
        return np.dstack([turn, np.arccos(z.clip(-1, 1)) / np.pi])
    side = np.dstack([turn, (1 - corners[..., 2] / half_length) / 2])
    end = np.dstack([1 + x, 1 + y]) / 2
    if kind == _KIND.mjGEOM_CAPSULE:
        below = z.mean(axis=1, keepdims=True) < 0
        end = np.dstack([turn, np.arccos(normals[..., 2].clip(-1, 1)) / (np.pi / 2) - below])
    return np.where((np.abs(normals[..., 2]).max(axis=1) > 1e-9)[:, None, None], end, side)
