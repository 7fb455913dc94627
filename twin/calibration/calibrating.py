"""From log files to a whole calibration."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import Asset, Description, Sample
from twindeck.twin.calibration.fitting import fit
from twindeck.twin.calibration.free_motion import parted, touched_rows, without
from twindeck.twin.calibration.healthy import LEAST_LAG, LONGEST_SECONDS, least_lag, limit_of, with_limits
from twindeck.twin.calibration.variation import CameraVariation
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.task import ENOUGH_EPISODES, wilson
from twindeck.twin.fidelity.tracked_objects import TrackedObjects
from twindeck.twin.gate.progress import Progress
from twindeck.twin.history.store import Store
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration

MAX_LOGS = 50
_HIGHEST_SUCCESS_LIMIT = 0.9
_OF_THE_POLICY = ("path_distance", "action_distance", "chunk_disagreement")
_OF_A_TWIN_WITH_OBJECTS = ("tool_error", "joint_error", "acceleration_error", "lag")


class NoBetter(Exception):
    """Nothing that was fitted won on data that it had not seen."""


def calibrate(paths: Sequence[Path], choices: SourceOptions, progress: Progress) -> tuple[Model, Calibration]:
    """The calibrated model, and its calibration. The logs must be of a healthy robot."""
    if len(paths) > MAX_LOGS:
        raise InputError(f"a calibration takes at most {MAX_LOGS} logs")
    first = LogSource(paths[0], choices)
    sources = [first, *(LogSource(path, choices, like=first) for path in paths[1:])]
    model = first.model()
    logs = [parted(source.table_for(model)) for source in sources]
    progress(0.1)
    free = _free_motion(model, sources, logs)
    found = fit(model, logs, lambda share: progress(0.1 + 0.5 * share), free)
    if free is None and not any(score.accepted for score in found.scores):
        score = found.scores[0]
        figures = f"{score.fitted:.3g} against {score.baselines['model as given']:.3g} {score.unit}"
        raise NoBetter(f"the fit is no better than the model as given on held-out data ({figures})")
    camera = CameraVariation()
    recordings = []  # those in which a policy works
    for source in sources:
        if source.is_recording and camera.watch(source):
            recordings.append(source)
    share = 0.15 if recordings else 0.4
    found = with_limits(found, model, logs, camera, lambda done: progress(0.6 + share * done))
    found = _with_task_limits(found, model, recordings, lambda done: progress(0.75 + 0.25 * done))
    if found.limits.success_rate is None and model.calibration is not None:  # too few episodes to learn it anew
        found = replace(found, limits=replace(found.limits, success_rate=model.calibration.limits.success_rate))
    found = replace(found, sources=tuple(path.resolve().name[:200] for path in paths))
    found = Calibration.from_bytes(found.to_bytes(), "what was fitted")
    return model.using(found), found


def _free_motion(model: Model, sources: Sequence[LogSource], logs: Sequence[JointLog]) -> list[JointLog] | None:
    """The logs without the contacts that the task allows. None if there are none."""
    task = model.cell.task
    if task is None or not (task.allowed_contacts or TrackedObjects(model).names):
        return None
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
    limits = replace(found.limits, **{key: limit_of(key, values) for key, values in healthy.items() if values})
    if len(outcomes) >= ENOUGH_EPISODES and any(outcomes):
        low = wilson(sum(outcomes), len(outcomes))[0]
        limits = replace(limits, success_rate=max(round(min(low, _HIGHEST_SUCCESS_LIMIT), 2), 0.01))
    return replace(found, limits=limits)
