"""Which joints' zeros the views determine. The others are left as they are."""

import math
from dataclasses import dataclass, field

import numpy as np

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.arrays import Indices, Mask
from twindeck.twin.calibration.camera.adjustment import ZEROS, Adjustment
from twindeck.twin.errors import listed

_OPEN = 0.15
"""A zero whose deviation is above this trades freely against something else."""
_WIDEST = math.radians(0.5)
"""A zero's interval may be wider only if the zero is off by twice as much."""


@dataclass(frozen=True)
class FoundZeros:
    """By joint. ``changes`` is empty where the views agree with the zeros in use."""

    changes: dict[str, float] = field(default_factory=dict)
    intervals: dict[str, float] = field(default_factory=dict)
    undetermined: tuple[str, ...] = ()
    notes: tuple[Phrase, ...] = ()


def distinguishable(fit: Adjustment) -> Mask:
    """The fit's free parameters, with each zero that does something which nothing else does."""
    free = fit.free.copy()
    free[ZEROS] = True
    while (deviations := Adjustment(fit.problem, fit.estimate, free, fit.used).deviations[ZEROS]).max() > _OPEN:
        free[ZEROS][deviations.argmax()] = False
    return free


def settle_zeros(fit: Adjustment, groups: Indices) -> tuple[Adjustment, FoundZeros]:
    joints = np.array(fit.problem.motion.joints)
    if not len(joints):
        return fit, FoundZeros()
    hidden = ~fit.free[ZEROS]
    while True:
        widths = fit.cross_validated(groups)[0][ZEROS]
        excess = widths / np.maximum(_WIDEST, np.abs(fit.estimate.values[ZEROS]) / 2)
        if excess.max() <= 1:
            break
        fit = _holding(fit, np.arange(len(joints)) == excess.argmax())
    kept = fit.free[ZEROS]
    values = fit.estimate.values[ZEROS][kept]
    notes = []
    if hidden.any():
        names = listed(joints[hidden])
        notes.append(phrase("These zeros cannot be told from the camera's or the target's pose, and stay: %1.", names))
    if (vague := ~kept & ~hidden).any():
        notes.append(
            phrase("These zeros need views in which the joints move more, and stay: %1.", listed(joints[vague]))
        )
    changes = dict(zip(joints[kept].tolist(), values.tolist(), strict=True))
    if changes and not fit.differs_from(np.zeros(len(fit.free)), _among_all(fit, kept)):
        notes.append(phrase("The views agree with the zeros in use: %1.", listed(changes)))
        changes = {}
        fit = _holding(fit, kept)
    intervals = dict(zip(joints[kept].tolist(), widths[kept].tolist(), strict=True))
    return fit, FoundZeros(changes, intervals, tuple(joints[~kept].tolist()), tuple(notes))


def _among_all(fit: Adjustment, joints: Mask) -> Mask:
    parameters = np.zeros(len(fit.free), bool)
    parameters[ZEROS] = joints
    return parameters


def _holding(fit: Adjustment, joints: Mask) -> Adjustment:
    held = _among_all(fit, joints)
    return Adjustment.settled(fit.problem, fit.estimate.with_values(held, 0.0), fit.free & ~held, fit.used)
