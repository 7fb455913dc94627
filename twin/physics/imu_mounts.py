"""Where on a robot its IMUs are."""

from typing import Any

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics import rotations
from twindeck.twin.physics.arm import Arm

ON_THE_BASE = "base"
_INERTIAL = (int(mujoco.mjtSensor.mjSENS_GYRO), int(mujoco.mjtSensor.mjSENS_ACCELEROMETER))


class ImuMounts:
    """``usual`` names the sites and bodies that the model gives an IMU, with those on the base first, or the base."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        model = arm.model
        self._data = data = mujoco.MjData(model)
        own = model.body_rootid == arm.base
        self._frames: dict[str, tuple[int, Floats, Floats]] = {
            model.body(body).name: (body, data.xpos[body], data.xmat[body]) for body in np.flatnonzero(own).tolist()
        }
        self._frames |= {
            model.site(site).name: (int(model.site_bodyid[site]), data.site_xpos[site], data.site_xmat[site])
            for site in np.flatnonzero(own[model.site_bodyid]).tolist()
        }
        self._frames.setdefault(ON_THE_BASE, (arm.base, data.xpos[arm.base], data.xmat[arm.base]))
        self._frames.pop("", None)
        found = [*_sensed_sites(model), *(name for name in self._frames if "imu" in name.lower())]
        mounts = dict.fromkeys(name for name in found if name in self._frames)
        self.usual = sorted(mounts, key=self.is_jointed) or [ON_THE_BASE]
        self._fixed: dict[str, tuple[Floats, Floats]] = {}

    def __contains__(self, frame: str) -> bool:
        return not frame or frame in self._frames

    def is_jointed(self, frame: str) -> bool:
        """Whether joints lie between it and the base."""
        welded = self._arm.model.body_weldid
        return bool(welded[self._frames[frame][0]] != welded[self._arm.base])

    def pose(self, frame: str, position: Floats) -> tuple[Floats, Floats]:
        """Its place and its quaternion in the base's frame, at those joint positions. No name is the usual one."""
        frame = frame or self.usual[0]
        if frame in self._fixed:
            return self._fixed[frame]
        arm, data = self._arm, self._data
        arm.pose(data.qpos, position)
        mujoco.mj_kinematics(arm.model, data)
        _, place, axes = self._frames[frame]
        into_base = data.xmat[arm.base].reshape(3, 3).T
        pose = into_base @ (place - data.xpos[arm.base]), rotations.quaternion_of(into_base @ axes.reshape(3, 3))
        if not self.is_jointed(frame):
            self._fixed[frame] = pose
        return pose


def _sensed_sites(model: Any) -> list[str]:
    return [model.site(site).name for site in model.sensor_objid[np.isin(model.sensor_type, _INERTIAL)]]
