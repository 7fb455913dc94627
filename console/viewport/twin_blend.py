"""The twin as a camera should see it. The window's own 3D code draws it, with that camera's calibrated geometry."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QImage

from twindeck.console.viewport.renderer import ViewRenderer
from twindeck.console.viewport.scene import Scene
from twindeck.twin.arrays import Floats, interpolated
from twindeck.twin.history.base_columns import BASE_FIX, located_state
from twindeck.twin.history.store import Store
from twindeck.twin.physics.base import advanced
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.optics import camera_pose, projected, undistorted
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.spec.camera_geometry import CameraGeometry, Intrinsics

_WIDEST = 800  # pixels
_NEAR = 0.01  # m
_FAR = 30.0
_AROUND_SECONDS = 0.1
_FROM_OPTICAL = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Pinhole:
    pose: Floats
    intrinsics: Intrinsics

    def view(self) -> Floats:
        return np.asarray(_FROM_OPTICAL @ np.linalg.inv(self.pose))

    def projection(self, width: int, height: int) -> Floats:
        """Upside down, as the renderer wants it."""
        fx, fy, cx, cy = self.intrinsics
        return np.array(
            [
                [2 * fx / width, 0, 1 - (2 * cx + 1) / width, 0],
                [0, -2 * fy / height, 1 - (2 * cy + 1) / height, 0],
                [0, 0, (_FAR + _NEAR) / (_NEAR - _FAR), 2 * _FAR * _NEAR / (_NEAR - _FAR)],
                [0, 0, -1, 0],
            ]
        )


class TwinBlend:
    """The joints are as they were measured when the picture was taken, so what differs is the camera or the model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.cameras = model.cameras
        self._state = SceneState.of(model.arm.mjcf)
        self._drawing: tuple[Scene, ViewRenderer] | None = None
        self._drawn: dict[str, tuple[tuple[bytes, QSize], QImage]] = {}

    def picture(self, store: Store, camera: str, taken: float, size: QSize) -> QImage:
        """It is null where the joints or the base of that moment are not known. Raises ``NoOpenGL``."""
        geometry = self.cameras[camera]
        time = taken + geometry.time_offset
        joints = self._joints(store, time)
        base = self._base(store, time)
        if joints is None or (self.model.arm.floating and base is None) or size.isEmpty():
            return QImage()
        if size.width() > _WIDEST:
            size = size * (_WIDEST / size.width())
        key = np.append(joints, time).tobytes(), size
        if camera not in self._drawn or self._drawn[camera][0] != key:
            lens = geometry.resized((size.width(), size.height()))
            self._drawn[camera] = key, self._draw(lens, joints, base, store, time)
        return self._drawn[camera][1]

    def skeleton(self, store: Store, camera: str, taken: float) -> list[Floats]:
        """The twin's joints and tool in each group, as shares of the picture. A camera on the robot has none."""
        geometry = self.cameras[camera]
        arm = self.model.arm
        time = taken + geometry.time_offset
        base = self._base(store, time)
        if geometry.on or (arm.floating and base is None):
            return []
        twin, measured = (
            store.values([f"{each}.{name}" for each in arm.joints], time) for name in ("twin", "position")
        )
        joints = np.nan_to_num(np.where(np.isnan(twin), measured, twin))
        state = self._state
        state.place(joints, 0 * joints, {}, {}, base)
        lines = []
        for group in (each for each in state.arm.groups if not each.rolls):
            tool = state.data.xpos[group.body] if group.site is None else state.data.site_xpos[group.site]
            points = np.vstack([state.data.xanchor[state.arm.ids[list(group.joints)]], tool])
            lines.append((projected(geometry, points) + 0.5) / geometry.size)
        return [each for each in lines if np.isfinite(each).all()]

    def close(self) -> None:
        if self._drawing is not None:
            self._drawing[1].close()
        self._drawing = None

    def _joints(self, store: Store, time: float) -> Floats | None:
        arm = self.model.arm
        columns = [f"{each}.position" for each in arm.joints]
        if not len(store.frames):
            return None
        times, values = store.frames.between(columns, time - _AROUND_SECONDS, time + _AROUND_SECONDS)
        if not len(times):
            return None
        joints = interpolated(np.array(time), times, values.T)
        return np.where(np.isnan(joints), arm.rest, joints)

    def _base(self, store: Store, time: float) -> Floats | None:
        """None unless it moves, and is known to have been somewhere in the cell."""
        if not self.model.arm.floating or not len(store.frames):
            return None
        times, values = store.frames.between(BASE_FIX, time - _AROUND_SECONDS, time + _AROUND_SECONDS)
        if not len(times):
            return None
        nearest = np.abs(times - time).argmin()
        state = located_state(values[:, nearest].astype(float))
        return None if state is None else advanced(state, time - times[nearest])

    def _draw(self, geometry: CameraGeometry, joints: Floats, base: Floats | None, store: Store, time: float) -> QImage:
        if self._drawing is None:
            self._drawing = scene, renderer = Scene(self.model.arm, self.model.cell), ViewRenderer()
            renderer.load(scene.shapes, [], scene.bodies, np.zeros((0, 7)), np.zeros((0, 7)))
        scene, renderer = self._drawing
        self._state.place(joints, 0 * joints, {}, {}, base)
        pose = camera_pose(geometry, self._state)
        bodies = scene.at_moment(store, joints, base, time)
        if not any(geometry.distortion):
            return renderer.draw(QSize(*geometry.size), Pinhole(pose, geometry.intrinsics), bodies, [])
        import cv2

        (width, height), intrinsics, places = undistorted(geometry.size, geometry.intrinsics, geometry.distortion)
        straight = renderer.draw(QSize(width, height), Pinhole(pose, intrinsics), bodies, [])
        pixels = np.frombuffer(straight.constBits(), np.uint8).reshape(height, width, 4)
        bent = cv2.remap(pixels, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return QImage(bent.data, *geometry.size, straight.format()).copy()
