"""What a robot with a moving base does that neither its twin's dynamics nor any force from the ground explains.

Over each block, the servos' torques less what the motion needs are

    r = X θ − Σ Jᵀ f + M (n₁ − n₀) / Δt + w

for differences θ from the twin, forces f on whatever may be on the ground, errors n in the speeds at the block's two
ends, and noise w. With f as good as unbounded and a Kalman filter on n, the rows of [X r] become white. Their Gram
matrix is all that calibration and diagnosis need, and adds up from block to block.
"""

import math
from dataclasses import dataclass

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.fidelity.base_parameters import DELAYS, BaseParameters
from twindeck.twin.fidelity.base_strides import Stride, Strides
from twindeck.twin.fidelity.blocks import BlockRun, filled
from twindeck.twin.physics.base_dynamics import BaseDynamics, BaseTerms
from twindeck.twin.physics.model import Model
from twindeck.twin.task.starts import home_pose

_UNBOUNDED = 20.0  # times its weight
_NOISE = 0.01  # of a joint's strength, or of the weight times the height
_FORCE_NOISE = 0.03  # of the weight. With less, a push would be taken for an error in the speed for longer
_SHARE = 0.03  # of a torque
_JITTER = 0.002  # s
_SATURATED = 0.8  # of a servo's limit
_STICKING_BLOCKS = 80  # stiction is no noise: it stays the same for as long as the joint stands
_BASE_SPEED_NOISE = 0.008  # of the stature's speed, and three times that for an estimate
_TURNING_NOISE = 0.05  # rad/s
_LIFTED = 0.03  # of its height
_ALONG = 0.9  # the least cosine between the way that a slipping wheel rolls and the way that it slides
_SWINGING = 0.15  # of the stature's speed


@dataclass(slots=True)
class BaseResidual:
    """Over one block. Forces and velocities are along the world's axes."""

    time: float
    span: float
    vagueness: float  # s, within which it cannot be told when something happened
    white: Floats  # (rows, parameters + 1)
    rows: int  # how many of those say anything
    unexplained: Floats  # at each bearing joint, of the torque that it gives
    torque: Floats  # that it gives
    forces: Floats  # (feet, 3), from the ground
    slides: Floats  # (feet, 3): the velocity of each sole, NaN if the base's is only estimated
    sliding: Mask  # whether it moves that way throughout


class BaseResiduals:
    def __init__(self, model: Model) -> None:
        self._arm = arm = model.arm
        self._dynamics = dynamics = BaseDynamics(arm, home_pose(model.cell.task, arm))
        self.stature = stature = dynamics.stature
        self.parameters = BaseParameters(arm, stature)
        self.joints = dynamics.joints
        self._strides = Strides(model)
        self._most_effort = arm.most_effort[self.joints]
        self._free = (_UNBOUNDED * stature.weight * stature.height) ** 2
        self._base_variance = np.repeat([_FORCE_NOISE, _NOISE * stature.height], 3) ** 2 * stature.weight**2
        if arm.wheels is not None:  # casters, or whatever else keeps it level
            self._base_variance[2:5] = self._free
        levers = np.where(dynamics.reaches > 0, _UNBOUNDED * dynamics.reaches, _NOISE * stature.height / 4)
        self._wrenches = stature.weight * np.repeat(np.column_stack([0 * levers + _UNBOUNDED, levers]), 3, axis=1)
        self._moved = np.append(np.arange(6), 6 + self.joints)
        self._speed_errors: tuple[float, Floats, Floats] | None = None
        """At the end of the last block: its time, their estimate from each column, and its covariance."""

    def of(self, run: BlockRun) -> list[BaseResidual | None]:
        """For each block."""
        return [self._residual(stride) if stride else None for stride in self._strides.of(run)]

    def _residual(self, stride: Stride) -> BaseResidual | None:
        if np.isnan(stride.spring).all() and np.isnan(stride.effort).all():
            return None
        loads = self._dynamics.at(stride.orientation, stride.position, stride.speeds)
        by_command, by_reading, torque, variance = self._servo_rows(stride)
        rows = self._dynamics_rows(stride, loads, by_command, torque)
        variance = np.append(self._base_variance, variance + self._friction_variance(stride))
        soles = loads.feet[:, :3] @ stride.speeds[self._moved]
        at_ends = loads.feet[:, :3] @ stride.end_speeds[:, self._moved].T
        down = ~self._in_the_air(stride, loads, at_ends)
        bearing = (loads.feet * (self._wrenches * down[:, None])[:, :, None]).reshape(-1, len(rows))
        unknown = np.concatenate([bearing, _UNBOUNDED * self.stature.weight * loads.touches])
        try:
            white, pull = self._whitened(stride, loads, rows, np.diag(variance) + unknown.T @ unknown)
        except np.linalg.LinAlgError:  # readings that no robot gives
            return None
        white = np.concatenate([white, by_reading])
        # The delay wanders from block to block, for all joints alike.
        jitter = white[:, self.parameters.delay.start] * (_JITTER / DELAYS[0])
        root = math.sqrt(1 + jitter.dot(jitter))
        white -= np.outer(jitter, jitter.dot(white) / (root * (root + 1)))
        forces = -(self._wrenches * bearing.dot(pull).reshape(-1, 6))[:, :3]
        sliding = (np.einsum("fi,fie->fe", soles, at_ends) > 0.5 * np.square(soles).sum(axis=1)[:, None]).all(axis=1)
        if self._arm.wheels is not None:  # how they share a force from the side is not known, and some must scrub
            ahead = np.einsum("fif->fi", loads.feet[:, :3, 6:]) / self._arm.wheels.radii[:, None]
            forces = ahead * (forces * ahead).sum(axis=1, keepdims=True)
            sliding &= np.abs((soles * ahead).sum(axis=1)) > _ALONG * np.hypot(*soles[:, :2].T)
        slides = np.nan * soles if stride.estimated else soles
        unexplained = np.where(variance < self._free, variance * pull, 0.0)[6:]
        told = int((variance < self._free / 2).sum() - 3 * (down.sum() + (down * self._dynamics.reaches > 0).sum()))
        told = max(told, 1) + int(np.isfinite(stride.spring + stride.effort).sum())
        return BaseResidual(
            stride.time, stride.span, stride.vagueness, white, told, unexplained, torque, forces, slides, sliding
        )

    def _servo_rows(self, stride: Stride) -> tuple[Floats, Floats, Floats, Floats]:
        """Each joint's torque is known from its command, from its measured effort, or best from both.

        Gives the columns for that torque, the white rows of the difference, the torque and its variance.
        """
        columns = self.parameters
        count = len(self.joints)
        commanded = stride.spring - columns.servo_damping * stride.lagging
        effort = stride.effort
        loose = np.isnan(commanded) | (np.abs(filled(effort, commanded)) > _SATURATED * self._most_effort)
        commanded = np.where(loose, 0.0, commanded)
        floor = np.square(_NOISE * columns.strength)
        of_command = np.where(loose, self._free, floor + np.square(_SHARE * commanded))
        of_effort = np.where(np.isnan(effort), self._free**2, floor + np.square(_SHARE * effort) + stride.aliasing**2)
        effort = filled(effort, 0.0)
        servo = np.zeros((count, columns.count + 1))
        servo[:, columns.stiffness] = np.diag(-filled(stride.spring, 0.0))
        servo[:, columns.damping] = np.diag(filled(stride.lagging, 0.0))
        servo[:, columns.delay] = -filled(stride.later, 0.0).T
        servo[loose] = 0
        difference = servo.copy()
        difference[:, columns.reading] = np.diag(-effort)
        difference[:, -1] = commanded - effort
        trust = of_command / (of_command + of_effort)
        fused = servo - trust[:, None] * difference
        torque = commanded + fused[:, -1]
        return fused, difference / np.sqrt(of_command + of_effort)[:, None], torque, trust * of_effort

    def _dynamics_rows(self, stride: Stride, loads: BaseTerms, by_command: Floats, torque: Floats) -> Floats:
        columns = self.parameters
        acceleration = (stride.end_speeds[1] - stride.end_speeds[0]) / stride.span
        rows = np.concatenate([np.zeros((6, columns.count + 1)), by_command])
        rows[:, -1] = -loads.inertia.dot(acceleration) - loads.bias
        rows[6:, -1] += torque - columns.joint_dry * stride.direction
        rows[6:, columns.viscous] = np.diag(stride.speeds[6 + self.joints])
        rows[6:, columns.dry] = np.diag(stride.direction)
        rows[6:, columns.armature] = np.diag(acceleration[6 + self.joints])
        rows[:6, columns.force] = -loads.pushed.T
        rows[3:6, columns.torque] = -np.eye(3)
        # The base's measured acceleration shares its noise with the residual, and would pass for a lighter trunk.
        if (wheels := self._arm.wheels) is None:
            up = self.stature.gravity * loads.rotation[2]
            rows[:6, columns.mass.start] = self.stature.gravity * loads.centre[2]
            rows[3:6, columns.moment] = [[0, up[2]], [-up[2], 0], [up[1], -up[0]]]
        else:
            level = loads.rotation[:, :2] @ wheels.odometry[:2] @ acceleration[6 + self.joints]
            rows[:6, columns.mass.start] = level.dot(loads.centre)
        return rows

    def _friction_variance(self, stride: Stride) -> Floats:
        """A joint that stands may be held by anything up to its dry friction, and one at a stop by anything at all."""
        dry = self.parameters.joint_dry + _NOISE * self.parameters.strength
        sticking = np.square(dry * stride.stuck) * (1 + _STICKING_BLOCKS * stride.stuck**4)
        return np.where(stride.at_a_stop, self._free, sticking)

    def _in_the_air(self, stride: Stride, loads: BaseTerms, at_ends: Floats) -> Mask:
        """Above the lowest foot and on its way, so that a foot on a step counts as down."""
        if self._arm.wheels is not None:
            return np.zeros(len(loads.soles), bool)
        heights = loads.soles[:, 2, None] + at_ends[:, 2] * (stride.span / 2 * np.array([-1, 1]))
        lifted = (heights - heights.min(axis=0, initial=np.inf)).min(axis=1) > _LIFTED * self.stature.height
        swinging = np.linalg.norm(at_ends, axis=1).min(axis=1) > _SWINGING * self.stature.speed
        return np.asarray(lifted & swinging & ~stride.touching)

    def _whitened(self, stride: Stride, loads: BaseTerms, rows: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Also gives the residual times the inverse of its covariance."""
        linear = _BASE_SPEED_NOISE * self.stature.speed * (3 if stride.estimated else 1)
        noise = np.append([linear] * 3, [_TURNING_NOISE] * (len(rows) - 3)) ** 2 + stride.blur[self._moved] ** 2
        known = self._speed_errors
        continues = known is not None and abs(known[0] + stride.span - stride.time) < 1e-6
        errors, doubt = known[1:] if known and continues else (np.zeros_like(rows), np.diag(noise))
        inertia = loads.inertia[:, self._moved] / stride.span
        whitening = np.linalg.inv(np.linalg.cholesky(covariance + inertia @ (doubt + np.diag(noise)) @ inertia.T))
        white = whitening @ (rows + inertia @ errors)
        gain = noise[:, None] * (whitening @ inertia).T
        self._speed_errors = stride.time, gain @ white, np.diag(noise) - gain @ gain.T
        return white, whitening.T.dot(white[:, -1])
