"""What is not lit: the floor, a path on it, and the keep-out zones."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtGui import QColor

from twindeck.console import theme
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.geometry import box
from twindeck.twin.spec.cell import Box

CIRCLE = np.array([(np.cos(angle), np.sin(angle), 0.0) for angle in np.linspace(0, 2 * np.pi, 17)])
_CELLS = 12
_SUNK = 0.02  # of a cell, or the grid would flicker through a table whose top is at the floor's height
_ORIGIN = np.zeros(2)


def rgba(colour: str, alpha: float = 1.0) -> Floats:
    shade = QColor(colour)
    return np.array([shade.redF(), shade.greenF(), shade.blueF(), alpha])


def floor_lines(height: float, size: float, centre: Floats = _ORIGIN) -> Floats:
    """Rows of position and colour, two for each line: a grid in round steps that fades away from ``centre``."""
    step = min((0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0), key=lambda each: abs(np.log(each * 4 / size)))
    across, along = np.meshgrid(
        np.arange(-_CELLS, _CELLS + 1), np.repeat(np.arange(-_CELLS, _CELLS + 1), 2)[1:-1], indexing="ij"
    )
    one_way = np.stack([across.ravel(), along.ravel()], axis=1)
    points = np.concatenate([one_way, one_way[:, ::-1]]) + np.round(centre / step)
    colours = np.tile(rgba(theme.SCENE.border), (len(points), 1))
    colours[:, 3] = np.clip(1.1 - np.linalg.norm(points - centre / step, axis=1) / _CELLS * 1.1, 0, 1)
    return np.column_stack([points * step, np.full(len(points), height - _SUNK * step), colours])


def path_lines(points: Floats, colour: str, faintest: float) -> Floats:
    """Two rows for each line, fainter towards the first."""
    rows = np.column_stack([points, np.tile(rgba(colour), (len(points), 1))])
    rows[:, 6] = np.linspace(faintest, 1.0, len(points))
    return np.repeat(rows, 2, axis=0)[1:-1]


def zone_faces(zones: Sequence[Box]) -> Floats:
    """Three rows for each triangle."""
    rows = [np.zeros((0, 7))]
    for zone in zones:
        vertices, _, faces = box(np.array(zone.half_size))
        corners = vertices[faces.ravel()] + zone.centre
        rows.append(np.column_stack([corners, np.tile(rgba(theme.SCENE.dim, 0.08), (len(corners), 1))]))
    return np.concatenate(rows)


def zone_lines(zones: Sequence[Box]) -> Floats:
    ends = np.concatenate([np.zeros((0, 3)), *(box_edges(zone).reshape(-1, 3) for zone in zones)])
    return np.column_stack([ends, np.tile(rgba(theme.SCENE.dim, 0.4), (len(ends), 1))])


def box_edges(zone: Box) -> Floats:
    """(12, 2, 3)."""
    corners = np.array([[(zone.low, zone.high)[index >> axis & 1][axis] for axis in range(3)] for index in range(8)])
    return corners[[(index, index | 1 << axis) for index in range(8) for axis in range(3) if not index >> axis & 1]]
