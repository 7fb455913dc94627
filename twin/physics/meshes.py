"""Mesh files as triangles with colours, in metres, through trimesh."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.spec.urdf import Numbers

GLTF = (".gltf", ".glb")
MAX_MESH_BYTES = 256 * 1024 * 1024
_SUFFIXES = (".stl", ".obj", ".dae", ".ply", *GLTF)
_BESIDE_A_MESH = (".mtl", ".bin", ".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp")
_MOST_COLOURS = 12
_TEXTURE_SAMPLES = 2000


class UnreadableMesh(Exception):
    pass


@dataclass(frozen=True)
class MeshPart:
    """All of a mesh that has one colour. That is None where the file gives none."""

    vertices: Floats
    faces: Indices
    colour: Numbers | None = None

    def mapped(self, matrix: Floats, shift: Floats | float = 0.0) -> "MeshPart":
        """A mirror image keeps its faces outwards. The columns come out contiguous, which makes their sums quick."""
        faces = self.faces[:, ::-1] if np.linalg.det(matrix) < 0 else self.faces
        return MeshPart((matrix @ self.vertices.T).T + shift, faces, self.colour)


def read_mesh(path: Path, may_open: Callable[[Path], bool] = Path.is_file) -> list[MeshPart]:
    """``may_open`` is asked about its materials and textures. As in ROS, a Collada file's up axis is not applied."""
    import trimesh

    class Resolver(trimesh.resolvers.FilePathResolver):
        def get(self, name: str) -> bytes:
            relative = Path(unquote(name).strip().removeprefix("file://").replace("\\", "/"))
            for file in (path.parent / relative, path.parent / relative.name):
                if file.suffix.lower() in _BESIDE_A_MESH and may_open(file) and file.stat().st_size <= MAX_MESH_BYTES:
                    return file.read_bytes()
            raise FileNotFoundError(name)

    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES or path.stat().st_size > MAX_MESH_BYTES:
        raise UnreadableMesh(path)
    resolver = Resolver(str(path))

    def load(data: bytes, **options: Any) -> list[MeshPart]:
        return _parts(trimesh.load_scene(io.BytesIO(data), suffix[1:], resolver, process=False, **options))

    try:
        with warnings.catch_warnings(action="ignore"):
            data = path.read_bytes()
            parts = _whole_collada(load, data) if suffix == ".dae" else load(data)
    except Exception as error:  # each format's reader fails in ways of its own
        raise UnreadableMesh(path) from error
    if not parts or not all(map(_is_sound, parts)):
        raise UnreadableMesh(path)
    return _by_colour(parts)


def mean_colour(picture: Path) -> Numbers | None:
    from PIL import Image

    try:
        with Image.open(picture) as image:
            return tuple(np.asarray(image.convert("RGB").resize((1, 1), Image.Resampling.BOX)).ravel() / 255)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def _whole_collada(load: Callable[..., list[MeshPart]], data: bytes) -> list[MeshPart]:
    """The reader drops a shape whose material is broken. It is better to have the shape without its colour."""
    from collada.common import DaeError

    try:
        return load(data, ignore_broken=False)
    except DaeError:
        unpainted = re.sub(rb"<bind_material>.*?(?:</bind_material>|\Z)", b"", data, flags=re.DOTALL)
        return max(load(data), load(unpainted), key=lambda parts: sum(len(part.faces) for part in parts))


def _parts(scene: Any) -> list[MeshPart]:
    import trimesh

    found = []
    for node in scene.graph.nodes_geometry:
        pose, name = scene.graph[node]
        mesh = scene.geometry[name]
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces):
            pose = pose * (trimesh.units.unit_conversion(mesh.units, "meters") if mesh.units else 1.0)
            part = MeshPart(np.asarray(mesh.vertices), np.asarray(mesh.faces, np.intp), _colour(mesh.visual))
            found.append(part.mapped(pose[:3, :3], pose[:3, 3]))
    return found


def _is_sound(part: MeshPart) -> bool:
    return bool((np.abs(part.vertices) < 1e9).all() and 0 <= part.faces.min() <= part.faces.max() < len(part.vertices))


def _colour(visual: Any) -> Numbers | None:
    """A texture counts with the mean of the places that are used."""
    import trimesh

    if visual.kind in ("vertex", "face"):
        colours = visual.vertex_colors if visual.kind == "vertex" else visual.face_colors
    elif visual.kind == "texture":
        material = visual.material
        image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
        factor = getattr(material, "baseColorFactor", None)
        if image is not None and image.width > 2 and visual.uv is not None:  # trimesh makes up one of 2 × 2
            places = visual.uv[:: len(visual.uv) // _TEXTURE_SAMPLES + 1]
            colours = trimesh.visual.color.uv_to_color(places, image) * (1 if factor is None else factor / 255)
        elif np.array_equal(material.main_color, trimesh.visual.color.DEFAULT_COLOR):
            return None
        else:
            colours = [material.main_color]
    else:
        return None
    return tuple((np.mean(colours, axis=0)[:3] / 255).round(2).tolist())


def _by_colour(parts: list[MeshPart]) -> list[MeshPart]:
    """Beyond the colours with the most faces, each takes the nearest of those."""
    sizes: dict[Numbers, int] = defaultdict(int)
    for part in parts:
        if part.colour is not None:
            sizes[part.colour] += len(part.faces)
    kept = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_COLOURS]
    groups = defaultdict(list)
    for part in parts:
        nearest = part.colour and kept[np.abs(np.subtract(kept, part.colour)).sum(axis=1).argmin()]
        groups[nearest].append(part)
    return [joined(group, colour) for colour, group in groups.items()]


def joined(parts: list[MeshPart], colour: Numbers | None = None) -> MeshPart:
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    faces = np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=False)])
    return MeshPart(np.concatenate([part.vertices for part in parts]), faces, colour)
