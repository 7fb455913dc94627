"""From log files to a whole calibration."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import Asset, Break, Description, Sample
from twindeck.twin.calibration.fitting import Progress, fit
from twindeck.twin.calibration.healthy import LONGEST_SECONDS, limit_of, with_limits
from twindeck.twin.calibration.variation import CameraVariation
from twindeck.twin.errors import InputError
from twindeck.twin.fidelity.task import ENOUGH_EPISODES, wilson
from twindeck.twin.fidelity.tracked_objects import TrackedObjects
from twindeck.twin.history.store import Store
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.model import Model
from twindeck.twin.pipeline.pipeline import Pipeline
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.spec.calibration import Calibration

MAX_LOGS = 50
_HIGHEST_SUCCESS_LIMIT = 0.9
_OF_THE_POLICY = ("path_distance", "action_distance", "chunk_disagreement")
_OF_A_TWIN_WITH_OBJECTS = ("tool_error", "joint_error", "acceleration_error")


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
    found = fit(model, logs, lambda share: progress(0.1 + 0.5 * share))
    if not any(score.accepted for score in found.scores):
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


def parted(log: JointLog) -> JointLog:
    """With a gap in time at each break, such as a simulated reset, so that nothing is fitted across one."""
    breaks = log.time.searchsorted([each.time - 1e-7 for each in log.events if isinstance(each, Break)])
    gaps = np.zeros(len(log.time) + 1)
    gaps[breaks] = 2 * GAP_SECONDS
    gaps = gaps[:-1] * (np.diff(log.time, prepend=-np.inf) <= GAP_SECONDS)
    return dataclasses.replace(log, time=log.time + gaps.cumsum(), events=())


def _with_task_limits(
    found: Calibration, model: Model, recordings: Sequence[LogSource], progress: Progress
) -> Calibration:
    """These need the policy or the objects, and so the whole pipeline."""
    healthy: dict[str, list[float]] = {key: [] for key in _OF_THE_POLICY}
    if TrackedObjects(model).names:
        healthy |= {key: [] for key in _OF_A_TWIN_WITH_OBJECTS}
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
    limits = replace(found.limits, **{key: limit_of(key, values) for key, values in healthy.items() if values})
    if len(outcomes) >= ENOUGH_EPISODES and any(outcomes):
        low = wilson(sum(outcomes), len(outcomes))[0]
        limits = replace(limits, success_rate=max(round(min(low, _HIGHEST_SUCCESS_LIMIT), 2), 0.01))
    return replace(found, limits=limits)
