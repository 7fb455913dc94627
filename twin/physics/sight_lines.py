"""What rays from a camera meet in the model. It needs no OpenGL, and gives the same on every computer."""

import copy
from collections.abc import Mapping

import cv2
import mujoco
import numpy as np

from twindeck.twin.arrays import Floats, Indices, Mask
from twindeck.twin.physics.geometry import visible_geoms
from twindeck.twin.physics.optics import camera_pose, travels
from twindeck.twin.physics.scene_state import SceneState, bodies_of
from twindeck.twin.spec.camera_geometry import CameraGeometry, Size

_SCENERY, _ROBOT, _OBJECTS, _UNSEEN = range(4)
_FURTHEST = 4.0  # m, and the depth of whatever the model lacks above the base's plane


def pixel_grid(size: Size, step: int) -> Floats:
    """(rows, columns, 2): the middles of squares of ``step`` pixels."""
    return np.dstack(np.meshgrid(*(np.arange(0, side, step) + (step - 1) / 2 for side in size)))


def rays_through(lens: CameraGeometry, pixels: Floats) -> Floats:
    flat = cv2.undistortPoints(pixels.reshape(-1, 1, 2).astype(float), lens.matrix, lens.coefficients).reshape(-1, 2)
    return np.column_stack([flat, np.ones(len(flat))])


def _lengths(rays: Floats) -> Floats:
    return np.asarray(np.sqrt(np.square(rays).dot(np.ones(3))))


class SightLines:
    """``rays`` are (n, 3) in the optical frame, with z at 1. A pose is that frame's in the world, as 4x4."""

    def __init__(self, mjcf: str, geometry: CameraGeometry) -> None:
        self._geometry = geometry
        self._scene = SceneState.of(mjcf)
        arm = self._scene.arm
        self._model = model = copy.copy(arm.model)
        shown = np.isin(np.arange(model.ngeom), visible_geoms(model)) | (model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE)
        moves = (model.body_weldid > 0) | (model.body_mocapid[model.body_rootid] >= 0)
        still = ~moves[model.geom_bodyid]
        of_robot = bodies_of(arm, "robot")[model.geom_bodyid]
        model.geom_group[:] = np.select([shown & still, shown & of_robot, shown], [_SCENERY, _ROBOT, _OBJECTS], _UNSEEN)
        self.travels = travels(geometry, self._scene)
        # A moving base is less sure of its place than a joint is, so all of such a robot gets the objects' margin.
        uncertain = [_OBJECTS, _ROBOT] if arm.floating and not self.travels else [_OBJECTS]
        self._others = np.flatnonzero(np.isin(model.geom_group, uncertain))
        self.rides = bool(geometry.on) and bool(moves[self._scene.frame(geometry.on).body])
        """Whether the camera is on something that moves."""

    def place(self, joints: Floats, objects: Mapping[str, Floats], base: Floats | None) -> Floats:
        """Returns the camera's pose."""
        self._scene.place(joints, 0 * joints, {name: pose.tolist() for name, pose in objects.items()}, {}, base)
        return camera_pose(self._geometry, self._scene)

    def on_robot(self, pose: Floats, rays: Floats) -> Mask:
        return self._cast(pose, rays, [_ROBOT])[1] >= 0

    def near_objects(self, pose: Floats, rays: Floats, margin: float) -> Mask:
        """Whether each passes within ``margin`` (m) of anything else that can move."""
        centres = (self._scene.data.geom_xpos[self._others] - pose[:3, 3]) @ pose[:3, :3]
        along = np.maximum(centres @ rays.T / _lengths(rays), 0)
        reach = self._model.geom_rbound[self._others] + margin
        return np.asarray((along**2 > (np.square(centres).sum(axis=1) - reach**2)[:, None]).any(axis=0))

    def depths(self, pose: Floats, rays: Floats) -> Floats:
        """Of the scenery behind all that moves, along z. Where the model has none, that is the base's plane."""
        found, _ = self._cast(pose, rays, [_SCENERY])
        falling = np.maximum(-rays @ pose[2, :3], 1e-9)
        to_plane = pose[2, 3] / falling if pose[2, 3] > 0 else _FURTHEST
        return np.asarray(np.minimum(np.where(found > 0, found, to_plane), _FURTHEST))

    def shapes(self, pose: Floats, rays: Floats, *, only_scenery: bool) -> Indices:
        """The geom that each meets first, or -1."""
        return self._cast(pose, rays, [_SCENERY] if only_scenery else [_SCENERY, _ROBOT, _OBJECTS])[1]

    def _cast(self, pose: Floats, rays: Floats, wanted: list[int]) -> tuple[Floats, Indices]:
        count = len(rays)
        lengths = _lengths(rays)
        directions = (pose[:3, :3] @ rays.T / lengths).T.ravel()
        groups = np.zeros(mujoco.mjNGROUP, np.uint8)
        groups[wanted] = 1
        geoms = np.empty(count, np.int32)
        found = np.empty(count)
        data = self._scene.data
        origin = pose[:3, 3].copy()
        mujoco.mj_multiRay(self._model, data, origin, directions, groups, True, -1, geoms, found, None, count, 1e3)
        return found / lengths, geoms.astype(np.intp)
