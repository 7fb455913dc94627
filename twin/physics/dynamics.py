"""The joint efforts that a motion needs before friction: τ = M(q) q̈ + c(q, q̇) + g(q).

With mimic joints, MuJoCo's speeds are C q̇, and its efforts come back to the leaders through Cᵀ.
"""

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
    accelerating: Floats  # the part of ``links`` that is M(q) q̈


class Dynamics(Kinematics):
    def __init__(self, arm: Arm, limb: Limb | None = None) -> None:
        super().__init__(arm, limb)
        model = arm.model
        self._rigid = np.zeros(model.nv)
        self._coupling = arm.coupling(np.arange(len(arm.joints)))
        self._qvel = self.data.qvel
        self._qacc = self.data.qacc
        ends = [*model.dof_parentid[arm.dofs[self.limb.joints[1:]]], arm.last_dof(self._tool_body)]
        self._upstream = arm.upstream(ends)[:, :, None] * self._chain
        self.armature: Floats = model.dof_armature @ self._coupling**2

    def links(self, position: Floats, velocity: Floats, acceleration: Floats) -> Floats:
        """What the links need, without the rotors' ``armature``. Leaves the arm in this state."""
        model = self.arm.model
        data = self.data
        self.move(position)
        self._coupling.dot(velocity, self._qvel)
        self._coupling.dot(acceleration, self._qacc)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, self._rigid)
        return np.asarray(self._rigid.dot(self._coupling))

    def efforts(self, positions: Floats, velocities: Floats, accelerations: Floats) -> Efforts:
        arm = self.arm
        model = self.arm.model
        data = self.data
        count = len(positions)
        joints = self.limb.joints
        watched = data.xanchor, self._tool, self._turn, data.cdof, data.subtree_com[model.body_rootid[self._tool_body]]
        anchors, tool, turn, axes, centre = kept = [np.empty((count, *each.shape)) for each in watched]
        links = np.empty_like(positions)
        unaccelerated = np.empty((count, model.nv))
        rates = np.zeros((count, 6, model.nv))
        for index, state in enumerate(zip(positions, velocities, accelerations, strict=True)):
            links[index] = self.links(*state)
            mujoco.mj_rne(model, data, 0, unaccelerated[index])
            mujoco.mj_jacDot(model, data, rates[index, :3], rates[index, 3:], self._tool, self._tool_body)
            for into, each in zip(kept, watched, strict=True):
                into[index] = each
        ends = np.concatenate([anchors[:, arm.ids[joints[1:]]], tool[:, None]], axis=1) - centre[:, None]
        twists = axes.mT[:, None] @ self._upstream
        levers = twists[:, :, 3:] + _crossing(ends) @ twists[:, :, :3]
        spins = twists[:, -1, :3]
        jacobian = levers[:, -1]
        speeds = velocities.take(joints, axis=1)[..., None]
        changes = accelerations.take(joints, axis=1)[..., None]
        carried = rates @ (self._chain @ speeds)
        felt = (jacobian @ changes + carried[:, :3]).mT - model.opt.gravity
        turning = np.concatenate([felt, (spins @ speeds).mT, (spins @ changes + carried[:, 3:]).mT], axis=1)
        by_felt, by_spin, by_spin_up = _crossing(turning).swapaxes(0, 1)
        moments = by_felt.mT @ spins + (by_spin @ by_spin - by_spin_up).mT @ jacobian
        per_load = np.concatenate([felt @ jacobian, turn.mT @ moments], axis=1)
        return Efforts(links, tool, levers, per_load, links - unaccelerated @ self._coupling)


def _crossing(vectors: Floats) -> Floats:
    return (vectors @ _CROSS).reshape(*vectors.shape, 3)
