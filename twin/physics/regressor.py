"""Inverse dynamics is linear in the links' inertial parameters: τ = Y(q, q̇, q̈, g) π.

Each link has ten, in its own frame and about its origin: m, m c (3), and Ixx, Iyy, Izz, Ixy, Ixz, Iyz.
"""

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import Limb

ROWS = [0, 1, 2, 0, 0, 1]
COLUMNS = [0, 1, 2, 1, 2, 2]


def point_mass(place: Floats) -> Floats:
    """The ten parameters of one kilogram at ``place``."""
    return np.concatenate([[1.0], place, (place @ place * np.eye(3) - np.outer(place, place))[ROWS, COLUMNS]])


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


def tool_in_last_link(arm: Arm, limb: Limb) -> Floats:
    kinematics = Kinematics(arm, limb)
    body = arm.model.jnt_bodyid[arm.ids[limb.joints[-1]]]
    pose = kinematics.body_poses()[body]
    return np.array((kinematics.tool_position - pose[:, 3]) @ pose[:, :3])


class Regressor:
    """For one motion. The model's own efforts are split into the part without gravity, and that per unit of gravity."""

    def __init__(self, arm: Arm, joints: Indices, position: Floats, velocity: Floats, acceleration: Floats) -> None:
        model = arm.model
        chain = arm.dofs[joints]
        kinematics = Kinematics(arm)
        data = kinematics.data
        bodies = model.jnt_bodyid[arm.ids[joints]]
        count = len(position)
        self.inertial, self.diagonal = np.empty((2, count, len(joints)))
        axes, rates = np.empty((2, count, len(joints), 6))
        turns = np.empty((count, len(joints), 9))
        places = np.empty((count, len(joints), 3))
        centres = np.empty((count, len(joints), 3))
        roots = model.body_rootid[bodies]
        gravity = model.opt.gravity.copy()
        efforts = np.zeros(model.nv)
        own = model.M_rowadr[chain] + model.M_rownnz[chain] - 1
        model.opt.gravity = 0
        for row in range(count):
            arm.pose(data.qpos, position[row])
            data.qvel[arm.dofs] = velocity[row]
            data.qacc[arm.dofs] = acceleration[row]
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel, mujoco.mj_makeM):
                stage(model, data)
            mujoco.mj_rne(model, data, 1, efforts)
            origin = data.subtree_com[roots]
            self.inertial[row] = efforts[chain]
            self.diagonal[row] = data.M[own]
            axes[row] = data.cdof[chain]
            rates[row] = data.cdof_dot[chain]
            turns[row] = data.xmat[bodies]
            places[row] = data.xpos[bodies] - origin
            centres[row] = data.subtree_com[bodies] - origin
        model.opt.gravity = gravity
        self.diagonal -= model.dof_armature[chain]
        """Each joint's own inertia, without its rotor."""
        carried = axes[..., 3:] + np.cross(axes[..., :3], centres)
        self.per_gravity: Floats = -model.body_subtreemass[bodies][:, None] * carried
        self._axes = axes
        self._places = places
        self._turns = turns.reshape(count, len(joints), 3, 3)
        speeds = velocity[:, joints, None]
        changes = acceleration[:, joints, None]
        self._twist = (axes * speeds).cumsum(axis=1)
        self._change = (axes * changes + rates * speeds).cumsum(axis=1)

    def rigid(self, gravity: Floats) -> Floats:
        """(samples, chain): the model's efforts, without rotors and friction."""
        return np.array(self.inertial + self.per_gravity @ gravity)

    def matrix(self, gravity: Floats) -> Floats:
        """(samples, chain, links, 10), if the joints are one serial chain."""
        count, chain = self.inertial.shape
        spin = self._twist[..., :3]
        spin_up = self._change[..., :3]
        place = self._places
        speed = self._twist[..., 3:] + np.cross(spin, place)
        felt = self._change[..., 3:] + np.cross(spin_up, place) + np.cross(spin, speed) - gravity
        found = np.zeros((count, chain, chain, 10))
        for link in range(chain):
            axis = self._axes[:, : link + 1, :3]
            turn = self._turns[:, link]
            slide = (self._axes[:, : link + 1, 3:] + np.cross(axis, place[:, link, None])) @ turn
            axis = axis @ turn
            w, dw, a = (each[:, link, None] @ turn for each in (spin, spin_up, felt))
            block = found[:, : link + 1, link]
            block[..., 0] = (slide * a).sum(axis=2)
            block[..., 1:4] = np.cross(slide, dw) + np.cross(np.cross(slide, w), w) + np.cross(a, axis)
            outer = axis[..., :, None] * dw[..., None, :] + np.cross(axis, w)[..., :, None] * w[..., None, :]
            block[..., 4:] = (outer + outer.swapaxes(2, 3))[..., ROWS, COLUMNS] * [0.5, 0.5, 0.5, 1, 1, 1]
        return found
