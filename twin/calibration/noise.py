"""Learns how large a healthy torque residual is, and the least fault of each kind that stands out from it."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import nnls

from twindeck.twin.arrays import Floats, Mask, rounded
from twindeck.twin.fidelity.hypotheses import contact_force
from twindeck.twin.fidelity.smoothing import Smoothed, Spread
from twindeck.twin.spec.calibration import Noise

UNSEEN = 1.3
"""Errors are this much larger, at least, in motion that the fit has not seen."""
_LEAST_SHARE = 0.04
_LEAST_FRICTION = 0.25
"""Real friction differs by nearly this much from a cold morning to a warm afternoon."""
_LEAST_PAYLOAD_SHARE = 0.008
_WINDOW_SECONDS = 2.0


def learn_noise(rows: Sequence[Smoothed], excited: Mask, moving_mass: float) -> Noise:
    error, friction, inertial, hidden = (
        np.array([getattr(row, name) for row in rows]) for name in ("error", "friction", "inertial", "hidden")
    )
    shares = []
    for joint in range(error.shape[1]):
        sliding = hidden[:, joint] <= max(0.3 * hidden[:, joint].max(), np.percentile(hidden[:, joint], 10))
        features = np.stack([np.ones(len(rows)), friction[:, joint] ** 2, inertial[:, joint] ** 2], axis=1)[sliding]
        squares = error[sliding, joint] ** 2
        variances = np.array([squares.mean() + 1e-9, 0, 0])
        for _ in range(4):
            usual = features @ variances + 0.1 * squares.mean() + 1e-12
            variances = nnls(features / usual[:, None], np.minimum(squares / usual, 16))[0]
        variances[0] = max(variances[0], 0.3 * np.median(squares), 1e-8)
        shares.append(np.sqrt(variances))
    floor, friction_share, inertia = UNSEEN * np.array(shares).T
    # A joint that hardly moved may have far more friction than the log shows.
    floor = np.where(excited, floor, np.maximum(floor, 0.5 * hidden.max(axis=0)))
    friction_share = np.maximum(friction_share, np.where(excited, _LEAST_SHARE, 0.5))
    noise = Noise(
        rounded(floor),
        rounded(friction_share),
        rounded(np.maximum(inertia, _LEAST_SHARE)),
        1.0,
        1.0,
        (1.0,) * len(floor),
    )
    spread = Spread(noise)
    unexplained = [spread.around(row, row.error) for row in rows]
    spreads = np.array([left.loose_spread(_WINDOW_SECONDS) for left in unexplained])
    least = 2 * _largest_apparent_changes(rows, spreads)
    payload = max(float(least[0]), _LEAST_PAYLOAD_SHARE * moving_mass)
    forces = [np.linalg.norm(contact_force(left, -1)) for left in unexplained]
    force, payload = rounded(np.array([max(1.5 * np.percentile(forces, 25), 3 * 9.81 * payload), payload]))
    return replace(
        noise,
        force=force,
        payload=payload,
        friction=rounded(np.maximum(least[1:], np.where(excited, _LEAST_FRICTION, 3.0))),
    )


def _largest_apparent_changes(rows: Sequence[Smoothed], spreads: Floats) -> Floats:
    """The most payload, then friction in each joint, that any two seconds of the healthy log seem to show."""
    spans = np.array([row.span for row in rows])
    shapes = np.array([row.signatures for row in rows]) / spreads[:, None]
    sigmas = np.clip(np.array([row.error for row in rows]) / spreads, -3, 3)
    pulls, weights = (
        (each.sum(axis=2) * spans[:, None]).cumsum(axis=0) for each in (shapes * sigmas[:, None], shapes**2)
    )
    length = max(1, min(len(rows) - 1, round(_WINDOW_SECONDS / np.median(spans))))
    pull, weight = pulls[length:] - pulls[:-length], weights[length:] - weights[:-length]
    # Windows that say little about a change, such as those at rest, are not evidence of it.
    return np.array(np.abs(pull / np.maximum(weight, 0.5 * np.percentile(weight, 90, axis=0) + 1e-9)).max(axis=0))
