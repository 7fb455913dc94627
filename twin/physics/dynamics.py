"""The joint efforts that a motion needs before friction: τ = M(q) q̈ + c(q, q̇) + g(q)."""

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics

_CROSS = np.cross(np.eye(3)[None], np.eye(3)[:, None]).swapaxes(1, 2).reshape(3, 9)
"""Turns a lever r into the matrix that takes ω to ω × r."""


class Dynamics(Kinematics):
    def __init__(self, arm: Arm) -> None:
        super().__init__(arm)
        self._rigid = np.zeros(arm.model.nv)
        self._rate = np.zeros((6, arm.model.nv))
        self._upstream = np.tri(arm.chain)[:, None]
        self.armature: Floats = arm.model.dof_armature[arm.dofs]

    def links(self, position: Floats, velocity: Floats, acceleration: Floats) -> Floats:
        """What the links need, without the rotors' ``armature``. Leaves the arm in this state."""
        model, data, dofs = self.arm.model, self.data, self.arm.dofs
        self.move(position)
        data.qvel[dofs], data.qacc[dofs] = velocity, acceleration
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, self._rigid)
        return np.asarray(self._rigid[dofs])

    def load_efforts(self, jacobian: Floats) -> Floats:
        """(4, chain): what a kilogram at the tool point adds, then what each component of its first moment does.

        For the state of the last ``links``, whose linear ``jacobian`` is given. The moment is in the tool's frame.
        """
        model, data = self.arm.model, self.data
        mujoco.mj_jacDot(model, data, self._rate[:3], self._rate[3:], data.site_xpos[self.arm.tool], self.arm.tool_body)
        axes, changes, carried = data.cdof[self._chain, :3].T, data.qacc[self._chain], self._rate @ data.qvel
        felt = jacobian @ changes + carried[:3] - model.opt.gravity
        turning = np.array([felt, axes @ data.qvel[self._chain], axes @ changes + carried[3:]])
        by_felt, by_spin, by_spin_up = (turning @ _CROSS).reshape(3, 3, 3)
        moments = by_felt.T @ axes + (by_spin @ by_spin - by_spin_up).T @ jacobian
        return np.vstack([felt @ jacobian, data.site_xmat[self.arm.tool].reshape(3, 3).T @ moments])

    def lever_jacobians(self) -> Floats:
        """(chain, 3, chain): the linear Jacobian of the far end of each link, and last that of the tool point."""
        model, data, arm = self.arm.model, self.data, self.arm
        ends = np.vstack([data.xanchor[arm.ids[1 : arm.chain]], data.site_xpos[arm.tool]])
        axes = data.cdof[self._chain].T
        levers = ends - data.subtree_com[model.body_rootid[arm.tool_body]]
        return np.array((axes[3:] + (levers @ _CROSS).reshape(-1, 3, 3) @ axes[:3]) * self._upstream)
