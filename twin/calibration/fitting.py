"""Fits whatever the logs can support, and keeps each part only if it wins on data that it has not seen."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import Floats, Indices, Mask, interpolated
from twindeck.twin.calibration.efforts import fit_efforts
from twindeck.twin.calibration.motion_table import MotionTable
from twindeck.twin.calibration.servos import ROUNDS, ServoFit
from twindeck.twin.calibration.windows import Windows, excerpts
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.parking import arms_of
from twindeck.twin.fidelity.prediction import open_loop
from twindeck.twin.gate.progress import Progress
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base_dynamics import bearing_joints
from twindeck.twin.physics.calibrated import moving_mass
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration, LimbCalibration, Score
from twindeck.twin.spec.calibration_text import (
    left_out_note,
    noted,
    open_loop_name,
    poor_excitation_note,
    unfitted_limb_note,
)

_FEWEST_ROWS = 40
_LEAST_TRAVEL = 0.01
_SHARP_SECONDS = 0.006
_HELD_OUT = 4
"""One window in this many judges the servo fit."""


def fit(
    model: Model, logs: Sequence[JointLog], progress: Progress, free: Sequence[JointLog] | None = None
) -> Calibration:
    """``logs`` have the model's joints in its order. Of a calibration that it has, only the geometry is kept.

    Where the robot touches things in them, only their ``free`` motion is fitted. That may leave the model as given.
    """
    stock = model.stock
    blank = Calibration(1, stock.joints, stock.chain, moving_mass(stock))
    geometry = replace(model.calibration.geometry, model_mass=blank.model_mass) if model.calibration else blank
    model = model.using(geometry if geometry.zeros else None)
    arm = model.arm
    limbs = arms_of(arm)
    if not limbs:
        return Calibration(1, arm.joints, arm.chain, moving_mass(arm))
    motions = [MotionTable.of(arm, limb, logs, with_efforts=False) for limb in limbs]
    if all(len(motion.seconds) < _FEWEST_ROWS for motion in motions):
        raise InputError("the log is too short to learn anything from")
    if not any(np.isfinite(log.values.get(name, np.nan)).any() for log in logs for name in ("effort", "command")):
        raise InputError("the log has neither joint efforts nor commanded positions, so there is nothing to fit")
    still: list[str] = []
    for motion in motions:
        excited = motion.excited() if len(motion.seconds) else np.zeros(len(motion.limb.joints), bool)
        still += [arm.joints[joint] for joint in motion.limb.joints[~excited]]
    others = tuple(LimbCalibration(limb.names(arm)) for limb in limbs[1:]) or UNSET
    found = replace(geometry, poorly_excited=tuple(still), other_limbs=others)
    if len(still) == sum(len(limb.joints) for limb in limbs) and not any(map(_travels, motions)):
        return noted(found, phrase("The robot stands still, so the model stays as given and only limits are learned."))
    if still:
        found = noted(found, poor_excitation_note(still))
    if free is not None:
        logs = free
        touching = phrase("The fit leaves out the motion in which the robot touches something.")
        found = noted(found, phrase("The arm is fitted only while the wheels stand.") if arm.wheels else touching)
    if not logs:
        return found
    for index, limb in enumerate(limbs):
        found = _with_efforts(found, model.using(found).arm if index else arm, index, limb, logs)
    progress(0.15)
    return _with_servos(found, model, logs, lambda share: progress(0.15 + 0.85 * share))


def _travels(motion: MotionTable) -> bool:
    """Further than a touch bends it, or than its sensors' noise would have it."""
    return _is_enough(motion) and bool(np.ptp(motion.position[:, motion.limb.joints], axis=0).max() > _LEAST_TRAVEL)


def _is_enough(motion: MotionTable) -> bool:
    return len(motion.seconds) >= _FEWEST_ROWS and bool(motion.moving().any())


def _with_efforts(found: Calibration, arm: Arm, index: int, limb: Limb, logs: Sequence[JointLog]) -> Calibration:
    motion = MotionTable.of(arm, limb, logs)
    if not _is_enough(motion):
        if limb.name:
            return noted(found, unfitted_limb_note(limb.name))
        return noted(found, phrase("Link inertias, payload and tilt are not fitted: that needs joint efforts."))
    # A quick log can show sharp changes of speed, unless its speeds are too noisy for that.
    motions = [motion]
    if motion.period < _SHARP_SECONDS:
        motions.append(MotionTable.of(arm, limb, logs, _SHARP_SECONDS))
    result = fit_efforts(arm, *motions)
    found = replace(found, scores=(*found.scores, result.score))
    if not result.score.accepted:
        if result.score.fitted < result.score.baselines["model as given"]:
            return noted(found, phrase("The fit to the efforts is not used: it lost to their mean on held-out data."))
        return noted(
            found, phrase("The fit to the efforts is not used: it lost to the model as given on held-out data.")
        )
    if result.left_out:
        found = noted(found, left_out_note(result.left_out))
    return replace(found, parameters=(*found.parameters, *result.parameters)).with_limb(index, efforts=result.model)


def commanded_joints(model: Model, windows: Windows) -> Mask:
    """Those whose servos the windows can show."""
    free: Mask = np.ptp(windows.command, axis=0) > 1e-3
    if model.cell.task is not None:
        free[model.arm.grippers] = False  # one with an object between its fingers does not follow its commands
    free[bearing_joints(model.arm)] = False
    return free


def joints_with_efforts(found: Calibration) -> Mask:
    return np.isin(found.joints, [name for limb in found.limbs if limb.efforts for name in limb.joints])


def _with_servos(found: Calibration, model: Model, logs: Sequence[JointLog], progress: Progress) -> Calibration:
    arm = model.using(found).arm
    windows = Windows(arm, excerpts(logs))
    if len(windows.rows) < _HELD_OUT:
        return noted(found, phrase("Delay, servo gains and backlash are not fitted: that needs commanded positions."))
    free = commanded_joints(model, windows)
    if not free.any():
        return noted(found, phrase("Delay, servo gains and backlash are not fitted: the commands never change."))
    servos = ServoFit(arm, windows, joints_with_efforts(found), free)
    steps = iter(range(1, 10 * ROUNDS))

    def step_done() -> None:
        progress(min(next(steps) / ROUNDS, 1.0))

    # Taken in order of how far the arm moves, so that a log that mostly rests has motion on both sides.
    travel = [np.ptp(windows.position[rows][:, arm.moving], axis=0).sum() for rows in windows.rows]
    unseen = np.argsort(np.argsort(travel)[::-1]) % _HELD_OUT == 1
    servos.fit(~unseen, step_done)
    trial = model.using(replace(found, servos=servos.model))
    held_out = [rows for rows, out in zip(windows.rows, unseen, strict=True) if out]
    score = _score(model, trial, windows, held_out, servos.lag)
    found = replace(found, scores=(*found.scores, score))
    if not score.accepted:
        if score.fitted < score.baselines["model as given"]:
            return noted(found, phrase("The servo fit is not used: it lost to the command itself on held-out data."))
        return noted(found, phrase("The servo fit is not used: it lost to the model as given on held-out data."))
    servos.fit(np.ones_like(unseen), step_done)
    return replace(found, servos=servos.model, parameters=(*found.parameters, *servos.parameters))


def _score(stock: Model, fitted: Model, windows: Windows, unseen: list[Indices], lag: float) -> Score:
    """In MuJoCo itself, and not in the stand-in that the fit used."""
    kinematics = Kinematics(stock.arm)
    time = windows.time
    command = windows.command

    def tools(position: Floats) -> Floats:
        kinematics.move(position)
        return kinematics.tool_points().reshape(-1, 3)

    def error(guess: Callable[[Indices], Floats]) -> float:
        distances = []
        for rows in unseen:
            every = len(rows) // 100 + 1
            for guessed, measured in zip(guess(rows)[::every], windows.position[rows][::every], strict=True):
                distances.append(np.linalg.norm(tools(guessed) - tools(measured), axis=1).mean())
        return float(np.nan_to_num(1000 * np.mean(distances), nan=1e6).clip(max=1e6))

    def run(model: Model) -> Callable[[Indices], Floats]:
        return lambda rows: open_loop(
            model.arm, model.drive, time[rows], command[rows], windows.position[rows[0]], windows.velocity[rows[0]]
        )

    baselines = {
        "model as given": error(run(stock)),
        "the command itself": error(lambda rows: command[rows]),
        "the command, delayed": error(lambda rows: interpolated(time[rows] - lag, time, command)),
    }
    ours = error(run(fitted))
    name = str(open_loop_name(windows.seconds))
    return Score(name, "mm", ours, baselines, ours < min(baselines["model as given"], baselines["the command itself"]))
