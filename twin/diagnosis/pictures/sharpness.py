"""How much blur must be added to a healthy view for it to look like the picture."""

from functools import lru_cache

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.pictures.healthy_view import FEWEST_FEATURES
from twindeck.twin.diagnosis.pictures.photo import Photo, Plane, at, blurred

_SIGMAS = np.array([0, 0.6, 0.9, 1.3, 1.8, 2.5, 3.4, 4.6, 6.2, 8.4, 11.5, 16])
_STEP = 2
_AROUND = _STEP * np.arange(-6, 7)
_SHARE_OF_VIEW = 0.35
"""A smear on the lens counts if it takes in this share of the features."""
_LOST_CONTRAST = 0.87
_ALIKE = 0.75


def added_blur(view: Photo, photo: Photo, pixels: Floats, gain: float) -> float:
    """A Gaussian's standard deviation in pixels, at those features. It is 0 if no blur makes the two alike."""
    if len(pixels) < FEWEST_FEATURES:
        return 0.0
    kept = at(photo.contrast, pixels) / (gain * at(view.contrast, pixels) + 1e-3)
    if np.interp(_SHARE_OF_VIEW * (len(kept) - 1), np.arange(len(kept)), np.sort(kept)) > _LOST_CONTRAST:
        return 0.0
    seen = _patches(photo.grey, pixels)
    likeness = np.array([(_patches(each, pixels) * seen).sum(axis=1) for each in _ladder(view)])
    alike = likeness.max(axis=0) > _ALIKE
    soft = alike & (kept < _LOST_CONTRAST) & (likeness.argmax(axis=0) > 1)
    if soft.mean() < _SHARE_OF_VIEW:
        return 0.0
    misfit = np.log(1.001 - likeness[:, soft]).mean(axis=1)
    best = min(max(int(misfit.argmin()), 1), len(_SIGMAS) - 2)
    before, here, after = misfit[best - 1 : best + 2]
    between = np.clip((before - after) / max(2 * (before - 2 * here + after), 1e-9), -1, 1)
    return float(np.interp(best + between, np.arange(len(_SIGMAS)), _SIGMAS))


@lru_cache(4)
def _ladder(view: Photo) -> list[Plane]:
    ladder = [view.grey]
    for step in np.sqrt(np.diff(_SIGMAS**2)).tolist():
        ladder.append(blurred(ladder[-1], step))
    return ladder


def _patches(grey: Plane, pixels: Floats) -> Plane:
    """(features, values), each of length 1 about its own mean."""
    columns, rows = pixels.astype(np.intp).T
    rows = (rows[:, None] + _AROUND).clip(0, grey.shape[0] - 1)
    columns = (columns[:, None] + _AROUND).clip(0, grey.shape[1] - 1)
    values = grey[rows[:, :, None], columns[:, None]].reshape(len(pixels), -1)
    values = values - values.mean(axis=1, keepdims=True)
    return np.asarray(values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-3), np.float32)
