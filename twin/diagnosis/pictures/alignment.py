"""Finds a healthy view in a picture, and from that how the camera has moved.

The picture is warped into the view by the twin's depth. Features are followed from there (Lucas-Kanade), and a rigid
motion is fitted to them with Cauchy's weights. A motion is the scene's in the optical frame: rotation vector, shift.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from twindeck.twin.arrays import Floats, Mask, median_of
from twindeck.twin.diagnosis.pictures.healthy_view import FEWEST_FEATURES, HealthyView
from twindeck.twin.diagnosis.pictures.mount import Sighting
from twindeck.twin.diagnosis.pictures.photo import CELL, WINDOW, Photo, Plane, at, by_cell, grown

STILL = np.zeros(6)
_TURN, _SHIFT, _BOTH = slice(3), slice(3, 6), slice(6)
_PRIOR = np.diag(np.repeat([0.1 / math.radians(10), 0.1 / 0.1], 3) ** 2)
_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_MOST_ERROR = 0.8  # of a feature's own strength
_SCATTER = 0.25  # pixels
_MISFIT = 0.15  # of the motion, since the twin's depth is not the real one
_WORTH_BOTH = 1.3
_WARP_AGAIN = 0.5  # pixels
_FOLLOW_AGAIN = 4.0
_ENOUGH_FOUND = 0.4
_FEWEST_FOUND = 0.15
_TRUSTED = 0.5
_FOR_THE_MOVE = 0.7


@dataclass(frozen=True)
class Warped:
    """A picture as it would be from the view's pose. ``places`` says where in the picture each pixel came from."""

    photo: Photo
    visible: Mask  # the cells that show scenery
    places: Plane | None


@dataclass(frozen=True)
class Alignment:
    warped: Warped
    motion: Floats
    shift: float  # pixels, RMS
    sought: Floats  # (n, 2): the features that nothing hid
    found: Mask  # which of them fit the motion
    agreed: bool  # whether the features that can tell are for the motion, and not for a camera that stayed

    @property
    def holds(self) -> bool:
        return bool(self.found.sum() >= max(FEWEST_FEATURES, _FEWEST_FOUND * len(self.found)))


def aligned(view: HealthyView, sighting: Sighting, guess: Floats) -> Alignment:
    """``guess`` is the motion that was found last. A large new one is looked for only if that fails."""
    best = _refined(view, sighting, guess)
    if not _is_good(best) and guess.any():
        best = max(best, _refined(view, sighting, STILL), key=_count)
    if not _is_good(best) and len(best.sought) >= FEWEST_FEATURES and (far := _searched(view, sighting)) is not None:
        moved = _refined(view, sighting, far)
        # Something large that has moved before the camera can have more features than the scenery around it.
        best = moved if _is_good(moved) and (not best.holds or _count(moved) > 2 * _count(best)) else best
    return best if best.holds or not best.motion.any() else _unaligned(view, sighting, best.sought)


def _count(alignment: Alignment) -> int:
    return int(alignment.found.sum())


def _is_good(alignment: Alignment) -> bool:
    return alignment.holds and bool(alignment.found.mean() >= _ENOUGH_FOUND)


def _unaligned(view: HealthyView, sighting: Sighting, sought: Floats) -> Alignment:
    return Alignment(_warped(view, sighting, STILL), STILL, 0.0, sought, np.zeros(len(sought), bool), False)


def _refined(view: HealthyView, sighting: Sighting, guess: Floats, *, again: bool = True) -> Alignment:
    features = view.features
    warped = _warped(view, sighting, guess)
    clear = ~at(grown(~warped.visible, 1), features.pixels, CELL) & (at(view.trust, features.pixels, CELL) > _TRUSTED)
    sought = features.pixels[clear]
    followed, seen = _followed(view, warped, sought, features.strength[clear])
    if followed.sum() < FEWEST_FEATURES:
        return _unaligned(view, sighting, sought)
    expected, slopes = view.mount.project(features.points[clear][followed], sighting.pose, guess)
    fit = _Fit(seen[followed] - expected + slopes @ guess, slopes, features.weights[clear][followed], guess)
    change = fit.typical(fit.motion - guess)
    if again and change > _FOLLOW_AGAIN:
        return _refined(view, sighting, fit.motion, again=False)
    found = followed.copy()
    found[followed] = fit.inliers
    if change > _WARP_AGAIN:
        warped = _warped(view, sighting, fit.motion)
    return Alignment(warped, fit.motion, fit.typical(fit.motion), sought, found, fit.agreed)


def _warped(view: HealthyView, sighting: Sighting, motion: Floats) -> Warped:
    mount = view.mount
    if not (mount.rides or motion.any()):
        return Warped(sighting.photo, view.known & ~sighting.hidden, None)
    flow = mount.project(view.scenery, sighting.pose, motion)[0].reshape(mount.grid.shape) - mount.grid
    places = np.asarray(cv2.resize(flow.astype(np.float32), mount.size) + mount.pixels, np.float32)
    picture = cv2.remap(sighting.photo.pixels, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    cells = (by_cell(places) + 0.5) / CELL - 0.5
    hidden = cv2.remap(sighting.hidden.astype(np.uint8), cells, None, cv2.INTER_NEAREST, borderValue=(1,)) > 0
    if not mount.rides:  # the mask is of the pose that the camera should have, which is the view's
        hidden |= sighting.hidden
    return Warped(Photo(np.asarray(picture, np.uint8)), view.known & ~hidden, places)


def _followed(view: HealthyView, warped: Warped, pixels: Floats, strength: Floats) -> tuple[Mask, Floats]:
    """Which features look as they did, and where in the camera's own picture they are."""
    if not len(pixels):
        return np.zeros(0, bool), pixels
    start = pixels.astype(np.float32)
    ends, status, errors = cv2.calcOpticalFlowPyrLK(
        *(view.photo.detail, warped.photo.detail, start, start.copy()),
        winSize=(WINDOW, WINDOW),
        maxLevel=2 if view.mount.rides else 1,
        criteria=_SETTLED,
        minEigThreshold=1e-6,
    )
    followed = (status.ravel() > 0) & (errors.ravel() < _MOST_ERROR * strength)
    if warped.places is not None:
        ends = cv2.remap(warped.places, ends.reshape(-1, 1, 2), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return followed, ends.reshape(-1, 2).astype(float)


def _searched(view: HealthyView, sighting: Sighting) -> Floats | None:
    """A first guess at a large motion, from ORB's features."""
    orb = cv2.ORB.create(400, nlevels=3, edgeThreshold=16, fastThreshold=12)
    (old, old_keys), (new, new_keys) = (orb.detectAndCompute(each.photo.detail, None) for each in (view, sighting))
    if min(len(old), len(new)) < FEWEST_FEATURES:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(old_keys, new_keys)
    if len(matches) < FEWEST_FEATURES:
        return None
    mount = view.mount
    before = np.array([old[each.queryIdx].pt for each in matches])
    after = np.array([new[each.trainIdx].pt for each in matches])
    _, kept = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=8.0)
    if np.count_nonzero(kept) < FEWEST_FEATURES:
        return None
    points = mount.scenery(view.pose, before[kept.ravel() > 0])
    motion = STILL
    for _ in range(4):
        expected, slopes = mount.project(points, sighting.pose, motion)
        flow = after[kept.ravel() > 0] - expected + slopes @ motion
        motion = _Fit(flow, slopes, np.tile(np.eye(2), (len(points), 1, 1)), motion).motion
    return motion


class _Fit:
    """``flow`` is where the features are, less where they would be without a motion.

    From afar a turn and a shift look much alike, so the motion has both only if that fits clearly better.
    """

    def __init__(self, flow: Floats, slopes: Floats, weights: Floats, guess: Floats) -> None:
        self._weights = weights[:, 0, 0], weights[:, 0, 1] + weights[:, 1, 0], weights[:, 1, 1]
        self._slopes = slopes.reshape(-1, 6)
        weighted = slopes.swapaxes(1, 2) @ weights
        self._normals = (weighted @ slopes).reshape(-1, 36)
        self._sides = (weighted @ flow[..., None])[..., 0]
        misses = self._lengths(flow - self.flow_of(guess))
        for _ in range(5):
            self._shares = 1 / (1 + (misses / max(float(median_of(misses)), _SCATTER)) ** 2) ** 2
            both = self._solved(_BOTH)
            misses = self._lengths(flow - self.flow_of(both))

        def cost(motion: Floats) -> float:
            return float(self._shares @ self._lengths(flow - self.flow_of(motion)) ** 2)

        single = min(self._solved(_TURN), self._solved(_SHIFT), key=cost)
        self.motion = both if cost(single) > _WORTH_BOTH * cost(both) else single
        moved = self._lengths(self.flow_of(self.motion))
        misses = self._lengths(flow - self.flow_of(self.motion))
        self.inliers: Mask = misses < 2 * _SCATTER + _MISFIT * np.minimum(moved, 10)
        telling = moved >= median_of(moved) / 2
        self.agreed = bool(np.mean((misses < self._lengths(flow))[telling]) >= _FOR_THE_MOVE)

    def flow_of(self, motion: Floats) -> Floats:
        return np.asarray(self._slopes.dot(motion)).reshape(-1, 2)

    def typical(self, motion: Floats) -> float:
        """The RMS of the pixels by which it moves the features."""
        flow = self.flow_of(motion)
        return math.sqrt(np.vdot(flow, flow) / len(flow))

    def _lengths(self, flow: Floats) -> Floats:
        across, both, down = self._weights
        x, y = flow.T
        return np.asarray(np.sqrt(np.abs(x * (across * x + both * y) + down * y * y)))

    def _solved(self, free: slice) -> Floats:
        normal = (self._shares @ self._normals).reshape(6, 6) + _PRIOR
        motion = np.zeros(6)
        motion[free] = cv2.solve(normal[free, free], (self._shares @ self._sides)[free, None])[1].ravel()
        return motion
