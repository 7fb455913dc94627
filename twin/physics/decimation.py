"""Fewer triangles with the same look: vertex clustering with quadric placement (Lindstrom, 2000)."""

import numpy as np

from twindeck.twin.arrays import Floats, Indices


def decimate(vertices: Floats, faces: Indices, cell: float) -> tuple[Floats, Indices]:
    """Merge the vertices (n, 3) in each cube of side ``cell`` into the point nearest to their faces' planes.

    Clustering welds as it goes, so a mesh of loose triangles does not shred. No cube is wider than a third of the
    mesh, which keeps a thin part from collapsing.
    """
    low = vertices.min(axis=0)
    extent = np.ptp(vertices, axis=0)
    divisions = np.maximum(np.ceil(extent / cell), 3)
    size = np.maximum(extent, 1e-9) / divisions
    index = np.minimum((vertices - low) / size, divisions - 1).astype(np.int64)
    _, cluster = np.unique(np.ravel_multi_index(tuple(index.T), divisions.astype(int).tolist()), return_inverse=True)
    count = int(cluster.max()) + 1

    def total(groups: Indices, values: Floats) -> Floats:
        return np.stack([np.bincount(groups, column, count) for column in values.T], axis=1, dtype=float)

    mean = total(cluster, vertices) / np.bincount(cluster)[:, None]
    corners = vertices[faces]
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normal /= np.sqrt(np.linalg.norm(normal, axis=1, keepdims=True)) + 1e-30  # so that n nᵀ is weighted by area
    merged = cluster[faces]
    outer = (normal[:, :, None] * normal[:, None, :]).reshape(-1, 9)
    quadric = np.zeros((count, 9))
    pull = np.zeros((count, 3))
    for corner in merged.T:
        quadric += total(corner, outer)
        pull += total(corner, normal * np.einsum("ij,ij->i", normal, corners[:, 0] - mean[corner])[:, None])
    matrix = quadric.reshape(-1, 3, 3)
    matrix += (0.02 * np.trace(matrix, axis1=1, axis2=2)[:, None, None] + 1e-30) * np.eye(3)
    placed = mean + np.clip(np.linalg.solve(matrix, pull[..., None])[..., 0], -size, size)

    merged = merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)]
    turned = (merged.argmin(axis=1)[:, None] + np.arange(3)) % 3
    merged = np.unique(np.take_along_axis(merged, turned, axis=1), axis=0)
    used, compact = np.unique(merged, return_inverse=True)
    return placed[used], compact.reshape(-1, 3)
