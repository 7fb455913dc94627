"""Where the robot says its tool was in each view, and how that changes with a time offset and with joint zeros."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from twindeck.twin.arrays import Floats, Indices, interpolated
from twindeck.twin.calibration.camera.poses import from_numbers, inverse, posed, step_between
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.physics.limbs import Limb
from twindeck.twin.physics.rotations import matrix_of

_SPEED_SECONDS = 0.05
"""To either side of a view, over which the tool's speed is taken."""


class ToolStates(NamedTuple):
    """Changes are steps, as ``poses`` defines them."""

    poses: Floats  # (views, 4, 4), in the base
    speeds: Floats  # (views, 6)
    by_zeros: Floats  # (views, 6, joints)


class ToolMotion(Protocol):
    @property
    def joints(self) -> tuple[str, ...]:
        """Those whose zeros can be looked for."""

    def at(self, offset: float, zeros: Floats) -> ToolStates: ...


@dataclass(frozen=True)
class ViewTrack:
    """Rows of numbers over time, and the times of the views."""

    time: Floats
    rows: Floats
    views: Floats

    @classmethod
    def still(cls, rows: Floats) -> "ViewTrack":
        """One row for each view, and no times."""
        return cls(np.zeros(0), rows, np.zeros(0))

    def at(self, offset: float) -> Floats:
        return interpolated(self.views + offset, self.time, self.rows) if len(self.time) else self.rows

    def covered(self, offset: float) -> Indices:
        """The views around which it has rows, with no gap."""
        moments = self.views + offset
        periods = np.diff(self.time)
        gaps = periods[(np.searchsorted(self.time, moments) - 1).clip(0, len(periods) - 1)] > 5 * np.median(periods)
        inside = (moments > self.time[0] + _SPEED_SECONDS) & (moments < self.time[-1] - _SPEED_SECONDS)
        return np.flatnonzero(inside & ~gaps)


@dataclass(frozen=True)
class PoseMotion:
    track: ViewTrack
    """Of x, y, z and a unit quaternion whose sign never leaps."""
    joints: tuple[str, ...] = ()

    def at(self, offset: float, zeros: Floats) -> ToolStates:
        before, now, after = (from_numbers(self.track.at(offset + each * _SPEED_SECONDS)) for each in (-1, 0, 1))
        return ToolStates(now, step_between(before, after) / (2 * _SPEED_SECONDS), np.zeros((len(now), 6, 0)))


class JointMotion:
    """The ``track`` has all of the arm's joints. The tool is the ``group``'s. A moving base is its own body."""

    def __init__(self, arm: Arm, group: int, track: ViewTrack) -> None:
        self._limb = Limb("", group, np.array(arm.groups[group].joints))
        self._kinematics = Kinematics(arm, self._limb)
        self._track = track
        self.joints = self._limb.names(arm)
        base = arm.model.body(arm.base)
        self._to_base = inverse(posed(matrix_of(base.quat), base.pos)) if arm.floating else np.eye(4)

    def at(self, offset: float, zeros: Floats) -> ToolStates:
        kinematics = self._kinematics
        own = self._limb.joints
        positions = self._track.at(offset).copy()
        positions[:, own] += zeros
        poses = np.empty((len(positions), 4, 4))
        jacobians = np.empty((len(positions), 6, len(own)))
        for index, position in enumerate(positions):
            point = kinematics.move(position)
            poses[index] = self._to_base @ posed(kinematics.tool_rotation, point)
            shifts, turns = self._to_base[:3, :3] @ kinematics.jacobian().reshape(2, 3, -1)
            jacobians[index] = np.vstack([turns, shifts])
        travel = self._track.at(offset + _SPEED_SECONDS) - self._track.at(offset - _SPEED_SECONDS)
        return ToolStates(poses, np.matvec(jacobians, travel[:, own]) / (2 * _SPEED_SECONDS), jacobians)


def tool_poses(motion: ToolMotion, offset: float = 0.0) -> Floats:
    return motion.at(offset, np.zeros(len(motion.joints))).poses
