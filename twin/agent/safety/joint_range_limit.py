"""Keeps each moving joint within its range."""

from operator import lt

import numpy as np

from twindeck.comms.events import Code, Event
from twindeck.twin.agent.safety.gap_limit import BRAKING_SHARE, SETTLE_SECONDS, GapLimit, Pose
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.spec.cell import Safety


class JointRangeLimit(GapLimit):
    """d = q − low with ∇d = I, then d = high − q with ∇d = −I. In rad, or in m for a sliding joint."""

    margin = 0.01
    least_gap = 0.0

    def __init__(self, arm: Arm, safety: Safety) -> None:
        self.braking = 2 * BRAKING_SHARE * safety.joint_acceleration
        self._moving = moving = arm.moving
        self._names = [arm.joints[joint] for joint in moving]
        self._low, self._high = arm.low[moving], arm.high[moving]
        self._gradients = np.vstack([np.eye(len(moving)), -np.eye(len(moving))])
        speed = safety.joint_speed
        from_full_speed = self.margin + speed * max(speed / (2 * self.braking), SETTLE_SECONDS)
        self._free_above: list[float] = (self._low + from_full_speed).tolist()
        self._free_below: list[float] = (self._high - from_full_speed).tolist()

    def gaps(self, pose: Pose) -> Floats:
        joints = pose.position[self._moving]
        return np.concatenate([joints - self._low, self._high - joints])

    def gradients(self, jacobian: Floats) -> Floats:
        return self._gradients

    def plainly_allows(self, pose: Pose, jacobian: Floats, velocity: Floats) -> bool:
        return self.plainly_clear(pose)

    def plainly_clear(self, pose: Pose) -> bool:
        joints = pose.position[self._moving].tolist()
        return all(map(lt, self._free_above, joints)) and all(map(lt, joints, self._free_below))

    def event(self, gap: int) -> Event:
        return Code.NEAR_JOINT_LIMIT(self._names[gap % len(self._names)])
