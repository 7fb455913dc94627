"""Refines the camera's pose, the target's, the lens, the time offset and the joint zeros together.

Neither the robot nor the pictures are trusted. A view's error has the covariance Σ vₖ Gₖ, with one term for each source
of noise, and the variances vₖ are estimated along with the rest by restricted maximum likelihood. Steps are
Gauss-Newton's, and a view whose error is beyond the 99% point of its χ² has its weight cut in proportion.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.calibration.camera.poses import inverse, lever, step_between, stepped
from twindeck.twin.calibration.camera.sightings import LENS_TERMS, Linearised, TargetSightings
from twindeck.twin.calibration.camera.tool_motion import ToolMotion

CAMERA = slice(0, 6)
TARGET = slice(6, 12)
SCALE = 12
OFFSET = 13
LENS = slice(14, 14 + LENS_TERMS)
ZEROS = slice(LENS.stop, None)
_RANGES = (*[1.0] * 12, 10.0, 0.3, *[1e4] * 4, *[10.0] * 5)
"""How far each parameter could be off at all. This only damps steps, and bounds the intervals of what is left open."""
# The noise: of the corners, as a factor on what they state; of the tool's position and rotation; of the time stamps;
# and, where poses come with no covariance, of rotations about the camera and about the target.
_FIRST_DEVIATIONS = np.array([1.0, 2e-3, 3e-3, 3e-3, 2e-3, 2e-3])
_LEAST_DEVIATIONS = np.array([1.0, 1e-5, 2e-5, 1e-4, 1e-6, 1e-6])
_ROUNDS = 40


@dataclass(frozen=True)
class CameraEstimate:
    camera: Floats  # in the frame that it is on
    target: Floats  # in the other one
    values: Floats  # by the indices above; the two poses' places are not used
    seen: Floats  # the likeliest pose of the target in each view
    variances: Floats

    @classmethod
    def first(
        cls, camera: Floats, target: Floats, scale: float, offset: float, problem: "HandEyeProblem"
    ) -> "CameraEstimate":
        sightings = problem.sightings
        values = np.concatenate([np.zeros(12), [scale, offset], sightings.lens, np.zeros(len(problem.motion.joints))])
        return cls(camera, target, values, sightings.poses, _FIRST_DEVIATIONS**2)

    def with_values(self, where: int | slice | Mask, value: float) -> "CameraEstimate":
        values = self.values.copy()
        values[where] = value
        return replace(self, values=values)


@dataclass(frozen=True)
class HandEyeProblem:
    motion: ToolMotion
    sightings: TargetSightings
    on_tool: bool

    def links(self, tool: Floats) -> Floats:
        return inverse(tool) if self.on_tool else tool


class Adjustment:
    """The problem, linearised at an estimate. Only the ``used`` views count, and only the ``free`` parameters move."""

    def __init__(self, problem: HandEyeProblem, estimate: CameraEstimate, free: Mask, used: Mask) -> None:
        self.problem = problem
        self.estimate = estimate
        self.free = free
        self.used = used
        self._own = own = problem.sightings.linearised(estimate.values[LENS], estimate.seen)
        self._rows = slice(3, 6) if problem.sightings.positions_only else slice(0, 6)
        self._scaling = np.repeat([1.0, estimate.values[SCALE]], 3)
        errors, jacobian, noises = self._model(own)
        self.errors = errors[:, self._rows]
        self._jacobian = jacobian[:, self._rows][..., free]
        self._noises = estimate.variances[:, None, None, None] * noises[..., self._rows, self._rows]
        self._precision = np.linalg.inv(self._noises.sum(axis=0))
        distances = np.vecdot(self.errors, np.matvec(self._precision, self.errors))
        self._weights = used / np.maximum(distances / special.chdtri(self.errors.shape[1], 0.01), 1)
        lens_rows = np.zeros((*own.lens_errors.shape, len(free)))
        lens_rows[..., LENS] = own.lens_rows
        lens_weights = used[:, None, None] / np.sqrt(estimate.variances[0])
        self._lens_rows = lens_weights * lens_rows[..., free]
        self._lens_errors = lens_weights[:, 0] * own.lens_errors
        weighted = self._weights[:, None, None] * self._jacobian.mT @ self._precision
        self._informations = weighted @ self._jacobian + self._lens_rows.mT @ self._lens_rows
        self._gradients = np.matvec(weighted, self.errors) + np.vecmat(self._lens_errors, self._lens_rows)
        ranges = np.concatenate([_RANGES, np.ones(len(problem.motion.joints))])[free]
        self._information = self._informations.sum(axis=0) + np.diag(ranges**-2)
        self.covariance = np.linalg.inv(self._information)
        self._step = self.covariance @ self._gradients.sum(axis=0)

    @classmethod
    def settled(cls, problem: HandEyeProblem, estimate: CameraEstimate, free: Mask, used: Mask) -> "Adjustment":
        for _ in range(_ROUNDS):
            adjustment = cls(problem, estimate, free, used)
            estimate, change = adjustment._improved()
            if change < 0.02:
                break
        return cls(problem, estimate, free, used)

    @property
    def deviations(self) -> Floats:
        """Of all parameters, by the noise model. One that is not free has none."""
        return self._spread(np.sqrt(np.abs(self.covariance.diagonal())))

    @property
    def freedom(self) -> float:
        """The degrees of freedom behind each of the variances, roughly."""
        return max((self.errors[self.used].size - self.free[: LENS.start].sum() - self.free[ZEROS].sum()) / 3, 2.0)

    @cached_property
    def surprises(self) -> Floats:
        """Each view's squared Mahalanobis distance from what the others predict."""
        covariances = np.linalg.inv(self._information - self._informations)
        steps = np.matvec(covariances, self._gradients.sum(axis=0) - self._gradients)
        errors = self.errors - np.matvec(self._jacobian, steps)
        spread = self._noises.sum(axis=0) + self._jacobian @ covariances @ self._jacobian.mT
        return np.asarray(np.vecdot(errors, np.linalg.solve(spread, errors[..., None])[..., 0]))

    def cross_validated(self, groups: Indices) -> tuple[Floats, Floats]:
        """Each parameter's 95% half-width, and each used view's error when its group is left out of the fit.

        The half-width is the noise model's or the jackknife's, whichever is more.
        """
        errors = self.errors.copy()
        steps = []
        for group in np.unique(groups[self.used]):
            own = groups == group
            information = self._information - self._informations[own].sum(axis=0)
            steps.append(np.linalg.solve(information, self._gradients[~own].sum(axis=0)))
            errors[own] -= self._jacobian[own] @ steps[-1]
        spare = len(steps) - 1
        jackknife = special.stdtrit(spare, 0.975) * np.sqrt(spare * np.var(steps, axis=0))
        modelled = special.stdtrit(self.freedom, 0.975) * self.deviations
        return np.maximum(self._spread(jackknife), modelled), errors[self.used]

    def differs_from(self, values: Floats, among: Mask) -> bool:
        """In those of its free parameters, by an F test at 1%."""
        changes = (self.estimate.values - values)[among]
        own = among[self.free]
        distance = changes @ np.linalg.solve(self.covariance[np.ix_(own, own)], changes)
        return bool(distance > len(changes) * special.fdtri(len(changes), self.freedom, 0.99))

    def _spread(self, of_free: Floats) -> Floats:
        whole = np.zeros(len(self.free))
        whole[self.free] = of_free
        return whole

    def _model(self, own: Linearised) -> tuple[Floats, Floats, Floats]:
        """The errors (views, 6), their Jacobian, and the noises' shapes (noises, views, 6, 6), in the camera's axes."""
        problem, estimate = self.problem, self.estimate
        tool = problem.motion.at(estimate.values[OFFSET], estimate.values[ZEROS])
        mount = inverse(estimate.camera)
        holder = mount @ problem.links(tool.poses)
        expected = holder @ estimate.target
        sights = expected[:, :3, 3]
        seen = estimate.seen.copy()
        seen[:, :3, 3] *= estimate.values[SCALE]
        errors = step_between(expected, seen) + self._scaling * own.step
        by_camera = -lever(mount[:3, :3], sights)
        by_target = lever(holder[:, :3, :3], 0 * sights)
        if problem.on_tool:
            by_tool = -lever(holder[:, :3, :3], sights - mount[:3, 3])
        else:
            by_tool = lever(mount[:3, :3], sights - holder[:, :3, 3])
        by_scale = np.zeros((len(seen), 6, 1))
        by_scale[:, 3:, 0] = -estimate.seen[:, :3, 3]
        by_offset = by_tool @ tool.speeds[..., None]
        by_lens = self._scaling[:, None] * own.by_lens
        jacobian = np.concatenate([by_camera, by_target, by_scale, by_offset, by_lens, by_tool @ tool.by_zeros], axis=2)
        unstated = float(not (own.covariance.any() or problem.sightings.positions_only))
        causes = (
            by_tool[..., 3:],
            by_tool[..., :3],
            by_offset,
            unstated * by_camera[..., :3],
            unstated * by_target[..., :3],
        )
        stated = own.covariance * np.outer(self._scaling, self._scaling)
        return errors, jacobian, np.array([stated, *(each @ each.mT for each in causes)])

    def _improved(self) -> tuple[CameraEstimate, float]:
        """And how much that changes, in standard deviations."""
        estimate = self.estimate
        step = self._spread(self._step)
        pulls = np.matvec(self._precision, self.errors - self._jacobian @ self._step)
        # The pictures are linearised anew at the pose that is likeliest by both them and the robot.
        moves = self._own.step - self._own.by_lens @ step[LENS]
        moves[:, self._rows] -= self.used[:, None] * np.matvec(self._noises[0], pulls) / self._scaling[self._rows]
        found, due = self._variance_balance(pulls)
        variances = np.maximum(estimate.variances * (found + 1e-6) / (due + 1e-6), _LEAST_DEVIATIONS**2)
        changes = np.abs(np.log(variances / estimate.variances)) * np.sqrt(due / 2)
        improved = CameraEstimate(
            stepped(estimate.camera, step[CAMERA]),
            stepped(estimate.target, step[TARGET]),
            estimate.values + step,
            stepped(estimate.seen, moves),
            variances,
        )
        return improved, max(changes.max(), np.sqrt(abs(self._step @ self._information @ self._step)))

    def _variance_balance(self, pulls: Floats) -> tuple[Floats, Floats]:
        """For each noise, the sum of squares that falls to it, and the degrees of freedom that do."""
        found = np.vecdot(pulls, np.matvec(self._noises, pulls)) @ self._weights
        explained = self._weights[:, None, None] * self._jacobian @ self.covariance @ self._jacobian.mT
        remaining = self._precision - self._precision @ explained @ self._precision
        due = np.einsum("kvij,vij->k", self._noises[:, self.used], remaining[self.used])
        found[0] += np.square(self._lens_errors - self._lens_rows @ self._step).sum()
        due[0] += self._lens_errors[self.used].size - np.vdot(self._lens_rows @ self.covariance, self._lens_rows)
        return found, due.clip(0)
