"""From log files to a whole calibration."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from twindeck.twin.calibration.fitting import fit
from twindeck.twin.calibration.free_motion import parted, speeds_of, touched_rows, without
from twindeck.twin.calibration.healthy import with_limits
from twindeck.twin.calibration.learned.learning import with_residual
from twindeck.twin.calibration.moving_base import usable_pieces, with_base
from twindeck.twin.calibration.recorded_work import RecordedWork
from twindeck.twin.calibration.variation import CameraVariation
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.parking import Parking, arms_of
from twindeck.twin.fidelity.tracked_objects import TrackedObjects
from twindeck.twin.gate.progress import Progress
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.model import Model
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration, Score

MAX_LOGS = 50
NAIVE_GUESSES = {
    "mean torque": "the plain mean of the torques",
    "the command itself": "the command itself",
    "a steady velocity": "a steady velocity",
}


class NoBetter(Exception):
    """Neither what was fitted nor the model as given beats a naive guess, on data that the fit had not seen."""


def calibrate(
    paths: Sequence[Path], choices: SourceOptions, progress: Progress, *, learn_residual: bool = False
) -> tuple[Model, Calibration]:
    """The calibrated model, and its calibration. The logs must be of a healthy robot."""
    if len(paths) > MAX_LOGS:
        raise InputError(f"a calibration takes at most {MAX_LOGS} logs")
    first = LogSource(paths[0], choices)
    sources = [first, *(LogSource(path, choices, like=first) for path in paths[1:])]
    model = first.model()
    tables = [source.table_for(model) for source in sources]
    logs = [_without_long_gaps(parted(table)) for table in tables]
    progress(0.1)
    fitted, learned = (0.25, 0.85) if learn_residual else (0.6, 0.6)
    free = _free_motion(model, sources, logs) if arms_of(model.arm) else None
    found = _physics(model, logs, free, _between(progress, 0.1, fitted))
    if learn_residual:
        found = with_residual(found, model, logs if free is None else free, _between(progress, fitted, learned))
    camera = CameraVariation()
    works = {}
    for index, (source, table, log) in enumerate(zip(sources, tables, logs, strict=True)):
        work = RecordedWork(table.time, log.time)
        if source.is_recording and camera.watch(work.read(source)):
            works[index] = work
    # A residual may fade out at any time, so what is healthy must be so without it.
    limited = with_limits(replace(found, residual=UNSET), model, logs, camera, _between(progress, learned, 1.0), works)
    if limited.limits.success_rate is None and model.calibration is not None:  # too few episodes to learn it anew
        limited = replace(limited, limits=replace(limited.limits, success_rate=model.calibration.limits.success_rate))
    found = replace(limited, residual=found.residual, sources=tuple(path.resolve().name[:200] for path in paths))
    found = Calibration.from_bytes(found.to_bytes(), "what was fitted")
    return model.using(found), found


def _between(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + (end - start) * share)


def _physics(model: Model, logs: list[JointLog], free: list[JointLog] | None, progress: Progress) -> Calibration:
    pieces = usable_pieces(model.stock, logs) if model.arm.floating else None
    found = fit(model, logs, progress if pieces is None else _between(progress, 0.0, 0.4), free)
    if pieces is not None:
        found = with_base(found, model, pieces, _between(progress, 0.4, 1.0))
    if free is None and found.scores and not any(map(_has_a_useful_model, found.scores)):
        score = found.scores[0]
        guess = _best_guess(score)
        figures = f"{score.fitted:.3g} against {score.baselines[guess]:.3g} {score.unit}"
        raise NoBetter(f"the fit loses to {NAIVE_GUESSES[guess]} on held-out data ({figures})")
    return found


def _without_long_gaps(log: JointLog) -> JointLog:
    """A pause of hours is then no longer than any other gap, and counts for nothing."""
    excess = np.maximum(np.diff(log.time, prepend=log.time[0]) - 2 * GAP_SECONDS, 0)
    return dataclasses.replace(log, time=(log.time - excess.cumsum()).round(9))


def _best_guess(score: Score) -> str:
    return min(score.baselines.keys() & NAIVE_GUESSES.keys(), key=score.baselines.__getitem__)


def _has_a_useful_model(score: Score) -> bool:
    """If the fit only loses to the model as given, that one stays, and its limits are still worth learning."""
    return min(score.fitted, score.baselines["model as given"]) < score.baselines[_best_guess(score)]


def _free_motion(model: Model, sources: Sequence[LogSource], logs: Sequence[JointLog]) -> list[JointLog] | None:
    """The logs without the contacts that the task allows, or the times when the wheels turn. None if there are none."""
    task = model.cell.task
    if (wheels := model.arm.wheels) is not None:
        touched = [~Parking(wheels).of(log.time, speeds_of(log)) for log in logs]
    elif task is None or not (task.allowed_contacts or TrackedObjects(model).names):
        return None
    else:
        touched = [touched_rows(model, log, source) for source, log in zip(sources, logs, strict=True)]
    if not any(each.any() for each in touched):
        return None
    return [log for log in map(without, logs, touched) if len(log.time)]
