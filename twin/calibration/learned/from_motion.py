"""Further friction for joints without efforts. It is judged in MuJoCo, against physics that was fitted on as little."""

import numpy as np
from msgspec.structs import replace

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.calibration.fitting import commanded_joints, joints_with_efforts
from twindeck.twin.calibration.learned import folds
from twindeck.twin.calibration.learned.part import ResidualPart
from twindeck.twin.calibration.learned.servo_friction import ServoFrictionFit
from twindeck.twin.calibration.servos import ServoFit
from twindeck.twin.calibration.windows import Windows
from twindeck.twin.gate.progress import Progress
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration, ServoModel
from twindeck.twin.spec.calibration_residual import LearnedResidual
from twindeck.twin.spec.calibration_text import learned_motion_name

_FOLDS = 3
"""Each takes two whole fits."""
_FEWEST_WINDOWS = 6
_HURDLE = 0.9


def friction_from_motion(
    found: Calibration, model: Model, windows: Windows, log: Indices, progress: Progress
) -> ResidualPart | None:
    """``log`` is each window's. None if there are too few, or no joint to learn."""
    known = joints_with_efforts(found)
    free = commanded_joints(model, windows)
    if found.servos is None or len(windows.rows) < _FEWEST_WINDOWS or not (free & ~known).any():
        return None
    arm = model.using(replace(found, servos=None)).arm
    compensated = found.servos.compensates_gravity

    def errors(unseen: Windows, servos: ServoModel, residual: LearnedResidual | None) -> Floats:
        signed = unseen.errors_in_mujoco(model.using(replace(found, servos=servos)), residual)
        return np.asarray(1000 * np.abs(signed[:, free]).mean(axis=1))

    whole = ServoFrictionFit(arm, windows, known, free)
    friction = whole.learn((False, True), compensated)
    fold = folds.held_out(log, _FOLDS)
    judged = fold[windows.window]
    before, after = np.zeros((2, len(judged)))
    for each in range(fold.max() + 1):
        progress((each + 1) / (fold.max() + 2))
        seen = windows.only(np.flatnonzero(fold != each))
        unseen = windows.only(np.flatnonzero(fold == each))
        physics = ServoFit(arm, seen, known, free)
        physics.fit(np.ones(len(seen.rows), bool), lambda: None)
        before[judged == each] = errors(unseen, physics.model, None)
        trial = ServoFrictionFit(arm, seen, known, free)
        residual = LearnedResidual(1, trial.learn((whole.model.feed_forward,), compensated))
        after[judged == each] = errors(unseen, trial.model, residual)
    part = ResidualPart(learned_motion_name(), "mrad", float(before.mean()), float(after.mean()))
    if not folds.helps(before, after, judged, _HURDLE):
        return part
    return part._replace(friction=friction, servos=whole.model, parameters=tuple(whole.parameters))
