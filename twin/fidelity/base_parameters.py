"""The ways in which a robot with a moving base can differ from its twin. Each is a column of the residual."""

import itertools

import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.base_dynamics import Stature, bearing_joints

DELAYS = np.array([0.01, 0.02, 0.04, 0.06, 0.08, 0.11, 0.15, 0.2, 0.3, 0.5])
"""Seconds beyond the twin's. Each has a column: what that much more delay would do to the servos' torques."""
FITTED = ("stiffness", "damping", "viscous", "dry", "armature", "mass", "moment", "delay")
_NEVER = 1e-6
_WORST_ERROR = 1.0  # rad, which sets the strength of a servo that has no limit


class BaseParameters:
    """Each attribute is a slice of the columns. The first six have one for each bearing joint."""

    def __init__(self, arm: Arm, stature: Stature) -> None:
        joints = bearing_joints(arm)
        bounds = np.cumsum([0, *[len(joints)] * 6, 1, 2, 3, 3, len(DELAYS)]).tolist()
        parts = itertools.starmap(slice, itertools.pairwise(bounds))
        self.stiffness = next(parts)  # a share of the servo's
        self.damping = next(parts)  # of the servo
        self.viscous = next(parts)
        self.dry = next(parts)
        self.armature = next(parts)
        self.reading = next(parts)  # the share by which the measured effort is too high
        self.mass = next(parts)  # at the trunk's centre
        self.moment = next(parts)  # kg·m, forward and to the left
        self.force = next(parts)  # on the trunk's centre, in the world
        self.torque = next(parts)  # on the trunk, in its own frame
        self.delay = next(parts)
        self.count: int = bounds[-1]
        """Also the column of the residual itself."""
        self._stature = stature
        self._joints = len(joints)
        self.strength: Floats = np.minimum(arm.most_effort, _WORST_ERROR * arm.stiffness)[joints]
        self.servo_damping = arm.servo_damping[joints]
        self.joint_viscous: Floats = arm.model.dof_damping[arm.dofs[joints]]
        self.joint_dry: Floats = arm.model.dof_frictionloss[arm.dofs[joints]]
        self._armature: Floats = arm.model.dof_armature[arm.dofs[joints]]

    def daily_spread(self) -> Floats:
        """The standard deviation of each, on a healthy robot with a calibrated twin."""
        spread = self._spread(servo=0.02, friction=0.12, least=0.002, mass=0.002)
        spread[self.delay][0] = 0.001 / DELAYS[0]
        spread[self.reading] = 0.02
        return spread

    def uncalibrated_spread(self) -> Floats:
        """Likewise, for a model that nobody has held against the robot.

        The measured efforts are taken as true. They set the scale, or noise would shrink masses and gains together.
        """
        spread = self._spread(servo=0.3, friction=0.7, least=0.02, mass=0.15)
        spread[self.delay][:3] = 1.0, 0.5, 0.2
        return spread

    def _spread(self, servo: float, friction: float, least: float, mass: float) -> Floats:
        """Shares: ``least`` is of a joint's strength, for friction that the model may lack altogether."""
        stature = self._stature
        dry = least * self.strength
        viscous = dry * stature.seconds / 2
        spread = np.full(self.count, _NEVER)
        spread[self.stiffness] = servo
        spread[self.damping] = servo * (self.servo_damping + self.joint_viscous) + servo * viscous
        spread[self.viscous] = friction * self.joint_viscous + viscous
        spread[self.dry] = friction * self.joint_dry + dry
        spread[self.armature] = servo * self._armature + viscous / 100
        spread[self.mass] = mass * stature.mass
        spread[self.moment] = mass * stature.mass * stature.height / 5
        return spread
