"""Whether something is right in front of the lens: out of focus, and hiding what lay behind."""

import numpy as np

from twindeck.twin.diagnosis.pictures.alignment import Warped
from twindeck.twin.diagnosis.pictures.background import Difference
from twindeck.twin.diagnosis.pictures.photo import Photo, by_cell, grown, patches_of, windowed

_FLAT = 1.5  # levels of contrast
_TEXTURED = 0.9
_ERASED = 0.25
_SMALLEST = 0.025  # of the view, for its flat middle
_LARGE = 0.25
_AT_THE_EDGE = 0.06  # of the picture's border
_SAME_COLOUR = 0.06
_NOISE = 3.0  # levels


def covered_share(healthy: Photo, warped: Warped, own: Photo, difference: Difference, *, soft: bool) -> float:
    """Of the camera's ``own`` picture. A ``soft`` one has lost its texture all over, so that is no sign in it."""
    photo = warped.photo
    flat = warped.visible & (by_cell(photo.contrast) < _FLAT)
    hiding = difference.solid
    if not soft:
        contrast = by_cell(healthy.contrast)
        shade = by_cell(photo.grey) / (by_cell(healthy.grey) + 1)
        kept = by_cell(windowed(photo.band * healthy.band)) / (contrast**2 + 1e-3)
        erased = (contrast > _TEXTURED) & (kept < _ERASED * shade) & (by_cell(photo.contrast) < 0.6 * contrast * shade)
        hiding = hiding | (grown(erased, 1) & difference.changed) | erased
    for patch in patches_of(flat & hiding, _SMALLEST * flat.size):
        share = patch.sum() / warped.visible.sum()
        if share > _LARGE or (grown(patch, 2) & warped.border).sum() > _AT_THE_EDGE * warped.border.sum():
            colour = np.median(photo.cells[patch], axis=0)
            alike = (np.abs(own.cells - colour) < _NOISE + _SAME_COLOUR * colour).all(axis=2)
            whole = patches_of(alike, _SMALLEST * flat.size)[:1]
            return max([float(patch.mean()), *(float(grown(each, 1).mean()) for each in whole)])
    return 0.0
