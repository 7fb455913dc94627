"""Inverse dynamics is linear in the links' inertial parameters: τ = Y(q, q̇, q̈, g) π.

Each link has ten, in its own frame and about its origin: m, m c (3), and Ixx, Iyy, Izz, Ixy, Ixz, Iyz.
"""

from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.rotations import quaternion_of

ROWS = [0, 1, 2, 0, 0, 1]
COLUMNS = [0, 1, 2, 1, 2, 2]
_SMALLEST_MOMENT = 1e-9
_SHORTEST_REACH = 0.05


def point_mass(place: Floats) -> Floats:
    """The ten parameters of one kilogram at ``place``."""
    return np.concatenate([[1.0], place, (place @ place * np.eye(3) - np.outer(place, place))[ROWS, COLUMNS]])


def set_inertia(body: Any, inertia: Floats) -> None:
    """About its centre of mass. Kept a hair inside what is physical, because the model's text has only six digits."""
    moments, axes = np.linalg.eigh(np.trace(inertia) / 2 * np.eye(3) - inertia)
    moments = np.maximum(moments, 1e-4 * max(moments.max(), 0.0) + _SMALLEST_MOMENT)
    body.iquat = quaternion_of(axes * np.linalg.det(axes))
    body.inertia = moments.sum() - moments
    body.fullinertia = [np.nan] * 6


def link_parameters(arm: Arm, limb: Limb) -> Floats:
    """(chain, 10) for the body that each joint turns."""
    model = arm.model
    found = []
    for body in model.jnt_bodyid[arm.ids[limb.joints]]:
        turn = np.zeros(9)
        mujoco.mju_quat2Mat(turn, model.body_iquat[body])
        central = turn.reshape(3, 3) * model.body_inertia[body] @ turn.reshape(3, 3).T
        found.append(model.body_mass[body] * point_mass(model.body_ipos[body]))
        found[-1][4:] += central[ROWS, COLUMNS]
    return np.array(found)


def typical_links(arm: Arm, limb: Limb, effort: float) -> Floats:
    """(chain, 10): balls of the links' mean length, which weigh so much that holding them out takes this effort."""
    kinematics = Kinematics(arm, limb)
    places = np.vstack([kinematics.data.xanchor[arm.ids[limb.joints]], kinematics.tool_position])
    reach = max(float(np.linalg.norm(np.diff(places, axis=0), axis=1).sum()), _SHORTEST_REACH)
    count = len(limb.joints)
    mass = effort / (9.81 * reach / 2) / count
    moment = 0.4 * mass * (reach / count) ** 2
    return np.tile([mass, 0, 0, 0, moment, moment, moment, 0, 0, 0], (count, 1))


def tool_in_last_link(arm: Arm, limb: Limb) -> Floats:
    kinematics = Kinematics(arm, limb)
    body = arm.model.jnt_bodyid[arm.ids[limb.joints[-1]]]
    pose = kinematics.body_poses()[body]
    return np.array((kinematics.tool_position - pose[:, 3]) @ pose[:, :3])


class Regressor:
    """For one motion. The model's own efforts are split into the part without gravity, and that per unit of gravity."""

    def __init__(self, arm: Arm, joints: Indices, position: Floats, velocity: Floats, acceleration: Floats) -> None:
        model = arm.model
        kinematics = Kinematics(arm)
        data = kinematics.data
        every = arm.coupling(np.arange(len(arm.joints)))
        bodies = model.jnt_bodyid[arm.ids[joints]]
        upstream = arm.upstream([arm.last_dof(body) for body in bodies])
        dofs = np.flatnonzero(upstream.any(axis=0) | every[:, joints].any(axis=1))
        coupling = every[dofs][:, joints]
        carriers = model.dof_bodyid[dofs]
        count = len(position)
        speeds = velocity @ every.T
        changes = acceleration @ every.T
        efforts = np.empty((count, model.nv))
        self.diagonal = np.empty((count, len(joints)))
        """Each joint's own inertia, without its rotor."""
        axes, rates = np.empty((2, count, len(dofs), 6))
        turns = np.empty((count, len(joints), 9))
        places = np.empty((count, len(joints), 3))
        centres = np.empty((count, len(dofs), 3))
        roots = model.body_rootid[bodies]
        carriers_roots = model.body_rootid[carriers]
        own = _diagonal_weights(model, every[:, joints])
        gravity = model.opt.gravity.copy()
        model.opt.gravity = 0
        for row in range(count):
            arm.pose(data.qpos, position[row])
            data.qvel = speeds[row]
            data.qacc = changes[row]
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel, mujoco.mj_makeM):
                stage(model, data)
            mujoco.mj_rne(model, data, 1, efforts[row])
            self.diagonal[row] = data.M.dot(own)
            axes[row] = data.cdof[dofs]
            rates[row] = data.cdof_dot[dofs]
            turns[row] = data.xmat[bodies]
            places[row] = data.xpos[bodies] - data.subtree_com[roots]
            centres[row] = data.subtree_com[carriers] - data.subtree_com[carriers_roots]
        model.opt.gravity = gravity
        self.inertial: Floats = efforts[:, dofs] @ coupling
        self.diagonal -= model.dof_armature[arm.dofs[joints]]
        carried = axes[..., 3:] + np.cross(axes[..., :3], centres)
        self.per_gravity: Floats = coupling.T @ (-model.body_subtreemass[carriers][:, None] * carried)
        self._axes = axes
        self._couplings = upstream[:, None, dofs] * coupling.T
        self._places = places
        self._turns = turns.reshape(count, len(joints), 3, 3)
        self._twist = upstream[:, dofs] @ (axes * speeds[:, dofs, None])
        self._change = upstream[:, dofs] @ (axes * changes[:, dofs, None] + rates * speeds[:, dofs, None])

    def rigid(self, gravity: Floats) -> Floats:
        """(samples, chain): the model's efforts, without rotors and friction."""
        return np.array(self.inertial + self.per_gravity @ gravity)

    def matrix(self, gravity: Floats) -> Floats:
        """(samples, chain, links, 10). The link of a joint that mimics another is not among them."""
        count, chain = self.inertial.shape
        spin = self._twist[..., :3]
        spin_up = self._change[..., :3]
        place = self._places
        speed = self._twist[..., 3:] + np.cross(spin, place)
        felt = self._change[..., 3:] + np.cross(spin_up, place) + np.cross(spin, speed) - gravity
        found = np.zeros((count, chain, chain, 10))
        for link, coupling in enumerate(self._couplings):
            last = np.flatnonzero(coupling.any(axis=1))[-1]
            axis, slide = np.split(coupling[: last + 1] @ self._axes, 2, axis=2)
            turn = self._turns[:, link]
            slide = (slide + np.cross(axis, place[:, link, None])) @ turn
            axis = axis @ turn
            w, dw, a = (each[:, link, None] @ turn for each in (spin, spin_up, felt))
            block = found[:, : last + 1, link]
            block[..., 0] = (slide * a).sum(axis=2)
            block[..., 1:4] = np.cross(slide, dw) + np.cross(np.cross(slide, w), w) + np.cross(a, axis)
            outer = axis[..., :, None] * dw[..., None, :] + np.cross(axis, w)[..., :, None] * w[..., None, :]
            block[..., 4:] = (outer + outer.swapaxes(2, 3))[..., ROWS, COLUMNS] * [0.5, 0.5, 0.5, 1, 1, 1]
        return found


def _diagonal_weights(model: Any, coupling: Floats) -> Floats:
    """Takes the lower triangle that MuJoCo keeps of M to the diagonal of Cᵀ M C."""
    rows = np.repeat(np.arange(model.nv), model.M_rownnz)
    columns = model.M_colind
    return np.asarray(coupling[rows] * coupling[columns] * np.where(rows == columns, 1, 2)[:, None])
