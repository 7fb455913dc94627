"""Whether something is right in front of the lens: out of focus, and hiding what lay behind."""

from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Mask
from twindeck.twin.diagnosis.pictures.alignment import Warped
from twindeck.twin.diagnosis.pictures.background import Difference
from twindeck.twin.diagnosis.pictures.photo import Photo, Plane, by_cell, grown, in_all_colours, patches_of, windowed

_FLAT = 1.5  # levels of contrast
_TEXTURED = 0.9
_ERASED = 0.25
_SMALLEST = 0.02  # of the view, for its flat middle
_LARGE = 0.25
_AT_THE_EDGE = 0.12  # of the picture's border
_SAME_COLOUR = 0.06
_STAYS = 0.9
_NOISE = 3.0  # levels


@dataclass(frozen=True)
class Cover:
    """In the camera's own picture."""

    share: float
    cells: Mask
    colour: Plane

    def is_in(self, photo: Photo) -> bool:
        return bool(_looks_like(photo, self.colour)[self.cells].sum() > _STAYS * self.cells.sum())


def cover_in(healthy: Photo, warped: Warped, own: Photo, difference: Difference, *, soft: bool) -> Cover | None:
    """A ``soft`` picture has lost its texture all over, so that is no sign in it."""
    photo = warped.photo
    flat = warped.visible & (photo.contrast_cells < _FLAT)
    hiding = difference.solid
    if not soft:
        contrast = healthy.contrast_cells
        shade = photo.grey_cells / (healthy.grey_cells + 1)
        kept = by_cell(windowed(photo.band * healthy.band)) / (contrast**2 + 1e-3)
        erased = (contrast > _TEXTURED) & (kept < _ERASED * shade) & (photo.contrast_cells < 0.6 * contrast * shade)
        hiding = hiding | erased | (grown(erased, 2) & ~difference.clear)
    for patch in patches_of(flat & hiding, _SMALLEST * flat.size):
        colour = np.median(photo.cells[patch], axis=0)
        whole = next(iter(patches_of(_looks_like(own, colour), _SMALLEST * flat.size)), np.zeros_like(patch))
        outline = grown(whole, 1)
        edge = np.concatenate([outline[0], outline[-1], outline[:, 0], outline[:, -1]])
        if edge.mean() > _AT_THE_EDGE or patch.sum() > _LARGE * warped.visible.sum():
            return Cover(max(float(patch.mean()), float(outline.mean())), whole, colour)
    return None


def _looks_like(photo: Photo, colour: Plane) -> Mask:
    alike = in_all_colours(np.abs(photo.cells - colour) < _NOISE + _SAME_COLOUR * colour)
    return np.asarray(alike & grown(photo.contrast_cells < _FLAT, 1))
