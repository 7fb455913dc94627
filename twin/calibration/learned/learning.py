"""Adds a learned residual to a calibration, as far as it helps on data that it has not seen."""

from collections.abc import Sequence

import numpy as np

from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import Indices
from twindeck.twin.calibration.learned.from_efforts import friction_from_efforts
from twindeck.twin.calibration.learned.from_motion import friction_from_motion
from twindeck.twin.calibration.learned.surface import learn_surface, touches_in
from twindeck.twin.calibration.windows import Windows, excerpts
from twindeck.twin.fidelity.parking import arms_of
from twindeck.twin.gate.progress import Progress
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration
from twindeck.twin.spec.calibration_text import noted


def with_residual(physics: Calibration, model: Model, logs: Sequence[JointLog], progress: Progress) -> Calibration:
    """Each part that was tried leaves its score. If none is kept, a note says why."""
    model = model.using(physics)
    limbs = arms_of(model.arm)
    if not limbs:
        return noted(physics, phrase("No residual is kept: one is learned only for arms and hands."))
    found = physics
    without_efforts = [limb for limb in limbs if model.learned(limb).efforts is None]
    for limb in limbs:
        if limb not in without_efforts and (part := friction_from_efforts(model, limb, *_pieces(logs, "position"))):
            found = part.added_to(found)
    if without_efforts and logs and not model.arm.floating:
        found = _from_positions(found, model, without_efforts, logs, progress)
    if found == physics and found.servos is None and len(without_efforts) == len(limbs):
        return noted(found, phrase("No residual is kept: the physics itself is not fitted."))
    if found == physics:
        return noted(found, phrase("No residual is kept: the logs have too little free motion to learn one from."))
    if found.residual or found.notes != physics.notes:
        return found
    return noted(found, phrase("No residual is kept: it did not help on held-out data."))


def _from_positions(
    found: Calibration, physics: Model, limbs: Sequence[Limb], logs: Sequence[JointLog], progress: Progress
) -> Calibration:
    """The friction is fitted clear of any surface, and the surfaces with that friction."""
    pieces, owners = _pieces(logs, "command")
    windows = Windows(physics.arm, pieces)
    if not windows.rows:
        return found
    log = owners[windows.log[[rows[0] for rows in windows.rows]]]
    errors = windows.errors(physics)[0]
    touches = [touches_in(physics, limb, windows, errors, log) for limb in limbs]
    free = np.setdiff1d(np.arange(len(log)), np.concatenate([each.near for each in touches]))
    if part := friction_from_motion(found, physics, windows.only(free), log[free], lambda done: progress(0.8 * done)):
        found = part.added_to(found)
    progress(0.8)
    model = physics.using(found)
    for each in touches:
        if part := learn_surface(physics, model, windows, each):
            found = part.added_to(found)
    return found


def _pieces(logs: Sequence[JointLog], quantity: str) -> tuple[list[JointLog], Indices]:
    """As much of the logs as a fit can use, and whose each piece is."""
    seconds = np.array([np.ptp(log.time) for log in logs]) + 1e-9
    pieces = [excerpts([log], quantity, share) for log, share in zip(logs, seconds / seconds.sum(), strict=True)]
    return [piece for own in pieces for piece in own], np.repeat(np.arange(len(logs)), list(map(len, pieces)))
