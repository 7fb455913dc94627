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
        self._normals = []
        for fold in range(FOLDS):
            rows = np.concatenate([matrix[folds == fold], target[folds == fold][..., None]], axis=2)
            rows = (rows * np.sqrt(weights[folds == fold])[..., None]).reshape(-1, rows.shape[2])
            self._normals.append(rows.T @ rows)
        self._whole = np.sum(self._normals, axis=0)

    def solve(self, prior: Floats) -> tuple[Floats, Floats]:
        """The estimate and its covariance."""
        return _posterior(self._whole, prior)

    def held_out_cost(self, prior: Floats) -> float:
        cost = 0.0
        for normal in self._normals:
            extended = np.append(_posterior(self._whole - normal, prior)[0], -1.0)
            cost += extended @ normal @ extended
        return float(cost)

    def held_out_errors(self, prior: Floats) -> Floats:
        """Each row's error under the fit that had not seen its fold."""
        errors = np.zeros_like(self._target)
        for fold, normal in enumerate(self._normals):
            rows = self._folds == fold
            errors[rows] = self._target[rows] - self._matrix[rows] @ _posterior(self._whole - normal, prior)[0]
        return errors

    def spread_between_folds(self, prior: Floats) -> Floats:
        """The jackknife's covariance, which also shows what the model's form gets wrong."""
        estimates = np.array([_posterior(self._whole - normal, prior)[0] for normal in self._normals])
        return np.array((FOLDS - 1) * np.cov(estimates.T, bias=True))


def _posterior(normal: Floats, prior: Floats) -> tuple[Floats, Floats]:
    covariance = prior @ np.linalg.solve(prior.T @ normal[:-1, :-1] @ prior + np.eye(prior.shape[1]), prior.T)
    return covariance @ normal[:-1, -1], covariance
