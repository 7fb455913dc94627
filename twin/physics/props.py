"""Where things that only cameras notice are put, so that a camera sees them."""

from collections.abc import Collection

import mujoco
import numpy as np

from twindeck.twin.arrays import Floats
from twindeck.twin.physics.optics import camera_pose, mount_pose
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.camera_geometry import CameraGeometry

_TRIES = 12
_SHOWN = np.array([1, 1, 1, 0, 0, 0], np.uint8)
_IN_THE_AIR = 0.5  # m
_BOARD_LIFT = 0.045  # m, as on a stand, so that small parts lie under it and hide no corner
_BOARD_AHEAD = 0.1  # m from the tool that holds it


def free_spot(
    scene: SceneState, cameras: Collection[CameraGeometry], size: float, random: np.random.Generator
) -> tuple[float, float, float]:
    """The middle of a cube on the scenery that a camera sees, preferably a fixed one: a nearer one of a few places."""
    camera = min(cameras, key=lambda each: bool(each.on))
    eye = camera_pose(camera, scene)
    rays = (random.uniform(0.15, 0.85, (_TRIES, 2)) * camera.size - camera.intrinsics[2:]) / camera.intrinsics[:2]
    spots = [spot for ray in rays if (spot := _level_scenery(scene, eye, ray)) is not None]
    spots.sort(key=lambda each: float(np.linalg.norm(each - eye[:3, 3])))
    x, y, z = (spots[len(spots) // 3] if spots else eye[:3] @ (0, 0, _IN_THE_AIR, 1)).tolist()
    return x, y, z + size / 2


def board_pose(scene: SceneState, cameras: Collection[CameraGeometry], on: str) -> Floats:
    """4x4, in the frame that it is ``on``. There it faces a fixed camera. Otherwise it lies under a moving one."""
    camera = min(cameras, key=lambda each: bool(each.on) == bool(on))
    eye = camera_pose(camera, scene)
    mount = mount_pose(on, scene)
    facing = -eye[:3, 2]
    if on:
        middle = mount[:3, 3] + _BOARD_AHEAD * facing
    elif (spot := _level_scenery(scene, eye, np.zeros(2))) is not None:
        facing = np.array([0.0, 0.0, 1.0])
        middle = spot + _BOARD_LIFT * facing
    else:
        middle = eye[:3, 3] - _IN_THE_AIR * facing
    upwards = np.cross(facing, eye[:3, 0])
    upwards /= np.linalg.norm(upwards)
    pose = np.eye(4)
    pose[:3] = np.column_stack([np.cross(upwards, facing), upwards, facing, middle])
    return np.asarray(np.linalg.solve(mount, pose))


def _level_scenery(scene: SceneState, eye: Floats, slope: Floats) -> Floats | None:
    """What that ray meets first, if it is level and belongs to the world itself."""
    model = scene.arm.model
    origin = eye[:3, 3].copy()
    ray = eye[:3, :3] @ np.append(slope, 1)
    geom = np.zeros(1, np.int32)
    normal = np.zeros(3)
    depth = mujoco.mj_ray(model, scene.data, origin, ray, _SHOWN, True, -1, geom, normal)
    return origin + depth * ray if depth > 0 and normal[2] > 0.9 and model.geom_bodyid[geom[0]] == 0 else None
