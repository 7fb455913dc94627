"""Contact, payload and friction compete to explain a stretch of torque residuals.

Each is linear in its unknowns, so one set of normal equations serves them all. The winner explains the most, less a
charge for each unknown. The charge grows with the residual, because no hypothesis fits a large fault exactly.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.contact_location import damping
from twindeck.twin.fidelity.smoothing import CORRELATION_SECONDS, SMOOTHING_SECONDS, Unexplained, signatures

MOST_FRICTION = 4.0
"""More extra friction than this many times the usual is something in the way."""
_LEAST_FRICTION = 0.45
"""And less than this share of the usual is something that pushes the joint along."""
_LEAST_CHARGE = 2.0
_CHARGE_SHARE = 0.035
_UNSMOOTHED = 1.5
"""One block alone is this much noisier than the smoothed residual."""
_LEAST_TREND = 4.0  # χ², which is two standard deviations

Kind = Literal["collision", "payload", "friction"]


@dataclass(frozen=True)
class Hypothesis:
    kind: Kind
    place: int  # the joint that rubs; otherwise -1, also for friction in every joint
    size: Floats  # the change in kg, then in each joint's friction as a share of it; zeros for a collision
    score: float
    share: float  # of the residual that it explains
    room: float = math.inf  # how many times as large the change could be at most

    def fits_the_course(self, rows: Sequence[Unexplained]) -> bool:
        """Of ``rows`` that begin before it. A load may grow as it is picked up, but does not fade.

        A push against the motion loads a joint just as friction does, but never as a clean step.
        """
        raws = [left.row.raw for left in rows]
        shapes = self.size[0] * np.array([raw.per_load[0] for raw in raws])
        shapes += self.size[1:] * np.array([raw.friction for raw in raws])
        errors = np.array([left.row.raw.error - left.row.error + left.error for left in rows])
        stiction = (1 + np.abs(self.size[1:])) * np.array([left.row.hidden for left in rows])
        stiction += np.abs(self.size[1:]) * np.array([left.row.creeping for left in rows]) / 2
        weighted = shapes / (np.square([_UNSMOOTHED * left.spread for left in rows]) + stiction**2)
        pulls = np.vecdot(weighted, errors)
        weights = np.vecdot(weighted, shapes) + 1e-9
        if pulls[-1] > self.room * weights[-1] + math.sqrt(weights[-1]):
            return False
        since = np.arange(1, len(rows) + 1) - np.arange(0, len(rows), 0.25)[:, None]  # blocks, from each onset
        step = since.clip(0, 1)
        step_weight = step**2 @ weights
        slope = (since - 1).clip(0)
        slope -= step * ((slope * step) @ weights / step_weight)[:, None]
        as_step = (step @ pulls) ** 2 / step_weight
        with_slope = as_step + (slope @ pulls) ** 2 / (slope**2 @ weights + 1e-9)
        allowed = (1 + _CHARGE_SHARE) * as_step.max()
        steady = with_slope.max() < allowed + _LEAST_TREND
        if self.kind == "payload":
            return bool(steady or slope[with_slope.argmax()] @ pulls > 0)
        after = step[as_step.argmax()] > 0
        return bool(steady and (pulls**2 / weights)[after].sum() < allowed + _LEAST_TREND + 2 * after.sum())


class Evidence:
    def __init__(self, joints: int) -> None:
        self._joints = joints
        self._seconds = 0.0
        self._normal = np.zeros((4 * joints + 2, 4 * joints + 2))
        self._shapes = np.zeros((4 * joints + 1, joints))
        self._changes = np.vstack([np.eye(joints + 1), [0, *[1] * joints]])
        """The payload, friction in each joint, and friction in every joint."""
        self._most = np.array([np.inf, *[MOST_FRICTION] * (joints + 1)])
        self._forces = joints + 1 + np.arange(3 * joints).reshape(-1, 3)

    def add(self, left: Unexplained) -> None:
        raw = left.row.raw
        spread = left.loose_spread(self._seconds)
        self._seconds += raw.span
        # The error is smoothed, so each cause is too, from nothing at the onset.
        shapes = np.concatenate([signatures(raw), -raw.levers.reshape(-1, self._joints)])
        self._shapes = shapes + math.exp(-raw.span / SMOOTHING_SECONDS) * (self._shapes - shapes)
        rows = np.concatenate([self._shapes, left.error[None]]) / spread
        self._normal += min(raw.span / CORRELATION_SECONDS, 1.0) * rows @ rows.T

    @property
    def charge(self) -> float:
        return max(_LEAST_CHARGE, _CHARGE_SHARE * self._normal.item(-1))

    def best_of_each(self, lightest: float, factors: Floats) -> dict[Kind, Hypothesis]:
        """A payload can fall by no more than ``lightest`` kg. Friction is known to be ``factors`` times the usual."""
        changes = self._changes
        count = self._joints + 1
        weights = np.vecdot(changes @ self._normal[:count, :count], changes) + 0.1
        pulls = changes @ self._normal[:count, -1]
        least = np.concatenate([[-lightest], _LEAST_FRICTION - factors, [_LEAST_FRICTION - factors.min()]])
        sizes = pulls / weights
        rooms = np.where(sizes < 0, least, self._most) / (sizes + 1e-12)
        explained = sizes * pulls * (rooms > 1)
        # Friction in every joint at once is rarer, so it has to explain clearly more.
        joint = int(explained[1:-1].argmax())
        if explained[-1] - 0.5 * self.charge > explained[1 + joint]:
            joint = -1

        def change(kind: Kind, place: int, row: int) -> Hypothesis:
            score = explained.item(row) - self.charge
            return Hypothesis(kind, place, sizes[row] * changes[row], score, explained[row] / whole, rooms.item(row))

        whole = self._normal.item(-1) + 1e-9
        by_contact = self._explained_by_contact()
        return {
            "collision": Hypothesis("collision", -1, np.zeros(count), by_contact - 3 * self.charge, by_contact / whole),
            "payload": change("payload", -1, 0),
            "friction": change("friction", joint, -1 if joint < 0 else 1 + joint),
        }

    def _explained_by_contact(self) -> float:
        """On the end of the link that does best."""
        index = self._forces
        normals = self._normal[index[:, :, None], index[:, None]]
        pulls = self._normal[index, -1]
        explained = np.vecdot(np.linalg.solve(normals + damping(normals), pulls[..., None])[..., 0], pulls)
        return float(explained.max())
