"""From log files to a whole calibration."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from twindeck.comms.messages import Asset, Description, Sample
from twindeck.twin.calibration.fitting import fit
from twindeck.twin.calibration.free_motion import parted, speeds_of, touched_rows, without
from twindeck.twin.calibration.healthy import LEAST_LAG, LONGEST_SECONDS, least_lag, limit_of, with_limits
from twindeck.twin.calibration.learned.learning import with_residual
from twindeck.twin.calibration.moving_base import least_limits, usable_pieces, with_base
from twindeck.twin.calibration.variation import CameraVariation
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.parking import Parking, arms_of
from twindeck.twin.fidelity.task import ENOUGH_EPISODES, wilson
from twindeck.twin.fidelity.tracked_objects import TrackedObjects
from twindeck.twin.gate.progress import Progress
from twindeck.twin.history.store import Store
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration, Score

MAX_LOGS = 50
NAIVE_GUESSES = {
    "mean torque": "the plain mean of the torques",
    "the command itself": "the command itself",
    "a steady velocity": "a steady velocity",
}
_HIGHEST_SUCCESS_LIMIT = 0.9
_OF_THE_POLICY = ("path_distance", "action_distance", "chunk_disagreement")
_OF_A_TWIN_WITH_OBJECTS = ("tool_error", "joint_error", "acceleration_error", "lag")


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
    logs = [_without_long_gaps(parted(source.table_for(model))) for source in sources]
    progress(0.1)
    fitted, learned = (0.25, 0.85) if learn_residual else (0.6, 0.6)
    free = _free_motion(model, sources, logs) if arms_of(model.arm) else None
    found = _physics(model, logs, free, _between(progress, 0.1, fitted))
    if learn_residual:
        found = with_residual(found, model, logs if free is None else free, _between(progress, fitted, learned))
    # A residual may fade out at any time, so what is healthy must be so without it.
    limited = _with_all_limits(replace(found, residual=UNSET), model, sources, logs, _between(progress, learned, 1.0))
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


def _with_all_limits(
    found: Calibration, model: Model, sources: Sequence[LogSource], logs: Sequence[JointLog], progress: Progress
) -> Calibration:
    camera = CameraVariation()
    recordings = []  # those in which a policy works
    for source in sources:
        if source.is_recording and camera.watch(source):
            recordings.append(source)
    share = 0.4 if recordings else 1.0
    found = with_limits(found, model, logs, camera, _between(progress, 0.0, share))
    found = _with_task_limits(found, model, recordings, _between(progress, share, 1.0))
    if found.limits.success_rate is None and model.calibration is not None:  # too few episodes to learn it anew
        found = replace(found, limits=replace(found.limits, success_rate=model.calibration.limits.success_rate))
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


def _with_task_limits(
    found: Calibration, model: Model, recordings: Sequence[LogSource], progress: Progress
) -> Calibration:
    """These need the policy or the objects, and so the whole pipeline."""
    healthy: dict[str, list[float]] = {key: [] for key in _OF_THE_POLICY}
    if TrackedObjects(model).names:
        healthy |= {key: [] for key in _OF_A_TWIN_WITH_OBJECTS}
        if recordings and found.healthy.lag:
            found = replace(found, healthy=replace(found.healthy, lag=LEAST_LAG))
    outcomes = []
    for index, source in enumerate(recordings):
        pipeline = Pipeline()
        store = Store()
        began = None
        pipeline.feed(Asset(found.hash, found.to_bytes()))
        for message in source:
            if isinstance(message, Sample):
                began = message.time if began is None else began
                if message.time - began > LONGEST_SECONDS:
                    break
            pipeline.feed(replace(message, calibration=found.hash) if isinstance(message, Description) else message)
            if not pipeline.samples % 500:
                progress((index + source.progress) / len(recordings))
        for update in pipeline.drain():
            store.apply(update)
        for key, values in healthy.items():
            values += [each for each in np.unique(store.series(key)) if np.isfinite(each)]
        outcomes += [each.episode.success for each in store.episodes if each.episode.counts]
    if lags := healthy.pop("lag", None):
        found = replace(found, healthy=replace(found.healthy, lag=least_lag(lags)))
    least = least_limits(model) if model.arm.floating else {}
    learned = {key: max(limit_of(key, values), least.get(key, 0.0)) for key, values in healthy.items() if values}
    limits = replace(found.limits, **learned)
    if len(outcomes) >= ENOUGH_EPISODES and any(outcomes):
        low = wilson(sum(outcomes), len(outcomes))[0]
        limits = replace(limits, success_rate=max(round(min(low, _HIGHEST_SUCCESS_LIMIT), 2), 0.01))
    return replace(found, limits=limits)
