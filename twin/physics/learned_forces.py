"""A learned residual at work in a running simulation. It sees the simulation's own state, and nothing else."""

from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.learned_friction import LearnedFriction, recent_speed, remembered
from twindeck.twin.physics.learned_surface import LearnedSurface, contact_force, joint_mobility
from twindeck.twin.spec.calibration_residual import LearnedResidual, Surface

PERIOD = 0.01
"""The forces are held for this long, which is several of MuJoCo's steps."""


class _SurfaceContact:
    def __init__(self, surface: Surface, arm: Arm, data: Any) -> None:
        model = arm.model
        self._model = model
        self._data = data
        self._surface = LearnedSurface(surface)
        self._body = int(model.joint(surface.joint).bodyid[0])
        self._origin = data.xpos[self._body]
        self._rotation = data.xmat[self._body].reshape(3, 3)
        self._jacobian = np.zeros((3, model.nv))
        damping = model.dof_damping.copy()
        damping[arm.dofs] += arm.servo_damping
        stiffness = np.zeros(model.nv)
        stiffness[arm.dofs] = arm.stiffness
        self._mobility = joint_mobility(model.dof_M0, damping, stiffness, PERIOD)
        self.force: Floats = np.zeros((1, 3))

    def add_to(self, efforts: Floats, span: float) -> None:
        surface = self._surface
        place = self._origin + self._rotation.dot(surface.point)
        depth = surface.depth(place, self._rotation)
        if depth is None:
            self.force[:] = 0
            return
        jacobian = self._jacobian
        mujoco.mj_jac(self._model, self._data, jacobian, None, place, self._body)
        velocity = jacobian.dot(self._data.qvel)[None]
        mobility = np.square(jacobian).dot(self._mobility)
        self.force = contact_force(
            self.force, np.array(depth), velocity, surface.compliance, surface.friction, mobility, span
        )
        efforts += self.force[0].dot(jacobian)


class LearnedForces:
    """A surface acts through ``data.qfrc_applied``. The caller gives ``added_to`` its joints' dry friction to MuJoCo.

    As dry friction, what was learned can take energy out of a joint but never drive it.
    """

    def __init__(self, residual: LearnedResidual, arm: Arm, data: Any) -> None:
        self.residual = residual
        self._contacts = [_SurfaceContact(each, arm, data) for each in residual.surfaces]
        self._friction = LearnedFriction(residual.friction, arm.joints) if residual.friction else None
        self._dofs = arm.dofs[self._friction.joints] if self._friction else arm.dofs
        self._model = arm.model
        self._data = data
        self._qvel = data.qvel
        self._inertial = np.zeros(arm.model.nv)
        self._rotors = arm.model.dof_armature.copy()
        self._bias = data.qfrc_bias
        self._applied = data.qfrc_applied
        self._efforts = np.zeros(arm.model.nv)
        self._added = np.zeros(len(arm.joints))
        self.reset()

    def reset(self) -> None:
        """Forgets how the joints have moved, and what they touch."""
        if self._friction:
            self._memory = self._friction.blank_memory()
            self._speed = np.zeros(len(self._dofs))
        for contact in self._contacts:
            contact.force[:] = 0
        self._efforts[:] = 0
        self._added[:] = 0
        self.resume()

    def resume(self) -> None:
        """After MuJoCo's data was reset to a state near the last."""
        self._applied[:] = self._efforts
        self._elapsed = 0.0
        self._before = self._qvel.copy()

    def advance(self, seconds: float) -> bool:
        """Before each step, of this length. Returns whether the forces are new."""
        span = self._elapsed
        if span < 0.9 * PERIOD:
            self._elapsed += seconds
            return False
        self._elapsed = seconds
        if self._contacts:
            self._efforts[:] = 0
            for contact in self._contacts:
                contact.add_to(self._efforts, span)
            self._applied[:] = self._efforts
        if self._friction:
            velocity = self._qvel[self._dofs]
            self._memory = remembered(self._memory, span * velocity)
            self._speed = recent_speed(self._speed, velocity, span)
            load = self._load(span)[self._dofs]
            # MuJoCo's joints creep, so even one at rest shows to which side it is pulled.
            self._added[self._friction.joints] = self._friction.dry(velocity, self._speed, load, self._memory)
        return True

    def _load(self, span: float) -> Floats:
        """What the gears have passed on to the links since the last time."""
        acceleration = (self._qvel - self._before) / span
        self._before[:] = self._qvel
        mujoco.mj_mulM(self._model, self._data, self._inertial, acceleration)
        return np.asarray(self._inertial - self._rotors * acceleration + self._bias - self._efforts)

    def added_to(self, dry_friction: Floats) -> Floats:
        return np.maximum(dry_friction + self._added, 0.0) if self._friction else dry_friction
