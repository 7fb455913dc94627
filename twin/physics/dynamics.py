"""The joint efforts that a motion needs before friction: τ = M(q) q̈ + c(q, q̇) + g(q)."""

from dataclasses import dataclass

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import Limb

_CROSS = np.cross(np.eye(3)[None], np.eye(3)[:, None]).swapaxes(1, 2).reshape(3, 9)
"""Turns a lever r into the matrix that takes ω to ω × r."""


@dataclass(frozen=True)
class Efforts:
    """Each has a first axis for the states."""

    links: Floats
    tool: Floats
    levers: Floats  # (chain, 3, chain): the linear Jacobian of each link's far end, and last that of the tool point
    per_load: Floats  # (4, chain): of a kilogram at the tool point, then of a kg·m along each of the tool's axes


class Dynamics(Kinematics):
    def __init__(self, arm: Arm, limb: Limb | None = None) -> None:
        super().__init__(arm, limb)
        self._rigid = np.zeros(arm.model.nv)
        self._upstream = np.tri(len(self.limb.joints))[:, None]
        self._chain_dofs = arm.dofs[self.limb.joints]
        self.armature: Floats = arm.model.dof_armature[arm.dofs]

    def links(self, position: Floats, velocity: Floats, acceleration: Floats) -> Floats:
        """What the links need, without the rotors' ``armature``. Leaves the arm in this state."""
        model = self.arm.model
        data = self.data
        dofs = self.arm.dofs
        self.move(position)
        data.qvel[dofs] = velocity
        data.qacc[dofs] = acceleration
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, self._rigid)
        return np.asarray(self._rigid[dofs])

    def efforts(self, positions: Floats, velocities: Floats, accelerations: Floats) -> Efforts:
        arm = self.arm
        model = self.arm.model
        data = self.data
        count = len(positions)
        joints = self.limb.joints
        watched = data.xanchor, self._tool, self._turn, data.cdof, data.subtree_com[model.body_rootid[self._tool_body]]
        anchors, tool, turn, axes, centre = kept = [np.empty((count, *each.shape)) for each in watched]
        links = np.empty_like(positions)
        rates = np.zeros((count, 6, model.nv))
        for index, state in enumerate(zip(positions, velocities, accelerations, strict=True)):
            links[index] = self.links(*state)
            mujoco.mj_jacDot(model, data, rates[index, :3], rates[index, 3:], self._tool, self._tool_body)
            for into, each in zip(kept, watched, strict=True):
                into[index] = each
        ends = np.concatenate([anchors[:, arm.ids[joints[1:]]], tool[:, None]], axis=1) - centre[:, None]
        spins, slides = np.split(axes[:, self._chain_dofs].mT, 2, axis=1)
        levers = (slides[:, None] + _crossing(ends) @ spins[:, None]) * self._upstream
        jacobian = levers[:, -1]
        speeds = velocities.take(joints, axis=1)[..., None]
        changes = accelerations.take(joints, axis=1)[..., None]
        carried = rates[:, :, self._chain_dofs] @ speeds
        felt = (jacobian @ changes + carried[:, :3]).mT - model.opt.gravity
        turning = np.concatenate([felt, (spins @ speeds).mT, (spins @ changes + carried[:, 3:]).mT], axis=1)
        by_felt, by_spin, by_spin_up = _crossing(turning).swapaxes(0, 1)
        moments = by_felt.mT @ spins + (by_spin @ by_spin - by_spin_up).mT @ jacobian
        return Efforts(links, tool, levers, np.concatenate([felt @ jacobian, turn.mT @ moments], axis=1))


def _crossing(vectors: Floats) -> Floats:
    return (vectors @ _CROSS).reshape(*vectors.shape, 3)
