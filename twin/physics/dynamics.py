"""The joint efforts that a motion needs: τ = M(q) q̈ + c(q, q̇) + g(q) + b q̇ + f sign(q̇)."""

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics

SLIDING_SPEED = 0.005
"""Dry friction builds up over about this joint speed (rad/s). Below it, the joint may be stuck."""


class Dynamics(Kinematics):
    def __init__(self, arm: Arm) -> None:
        super().__init__(arm)
        self._rigid = np.zeros(arm.model.nv)
        self._armature: Floats = arm.model.dof_armature[arm.dofs]
        self._viscous: Floats = arm.model.dof_damping[arm.dofs]
        self._dry: Floats = arm.model.dof_frictionloss[arm.dofs]

    def effort(self, position: Floats, velocity: Floats, acceleration: Floats) -> Floats:
        """Leaves the arm posed at ``position``."""
        model, data, dofs = self.arm.model, self.data, self.arm.dofs
        self.move(position)
        data.qvel[dofs], data.qacc[dofs] = velocity, acceleration
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, self._rigid)
        friction = self._viscous * velocity + self._dry * np.tanh(velocity / SLIDING_SPEED)
        return np.array(self._rigid[dofs] + self._armature * acceleration + friction)

    def stiction(self, velocity: Floats) -> Floats:
        """How much effort each joint could be holding unseen: all of its dry friction at rest, none when sliding."""
        return np.array(self._dry * 1.3 * np.exp(-np.square(velocity / (4 * SLIDING_SPEED))))
