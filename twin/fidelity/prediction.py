"""What the twin expects over a whole log, with no help from later measurements."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twindeck.twin.arrays import Floats
from twindeck.twin.logs.joint_log import JointLog
from twindeck.twin.logs.timeline import GAP_SECONDS
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.dynamics import Dynamics
from twindeck.twin.physics.friction import Friction
from twindeck.twin.physics.learned_friction import LearnedFriction, memories
from twindeck.twin.physics.limbs import Limb, limbs_of
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.servo import Drive, ServoedArm, step_times
from twindeck.twin.spec.calibration import EffortModel
from twindeck.twin.spec.calibration_residual import LearnedResidual

SMOOTHING_SECONDS = 0.03
"""To either side of a sample, for its acceleration, unless a calibration finds that less does better."""
_CHUNK = 2000


def held(values: Floats, fallback: Floats) -> Floats:
    """Each NaN in (samples, joints) replaced by the value before it, or by ``fallback`` where there is none."""
    last = np.maximum.accumulate(np.where(np.isnan(values), -1, np.arange(len(values))[:, None]), axis=0)
    return np.where(last < 0, fallback, np.take_along_axis(values, np.maximum(last, 0), axis=0))


def unwrapped(arm: Arm, positions: Floats) -> Floats:
    return np.where(arm.continuous, np.unwrap(positions, axis=0), positions) if arm.continuous.any() else positions


def open_loop(
    arm: Arm,
    drive: Drive,
    time: Floats,
    commands: Floats,
    position: Floats,
    velocity: Floats,
    residual: LearnedResidual | None = None,
) -> Floats:
    """Positions (samples, joints) from the commands and one starting state. Long gaps are cut short."""
    time = np.cumsum(np.clip(np.diff(time, prepend=time[0]), 1e-6, GAP_SECONDS))
    commands = unwrapped(arm, np.vstack([position, held(commands, position)]))[1:]
    commands = drive.through_gears(commands, commands[0] + drive.offset)
    twin = ServoedArm(arm, residual)
    positions = [position[None]]
    twin.anchor(position, velocity)
    for first in range(0, len(time) - 1, _CHUNK):
        starts, lengths, counts = step_times(time[first : first + _CHUNK + 1])
        positions.append(twin.follow(drive.targets(time, commands, starts), lengths, counts)[0])
    return np.concatenate(positions)


def sample_period(time: Floats) -> float:
    return max(float(np.median(np.diff(time))), 1e-6) if len(time) > 1 else 1.0


def slope(time: Floats, values: Floats, smoothing: float) -> Floats:
    """The rate of change: the mean just after less the mean just before, which jitter hardly disturbs."""
    if len(time) < 2:
        return np.zeros_like(values)
    gaps = np.flatnonzero(np.diff(time) > GAP_SECONDS) + 1
    if len(gaps):
        stretches = zip(np.split(time, gaps), np.split(values, gaps), strict=True)
        return np.concatenate([slope(*stretch, smoothing) for stretch in stretches])
    spans = np.maximum(np.diff(time), 1e-9)[:, None]
    reach = max(smoothing, sample_period(time))
    area = np.vstack([0 * values[:1], np.cumsum((values[1:] + values[:-1]) / 2 * spans, axis=0)])

    def area_until(end: Floats) -> Floats:
        row = np.clip(np.searchsorted(time, end) - 1, 0, len(time) - 2)
        part = (end - time[row])[:, None]
        return np.array(area[row] + values[row] * part + (values[row + 1] - values[row]) / spans[row] * part**2 / 2)

    return (area_until(time + reach) - 2 * area + area_until(time - reach)) / reach**2


def bends(velocities: Floats) -> Floats:
    """(samples, joints, 5): how far each speed lies off the line between its neighbours, and two to each side too."""
    padded = np.pad(velocities, ((3, 3), (0, 0)), mode="edge")
    return sliding_window_view(padded[1:-1] - (padded[2:] + padded[:-2]) / 2, 5, axis=0)


def motion(
    arm: Arm, time: Floats, positions: Floats, velocities: Floats, smoothing: float = SMOOTHING_SECONDS
) -> tuple[Floats, Floats, Floats]:
    """Position, velocity and acceleration, with whatever was not measured filled in."""
    positions = unwrapped(arm, held(positions, held(positions[::-1], arm.rest)[-1]))
    velocities = np.where(np.isnan(velocities), slope(time, positions, smoothing), velocities)
    # A jolt throws one speed reading far off, and would be smeared over the samples before and after it.
    # Clipping each to its two neighbours gives the median of the three.
    padded = np.pad(velocities, ((1, 1), (0, 0)), mode="edge")
    steady = np.clip(velocities, np.minimum(padded[:-2], padded[2:]), np.maximum(padded[:-2], padded[2:]))
    is_quick = sample_period(time) < SMOOTHING_SECONDS
    return positions, velocities, slope(time, steady if is_quick else velocities, smoothing)


class SmoothedMotion:
    """A log's ``motion`` and the efforts that its links need, worked out once for all limbs that smooth alike."""

    def __init__(self, arm: Arm, log: JointLog) -> None:
        self._log = log
        self._dynamics = Dynamics(arm)
        self._smoothed: dict[float, tuple[Floats, Floats, Floats, Floats]] = {}

    def smoothed(self, smoothing: float) -> tuple[Floats, Floats, Floats, Floats]:
        if smoothing not in self._smoothed:
            arm = self._dynamics.arm
            log = self._log
            states = motion(arm, log.time, log.quantity("position"), log.quantity("velocity"), smoothing)
            load = np.fromiter(map(self._dynamics.links, *states), (float, (len(arm.joints),)), len(log.time))
            self._smoothed[smoothing] = *states, load
        return self._smoothed[smoothing]


class InverseDynamics(NamedTuple):
    """Of a measured motion, by the physics alone. Each is (samples, joints)."""

    effort: Floats
    friction: Floats  # its part of that
    load: Floats  # the links' part
    position: Floats
    velocity: Floats
    sign: Floats  # of the velocity, as friction takes it

    def travels(self) -> Floats:
        return np.diff(self.position, axis=0, prepend=self.position[:1])


def expected_efforts(
    arm: Arm,
    fitted: EffortModel | None,
    log: JointLog,
    limb: Limb | None = None,
    residual: LearnedResidual | None = None,
    links: SmoothedMotion | None = None,
) -> Floats:
    """Efforts (samples, joints) from the measured motion. NaN where the ``fitted`` ``limb`` was not measured."""
    if not arm.has_masses and fitted is None:
        return np.full((len(log.time), len(arm.joints)), np.nan)
    physics = inverse_dynamics(arm, fitted, log, limb, links)
    if residual and residual.friction:
        learned = LearnedFriction(residual.friction, arm.joints)
        own = np.s_[:, learned.joints]
        memory = memories(learned.blank_memory(), physics.travels()[own])
        physics.effort[own] += learned.effort(physics.sign[own], physics.velocity[own], physics.load[own], memory)
    return physics.effort


def inverse_dynamics(
    arm: Arm, fitted: EffortModel | None, log: JointLog, limb: Limb | None, links: SmoothedMotion | None = None
) -> InverseDynamics:
    dynamics = Dynamics(arm, limb)
    joints = dynamics.limb.joints
    friction = Friction(arm, dynamics.limb, fitted)
    measured = log.quantity("position")
    links = links or SmoothedMotion(arm, log)
    position, velocity, acceleration, load = links.smoothed(fitted.smoothing if fitted else SMOOTHING_SECONDS)
    temperature = held(log.quantity("temperature"), np.full(len(arm.joints), np.nan))
    friction_effort = friction.effort(velocity, load, temperature)
    efforts = load + dynamics.armature * acceleration + friction_effort
    if fitted is not None and abs(sample_period(log.time) / fitted.sample_period - 1) < 0.25:
        efforts[:, joints] += (bends(velocity[:, joints]) * fitted.ripple).sum(axis=2)
    efforts[np.isnan(measured[:, joints]).any(axis=1)] = np.nan
    if not arm.has_masses:
        efforts[:, np.setdiff1d(np.arange(len(arm.joints)), joints)] = np.nan
    return InverseDynamics(efforts, friction_effort, load, position, velocity, friction.sign(velocity))


def predicted(model: Model, log: JointLog) -> JointLog:
    """``log`` has the arm's joints in its order. A joint that it never measures gets no prediction."""
    arm = model.arm
    positions, velocities, commands = (log.quantity(name) for name in ("position", "velocity", "command"))
    links = SmoothedMotion(arm, log)
    values = {"effort": expected_efforts(arm, model.efforts, log, None, model.residual, links)}
    for limb in limbs_of(arm)[1:]:
        efforts = expected_efforts(arm, model.learned(limb).efforts, log, limb, model.residual, links)
        values["effort"][:, limb.joints] = efforts[:, limb.joints]
    warnings = (*log.warnings, *map(str, arm.warnings))
    values["effort"][:, np.isnan(positions).all(axis=0)] = np.nan
    if np.isnan(commands[:, : arm.chain]).all(axis=0).any():
        warnings = (*warnings, "positions are not predicted: that needs commanded positions")
    else:
        start = held(positions[::-1], arm.rest)[-1], np.nan_to_num(velocities[0])
        values["position"] = open_loop(arm, model.drive, log.time, commands, *start, model.residual)
        values["position"][:, np.isnan(commands).all(axis=0)] = np.nan
    return JointLog(arm.joints, log.time, values, warnings=warnings)
