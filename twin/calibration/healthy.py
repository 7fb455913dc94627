"""Learns from healthy logs what is normal: alarm limits, the least detectable faults, and what varies by nature."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from twindeck.comms.messages import BaseMessage, Sample, Temperatures
from twindeck.twin.arrays import Floats, rounded
from twindeck.twin.calibration.following import ObservedFollowing, with_following
from twindeck.twin.calibration.healthy_work import OF_THE_TWIN, ObservedWork
from twindeck.twin.calibration.moving_base import ObservedBase, least_limits
from twindeck.twin.calibration.noise import UNSEEN, ObservedTorques
from twindeck.twin.calibration.recorded_work import LONGEST_SECONDS, RecordedWork
from twindeck.twin.calibration.variation import CameraVariation, arm_variation
from twindeck.twin.diagnosis.encoders import COARSEST_JUMP, jumps
from twindeck.twin.diagnosis.lag import LagWatch
from twindeck.twin.fidelity.base_shadow import shadow_of
from twindeck.twin.fidelity.blocks import BlockRun, Blocks
from twindeck.twin.fidelity.parking import arms_of
from twindeck.twin.fidelity.physical import FROM_TORQUES, Agreement, PhysicalLayer
from twindeck.twin.fidelity.residual import LimbResiduals, Residual
from twindeck.twin.fidelity.task import ENOUGH_EPISODES, wilson
from twindeck.twin.gate.progress import Progress, part_of
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.calibrated import moving_mass
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration, Healthy
from twindeck.twin.spec.calibration_text import resting_note, unwatched_note
from twindeck.twin.spec.cell import Limits

_FLOORS = {
    "tool_error": 0.001,
    "joint_error": 0.003,
    "torque_residual": 0.05,
    "external_force": 0.35,
    "force_error": 0.35,
    "acceleration_error": 0.08,
    "base_error": 0.002,
    "tilt_error": 0.01,
    "path_distance": 0.01,
    "action_distance": 0.002,
    "chunk_disagreement": 0.002,
}
_LEAST_LAG = 0.012
_HIGHEST_SUCCESS_LIMIT = 0.9
_MOST_UNFITTED = 10.0
_STIFF_SECONDS = 0.02
_LEAST_JUMP = 0.002
_LEAST_SHIFT = 0.004


def _limit_of(metric: str, values: Sequence[float] | Floats) -> float:
    """Three times the healthy 95th percentile, and clear of the healthy worst."""
    return rounded(np.array([max(3 * np.percentile(values, 95), 1.5 * np.max(values), _FLOORS[metric])]))[0]


def _least_lag(healthy: Sequence[float]) -> float | None:
    """That is a fault."""
    return max(_LEAST_LAG, 2 * float(np.nanmax(healthy))) if np.isfinite(healthy).any() else None


class _ObservedLimb:
    def __init__(self, limb: Limb) -> None:
        self.joints = limb.joints
        self.torques = ObservedTorques()
        self.lags: list[float] = []
        self.jumps = np.zeros(len(limb.joints))

    def begin_log(self) -> None:
        self.torques.begin_log()
        self._lag = LagWatch(_LEAST_LAG)

    def add(self, run: BlockRun, residuals: Sequence[Residual | None], agreements: Sequence[Agreement]) -> None:
        joints = self.joints
        for residual in filter(None, residuals):
            self.torques.add(residual)
        self.jumps = np.fmax(self.jumps, np.fmax.reduce(jumps(run, joints)[1], initial=0.0))
        for seen in agreements:
            if seen.twin is not None and np.isfinite((seen.position + seen.command)[joints]).all():
                self._lag.update(seen.time, seen.position[joints], seen.twin.position[-1, joints])
                self.lags.append(self._lag.lag)


class _Observed:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.metrics: dict[str, list[float]] = {}
        self.limbs = [_ObservedLimb(limb) for limb in arms_of(model.arm)]
        self.base = ObservedBase(model) if model.arm.floating else None
        self.at_work: dict[str, list[float]] = {}
        self.following = {
            index: ObservedFollowing(model, limb)
            for index, limb in enumerate(arms_of(model.arm))
            if model.learned(limb).efforts is None
        }

    def add(self, log: JointLog, recorded: RecordedWork | None, progress: Progress) -> None:
        blocks = Blocks.of(self._model.arm)
        residuals = LimbResiduals(self._model)
        physical = PhysicalLayer(self._model)
        shadow = shadow_of(self._model)
        for limb in self.limbs:
            limb.begin_log()
        if self.base is not None:
            self.base.begin_log()
        work = None if recorded is None else ObservedWork(self._model, recorded, shadow.objects)

        def observe_blocks() -> None:
            for run in blocks.take():
                found = residuals.of(run)
                if work is not None:
                    work.foresee(run)
                agreements = list(physical.compare(run, shadow.follow(run), found))
                if work is not None:
                    work.add(run, agreements)
                for limb, own in zip(self.limbs, zip(*found, strict=True), strict=False):
                    limb.add(run, own, agreements)
                for index, following in self.following.items():
                    following.add(run, agreements, index)
                for seen in agreements:
                    if self.base is not None:
                        self.base.add(seen)
                    for name, value in seen.metrics.items():
                        self.metrics.setdefault(name, []).append(value)

        for count, message in enumerate(itertools.takewhile(lambda each: each.time <= LONGEST_SECONDS, log.messages())):
            if isinstance(message, Temperatures) or not count % 1000:
                observe_blocks()
                progress(message.time / max(min(log.time[-1], LONGEST_SECONDS), 1e-9))
            if isinstance(message, Temperatures):
                residuals.warm(message)
            elif isinstance(message, Sample):
                blocks.add(message.time, message)
            elif isinstance(message, BaseMessage):
                blocks.hear(message)
        observe_blocks()
        for name, values in work.values.items() if work else ():
            self.at_work.setdefault(name, []).extend(values)


def with_limits(
    found: Calibration,
    model: Model,
    logs: Sequence[JointLog],
    camera: CameraVariation,
    progress: Progress,
    works: Mapping[int, RecordedWork] | None = None,
) -> Calibration:
    """``works`` are by the place of their log."""
    model = model.using(found)
    works = works or {}
    observed = _Observed(model)
    for index, log in enumerate(logs):
        observed.add(log, works.get(index), part_of(progress, index / len(logs), 1 / len(logs)))
    measured = {name: UNSEEN * np.array(values) for name, values in observed.metrics.items()}
    limits = {name: _limit_of(name, values) for name, values in measured.items() if np.isfinite(values).all()}
    limits |= {name: limits[name] * _unfitted_error(found) for name in OF_THE_TWIN if name in limits}
    # A soft servo that is overtaxed falls behind its twin too, and only its torques would tell that from a lag.
    stiff = [model.following_lag_of(limb) - model.drive.delay < _STIFF_SECONDS for limb in arms_of(model.arm)]
    lags = [lag for limb, own in zip(observed.limbs, stiff, strict=True) if limb.torques or own for lag in limb.lags]
    sees_parts = not model.arm.walks or bool(model.cell.task and model.cell.task.objects)
    shift = max(_LEAST_SHIFT, 4 * camera.noise[1]) if camera.noise and sees_parts else None
    found = replace(found, healthy=Healthy(lag=_least_lag(lags), part_shift=shift))
    for index, limb in enumerate(observed.limbs):
        found = _with_least_faults(found, model, index, limb, logs)
    if forces := [limb.noise.force for limb in found.limbs if limb.noise and not limb.noise.resting]:
        limits["external_force"] = max(limits["external_force"], *forces)
    elif observed.base is None:
        limits = {name: limit for name, limit in limits.items() if name not in FROM_TORQUES}
    if observed.base is not None:
        least = least_limits(model)
        limits = {name: max(limit, round(least.get(name, 0.0), 4)) for name, limit in limits.items()}
        found = replace(found, healthy=replace(found.healthy, base=observed.base.least() if found.base else UNSET))
    found = replace(found, limits=Limits(**limits), variation=arm_variation(model, logs) | camera.variation)
    noises = [limb.noise for limb in found.limbs]
    unwatched = [index for index, noise in enumerate(noises) if noise is None or noise.resting]
    found = with_following(found, [each for index, each in observed.following.items() if index in unwatched])
    outcomes = [success for work in works.values() for success in work.outcomes]
    return replace(found, limits=_with_work_limits(found.limits, model, observed.at_work, outcomes))


def _with_work_limits(limits: Limits, model: Model, metrics: dict[str, list[float]], outcomes: list[bool]) -> Limits:
    least = least_limits(model) if model.arm.floating else {}
    for name, values in metrics.items():
        limits = replace(limits, **{name: max(_limit_of(name, values), least.get(name, 0.0))})
    if len(outcomes) >= ENOUGH_EPISODES and any(outcomes):
        low = wilson(sum(outcomes), len(outcomes))[0]
        limits = replace(limits, success_rate=max(round(min(low, _HIGHEST_SUCCESS_LIMIT), 2), 0.01))
    return limits


def _unfitted_error(found: Calibration) -> float:
    """Over the fitted one. A poorly excited joint keeps its servo as given, and the twin may be that far off again."""
    score = next((each for each in found.scores if each.unit == "mm"), None)
    if score is None or found.servos is None or not found.poorly_excited:
        return 1.0
    return round(min(score.baselines["model as given"] / max(score.fitted, 1e-9), _MOST_UNFITTED), 2)


def _with_least_faults(
    found: Calibration, model: Model, index: int, limb: _ObservedLimb, logs: Sequence[JointLog]
) -> Calibration:
    excited = np.array([found.joints[joint] not in found.poorly_excited for joint in limb.joints])
    name = limbs_of(model.arm)[index].name
    if noise := limb.torques.noise(excited, moving_mass(model.stock, limb.joints.item(0))):
        found = found.with_limb(index, noise=noise)
        if noise.resting:
            found = replace(found, notes=(*found.notes, str(resting_note(name))))
    elif limb.torques:
        found = replace(found, notes=(*found.notes, str(unwatched_note(name))))
    speeds_tell = bool(limb.torques) or (excited.all() and 4 * limb.jumps.max() <= COARSEST_JUMP)
    if speeds_tell and all(np.isfinite(log.quantity("velocity")[:, limb.joints]).any() for log in logs):
        found = found.with_limb(index, encoder_jump=rounded(np.maximum(4 * limb.jumps, _LEAST_JUMP)))
    return found
