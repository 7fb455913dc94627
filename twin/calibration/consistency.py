"""Keeps fitted inertias physical: a link is possible if its pseudo-inertia is some L Lᵀ (log-Cholesky)."""

import numpy as np
from scipy.optimize import least_squares

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.regressor import COLUMNS, ROWS

_LOWER = np.tril_indices(4)
_DIAGONAL = _LOWER[0] == _LOWER[1]


def pseudo_inertia(link: Floats) -> Floats:
    inertia = np.zeros((3, 3))
    matrix = np.zeros((4, 4))
    inertia[ROWS, COLUMNS] = inertia[COLUMNS, ROWS] = link[4:]
    matrix[:3, :3] = np.trace(inertia) / 2 * np.eye(3) - inertia
    matrix[3, 3] = link[0]
    matrix[:3, 3] = matrix[3, :3] = link[1:4]
    return matrix


def is_physical(links: Floats) -> bool:
    return all(np.linalg.eigvalsh(pseudo_inertia(link))[0] > 0 for link in links)


def nearest_physical(links: Floats, precision: Floats, start: Floats) -> Floats:
    """The physical links (n, 10) nearest to ``links`` by the data's ``precision``, searched from ``start``."""
    if is_physical(links):
        return links
    root = np.linalg.cholesky(precision).T
    factors = [np.linalg.cholesky(pseudo_inertia(link) + 1e-7 * (link[0] + 1e-3) * np.eye(4))[_LOWER] for link in start]
    first = np.where(_DIAGONAL, np.log(np.abs(factors) + 1e-300), factors)

    def errors(flat: Floats) -> Floats:
        return np.array(root @ (_links(flat.reshape(-1, 10)) - links).ravel())

    def jacobian(flat: Floats) -> Floats:
        here = flat.reshape(-1, 1, 10)
        blocks = (_links(here + 1e-7 * np.eye(10)) - _links(here)) / 1e-7
        return np.array(np.einsum("rlk,lpk->rlp", root.reshape(len(root), -1, 10), blocks).reshape(len(root), -1))

    found = least_squares(errors, first.ravel(), jacobian, ftol=1e-4, max_nfev=150)
    return _links(found.x.reshape(-1, 10))


def _links(factors: Floats) -> Floats:
    lower = np.zeros((*factors.shape[:-1], 4, 4))
    lower[..., _LOWER[0], _LOWER[1]] = np.where(_DIAGONAL, np.exp(np.clip(factors, -12, 12)), factors)
    matrix = lower @ lower.swapaxes(-1, -2)
    second = matrix[..., :3, :3]
    inertia = np.trace(second, axis1=-2, axis2=-1)[..., None, None] * np.eye(3) - second
    return np.concatenate([matrix[..., 3, 3:], matrix[..., 3, :3], inertia[..., ROWS, COLUMNS]], axis=-1)
