"""Fewer triangles with the same look: vertex clustering with quadric placement (Lindstrom, 2000)."""

from collections.abc import Sequence

import numpy as np

from twindeck.twin.arrays import Floats, Indices

TRIANGLE_BUDGET = 24_000
_HULL_DIRECTIONS = 300
_THINNEST = 1e-4
Mesh = tuple[Floats, Indices]
TracedMesh = tuple[Floats, Indices, Indices]
"""With the original face that each face comes from."""


def within_budget(originals: Sequence[Mesh], uses: Sequence[int], finest: int = 60) -> Sequence[Mesh]:
    return [(vertices, faces) for vertices, faces, _ in traced_within_budget(originals, uses, finest)]


def traced_within_budget(originals: Sequence[Mesh], uses: Sequence[int], finest: int = 60) -> Sequence[TracedMesh]:
    """All at one coarseness, such that the triangles fit the budget if each is drawn as often as it has ``uses``.

    The cubes are no smaller than the largest mesh over ``finest``.
    """
    largest = max((float(np.ptp(vertices, axis=0).max()) for vertices, _ in originals), default=0.0)
    clustered: list[_Clusters | None] = [None] * len(originals)
    counts = [len(faces) for _, faces in originals]
    cell = largest / finest
    while cell < largest / 4:  # a robot of very many parts goes over, rather than losing its shape
        excess = float(np.dot(uses, counts) / TRIANGLE_BUDGET)
        if excess <= 1:
            break
        if any(clustered):
            cell *= max(1.1, excess**0.55)
        clustered = [_Clusters(*mesh, cell) if len(mesh[1]) > 200 else None for mesh in originals]
        if not any(clustered):
            break
        counts = [len(each.sources) if each else count for each, count in zip(clustered, counts, strict=True)]
    return [
        each.mesh() if each else (vertices, faces, np.arange(len(faces)))
        for each, (vertices, faces) in zip(clustered, originals, strict=True)
    ]


def welded(vertices: Floats, faces: Indices) -> Mesh:
    """With each place once, to the micrometre, and no face that has no area."""
    corners = vertices[faces].round(6)
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    places, index = np.unique(corners[areas > 1e-11].reshape(-1, 3), axis=0, return_inverse=True)
    return places, index.reshape(-1, 3)


def hull_points(vertices: Floats) -> Floats:
    """The furthest vertex in each of many directions. Their hull is never flat."""
    step = np.arange(_HULL_DIRECTIONS) + 0.5
    height = 1 - 2 * step / _HULL_DIRECTIONS
    angle = np.pi * (1 + 5**0.5) * step
    spiral = np.column_stack([np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height])
    directions = np.vstack([spiral, np.eye(3), -np.eye(3)]) / np.maximum(np.ptp(vertices, axis=0), _THINNEST)
    columns = np.ascontiguousarray(vertices.T, np.float32)
    furthest = [(direction @ columns).argmax() for direction in directions.astype(np.float32)]
    points = np.unique(vertices[furthest], axis=0)
    if len(points) < 4 or np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[2] < _THINNEST:
        return np.concatenate([points + step for step in _THINNEST * np.vstack([np.eye(3), -np.eye(3)])])
    return points


def decimate(vertices: Floats, faces: Indices, cell: float) -> TracedMesh:
    """Merge the vertices (n, 3) in each cube of side ``cell`` into the point nearest to their faces' planes.

    Clustering welds as it goes, so a mesh of loose triangles does not shred. No cube is wider than a third of the
    mesh, which keeps a thin part from collapsing.
    """
    return _Clusters(vertices, faces, cell).mesh()


class _Clusters:
    """Which vertices merge, and which faces are left. That is far quicker to find than where the merged ones go."""

    def __init__(self, vertices: Floats, faces: Indices, cell: float) -> None:
        self._vertices = vertices
        self._faces = faces
        coordinates = np.ascontiguousarray(vertices.T)
        low = coordinates.min(axis=1, keepdims=True)
        extent = np.ptp(coordinates, axis=1, keepdims=True)
        divisions = np.maximum(np.ceil(extent / cell), 3)
        size = np.maximum(extent, 1e-9) / divisions
        self._size = size.ravel()
        index = np.minimum((coordinates - low) / size, divisions - 1).astype(np.int64)
        cubes = np.ravel_multi_index(tuple(index), divisions.ravel().astype(int).tolist())
        used, self._cluster = np.unique(cubes, return_inverse=True)
        self._count = len(used)
        self._corners = first, second, third = self._cluster[np.ascontiguousarray(faces.T)]
        whole = np.flatnonzero((first != second) & (second != third) & (third != first))
        merged = self._corners.T[whole]
        turned = np.take_along_axis(merged, (merged.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
        _, edge = np.unique(turned[:, 0] * self._count + turned[:, 1], return_inverse=True)
        _, distinct = np.unique(edge * self._count + turned[:, 2], return_index=True)
        self._merged = turned[distinct]
        self.sources = whole[distinct]

    def mesh(self) -> TracedMesh:
        mean = self._totals(self._cluster, self._vertices.T) / np.bincount(self._cluster)[:, None]
        origin, second, third = self._vertices[self._faces.T]
        normal = np.cross(second - origin, third - origin)
        normal /= np.sqrt(np.linalg.norm(normal, axis=1, keepdims=True)) + 1e-30  # so that n nᵀ is weighted by area
        components = np.ascontiguousarray(normal.T)
        outer = (components[:, None] * components).reshape(9, -1)
        quadric = np.zeros((self._count, 9))
        pull = np.zeros((self._count, 3))
        for corner in self._corners:
            quadric += self._totals(corner, outer)
            pull += self._totals(corner, components * np.einsum("ij,ij->i", normal, origin - mean[corner]))
        matrix = quadric.reshape(-1, 3, 3)
        matrix += (0.02 * np.trace(matrix, axis1=1, axis2=2)[:, None, None] + 1e-30) * np.eye(3)
        placed = mean + np.clip(np.linalg.solve(matrix, pull[..., None])[..., 0], -self._size, self._size)
        used, compact = np.unique(self._merged, return_inverse=True)
        return placed[used], compact.reshape(-1, 3), self.sources

    def _totals(self, clusters: Indices, rows: Floats) -> Floats:
        return np.stack([np.bincount(clusters, row, self._count) for row in rows], axis=1, dtype=float)


def carried_over(values: Floats, old: Floats, new: Floats) -> Floats:
    """(faces, 3, k): what varies linearly over the ``old`` triangles, at the corners of the ``new`` ones."""
    edges = old[:, 1:] - old[:, :1]
    shares = (new - old[:, :1]) @ np.linalg.pinv(edges, 1e-4)
    return np.asarray(values[:, :1] + shares @ (values[:, 1:] - values[:, :1]))
