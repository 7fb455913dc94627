"""What a robot's joints must bear, however it is mounted, and which maker's arm it is."""

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.arm import Arm
from twindeck.twin.physics.kinematics import Kinematics
from twindeck.twin.spec.universal_robots import AXIS_DISTANCES, JOINTS

_SAME_LENGTH = 0.002


class GravityLoads:
    def __init__(self, arm: Arm) -> None:
        self._kinematics = Kinematics(arm)
        self._coupling = arm.coupling(np.arange(len(arm.joints)))
        self._jacobian = np.zeros((3, arm.model.nv))

    def at(self, position: Floats) -> Floats:
        """(joints, 3): times a gravity vector in the world's frame, the efforts that hold the arm still."""
        model = self._kinematics.arm.model
        self._kinematics.move(position)
        mujoco.mj_comPos(model, self._kinematics.data)
        mujoco.mj_jacSubtreeCom(model, self._kinematics.data, self._jacobian, 0)
        return np.asarray(-model.body_subtreemass[0] * (self._jacobian @ self._coupling).T)


def universal_robot(arm: Arm) -> str:
    """Which of the known ones it is, by the distances between its parallel axes. Any model's frames give the same."""
    if arm.chain != len(JOINTS) or not all(map(str.endswith, arm.joints, JOINTS)):
        return ""
    kinematics = Kinematics(arm)
    kinematics.move(np.zeros(len(arm.joints)))
    parallel = arm.ids[[1, 2, 3, 5]]
    steps = np.diff(kinematics.data.xanchor[parallel], axis=0)
    distances = np.linalg.norm(np.cross(steps, kinematics.data.xaxis[parallel[0]]), axis=1)
    return next((name for name, own in AXIS_DISTANCES.items() if np.abs(distances - own).max() < _SAME_LENGTH), "")
