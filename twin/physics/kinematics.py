"""Where the arm's links and tool are for given joint positions, in the world frame."""

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm


class Kinematics:
    """``move`` poses the arm, and everything else reads that pose."""

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self.data = mujoco.MjData(arm.model)
        self._jacobian = np.zeros((6, arm.model.nv))
        self._chain = arm.dofs[: arm.chain]
        self.move(arm.rest)

    def move(self, position: Floats) -> Floats:
        """Returns the tool point."""
        self.arm.pose(self.data, position)
        mujoco.mj_kinematics(self.arm.model, self.data)
        return self.tool_position

    @property
    def tool_position(self) -> Floats:
        return np.array(self.data.site_xpos[self.arm.tool])

    @property
    def tool_rotation(self) -> Floats:
        return np.array(self.data.site_xmat[self.arm.tool]).reshape(3, 3)

    def jacobian(self) -> Floats:
        """(6, chain): the tool's linear, then angular, velocity for unit speed of each joint."""
        mujoco.mj_comPos(self.arm.model, self.data)
        mujoco.mj_jacSite(self.arm.model, self.data, self._jacobian[:3], self._jacobian[3:], self.arm.tool)
        return self._jacobian[:, self._chain]

    def body_poses(self) -> Floats:
        """(bodies, 3, 4): each body's rotation, with its position as the last column."""
        return np.concatenate([self.data.xmat.reshape(-1, 3, 3), self.data.xpos[:, :, None]], axis=2)
