"""From pictures to the board's pose in each, and the lens that shows it so."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.calibration.camera.boards import FEWEST_A_SIDE, Board
from twindeck.twin.calibration.camera.corners import FEWEST_CORNERS, BoardFinder, Corners, Grey, chessboard_in
from twindeck.twin.calibration.camera.diversity import FEWEST_VIEWS
from twindeck.twin.calibration.camera.poses import posed
from twindeck.twin.calibration.camera.sightings import LENS_TERMS, Linearised, TargetSightings
from twindeck.twin.errors import InputError
from twindeck.twin.gate.progress import Progress
from twindeck.twin.spec.camera_geometry import Size

_DISTORTIONS = ((), (4,), (4, 5), (4, 5, 8), (4, 5, 6, 7), (4, 5, 6, 7, 8))
_FIXING = {4: cv2.CALIB_FIX_K1, 5: cv2.CALIB_FIX_K2, 6: cv2.CALIB_FIX_TANGENT_DIST, 8: cv2.CALIB_FIX_K3}
_LEAST_GAIN = 0.03
"""The share of the squared error that a term of distortion must remove. Real corners' errors are not independent."""
_FOLDING_PRICE = 0.1
_LEAST_NOISE = 0.02  # px
_STRAY = 5.0
"""A corner, or a picture, with so many times the usual error is left out."""
_MOST_ERROR = 0.004  # of the picture's width
_DOUBTFUL_INTRINSICS = 0.02
_WRONG_INTRINSICS = 0.05
_COUNTED_PICTURES = 5


class GivenLens(NamedTuple):
    intrinsics: tuple[float, ...] = ()
    distortion: tuple[float, ...] = ()


class _LensFit(NamedTuple):
    lens: Floats
    deviations: Floats
    poses: Floats
    error: float  # px, RMS


@dataclass(frozen=True, kw_only=True)
class BoardViews(TargetSightings):
    board: Board
    size: Size
    corners: Sequence[Corners]

    def errors(self, lens: Floats, poses: Floats) -> Floats:
        """Each view's RMS, in pixels."""
        return np.array([_rms(_misses(each, lens, pose)[0]) for each, pose in zip(self.corners, poses, strict=True)])

    def ordered(self, choices: Indices, expected: Floats) -> "BoardViews":
        """A small board looks much the same tilted either way, so the way that is expected is taken if it fits."""
        turns = self.symmetries[choices]
        corners = [
            Corners(each.points @ turn[:3, :3], each.pixels) for each, turn in zip(self.corners, turns, strict=True)
        ]
        views = replace(self, corners=corners, poses=self.poses @ turns)
        others = np.array([_pose_near(each, self.lens, pose) for each, pose in zip(corners, expected, strict=True)])
        fits = views.errors(self.lens, others) < 1.5 * views.errors(self.lens, views.poses)
        fits &= others[:, 2, 3] > 0
        return replace(views, poses=np.where(fits[:, None, None], others, views.poses))

    def linearised(self, lens: Floats, assumed: Floats) -> Linearised:
        triangles = []
        for corners, pose in zip(self.corners, assumed, strict=True):
            misses, jacobian = _misses(corners, lens, pose)
            rows = np.column_stack([jacobian, misses.ravel()])
            triangles.append(np.linalg.qr(rows, "r"))
        upper = np.array(triangles)
        # What neither a pose nor a lens explains is noise. A view's own counts where it is more than the usual.
        spare = np.array([each.pixels.size - 6 - LENS_TERMS for each in self.corners])
        own = np.abs(upper[:, -1, -1]) / np.sqrt(spare)
        upper /= np.maximum(own, max(np.median(own), _LEAST_NOISE))[:, None, None]
        back = np.linalg.inv(upper[:, :6, :6])
        step = np.matvec(back, upper[:, :6, -1])
        return Linearised(step, back @ back.mT, back @ upper[:, :6, 6:-1], upper[:, 6:-1, 6:-1], upper[:, 6:-1, -1])


def board_views(
    pictures: Sequence[Callable[[], Grey]], board: Board, given: GivenLens, progress: Progress
) -> tuple[BoardViews, dict[int, Phrase]]:
    """Of the pictures that can be used, and why each of the others cannot."""
    size, searched = _search(pictures, board, progress)
    if not board.coded and sum(map(bool, searched)) < FEWEST_VIEWS:
        _check_count(pictures, board)
    return fitted_views(searched, size, board, given)


def fitted_views(
    searched: Sequence[Corners | None], size: Size, board: Board, given: GivenLens
) -> tuple[BoardViews, dict[int, Phrase]]:
    found = {index: each for index, each in enumerate(searched) if each is not None}
    left_out = {index: phrase("the board was not found") for index in range(len(searched)) if index not in found}
    _require_enough(len(found), len(searched), board)
    loosest = _fit_lens(list(found.values()), size, GivenLens(), _DISTORTIONS[3])
    clean = dict(zip(found, _without_strays(list(found.values()), loosest), strict=True))
    left_out |= {index: phrase("its corners are blurred or hidden") for index, each in clean.items() if each is None}
    corners = [each for each in clean.values() if each is not None]
    _require_enough(len(corners), len(searched), board)
    doubts = _doubts(given.intrinsics, loosest, size) if given.intrinsics else ()
    fit, terms = _best_lens(corners, size, given)
    if fit.error > _MOST_ERROR * max(size):
        raise InputError(
            f"no lens fits the corners better than {fit.error:.1f} pixels: "
            "the board must be flat, the focus and zoom fixed, and the lens no fisheye"
        )
    views = BoardViews(
        fit.poses, False, board.symmetries, fit.lens, terms, doubts, board=board, size=size, corners=corners
    )
    return views, left_out


def _search(
    pictures: Sequence[Callable[[], Grey]], board: Board, progress: Progress
) -> tuple[Size, list[Corners | None]]:
    finder = BoardFinder(board)

    def search(picture: Callable[[], Grey]) -> tuple[Size, Corners | None]:
        grey = picture()
        return (grey.shape[1], grey.shape[0]), finder.find(grey)

    sizes: set[Size] = set()
    found = []
    with ThreadPoolExecutor(1 if board.coded else 4) as pool:  # the first picture decides a ChArUco board's layout
        for size, corners in pool.map(search, pictures):
            sizes |= {size} - {(0, 0)}
            if len(sizes) > 1:
                both = " and ".join("{}x{}".format(*each) for each in sorted(sizes))
                raise InputError(f"there are pictures of {both} pixels: all must be from one camera, at one size")
            found.append(corners)
            progress(len(found) / len(pictures))
    return next(iter(sizes), (0, 0)), found


def _check_count(pictures: Sequence[Callable[[], Grey]], board: Board) -> None:
    """Where the board is not found as it is stated, most of a few pictures may show one with another count."""
    greys = [picture() for picture in pictures[:: max(len(pictures) // _COUNTED_PICTURES, 1)][:_COUNTED_PICTURES]]
    guesses = {(board.columns + more, board.rows + more) for more in (-1, 0, 1)}
    guesses |= set(filter(None, map(chessboard_in, greys)))
    for columns, rows in sorted(guesses, key=math.prod, reverse=True):  # a part of a board may be found too
        other = replace(board, columns=columns, rows=rows)
        if min(columns, rows) < FEWEST_A_SIDE:
            continue
        if sum(BoardFinder(other).find(grey, thorough=False) is not None for grey in greys) > len(greys) / 2:
            if {columns, rows} == {board.columns, board.rows}:
                return
            raise InputError(f"the pictures' board is {other}, not {board}: count the inner corners, not the squares")


def _require_enough(count: int, pictures: int, board: Board) -> None:
    if count < FEWEST_VIEWS:
        raise InputError(
            f"the board {board} is clear in {count} of {pictures} pictures, and {FEWEST_VIEWS} are needed: "
            "check its kind and its count of inner corners, and that it is sharp and in view"
        )


def _without_strays(views: Sequence[Corners], fit: _LensFit) -> list[Corners | None]:
    misses = [np.hypot(*_misses(each, fit.lens, pose)[0].T) for each, pose in zip(views, fit.poses, strict=True)]
    usual = max(float(np.median(np.concatenate(misses))), 5 * _LEAST_NOISE)
    cleaned = []
    for corners, own in zip(views, misses, strict=True):
        good = own < _STRAY * max(float(np.median(own)), usual)
        usable = np.median(own) < _STRAY * usual and good.sum() >= FEWEST_CORNERS
        cleaned.append(Corners(corners.points[good], corners.pixels[good]) if usable else None)
    return cleaned


def _best_lens(views: Sequence[Corners], size: Size, given: GivenLens) -> tuple[_LensFit, tuple[int, ...]]:
    """With as much distortion as the pictures prove, so given intrinsics suit rectified and raw pictures alike."""
    if given.distortion:
        choices: Sequence[tuple[int, ...]] = _DISTORTIONS[:1]
    else:
        choices = _DISTORTIONS if given.intrinsics else _DISTORTIONS[1:]
    numbers = sum(each.pixels.size for each in views)
    price = max(_LEAST_GAIN, math.log(numbers) / numbers)
    fits = {terms: _fit_lens(views, size, given, terms) for terms in choices}

    def cost(terms: tuple[int, ...]) -> float:
        folding = _FOLDING_PRICE if _folds_over(fits[terms].lens, size) else 0.0
        return 2 * math.log(max(fits[terms].error, _LEAST_NOISE)) + price * len(terms) + folding

    best = min(fits, key=cost)
    return fits[best], best if given.intrinsics else (0, 1, 2, 3, *best)


def _folds_over(lens: Floats, size: Size) -> bool:
    """Before the picture's corners, as a polynomial may where no board was."""
    radii = np.linspace(0, 3, 300)
    distorted = radii * np.polyval([lens[8], lens[5], lens[4], 1], radii**2)
    reach = distorted[np.logical_and.accumulate(np.diff(distorted, prepend=-1) > 0)].max()
    return bool(reach < np.hypot(*np.maximum(lens[2:4], size - lens[2:4]) / lens[:2]))


def _fit_lens(views: Sequence[Corners], size: Size, given: GivenLens, terms: tuple[int, ...]) -> _LensFit:
    flags = cv2.CALIB_USE_INTRINSIC_GUESS | sum(flag for term, flag in _FIXING.items() if term not in terms)
    if given.intrinsics:
        flags |= cv2.CALIB_FIX_FOCAL_LENGTH | cv2.CALIB_FIX_PRINCIPAL_POINT
    points: Any = [each.points.astype(np.float32) for each in views]
    pixels: Any = [each.pixels.astype(np.float32) for each in views]
    start = np.zeros(LENS_TERMS)
    start[4 : 4 + len(given.distortion)] = given.distortion
    try:
        start[:4] = given.intrinsics or _guessed_intrinsics(points, pixels, size)
        error, matrix, distortion, turns, shifts, deviations, _, _ = cv2.calibrateCameraExtended(
            points, pixels, size, _matrix(start), start[4:].copy(), flags=flags
        )
    except cv2.error as failure:
        advice = "check --intrinsics" if given.intrinsics else "tilt the board by 20° or more in several directions"
        raise InputError(f"no lens fits these pictures of {size[0]}x{size[1]} pixels: {advice}") from failure
    lens = np.concatenate([matrix[[0, 1, 0, 1], [0, 1, 2, 2]], distortion.ravel()[:5]], dtype=float)
    poses = posed(Rotation.from_rotvec(np.reshape(turns, (-1, 3))).as_matrix(), np.reshape(shifts, (-1, 3)))
    return _LensFit(lens, deviations.ravel()[:4].astype(float), poses, error)


def _guessed_intrinsics(points: Any, pixels: Any, size: Size) -> tuple[float, ...]:
    focal = float(cv2.initCameraMatrix2D(points, pixels, size)[0, 0])
    if not 0.25 * size[0] < focal < 20 * size[0]:
        focal = size[0]
    return focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2


def _doubts(intrinsics: tuple[float, ...], free: _LensFit, size: Size) -> tuple[Phrase, ...]:
    """A camera's maker may know its lens better than a few pictures do, so only what is far off is refused."""
    gaps = np.abs(free.lens[:4] - intrinsics)
    share = (gaps / (*intrinsics[:2], *size))[gaps > 8 * free.deviations].max(initial=0)
    own = ",".join(f"{each:.0f}" for each in free.lens[:4])
    if share > _WRONG_INTRINSICS:
        raise InputError(
            f"--intrinsics do not suit these pictures of {size[0]}x{size[1]} pixels, which give about {own}: "
            "correct them, or leave them out"
        )
    return (phrase("Check the intrinsics: the pictures alone give %1.", own),) if share > _DOUBTFUL_INTRINSICS else ()


def _matrix(lens: Floats) -> Floats:
    return np.array([[lens[0], 0, lens[2]], [0, lens[1], lens[3]], [0, 0, 1]])


def _misses(corners: Corners, lens: Floats, pose: Floats) -> tuple[Floats, Floats]:
    """Seen less projected, as (corners, 2), and the projection's Jacobian for a step of the pose, and for the lens."""
    turned = corners.points @ pose[:3, :3].T
    pixels, jacobian = cv2.projectPoints(turned, np.zeros(3), pose[:3, 3].copy(), _matrix(lens), lens[4:])
    return corners.pixels - pixels.reshape(-1, 2), np.asarray(jacobian, float)


def _pose_near(corners: Corners, lens: Floats, pose: Floats) -> Floats:
    start = cv2.Rodrigues(pose[:3, :3])[0], pose[:3, 3:].copy()
    turn, shift = cv2.solvePnPRefineLM(corners.points, corners.pixels, _matrix(lens), lens[4:], *start)
    return posed(np.asarray(cv2.Rodrigues(turn)[0], float), np.asarray(shift, float).ravel())


def _rms(misses: Floats) -> float:
    return math.sqrt(np.square(misses).sum() / len(misses))
