"""Where the arm's links and tool are for given joint positions, in the world frame."""

from functools import cache
from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, stacked
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.joint_groups import JointGroup
from twindeck.twin.physics.limbs import Limb, limbs_of


@cache
def _margin(least: float) -> Floats:
    return least * least * np.eye(6)


class Kinematics:
    """``move`` poses the arm, and everything else reads that pose. The tool is the ``limb``'s, by default the first."""

    def __init__(self, arm: Arm, limb: Limb | None = None) -> None:
        self.arm = arm
        self.limb = limb = limb or limbs_of(arm)[0]
        self.data = mujoco.MjData(arm.model)
        self._jacobian = np.zeros((6, arm.model.nv))
        self._chain = arm.coupling(limb.joints)
        self._tool_body = arm.groups[limb.group].body
        self._tool, self._turn = _tool_views(self.data, arm.groups[limb.group])
        self._qpos = self.data.qpos
        self._linear = self._jacobian[:3]
        self._angular = self._jacobian[3:]
        self._moving = arm.coupling(arm.moving)
        self._tools = [_tool_views(self.data, group) for group in arm.groups]
        self.move(arm.rest)

    def move(self, position: Floats) -> Floats:
        """Returns the tool point."""
        self.arm.pose(self._qpos, position)
        mujoco.mj_kinematics(self.arm.model, self.data)
        return self._tool.copy()

    @property
    def tool_position(self) -> Floats:
        return np.array(self._tool)

    @property
    def tool_rotation(self) -> Floats:
        return self._turn.copy()

    def jacobian(self) -> Floats:
        """(6, chain): the tool's linear, then angular, velocity for unit speed of each joint."""
        mujoco.mj_comPos(self.arm.model, self.data)
        mujoco.mj_jac(self.arm.model, self.data, self._linear, self._angular, self._tool, self._tool_body)
        return np.asarray(self._jacobian.dot(self._chain))

    def tool_of(self, group: int) -> tuple[Floats, Floats]:
        """The position and rotation of a joint group's tool."""
        point, rotation = self._tools[group]
        return point.copy(), rotation.copy()

    def tool_points(self) -> Floats:
        """(3 × groups,): every group's, one after the other."""
        return stacked([point.copy() for point, _ in self._tools])

    def tool_jacobians(self) -> list[Floats]:
        """For each group, (6, moving joints): as ``jacobian``, for every joint but the grippers'."""
        model, found = self.arm.model, []
        mujoco.mj_comPos(model, self.data)
        for group, (point, _) in zip(self.arm.groups, self._tools, strict=True):
            mujoco.mj_jac(model, self.data, self._linear, self._angular, point, group.body)
            found.append(self._jacobian.dot(self._moving))
        return found

    def tool_at(self, positions: Floats) -> tuple[Floats, Floats, Floats]:
        """The tool's point, rotation and linear Jacobian, for each row of joint positions."""
        model = self.arm.model
        count = len(positions)
        points = np.empty((count, 3))
        rotations = np.empty((count, 3, 3))
        jacobians = np.empty((count, 3, model.nv))
        for index, position in enumerate(positions):
            points[index] = self.move(position)
            rotations[index] = self._turn
            mujoco.mj_comPos(model, self.data)
            mujoco.mj_jac(model, self.data, jacobians[index], None, self._tool, self._tool_body)
        return points, rotations, jacobians.dot(self._chain)

    def body_poses(self) -> Floats:
        """(bodies, 3, 4): each body's rotation, with its position as the last column."""
        return np.concatenate([self.data.xmat.reshape(-1, 3, 3), self.data.xpos[:, :, None]], axis=2)


def _tool_views(data: Any, group: JointGroup) -> tuple[Floats, Floats]:
    if group.site is None:
        return data.xpos[group.body], data.xmat[group.body].reshape(3, 3)
    return data.site_xpos[group.site], data.site_xmat[group.site].reshape(3, 3)


def solved(jacobian: Floats, twist: Floats, least: float) -> Floats | None:
    """The slowest joint speeds that give a twist exactly. None unless all six singular values are above ``least``."""
    square = jacobian.dot(jacobian.T)
    if mujoco.mju_cholFactor(square - _margin(least), 1e-14) < 6:
        return None
    mujoco.mju_cholFactor(square, 0.0)
    weights = np.empty(6)
    mujoco.mju_cholSolve(weights, square, twist)
    speeds: Floats = weights.dot(jacobian)
    return speeds
