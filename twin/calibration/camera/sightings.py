"""What was measured of a target in each view: its pose by a camera's own software, or its position by a tracker."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from twindeck.comms.phrases import Phrase
from twindeck.twin.arrays import Floats, Indices

LENS_TERMS = 9
"""fx, fy, cx, cy, k1, k2, p1, p2 and k3."""


class Linearised(NamedTuple):
    """For a change ``d`` of the lens, each view measures the pose that is ``step - by_lens @ d`` from the one assumed.

    What no pose explains of its corners is ``lens_errors - lens_rows @ d``, in units of their noise.
    """

    step: Floats  # (views, 6)
    covariance: Floats  # (views, 6, 6)
    by_lens: Floats  # (views, 6, terms)
    lens_rows: Floats  # (views, rows, terms)
    lens_errors: Floats  # (views, rows)


@dataclass(frozen=True)
class TargetSightings:
    poses: Floats  # of the target, in the frame of what measured it
    positions_only: bool = False
    symmetries: Floats = field(default_factory=lambda: np.eye(4)[None])
    lens: Floats = field(default_factory=lambda: np.zeros(LENS_TERMS))
    free_terms: tuple[int, ...] = ()
    notes: tuple[Phrase, ...] = ()

    def ordered(self, choices: Indices, expected: Floats) -> "TargetSightings":
        """With the symmetry that is chosen for each view, in which the target is about where it is ``expected``."""
        return self

    def linearised(self, lens: Floats, assumed: Floats) -> Linearised:
        """The noise of such poses is not known beforehand, so none is stated, and they are ``assumed`` as they are."""
        count = len(assumed)
        by_lens = np.zeros((count, 6, LENS_TERMS))
        return Linearised(np.zeros((count, 6)), np.zeros((count, 6, 6)), by_lens, by_lens[:, :0], np.zeros((count, 0)))
