"""A jog that goes a set distance for each press."""

from dataclasses import replace

import numpy as np

from twindeck.twin.agent.motion import Motion
from twindeck.twin.agent.safety.intent import Intent
from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations

_CLOSING_RATE = 20.0  # 1/s
_THERE = 0.002  # of the step


class JogStep:
    """Distance is counted between the poses in which the arm would come to rest, so braking cannot overshoot it."""

    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self._origin = motion.halt()

    def limit(self, intent: Intent, step: float) -> Intent | None:
        left = step - self._travelled(intent)
        if left < _THERE * step:
            return None
        if intent.base is not None:
            return replace(intent, base=_closing(intent.base, left))
        return replace(intent, velocity=_closing(intent.velocity, left))

    def _travelled(self, intent: Intent) -> float:
        """In m or rad. A tool that is asked only to turn is not charged for moving, nor the reverse."""
        motion, halt = self._motion, self._motion.halt()
        if intent.base is not None and (wheels := motion.arm.wheels):
            return float(np.linalg.norm((wheels.odometry @ (halt - self._origin)[wheels.joints])[intent.base != 0]))
        if intent.in_joint_space:
            return float(np.linalg.norm((halt - self._origin)[motion.arm.moving]))
        start, start_rotation = map(np.copy, motion.pose(intent.group, self._origin))
        end, end_rotation = motion.pose(intent.group, halt)
        turn = rotations.rotation_vector(rotations.quaternion_of(end_rotation @ start_rotation.T))
        moved = np.concatenate([end - start, turn])
        return float(np.linalg.norm(moved[np.repeat(intent.velocity.reshape(2, 3).any(axis=1), 3)]))


def _closing(velocity: Floats, left: float) -> Floats:
    return velocity / max(float(np.linalg.norm(velocity)) / (_CLOSING_RATE * left), 1.0)
