"""One touch, from its onset: its force now and at its peak, and its link. Plots, alarms and the robot all use this."""

import math

import numpy as np

from twindeck.twin.arrays import Floats, direction_of
from twindeck.twin.fidelity.change_detector import SIGMAS
from twindeck.twin.fidelity.contact_location import ContactLocation, contact_force
from twindeck.twin.fidelity.explanation import Explanation
from twindeck.twin.fidelity.hypotheses import Kind
from twindeck.twin.fidelity.smoothing import Unexplained

_USUAL_BLEND = 0.25


class Contact:
    def __init__(self, onset: float, joints: int, least_force: float) -> None:
        self.onset = onset
        self._least_force = least_force
        self._location = ContactLocation(joints)
        self._levers = np.zeros((3, joints))
        self._impulse = np.zeros(3)
        self.force: Floats = np.zeros(3)
        self.peak = 0.0

    def add(self, left: Unexplained, strength: float) -> None:
        """A ``strength`` within the noise says nothing of the link."""
        if strength > SIGMAS:
            self._location.add(left, strength)
        self._levers = left.row.raw.levers[self._location.likeliest]
        change = contact_force(left, self._location.likeliest) - self.force
        # A large change is followed at once. Noise and stiction are averaged, or they would add to the peak.
        doubt = math.hypot(*left.row.hidden.tolist()) / (np.abs(self._levers).max() + 1e-9)
        large = self._least_force + min(doubt, self.peak / 2)
        sliding = float(np.mean(left.spread / left.loose_spread())) ** 2
        self.force = self.force + min(_USUAL_BLEND * sliding + (change.dot(change) / large**2) ** 2, 1.0) * change
        self._impulse += self.force * left.row.raw.span
        self.peak = max(self.peak, math.hypot(*self.force.tolist()))

    @property
    def released(self) -> bool:
        """Whether the force has fallen to less than half. What stiction holds may keep it from falling to nothing."""
        return bool(self.force.dot(self._impulse) < self.peak / 2 * math.hypot(*self._impulse))

    @property
    def way_out(self) -> Floats:
        """The joint speeds that move the touched link along the force, at up to a metre a second."""
        levers = self._levers
        direction = self.force / (math.hypot(*self.force) + 1e-9)
        return np.array(np.linalg.solve(levers @ levers.T + 1e-3 * np.eye(3), direction) @ levers)

    def explanation(self, rival: Kind | None = None) -> Explanation:
        return Explanation("collision", self._location.link, self.peak, self.onset, rival, direction_of(self._impulse))
