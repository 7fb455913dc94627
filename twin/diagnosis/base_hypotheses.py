"""The causes that compete to explain the residual of a robot with a moving base.

Each is a few directions among the parameters, with a Gaussian prior. Whatever may differ on a healthy robot is
integrated out first, so a cause gets credit only for what that cannot explain.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.diagnosis.finding import Cause
from twindeck.twin.fidelity.base_parameters import DELAYS, BaseParameters
from twindeck.twin.physics.base_dynamics import Stature

Suspect = tuple[Cause, str | None]
"""A cause, and its joint."""
_MOST_DIRECTIONS = 6
_LEVER = 0.15  # of its height: how far from the trunk's centre a load or a push is likely to be


@dataclass(frozen=True)
class Estimate:
    """``size`` is in N, kg or s, or is the share of torque that is lost or of friction that is gained."""

    suspect: Suspect
    size: float
    doubt: float  # one standard deviation
    evidence: float  # the log of its odds against no such cause
    hypothesis: int
    force: Floats  # of a push


@dataclass(frozen=True)
class Baseline:
    """How the healthy robot differs from its twin: θ = mean + root · z, with z standard normal."""

    mean: Floats
    root: Floats


class Hypotheses:
    def __init__(self, columns: BaseParameters, stature: Stature, names: Sequence[str], *, walks: bool) -> None:
        unit = np.eye(columns.count)
        lever = _LEVER * stature.height
        force = stature.weight / 2
        load = stature.mass / 4
        # Each has its directions, one standard deviation long, and how much of its size each of those is.
        found: list[tuple[Suspect, Floats, Sequence[float]]] = [
            (("push", None), force * np.vstack([unit[columns.force], lever * unit[columns.torque]]), [force] * 2),
            (("payload", None), load * np.vstack([unit[columns.mass], lever * unit[columns.moment]]), [load]),
            (("latency", None), unit[columns.delay][:1], DELAYS[:1].tolist()),
        ]
        for pair in map(list, pairwise(range(len(DELAYS)))):
            found.append((("latency", None), unit[columns.delay][pair], DELAYS[pair].tolist()))
        for index, name in enumerate(names):
            stiffness, damping, viscous, dry, reading = (
                unit[each][index]
                for each in (columns.stiffness, columns.damping, columns.viscous, columns.dry, columns.reading)
            )
            weaker = -0.5 * (stiffness + columns.servo_damping[index] * damping)
            rougher = columns.joint_viscous[index] * viscous + columns.joint_dry[index] * dry
            found += [(("weak_motor", name), weaker[None], [0.5]), (("friction", name), 2 * rougher[None], [2.0])]
            if walks:  # its current may still show the full torque. On a wheel, that is the very sign of a push.
                found.append((("weak_motor", name), weaker[None] + 0.5 * reading, [0.5]))
        self.suspects = [suspect for suspect, _, _ in found]
        self._directions = np.vstack([*(directions for _, directions, _ in found), np.zeros(columns.count)]).T
        self._own = np.full((len(found), _MOST_DIRECTIONS), -1)
        self._sizes = np.zeros(self._own.shape)
        start = 0
        for own, sizes, (_, directions, given) in zip(self._own, self._sizes, found, strict=True):
            own[: len(directions)] = start + np.arange(len(directions))
            sizes[: len(given)] = given
            start += len(directions)

    def beyond(self, gram: Floats, baseline: Baseline) -> Floats:
        """The Gram matrix of every direction and the residual, once the healthy differences have had their share."""
        wanted = np.zeros((len(gram), self._directions.shape[1] + 1))
        wanted[:-1, :-1] = self._directions
        wanted[:, -1] = np.append(-baseline.mean, 1.0)
        seen = gram @ wanted
        shared = baseline.root.T @ seen[:-1]
        precision = baseline.root.T @ gram[:-1, :-1] @ baseline.root + np.eye(len(shared))
        return np.asarray(wanted.T @ seen - shared.T @ np.linalg.solve(precision, shared))

    def estimates(self, gram: Floats, rows: int, known: Collection[Estimate]) -> list[Estimate]:
        """The best for each suspect, likeliest first, beside the causes that are ``known``. ``gram`` is ``beyond``."""
        if known:
            own = self._own[[each.hypothesis for each in known]].ravel()
            own = own[own >= 0]
            gram = gram - gram[:, own] @ np.linalg.solve(gram[np.ix_(own, own)] + np.eye(len(own)), gram[own])
        places = np.where(self._own < 0, len(gram) - 2, self._own)
        precision = gram[places[:, :, None], places[:, None]] + np.eye(_MOST_DIRECTIONS)
        covariance = np.linalg.inv(precision)
        pulls = gram[places, -1]
        values = np.einsum("hij,hj->hi", covariance, pulls)
        gains = np.einsum("hi,hi->h", values, pulls)
        # What even the best cause leaves over is noise, of which there may be more than was allowed for.
        excess = max(1.0, (gram[-1, -1] - gains.max()) / max(rows, 1))
        evidence = (gains / excess - np.linalg.slogdet(precision)[1]) / 2
        force = self._sizes[0, 0] * values[0, :3]
        weights = self._sizes.copy()
        weights[0, :2] *= force[:2] / max(np.hypot(*force[:2]), 1e-9)  # a push's size is its level part
        sizes = np.einsum("hi,hi->h", weights, values).tolist()
        doubts = np.sqrt(excess * np.einsum("hi,hij,hj->h", weights, covariance, weights)).tolist()
        best: dict[Suspect, Estimate] = {}
        for index in np.argsort(-evidence).tolist():
            if (suspect := self.suspects[index]) not in best:
                best[suspect] = Estimate(suspect, sizes[index], doubts[index], evidence.item(index), index, force)
        return list(best.values())
