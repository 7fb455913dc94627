"""What the user states, held against what the views measure: the target's size, and the intrinsics."""

from typing import NamedTuple

import numpy as np

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.calibration.camera.adjustment import CAMERA, LENS, SCALE, Adjustment
from twindeck.twin.calibration.camera.board_views import BoardViews
from twindeck.twin.calibration.camera.poses import step_between
from twindeck.twin.calibration.camera.sightings import TargetSightings
from twindeck.twin.errors import InputError

_WRONG_SCALE = 0.03
"""Beyond this the cause is not known, so nothing is corrected."""
_OTHER_TARGET = 0.25
"""More than a printer's scaling to its paper explains."""


class SettledScale(NamedTuple):
    fit: Adjustment
    notes: tuple[Phrase, ...] = ()
    warning: str = ""


def shows_scale(sightings: TargetSightings, used: Mask) -> bool:
    """If the target is always at one place in the picture, its size and its distance cannot be told apart."""
    sights = sightings.poses[used, :3, 3]
    return bool(np.sqrt(sights.var(axis=0).sum()) > 0.02 * np.linalg.norm(sights, axis=1).mean())


def settle_scale(fit: Adjustment) -> SettledScale:
    """The robot's motion measures the target too. Its stated size holds, but for a small error that leaves no doubt."""
    if not fit.free[SCALE]:
        return SettledScale(fit)
    scale = fit.estimate.values.item(SCALE)
    error = abs(scale - 1)
    proof = error / fit.deviations[SCALE]
    finding = _finding(fit.problem.sightings, scale)
    if error > _WRONG_SCALE and proof > 5:
        warning = f"{finding}: measure the board, and check that the positions are in metres"
        if error > _OTHER_TARGET or fit.problem.motion.joints:  # the zeros would take up the error
            raise InputError(warning)
        return SettledScale(_at_stated_size(fit), warning=warning)
    if error > 0.001 and proof > 10:
        return SettledScale(fit, (phrase("That size is used: %1.", finding),))
    if error > 0.003 and proof > 3.5:
        return SettledScale(_at_stated_size(fit), (phrase("Measure the board: %1.", finding),))
    return SettledScale(_at_stated_size(fit))


def interval_if_misstated(fit: Adjustment, groups: Indices) -> Floats:
    """The camera's, out to the far end of where the views alone put it. Zero if they agree with what is stated."""
    sightings = fit.problem.sightings
    stated = np.zeros(len(fit.free), bool)
    stated[SCALE] = shows_scale(sightings, fit.used)
    stated[LENS][:4] = isinstance(sightings, BoardViews)
    stated &= ~fit.free
    if stated.any():
        measured = Adjustment.settled(fit.problem, fit.estimate, fit.free | stated, fit.used)
        if measured.differs_from(fit.estimate.values, stated):
            shift = step_between(fit.estimate.camera, measured.estimate.camera)
            return np.asarray(np.abs(shift) + measured.cross_validated(groups)[0][CAMERA])
    return np.zeros(6)


def _finding(sightings: TargetSightings, scale: float) -> Phrase:
    if not isinstance(sightings, BoardViews):
        return phrase("by the robot's motion the target is %1 times its stated size", f"{scale:.3g}")
    stated = 1000 * sightings.board.square
    return phrase("by the robot's motion the squares are %1 mm, not %2", f"{scale * stated:.4g}", f"{stated:g}")


def _at_stated_size(fit: Adjustment) -> Adjustment:
    free = fit.free.copy()
    free[SCALE] = False
    return Adjustment.settled(fit.problem, fit.estimate.with_values(SCALE, 1.0), free, fit.used)
