"""Contact, payload and friction compete to explain a stretch of torque residuals.

Each is linear in its unknowns, so one set of normal equations serves them all. The winner explains the most, less a
charge for each unknown. The charge grows with the residual, because no hypothesis fits a large fault exactly.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.fidelity.smoothing import CORRELATION_SECONDS, Smoothed, Unexplained

MOST_FRICTION = 4.0
"""More extra friction than this many times the usual is something in the way."""
_LEAST_CHARGE = 2.0
_CHARGE_SHARE = 0.035
_USUAL_FORCE = 100.0

Kind = Literal["collision", "payload", "friction"]


@dataclass(frozen=True)
class Hypothesis:
    kind: Kind
    place: int  # the link that is touched, or the joint that rubs; -1 for a payload, and for friction in every joint
    size: Floats  # the force (N), or else the change in kg, then in each joint's friction as a share of it
    score: float
    share: float  # of the residual that it explains

    def torque(self, row: Smoothed) -> Floats:
        if self.kind == "collision":
            return np.array(-self.size @ row.levers[self.place])
        return self.size @ row.signatures


def contact_force(left: Unexplained, link: int) -> Floats:
    """The force on the end of this link that comes nearest to explaining one row. What no joint feels is left out."""
    spread = left.loose_spread()
    levers = left.row.levers[link] / spread
    normal = levers @ levers.T
    return np.array(-np.linalg.solve(normal + _damping(normal), levers @ (left.error / spread)))


class Evidence:
    def __init__(self, joints: int) -> None:
        self._joints = joints
        self._seconds = 0.0
        self._normal = np.zeros((4 * joints + 2, 4 * joints + 2))

    def add(self, left: Unexplained) -> None:
        row = left.row
        spread = left.loose_spread(self._seconds)
        self._seconds += row.span
        rows = np.concatenate([row.signatures, -row.levers.reshape(-1, self._joints), left.error[None]]) / spread
        self._normal += min(row.span / CORRELATION_SECONDS, 1.0) * rows @ rows.T

    @property
    def charge(self) -> float:
        return max(_LEAST_CHARGE, _CHARGE_SHARE * float(self._normal[-1, -1]))

    def ranked(self, lightest: float, factors: Floats) -> list[Hypothesis]:
        """The best hypothesis of each kind, best first.

        A payload can fall by no more than ``lightest`` kg, and friction by no more than it is: ``factors`` times usual.
        """
        found = [self._contact(), self._payload(lightest), self._friction(factors)]
        return sorted(found, key=lambda each: -each.score)

    def _payload(self, lightest: float) -> Hypothesis:
        return self._along("payload", -1, np.eye(self._joints + 1)[0], -lightest, np.inf)

    def _friction(self, factors: Floats) -> Hypothesis:
        directions = np.eye(self._joints + 1)[1:]
        candidates = [*enumerate(directions), (-1, directions.sum(axis=0))]
        found = [
            self._along("friction", joint, each, -factors[each[1:] > 0].min(), MOST_FRICTION)
            for joint, each in candidates
        ]
        # Friction in every joint at once is rarer, so it has to explain clearly more.
        return max(found, key=lambda each: each.score - (0.5 * self.charge if each.place < 0 else 0.0))

    def _along(self, kind: Kind, place: int, direction: Floats, least: float, most: float) -> Hypothesis:
        count = len(direction)
        weight, pull = direction @ self._normal[:count, :count] @ direction + 0.1, direction @ self._normal[:count, -1]
        size = min(max(float(pull / weight), least), most)
        return self._scored(kind, place, size * direction, float(size * (2 * pull - size * weight)), 1)

    def _contact(self) -> Hypothesis:
        index = self._joints + 1 + np.arange(3 * self._joints).reshape(-1, 3)
        normals = self._normal[index[:, :, None], index[:, None]]
        pulls = self._normal[index, -1]
        forces = np.linalg.solve(normals + _damping(normals), pulls[..., None])[..., 0]
        explained = (forces * pulls).sum(axis=1)
        # The tool is what usually touches, so another link has to explain clearly more.
        link = int(np.argmax(explained - 0.5 * self.charge * (np.arange(self._joints) < self._joints - 1)))
        return self._scored("collision", link, forces[link], explained[link], 3)

    def _scored(self, kind: Kind, place: int, size: Floats, explained: float, unknowns: int) -> Hypothesis:
        return Hypothesis(
            kind, place, size, explained - unknowns * self.charge, explained / (self._normal[-1, -1] + 1e-9)
        )


def _damping(normal: Floats) -> Floats:
    """A stretched arm feels nothing along its length, and no force there should be invented."""
    scale = 2e-3 * np.trace(normal, axis1=-2, axis2=-1) + _USUAL_FORCE**-2
    return np.array(np.multiply.outer(scale, np.eye(3)))
