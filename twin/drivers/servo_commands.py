"""The gains and the speed that go with each position target, for a driver that takes them."""

import numpy as np

from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.driver import ServoTargets
from twindeck.twin.physics.arm import Arm


class ServoCommands:
    """The gains are the model's. Where its servo has no damping, the joint's stands for it, as in many training models.

    The speed is that of the targets, but for a walker's limited joints: theirs go in steps, which are no speed.
    """

    def __init__(self, arm: Arm, period: float) -> None:
        self._stiffness = arm.stiffness
        self._damping = np.where(arm.servo_damping, arm.servo_damping, arm.model.dof_damping[arm.dofs])
        self._limp_damping = np.maximum(arm.limp_damping, self._damping)
        self._rate = np.where(arm.walks & ~arm.continuous, 0.0, 1 / period)

    def targets(self, command: Floats, previous: Floats | None, limp: Mask | None, joints: list[int]) -> ServoTargets:
        """Of these ``joints``."""
        velocity = np.zeros_like(command) if previous is None else (command - previous) * self._rate
        stiffness, damping = self._stiffness, self._damping
        if limp is not None:
            velocity = np.where(limp, 0.0, velocity)
            stiffness = np.where(limp, 0.0, stiffness)
            damping = np.where(limp, self._limp_damping, damping)
        return ServoTargets(command[joints], velocity[joints], stiffness[joints], damping[joints])
