"""A URDF's shapes as MuJoCo's geoms: light meshes to look at, and convex hulls to collide."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.decimation import hull_points, welded, within_budget
from twindeck.twin.physics.meshes import GLTF, MeshPart, UnreadableMesh, joined, mean_colour, read_mesh
from twindeck.twin.physics.model_notes import Lack, note
from twindeck.twin.physics.rotations import matrix_of, quaternion_of_rpy
from twindeck.twin.spec.ros_packages import Packages
from twindeck.twin.spec.urdf import Geometry, Link, Numbers, Urdf

_KIND = mujoco.mjtGeom
_PRIMITIVES = {
    "box": (_KIND.mjGEOM_BOX, [0.5, 0.5, 0.5]),
    "sphere": (_KIND.mjGEOM_SPHERE, [1.0]),
    "cylinder": (_KIND.mjGEOM_CYLINDER, [1.0, 0.5]),
    "capsule": (_KIND.mjGEOM_CAPSULE, [1.0, 0.5]),
}
_SEEN = {"contype": 0, "conaffinity": 0, "group": 1}
_UNPAINTED = (0.7, 0.7, 0.7, 1.0)
_THINNEST = 1e-5
_Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_MeshKey = tuple[str, Numbers]


@dataclass(frozen=True)
class _Placed:
    body: Any
    shape: Geometry

    @property
    def key(self) -> _MeshKey:
        return self.shape.file, self.shape.size

    def add(self, **geom: Any) -> None:
        origin = self.shape.origin
        self.body.add_geom(pos=origin.xyz, quat=quaternion_of_rpy(origin.rpy), **geom)

    def add_primitive(self, **geom: Any) -> None:
        kind, halves = _PRIMITIVES[self.shape.kind]
        size = np.maximum(np.abs(self.shape.size) * halves, _THINNEST)
        self.add(type=kind, size=np.pad(size, (0, 3 - len(size))), **geom)


def add_shapes(spec: Any, urdf: Urdf, bodies: Mapping[str, Any], rigid: list[list[Link]], packages: Packages) -> None:
    """Links that are ``rigid`` together show their visual shapes, or else their collision shapes, or else sticks."""
    files = _MeshFiles(urdf, packages)

    def placed(link: Link, shapes: list[Geometry]) -> list[_Placed]:
        return [_Placed(bodies[link.name], shape) for shape in shapes if files.has(shape)]

    solid: list[_Placed] = []
    shown: list[_Placed] = []
    bare: list[Link] = []
    for links in rigid:
        collisions = [each for link in links for each in placed(link, link.collisions)]
        visuals = [each for link in links for each in placed(link, link.visuals)]
        solid += collisions
        shown += visuals or collisions
        if not visuals and not collisions:
            bare += links
    _add_visible(spec, shown, files, packages)
    _add_solid(spec, solid, files)
    _add_sticks(urdf, bodies, [link for link in bare if link.visuals or link.collisions or not shown])
    note(spec, Lack.MESH_FILES, files.missing)
    note(spec, Lack.READABLE_SHAPES, [*files.unreadable, *urdf.unreadable])


class _MeshFiles:
    """Each is read once."""

    def __init__(self, urdf: Urdf, packages: Packages) -> None:
        self.missing: list[str] = []
        self.unreadable: list[str] = []
        self._parts: dict[str, list[MeshPart]] = {}
        shapes = (shape for link in urdf.links.values() for shape in (*link.visuals, *link.collisions))
        for address in dict.fromkeys(shape.file for shape in shapes if shape.kind == "mesh"):
            name = PurePosixPath(address).name or "one without a file name"
            if (path := packages.file(address)) is None:
                self.missing.append(name)
                continue
            try:
                self._parts[address] = read_mesh(path, packages.may_open)
            except UnreadableMesh:
                self.unreadable.append(name)
        self._is_y_up = any(map(_is_gltf, self._parts)) and self._misfit(urdf, True) <= self._misfit(urdf, False)

    def has(self, shape: Geometry) -> bool:
        return shape.kind != "mesh" or shape.file in self._parts

    def parts(self, shape: Geometry) -> list[MeshPart]:
        return self._scaled(shape, self._is_y_up)

    def _scaled(self, shape: Geometry, y_up: bool) -> list[MeshPart]:
        matrix = np.diag(shape.size) @ (_Y_UP if y_up and _is_gltf(shape.file) else np.eye(3))
        return [part.mapped(matrix) for part in self._parts.get(shape.file, ())]

    def _misfit(self, urdf: Urdf, y_up: bool) -> float:
        """glTF has y up, but many robots' files have z up. This is how far the meshes then are from their links."""
        total = 0.0
        for link in urdf.links.values():
            seen = list(self._points([each for each in link.visuals if _is_gltf(each.file)], y_up))
            solid = list(self._points([each for each in link.collisions if not _is_gltf(each.file)], y_up))
            joints = [np.array([(0, 0, 0), *(joint.origin.xyz for joint in link.joints)])]
            if seen:
                total += float(np.linalg.norm(_bounds(seen) - _bounds(solid or joints)))
        return total

    def _points(self, shapes: list[Geometry], y_up: bool) -> Iterator[Floats]:
        for shape in shapes:
            turn = matrix_of(quaternion_of_rpy(shape.origin.rpy))
            for part in self._scaled(shape, y_up) if shape.kind == "mesh" else ():
                yield part.vertices @ turn.T + shape.origin.xyz


def _is_gltf(address: str) -> bool:
    return address.lower().endswith(GLTF)


def _bounds(clouds: list[Floats]) -> Floats:
    points = np.concatenate(clouds)
    return np.array([points.min(axis=0), points.max(axis=0)])


def _add_visible(spec: Any, shown: list[_Placed], files: _MeshFiles, packages: Packages) -> None:
    """As in RViz, a mesh's own colours come before the URDF's."""
    users: dict[_MeshKey, list[_Placed]] = {}
    for each in shown:
        if each.shape.texture and (picture := packages.file(each.shape.texture)) and (mean := mean_colour(picture)):
            each = replace(each, shape=replace(each.shape, rgba=(*mean, 1.0)))
        if each.shape.kind == "mesh":
            users.setdefault(each.key, []).append(each)
        else:
            each.add_primitive(rgba=each.shape.rgba or _UNPAINTED, **_SEEN)
    parts = [(part, places) for places in users.values() for part in files.parts(places[0].shape)]
    heavy = [(part.vertices, part.faces) for part, _ in parts]
    light = within_budget(heavy, [len(places) for _, places in parts], finest=120)
    for (part, places), mesh in zip(parts, light, strict=True):
        vertices, faces = welded(*mesh)
        if len(faces):
            name = _add_mesh(spec, vertices, userface=faces.ravel().tolist())
            for each in places:
                rgba = (*part.colour, 1.0) if part.colour else each.shape.rgba or _UNPAINTED
                each.add(type=_KIND.mjGEOM_MESH, meshname=name, rgba=rgba, **_SEEN)


def _add_solid(spec: Any, solid: list[_Placed], files: _MeshFiles) -> None:
    hulls: dict[_MeshKey, str] = {}
    names = set()
    for each in solid:
        name = "" if each.shape.name in names else each.shape.name
        names.add(name)
        if each.shape.kind != "mesh":
            each.add_primitive(name=name, group=3)
            continue
        if each.key not in hulls:
            hulls[each.key] = _add_mesh(spec, hull_points(joined(files.parts(each.shape)).vertices))
        each.add(name=name, type=_KIND.mjGEOM_MESH, meshname=hulls[each.key], group=3)


def _add_mesh(spec: Any, vertices: Floats, **more: Any) -> str:
    name = f"{spec.modelname} {len(spec.meshes)}"
    if len(vertices) < 4:  # which is the fewest that MuJoCo takes
        vertices = np.vstack([vertices, vertices.mean(axis=0)])
    shell = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    spec.add_mesh(name=name, uservert=vertices.ravel().round(6).tolist(), inertia=shell, **more)
    return name


def _add_sticks(urdf: Urdf, bodies: Mapping[str, Any], links: list[Link]) -> None:
    longest = max((float(np.linalg.norm(joint.origin.xyz)) for joint in urdf.joints.values()), default=0.0)
    radius = max(0.05 * min(longest, 1.0), 0.003)
    for link in links:
        body = bodies[link.name]
        body.add_geom(type=_KIND.mjGEOM_SPHERE, size=[1.4 * radius, 0, 0], rgba=(0.45, 0.45, 0.45, 1), **_SEEN)
        ends = [joint.origin.xyz for joint in link.joints] or [link.inertial.origin.xyz if link.inertial else (0, 0, 0)]
        for end in ends:
            if np.linalg.norm(end) > radius:
                stick = {"fromto": [0, 0, 0, *end], "size": [radius, 0, 0], "rgba": _UNPAINTED}
                body.add_geom(type=_KIND.mjGEOM_CAPSULE, **stick, **_SEEN)
