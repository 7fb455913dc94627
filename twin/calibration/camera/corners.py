"""Finds a board's corners in a picture, with OpenCV."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from scipy.spatial import KDTree

from twindeck.twin.arrays import Floats
from twindeck.twin.calibration.camera.boards import MARKER_SHARE, Board

Grey = NDArray[np.uint8]
NO_PICTURE: Grey = np.zeros((0, 0), np.uint8)
"""In place of one that is damaged."""
FEWEST_CORNERS = 8
MOST_PIXELS = 70_000_000
_SEARCHED_SIDE = 1280
_LARGEST_SIDE = 3000
_WINDOW = 0.25
"""Of the way to the next corner, to either side. A board's outer squares are often cut to half."""
_FAMILIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "APRILTAG_36h11")
"""OpenCV's smaller dictionaries are the beginnings of these."""
_FEWEST_MARKERS = 6
_TO_SENSOR = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
"""By EXIF orientation. Pillow turns a TIFF upright as it loads it, and no other format."""


@dataclass(frozen=True)
class Corners:
    points: Floats  # (corners, 3) on the board
    pixels: Floats  # (corners, 2)


def read_grey(file: IO[bytes]) -> Grey:
    """As the sensor had it, whichever way up its EXIF says it was held. Raises ``OSError`` or ``ValueError``."""
    try:
        picture = Image.open(file, formats=["PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP"])
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ValueError("it is too large") from error
    if picture.width * picture.height > MOST_PIXELS:
        raise ValueError(f"it has more than {MOST_PIXELS // 1_000_000} million pixels")
    turn = _TO_SENSOR.get(picture.getexif().get(ExifTags.Base.Orientation, 1)) if picture.format == "TIFF" else None
    sensed = picture if turn is None else picture.transpose(turn)
    if not sensed.mode.startswith(("I", "F")):
        return np.asarray(sensed.convert("L"))
    levels = np.asarray(sensed, np.float32)
    return np.asarray(levels * (255 / max(levels.max(), 1e-9)), np.uint8)


class BoardFinder:
    """Of a ChArUco board it learns the markers' family, size and arrangement from the first picture that shows it."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self._layout: Any = None

    def find(self, grey: Grey, *, thorough: bool = True) -> Corners | None:
        if not grey.size:
            return None
        for scale in _scales(grey) if thorough else _scales(grey)[:1]:
            small = _resized(grey, scale)
            found = self._coded(small) if self.board.coded else _chess(small, self.board)
            if found is not None:
                pixels = (found.pixels + 0.5) * np.divide(grey.shape, small.shape)[::-1] - 0.5
                clear = _WINDOW if self._layout is None else (1 - self._layout.getMarkerLength()) / 2
                return Corners(found.points, _refined(grey, pixels, clear))
        return None

    def _coded(self, grey: Grey) -> Corners | None:
        if self._layout is None:
            self._layout = _layout_in(grey, self.board)
        if self._layout is None:
            return None
        pixels, ids, _, _ = cv2.aruco.CharucoDetector(self._layout).detectBoard(grey)
        if ids is None or len(ids) < FEWEST_CORNERS:
            return None
        columns, rows = self._layout.getChessboardSize()
        points = replace(self.board, columns=columns - 1, rows=rows - 1).corners[ids.ravel().astype(int)]
        if np.linalg.svd(points - points.mean(axis=0))[1][1] < self.board.square:  # nearly on one line
            return None
        return Corners(points, pixels.reshape(-1, 2).astype(float))


def chessboard_in(grey: Grey) -> tuple[int, int] | None:
    """The inner corners of whatever chessboard it shows, the greater count first. It is often one or two off."""
    if not grey.size:
        return None
    small = _resized(grey, _scales(grey)[0])
    found, _, grid = cv2.findChessboardCornersSBWithMeta(small, (3, 3), cv2.CALIB_CB_LARGER | cv2.CALIB_CB_EXHAUSTIVE)
    return (max(grid.shape), min(grid.shape)) if found else None


def _scales(grey: Grey) -> list[float]:
    """A large picture is searched small first. A small board needs more pixels, and a blurred one fewer."""
    side = max(grey.shape)
    first = min(1.0, _SEARCHED_SIDE / side)
    return [first, min(2 * first, _LARGEST_SIDE / side), first / 2]


def _resized(grey: Grey, scale: float) -> Grey:
    size = [max(round(side * scale), 32) for side in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC), np.uint8)


def _chess(grey: Grey, board: Board) -> Corners | None:
    for found, pixels in _searches(grey, (board.columns, board.rows)):
        if found and len(pixels) == board.columns * board.rows:
            grid = pixels.reshape(board.rows, board.columns, 2).astype(float)
            if _is_regular(grid):
                mirrored = np.linalg.det([grid[0, -1] - grid[0, 0], grid[-1, 0] - grid[0, 0]]) < 0
                return Corners(board.corners, (grid[::-1] if mirrored else grid).reshape(-1, 2))
    return None


def _searches(grey: Grey, pattern: tuple[int, int]) -> Iterator[tuple[bool, Any]]:
    """The quickest first. The second needs no white border, and stands more blur and noise."""
    yield cv2.findChessboardCorners(grey, pattern, flags=cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK)
    evened = cv2.createCLAHE(2.0, (4, 4)).apply(grey)
    yield cv2.findChessboardCornersSB(evened, pattern, flags=cv2.CALIB_CB_EXHAUSTIVE)


def _is_regular(grid: Floats) -> bool:
    """Each corner is about halfway between its neighbours, unless a search has taken something else for it."""
    for lines in (grid, grid.swapaxes(0, 1)):
        bends = np.linalg.norm(np.diff(lines, 2, axis=0), axis=2)
        if (bends > 0.2 * np.linalg.norm(lines[2:] - lines[:-2], axis=2)).any():
            return False
    return True


def _refined(grey: Grey, pixels: Floats, clear: float) -> Floats:
    """To a fraction of a pixel. Nothing but its own edges is within ``clear`` of a square from a corner."""
    spacings = np.asarray(KDTree(pixels).query(pixels, 2)[0])[:, 1]
    reaches = np.round(clear * spacings).clip(2, 40).astype(int)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), float(np.clip(np.median(reaches) / 5, 0.6, 3)))
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.001
    refined = pixels.clip(0, np.subtract(grey.shape[::-1], 1)).astype(np.float32)
    for reach in np.unique(reaches).tolist():
        alike = reaches == reach
        refined[alike] = cv2.cornerSubPix(smooth, refined[alike], (reach, reach), (-1, -1), criteria)
    return refined.astype(float)


def _layout_in(grey: Grey, board: Board) -> Any:
    """The ChArUco board on which the picture's markers lie as they are seen, if any of about that size has them so."""
    families = [cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{name}")) for name in _FAMILIES]
    searches = ((family, *cv2.aruco.ArucoDetector(family).detectMarkers(grey)[:2]) for family in families)
    family, outlines, ids = max(searches, key=lambda each: len(each[1]))
    if len(outlines) < _FEWEST_MARKERS:
        return None
    seen = np.reshape(outlines, (-1, 4, 2))
    sizes = [(board.columns + more, board.rows + more) for more in (1, 0)]  # such a board's label counts squares
    matches = []
    for size, legacy in itertools.product([*sizes, *(each[::-1] for each in sizes)], (False, True)):
        places = np.array(_charuco(size, MARKER_SHARE, family, legacy).getObjPoints())[:, :, :2].mean(axis=1)
        known = ids.ravel() < len(places)
        if known.sum() >= _FEWEST_MARKERS:
            warp, agreeing = cv2.findHomography(seen[known].mean(axis=1), places[ids.ravel()[known]], cv2.RANSAC, 0.2)
            if warp is not None:
                flat = cv2.perspectiveTransform(seen[known], warp)
                share = float(np.median(np.linalg.norm(np.diff(flat, axis=1), axis=2)))
                matches.append((int(agreeing.sum()), size, share, legacy))
    count, size, share, legacy = max(matches, key=lambda each: each[0], default=(0, sizes[0], 0.0, False))
    if count < max(_FEWEST_MARKERS, 0.8 * len(seen)) or not 0.3 < share < 0.95:
        return None
    return _charuco(size, share, family, legacy)


def _charuco(size: tuple[int, int], share: float, family: Any, legacy: bool) -> Any:
    layout = cv2.aruco.CharucoBoard(size, 1.0, share, family)
    layout.setLegacyPattern(legacy)
    return layout
