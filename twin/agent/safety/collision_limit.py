"""Keeps the whole robot clear of itself, the scene and the keep-out zones."""

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.twin.agent.safety.gap_limit import BRAKING_SHARE, SETTLE_SECONDS, GapLimit, Pose
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.clearance import Clearance, Obstacle
from twindeck.twin.spec.cell import Safety


class CollisionLimit(GapLimit):
    """d is the distance (m) between two shapes that are near, and ∇d = nᵀ (J₂ − J₁) along the normal between them.

    The gaps are those of the model's last ``distances``.
    """

    def __init__(self, model: Clearance, safety: Safety) -> None:
        self.margin = safety.clearance
        self.least_gap = safety.clearance / 2
        self.braking = BRAKING_SHARE * safety.joint_acceleration
        self._model = model

    def reach(self, pace: float) -> float:
        """How far (m) to look for shapes at this speed (m/s). No gap beyond that can hold the arm back."""
        return self.margin + max(pace * pace / (2 * self.braking), 2 * pace * SETTLE_SECONDS)

    def gaps(self, pose: Pose) -> Floats:
        return pose.distances

    def present_gaps(self, present: Pose) -> Floats:
        """The smallest, since another pose has other pairs of shapes."""
        return np.asarray(present.distances.min(initial=np.inf))

    def gradients(self, jacobian: Floats) -> Floats:
        return self._model.gradients()

    def plainly_allows(self, pose: Pose, jacobian: Floats, velocity: Floats) -> bool:
        if not len(pose.distances):
            return True
        for gap, opening in zip(pose.distances.tolist(), self._model.rates(velocity), strict=True):
            closing = max(-opening, 0.0)
            if gap - self.margin <= max(closing * closing / (2 * self.braking), closing * SETTLE_SECONDS):
                return False
        return True

    def plainly_clear(self, pose: Pose) -> bool:
        return not len(pose.distances)

    def event(self, gap: int) -> Event:
        if (obstacle := self._model.obstacle(gap)) is None:
            return Code.NEAR_ITSELF()
        return held_back_by(obstacle)


def held_back_by(obstacle: Obstacle) -> Event:
    return Code.NEAR_KEEP_OUT_ZONE(obstacle.name) if obstacle.keep_out else Code.NEAR_OBSTACLE(obstacle.name)
