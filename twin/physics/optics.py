"""Where a camera is in a scene, and where points fall in its picture."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats
from twindeck.twin.errors import InputError, listed
from twindeck.twin.physics import rotations
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.camera_geometry import CameraGeometry, Intrinsics, Size, centred_intrinsics
from twindeck.twin.spec.cell import Camera
from twindeck.twin.spec.validation import blamed_on

_NEAREST = 0.004  # m
_WIDEST = 3.0  # the tangent beyond which a distorted picture is not rendered
_TO_OPTICAL = np.diag([1.0, -1.0, -1.0])  # MuJoCo's cameras look along -z, with y up


def mount_pose(on: str, scene: SceneState | None) -> Floats:
    """4x4, in the world, which is a fixed robot's base. Only another frame needs the ``scene``."""
    pose = np.eye(4)
    if on:
        if scene is None:
            raise ValueError(f"a camera on {on} needs a scene")
        frame = scene.frame(on)
        pose[:3, :3] = frame.rotation()
        pose[:3, 3] = frame.position()
    return pose


def mounted_pose(geometry: CameraGeometry) -> Floats:
    """4x4: the optical frame, in the frame that it is on."""
    pose = np.eye(4)
    pose[:3, :3] = rotations.matrix_of(np.array(geometry.orientation, float))
    pose[:3, 3] = geometry.position
    return pose


def camera_pose(geometry: CameraGeometry, scene: SceneState | None = None) -> Floats:
    """4x4: the optical frame, in the world."""
    return mount_pose(geometry.on, scene) @ mounted_pose(geometry)


def travels(geometry: CameraGeometry, scene: SceneState) -> bool:
    """Whether it is anywhere on a robot that walks or rolls."""
    arm = scene.arm
    return arm.floating and bool(geometry.on) and bool(arm.model.body_rootid[scene.frame(geometry.on).body] == arm.base)


def projected(geometry: CameraGeometry, points: Floats, scene: SceneState | None = None) -> Floats:
    """(points, 2): the pixels of points in the world. NaN behind the camera."""
    pose = camera_pose(geometry, scene)
    local = (points - pose[:3, 3]) @ pose[:3, :3]
    x, y = (local[:, :2] / np.where(local[:, 2:] > _NEAREST, local[:, 2:], np.nan)).T
    k1, k2, p1, p2, k3, k4, k5, k6 = geometry.coefficients
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    right = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    down = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return np.asarray(np.column_stack([right, down]) * geometry.intrinsics[:2] + geometry.intrinsics[2:])


@lru_cache(8)
def undistorted(
    size: Size, intrinsics: Intrinsics, distortion: tuple[float, ...]
) -> tuple[Size, Intrinsics, NDArray[np.float32]]:
    """A pinhole picture that covers a distorted one, and where in it each pixel of the distorted one is."""
    import cv2
    from scipy.ndimage import map_coordinates

    lens = CameraGeometry("", "", (0, 0, 0), (1, 0, 0, 0), size, intrinsics, distortion)
    coarse = min(size[0], 320), min(size[1], 320)
    grid = np.meshgrid(*(np.linspace(0, side - 1, count) for side, count in zip(size, coarse, strict=True)))
    settled = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4
    rays = cv2.undistortPoints(np.dstack(grid).reshape(-1, 1, 2), lens.matrix, lens.coefficients, criteria=settled)
    rays = np.nan_to_num(rays).clip(-_WIDEST, _WIDEST).reshape(coarse[1], coarse[0], 2)
    low = rays.min(axis=(0, 1))
    extent = rays.max(axis=(0, 1)) - low
    focal = np.minimum(intrinsics[:2], 1.5 * np.array(size) / extent)
    between = np.meshgrid(*(np.linspace(0, count - 1, side) for side, count in zip(size, coarse, strict=True)))
    pixels = (rays - low) * focal + 1
    places = np.dstack([map_coordinates(pixels[..., axis], between[::-1], order=1, mode="nearest") for axis in (0, 1)])
    width, height = (np.ceil(extent * focal).astype(int) + 3).tolist()
    return (width, height), (*focal.tolist(), *(1 - low * focal).tolist()), places.astype(np.float32)


def stated_geometries(cameras: Sequence[Camera], mjcf: str) -> dict[str, CameraGeometry]:
    """Of those whose pose the cell file says."""
    found = {}
    for index, camera in enumerate(cameras):
        with blamed_on(f"cameras.{index}.{'model_camera' if camera.model_camera else 'on'}"):
            if (geometry := stated_geometry(camera, mjcf)) is not None:
                found[camera.name] = geometry
    return found


def stated_geometry(camera: Camera, mjcf: str) -> CameraGeometry | None:
    """As the cell file has it. None for a camera whose pose it does not say."""
    if camera.model_camera:
        on, position, rotation, intrinsics = _of_the_model(SceneState.of(mjcf), camera.model_camera, camera.size)
    elif camera.position is not None:
        on = camera.on or ""
        if on:
            SceneState.of(mjcf).frame(on)  # a wrong name is refused now
        position = np.array(camera.position)
        ahead = camera.look_at - position
        right = np.cross(ahead, camera.up)
        rotation = np.column_stack([each / np.linalg.norm(each) for each in (right, np.cross(ahead, right), ahead)])
        intrinsics = centred_intrinsics(camera.size, camera.field_of_view)
    else:
        return None
    return CameraGeometry(
        camera.name,
        on,
        tuple(position.tolist()),
        tuple(rotations.quaternion_of(rotation).tolist()),
        camera.size,
        camera.intrinsics or intrinsics,
        camera.distortion or (),
    )


def _of_the_model(scene: SceneState, name: str, size: Size) -> tuple[str, Floats, Floats, Intrinsics]:
    model = scene.arm.model
    data = scene.data
    names = [model.camera(index).name for index in range(model.ncam)]
    if name not in names:
        raise InputError(f"the model has no camera {name!r}; it has {listed(filter(None, names))}")
    index = names.index(name)
    body = model.cam_bodyid[index]
    target = model.cam_targetbodyid[index]
    mode = mujoco.mjtCamLight(model.cam_mode[index])
    aims = mode == mujoco.mjtCamLight.mjCAMLIGHT_TARGETBODY and model.body_weldid[target] == model.body_weldid[body]
    if not (aims or mode == mujoco.mjtCamLight.mjCAMLIGHT_FIXED):
        raise InputError(f"the model's camera {name!r} follows a body, which no mounted camera does")
    if model.cam_projection[index] != mujoco.mjtProjection.mjPROJ_PERSPECTIVE:
        raise InputError(f"the model's camera {name!r} is orthographic, which no lens is")
    while model.body_weldid[body] and not model.body(body).name:
        if model.body_jntnum[body]:
            raise InputError(f"the body that carries the model's camera {name!r} needs a name")
        body = model.body_parentid[body]
    on = model.body(body).name if model.body_weldid[body] or model.body_mocapid[body] >= 0 else ""
    mujoco.mj_kinematics(model, data)
    mujoco.mj_camlight(model, data)
    mount = mount_pose(on, scene)
    position = (data.cam_xpos[index] - mount[:3, 3]) @ mount[:3, :3]
    rotation = mount[:3, :3].T @ data.cam_xmat[index].reshape(3, 3) @ _TO_OPTICAL
    return on, position, rotation, _intrinsics(model, index, size)


def _intrinsics(model: Any, index: int, size: Size) -> Intrinsics:
    if not model.cam_sensorsize[index].all():
        return centred_intrinsics(size, float(model.cam_fovy[index]))
    fx, fy, right, up = (model.cam_intrinsic[index] * np.tile(size / model.cam_sensorsize[index], 2)).tolist()
    return fx, fy, (size[0] - 1) / 2 - right, (size[1] - 1) / 2 - up
