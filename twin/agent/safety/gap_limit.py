"""What the limits on position share: each is a set of gaps that may close no faster than the arm could brake."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from twindeck.comms.events import Event
from twindeck.twin.arrays import Floats

SETTLE_SECONDS = 0.04
BRAKING_SHARE = 0.2
"""Of the joint acceleration limit, taken as m/s². It is what a gap in space may count on, and half of a joint's."""
_EASING_SHARE = 0.1


@dataclass(slots=True)
class Pose:
    position: Floats  # (joints,), rad or m
    tools: Floats  # (3 × groups,), m in the base frame
    distances: Floats  # m, from the arm to whatever is near it


class GapLimit(ABC):
    """For each gap d, with the ``margin`` m and the ``braking`` deceleration a, the joints' velocity v must keep to

        ∇d · v ≥ −min(√(2 a (d − m)), (d − m) / T),  T = ``SETTLE_SECONDS``.

    That never hinders backing out. Inside the margin the bound turns round, and eases the arm out while it moves.
    """

    margin: float
    braking: float
    least_gap: float
    """No braking may end in a smaller gap, unless the arm is in one already."""

    @abstractmethod
    def gaps(self, pose: Pose) -> Floats:
        """(gaps,). One that is negative is overstepped."""

    @abstractmethod
    def gradients(self, jacobian: Floats) -> Floats:
        """(gaps, moving joints): ∇d at the pose of this Jacobian, which is that of ``Pose.tools``."""

    @abstractmethod
    def plainly_allows(self, pose: Pose, jacobian: Floats, velocity: Floats) -> bool:
        """A quick test that may say no needlessly. It nearly always saves solving the inequalities."""

    @abstractmethod
    def plainly_clear(self, pose: Pose) -> bool:
        """Likewise, that no gap is under ``least_gap``."""

    @abstractmethod
    def event(self, gap: int) -> Event:
        """What the operator is told when this gap holds the arm back."""

    def closing_speeds(self, pose: Pose, pace: float) -> Floats:
        """The right-hand side above, without its sign. ``pace`` (m/s) is how fast the arm is wanted to move."""
        room = self.gaps(pose) - self.margin
        braked = np.sqrt(2 * self.braking * np.maximum(room, 0))
        settled = np.maximum(room / SETTLE_SECONDS, -_EASING_SHARE * pace)
        return np.minimum(braked, settled)

    def objection(self, present: Pose, halt: Pose) -> Event | None:
        """The inequalities are linear and the arm is not, so the pose in which braking would end is tried too."""
        if self.plainly_clear(halt):
            return None
        ahead = self.gaps(halt)
        room = ahead - np.minimum(self.least_gap, self.present_gaps(present) - 1e-9)
        return self.event(int(room.argmin())) if room.min() < 0 else None

    def present_gaps(self, present: Pose) -> Floats:
        """What each gap of a later pose is to be compared with."""
        return self.gaps(present)
