"""Learns from healthy logs what is normal: alarm limits, the least detectable faults, and what varies by nature."""

import itertools
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from twindeck.comms.messages import Sample, Temperatures
from twindeck.comms.phrases import phrase
from twindeck.twin.arrays import Floats, rounded
from twindeck.twin.calibration.fitting import Progress
from twindeck.twin.calibration.noise import UNSEEN, learn_noise
from twindeck.twin.calibration.variation import CameraVariation, arm_variation
from twindeck.twin.diagnosis.encoders import jumps
from twindeck.twin.diagnosis.lag import LagWatch
from twindeck.twin.fidelity.blocks import Blocks
from twindeck.twin.fidelity.physical import PhysicalLayer
from twindeck.twin.fidelity.residual import Residuals
from twindeck.twin.fidelity.smoothing import Smoothed, Smoother
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.physics.model import Model
from twindeck.twin.spec.calibration import Calibration, Healthy
from twindeck.twin.spec.cell import Limits

LONGEST_SECONDS = 600.0
"""Of each log. More adds time, and nothing to a percentile."""
_FLOORS = {
    "tool_error": 0.001,
    "joint_error": 0.003,
    "torque_residual": 0.05,
    "external_force": 0.35,
    "force_error": 0.35,
    "acceleration_error": 0.08,
    "path_distance": 0.01,
}
_FROM_TORQUES = ("torque_residual", "external_force", "force_error")
_LEAST_LAG = 0.012
_LEAST_JUMP = 0.002
_LEAST_SHIFT = 0.004


def limit_of(metric: str, values: Sequence[float] | Floats) -> float:
    """Three times the healthy 95th percentile, and clear of the healthy worst."""
    return rounded(np.array([max(3 * np.percentile(values, 95), 1.5 * np.max(values), _FLOORS[metric])]))[0]


class _Observed:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.metrics: dict[str, list[float]] = {}
        self.rows: list[Smoothed] = []
        self.lags: list[float] = []
        self.jumps = np.zeros(model.arm.chain)

    def add(self, log: JointLog, progress: Progress) -> None:
        model = self._model
        chain = self._model.arm.chain
        blocks = Blocks.of(self._model.arm)
        residuals = Residuals(model)
        physical = PhysicalLayer(model)
        smoother = Smoother()
        lag = LagWatch(_LEAST_LAG)

        def observe_blocks() -> None:
            for run in blocks.take():
                found = residuals.of(run)
                self.rows += [smoother.add(each) for each in found if each is not None]
                self.jumps = np.fmax(self.jumps, np.fmax.reduce(jumps(run, chain)[1], initial=0.0))
                for seen in physical.compare(run, found):
                    for name, value in seen.metrics.items():
                        self.metrics.setdefault(name, []).append(value)
                    if seen.twin is not None:
                        lag.update(seen.time, seen.position[:chain], seen.twin[0][-1, :chain])
                        self.lags.append(lag.lag)

        for count, message in enumerate(itertools.takewhile(lambda each: each.time <= LONGEST_SECONDS, log.messages())):
            if isinstance(message, Temperatures) or not count % 1000:
                observe_blocks()
                progress(message.time / max(min(log.time[-1], LONGEST_SECONDS), 1e-9))
            if isinstance(message, Temperatures):
                residuals.temperature = np.array(message.values, float)
            elif isinstance(message, Sample):
                blocks.add(message.time, message)
        observe_blocks()


def with_limits(
    found: Calibration, model: Model, logs: Sequence[JointLog], camera: CameraVariation, progress: Progress
) -> Calibration:
    model = model.using(found)
    chain = found.chain
    observed = _Observed(model)
    for index, log in enumerate(logs):
        observed.add(log, lambda share, done=index: progress((done + share) / len(logs)))  # type: ignore[misc]
    measured = {name: UNSEEN * np.array(values) for name, values in observed.metrics.items()}
    limits = {name: limit_of(name, values) for name, values in measured.items() if np.isfinite(values).all()}
    excited = np.array([name not in found.poorly_excited for name in found.joints[:chain]])
    notes = found.notes
    noise = None
    if len(observed.rows) > 50 and excited.mean() >= 0.5:
        noise = learn_noise(observed.rows, excited, found.model_mass)
        limits["external_force"] = max(limits["external_force"], noise.force)
    elif observed.rows:
        note = phrase("No torque limits are learned, and no collision is detected: most joints must move for that.")
        notes += (str(note),)
        limits = {name: limit for name, limit in limits.items() if name not in _FROM_TORQUES}
    lag = max(_LEAST_LAG, 2 * float(np.nanmax(observed.lags))) if np.isfinite(observed.lags).any() else None
    has_speeds = all(np.isfinite(log.quantity("velocity")[:, :chain]).any() for log in logs)
    jump = rounded(np.maximum(4 * observed.jumps, _LEAST_JUMP)) if has_speeds else ()
    shift = max(_LEAST_SHIFT, 4 * camera.noise[1]) if camera.noise else None
    return replace(
        found,
        limits=Limits(**limits),
        healthy=Healthy(noise, lag, jump, shift),
        variation=arm_variation(model, logs) | camera.variation,
        notes=notes,
    )
