"""What a camera saw from one pose while all was well, and the features by which it is found again."""

import math
from functools import cached_property

import cv2
import numpy as np

from twindeck.twin.arrays import Floats, Mask, median_of
from twindeck.twin.diagnosis.pictures.background import Background
from twindeck.twin.diagnosis.pictures.mount import CameraMount, Sighting
from twindeck.twin.diagnosis.pictures.photo import (
    CELL,
    WINDOW,
    Photo,
    Plane,
    at,
    enlarged,
    grown,
    in_all_colours,
    windowed,
)
from twindeck.twin.physics.textures import Pixels

FEWEST_FEATURES = 10
_TILE = 20
"""Pixels a side. Each tile gives at most one feature, so that no one thing in view can outvote the rest."""
_LEAST_CONTRAST = 0.8  # levels; noise alone gives about half
_MOST_FEATURES = 130
_EDGE_SHARE = 0.1
_MARGIN = WINDOW // CELL // 2 + 1
_REACH = 0.3  # of the depth
_NEARER = 0.2
_MOST_TURN = 1.0  # rad
_TRUST_RATE = 0.05
_PARDON_RATE = 0.001
_STEADY = 8.0  # levels
_FEWEST_FILLED = 16
_FILL_SECONDS = 2.0


class Features:
    def __init__(self, photo: Photo, known: Mask, mount: CameraMount, pose: Floats) -> None:
        detail = photo.detail.astype(np.float32)
        across, down = (cv2.Sobel(detail, cv2.CV_32F, *axis) for axis in ((1, 0), (0, 1)))
        xx, xy, yy = (windowed(np.asarray(each, np.float32)) for each in (across * across, across * down, down * down))
        split = np.sqrt(((xx - yy) / 2) ** 2 + xy**2)
        unknown = np.pad(~known, 1, constant_values=True)
        usable = ~enlarged(grown(unknown, _MARGIN)[1:-1, 1:-1], CELL) & (photo.contrast > _LEAST_CONTRAST)
        self.pixels = _best_of_tiles(usable * ((xx + yy) / 2 - (1 - _EDGE_SHARE) * split))
        self.points = mount.scenery(pose, self.pixels)
        tensors = np.stack([at(each, self.pixels) for each in (xx, xy, xy, yy)], axis=1).reshape(-1, 2, 2)
        self.weights: Floats = tensors.astype(float) / at((xx + yy) / 2 + split, self.pixels)[:, None, None]
        """(n, 2, 2). One on an edge tells nothing of a shift along it."""
        self.strength: Floats = at(windowed(np.abs(detail - 128)), self.pixels)


class HealthyView:
    def __init__(self, mount: CameraMount, photo: Photo, known: Mask, pose: Floats, twist: Floats) -> None:
        self.mount = mount
        self.photo = photo
        self.known = known
        """The cells that nothing hid."""
        self.pose = pose
        self._from_world = np.eye(4)
        self._from_world[:3] = pose[:3, :3].T @ np.column_stack([np.eye(3), -pose[:3, 3]])
        self.twist = twist
        self.vouched = False
        self.seen = -math.inf
        self.agreed = 0
        """How many later pictures have looked the same."""
        self.trust: Plane = np.ones(known.shape, np.float32)
        """How often a feature in each cell has stayed put while the camera did."""
        self.background = Background(known.shape, sparse=mount.rides)
        self.features = Features(photo, known, mount, pose)
        self._last_cells = photo.cells
        self._filled = -math.inf

    @classmethod
    def of(cls, mount: CameraMount, sighting: Sighting, gain: Floats | None) -> "HealthyView":
        """With the ``gain`` taken out, all of a camera's views are in the same light."""
        photo = sighting.photo if gain is None else Photo(_evened(sighting.photo, gain))
        view = cls(mount, photo, ~sighting.lately_hidden, sighting.pose, sighting.twist)
        view.seen = sighting.time
        return view

    @cached_property
    def scenery(self) -> Floats:
        """What the mount's grid shows, in the base frame."""
        return self.mount.scenery(self.pose, self.mount.grid.reshape(-1, 2))

    @cached_property
    def depth(self) -> float:
        return max(float(median_of((self.scenery - self.pose[:3, 3]) @ self.pose[:3, 2])), 1e-9)

    def distance(self, pose: Floats) -> float:
        """Up to 1, a picture from there shows enough of this one, at a like scale."""
        (xx, _, xz, x), (_, yy, yz, y), (_, _, zz, z), _ = self._from_world.dot(pose).tolist()
        depth = self.depth
        aside = math.hypot(x / depth + xz, y / depth + yz) + math.hypot(xz, yz) / 2
        angle = math.acos(min(max((xx + yy + zz - 1) / 2, -1.0), 1.0))
        return math.hypot(aside / _REACH, z / depth / _NEARER, angle / _MOST_TURN)

    def note_features(self, pixels: Floats, found: Mask) -> None:
        """While the camera stays put. One that was given up gets another chance in time."""
        columns, rows = (pixels // CELL).astype(np.intp).T
        self.trust += _PARDON_RATE * (1 - self.trust)
        self.trust[rows, columns] += _TRUST_RATE * (found - self.trust[rows, columns])

    def complete(self, sighting: Sighting, photo: Photo, gain: Floats) -> bool:
        """Learns what was hidden at first, from an aligned ``photo`` that is brighter by ``gain``. Says if it did."""
        steady = in_all_colours(np.abs(photo.cells - self._last_cells) < _STEADY)
        self._last_cells = photo.cells
        cells = (~self.known | self.background.mislearned) & ~sighting.lately_hidden & steady
        if cells.sum() < _FEWEST_FILLED or sighting.time - self._filled < _FILL_SECONDS:
            return False
        self._filled = sighting.time
        self.photo = Photo(np.where(enlarged(cells, CELL)[..., None], _evened(photo, gain), self.photo.pixels))
        self.known = self.known | cells
        self.trust[cells] = 1
        self.background.forget(cells)
        self.features = Features(self.photo, self.known, self.mount, self.pose)
        return True


def _evened(photo: Photo, gain: Floats) -> Pixels:
    levels = np.rint(np.arange(256, dtype=np.float32)[:, None, None] / gain.astype(np.float32))
    return np.asarray(cv2.LUT(photo.pixels, levels.clip(0, 255).astype(np.uint8)), np.uint8)


def _best_of_tiles(scores: Plane) -> Floats:
    """(n, 2): the pixel with the highest score in each tile that has any."""
    padded = np.pad(scores, [(0, -side % _TILE) for side in scores.shape])
    across = padded.shape[1] // _TILE
    tiles = padded.reshape(-1, _TILE, across, _TILE).swapaxes(1, 2).reshape(-1, _TILE * _TILE)
    best = tiles.max(axis=1)
    chosen = np.argsort(-best, kind="stable")[: min(np.count_nonzero(best > 0), _MOST_FEATURES)]
    rows, columns = np.divmod(tiles[chosen].argmax(axis=1), _TILE)
    return np.column_stack([chosen % across * _TILE + columns, chosen // across * _TILE + rows]).astype(float)
