"""Weighted least squares about prior values, with cross-validation over folds."""

import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.calibration.motion_table import FOLDS


class Ridge:
    """For rows ``matrix`` (samples, joints, parameters) · x ≈ ``target`` (samples, joints), with x near zero.

    A prior is given as a matrix S: x = S u, with u standard normal. Parameters that S leaves out stay at zero.
    """

    def __init__(self, matrix: Floats, target: Floats, weights: Floats, folds: Indices) -> None:
        self._matrix = matrix
        self._target = target
        self._folds = folds
        size = matrix.shape[2] + 1
        self._normals = np.zeros((FOLDS, size, size))
        for joint in range(matrix.shape[1]):
            used = np.flatnonzero(matrix[:, joint].any(axis=0))  # most parameters do not bear on a joint
            rows = np.column_stack([matrix[:, joint, used], target[:, joint]]) * np.sqrt(weights[:, joint, None])
            places = np.ix_(*[np.append(used, size - 1)] * 2)
            for fold, normal in enumerate(self._normals):
                own = rows[folds == fold]
                normal[places] += own.T @ own
        self._whole = np.sum(self._normals, axis=0)

    def solve(self, prior: Floats) -> tuple[Floats, Floats]:
        """The estimate and its covariance."""
        covariance = prior @ np.linalg.solve(_precision(self._whole, prior), prior.T)
        return covariance @ self._whole[:-1, -1], covariance

    def held_out_cost(self, prior: Floats) -> float:
        cost = 0.0
        for normal in self._normals:
            extended = np.append(_estimate(self._whole - normal, prior), -1.0)
            cost += extended @ normal @ extended
        return float(cost)

    def held_out_errors(self, prior: Floats) -> Floats:
        """Each row's error under the fit that had not seen its fold."""
        errors = np.zeros_like(self._target)
        for fold, normal in enumerate(self._normals):
            rows = self._folds == fold
            errors[rows] = self._target[rows] - (self._matrix @ _estimate(self._whole - normal, prior))[rows]
        return errors

    def spread_between_folds(self, prior: Floats) -> Floats:
        """The jackknife's covariance, which also shows what the model's form gets wrong."""
        estimates = np.array([_estimate(self._whole - normal, prior) for normal in self._normals])
        return np.array((FOLDS - 1) * np.cov(estimates.T, bias=True))


def _precision(normal: Floats, prior: Floats) -> Floats:
    return np.array(prior.T @ normal[:-1, :-1] @ prior + np.eye(prior.shape[1]))


def _estimate(normal: Floats, prior: Floats) -> Floats:
    return np.array(prior @ np.linalg.solve(_precision(normal, prior), prior.T @ normal[:-1, -1]))
