"""All that is measured of one picture against a healthy view. It changes nothing."""

from functools import cached_property

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.pictures import signs
from twindeck.twin.diagnosis.pictures.alignment import aligned
from twindeck.twin.diagnosis.pictures.background import Difference
from twindeck.twin.diagnosis.pictures.cover import Cover, cover_in
from twindeck.twin.diagnosis.pictures.healthy_view import HealthyView
from twindeck.twin.diagnosis.pictures.lighting import gain_of
from twindeck.twin.diagnosis.pictures.mount import Sighting
from twindeck.twin.diagnosis.pictures.photo import CELL, enlarged
from twindeck.twin.diagnosis.pictures.sharpness import added_blur

_TOO_DIM = 0.35
"""Below this gain, JPEG leaves too little of the detail to judge it."""
_SAME_OUTLINES = 0.12
_STAYED = 0.6  # of the limit
_SCATTER_OF_TEXTURE = 0.0016
"""Of the logarithms of the cells' brightness, for each percent of the perturbation. It varies twofold with the draw."""


class Comparison:
    """``guess`` is the motion that was found last, and ``usual_gain`` stands in where nothing is recognised."""

    def __init__(self, view: HealthyView, sighting: Sighting, guess: Floats, usual_gain: Floats) -> None:
        self.view = view
        self.sighting = sighting
        self.scale = sighting.photo.own_size[0] / sighting.photo.size[0]
        """The camera's own pixels for each one that is watched."""
        self.alignment = alignment = aligned(view, sighting, guess)
        self.move = signs.of_move(view.mount, alignment, self.scale) if alignment.holds else signs.MASKED
        self.stayed = bool(self.move.share < _STAYED and alignment.found.mean() > 0.5)
        gain = gain_of(view.photo, alignment)
        self.blur = 0.0
        if gain is not None and gain[1] > _TOO_DIM:
            self.blur = added_blur(view.photo, alignment.warped.photo, alignment.sought, float(gain[1]))
        self.soft = self.blur > signs.LEAST_BLUR
        self.recognised = alignment.holds or self.soft or self._has_outlines()
        self.gain = gain if gain is not None and self.recognised else usual_gain

    @cached_property
    def difference(self) -> Difference:
        warped = self.alignment.warped
        return self.view.background.difference(warped.photo.cells, self.view.photo.cells, self.gain, warped.visible)

    @property
    def cover(self) -> Cover | None:
        soft = bool(self.soft or self.gain[1] < _TOO_DIM)
        return cover_in(self.view.photo, self.alignment.warped, self.sighting.photo, self.difference, soft=soft)

    @property
    def texture(self) -> float:
        """The percentage of that perturbation which leaves as much unexplained by the gain, in most of the view."""
        brightness = self.difference.ratios[self.alignment.warped.visible].mean(axis=1)
        return float(np.median(np.abs(brightness - np.median(brightness)))) / _SCATTER_OF_TEXTURE

    def _has_outlines(self) -> bool:
        """Noise, darkness or new surfaces can drown every feature while the edges are still where they were."""
        warped = self.alignment.warped
        if self.view.mount.rides or not warped.visible.any():
            return False
        shown = enlarged(warped.visible, CELL)
        old, new = (each.detail[shown] - 128.0 for each in (self.view.photo, warped.photo))
        return bool(old @ new > _SAME_OUTLINES * np.linalg.norm(old) * np.linalg.norm(new))
