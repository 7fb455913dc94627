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
        self._rate = np.zeros((3, arm.model.nv))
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

    def tool_acceleration(self, jacobian: Floats) -> Floats:
        """In the state of the last ``links``, whose linear ``jacobian`` is given, with gravity felt as upward."""
        model, data = self.arm.model, self.data
        mujoco.mj_jacDot(model, data, self._rate, None, data.site_xpos[self.arm.tool], self.arm.tool_body)
        return np.array(jacobian @ data.qacc[self._chain] + self._rate @ data.qvel - model.opt.gravity)

    def lever_jacobians(self) -> Floats:
        """(chain, 3, chain): the linear Jacobian of the far end of each link, and last that of the tool point."""
        model, data, arm = self.arm.model, self.data, self.arm
        ends = np.vstack([data.xanchor[arm.ids[1 : arm.chain]], data.site_xpos[arm.tool]])
        axes = data.cdof[self._chain].T
        levers = ends - data.subtree_com[model.body_rootid[arm.tool_body]]
        return np.array((axes[3:] + (levers @ _CROSS).reshape(-1, 3, 3) @ axes[:3]) * self._upstream)
