"""A camera's picture of a scene, for the plant, the twin, the gate and training.

Light is ambient and diffuse: there are no shadows, highlights or reflections. It needs no display, and takes a GPU
where there is one.
"""

import colorsys
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.errors import InputError
from twindeck.twin.physics.lights import Lights, light_poses
from twindeck.twin.physics.look import Look
from twindeck.twin.physics.optics import mount_pose, mounted_pose, undistorted
from twindeck.twin.physics.paint import chessboard, paint_table, pattern
from twindeck.twin.physics.picture_effects import as_sensed, resized
from twindeck.twin.physics.rasteriser import Drawing, Rasteriser, TriangleRuns
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.surfaces import BOARD, NEW_OBJECT, SKY, TOLERANCES, Surfaces, bring_planes_near
from twindeck.twin.physics.textures import Pixels, texture_pixels
from twindeck.twin.spec.camera_geometry import CameraGeometry, Size

LARGEST_SIDE = 4096
_AS_MODELLED = Look()
_STRAY = 0.3  # pixels, by which a coarser shape may be off
_BACKGROUND = np.array([0.15, 0.16, 0.17])
_NOTHING = np.array([np.inf, -1, 0, 0])
_GOLDEN = 0.618034


@dataclass(frozen=True)
class ScenePose:
    """A copy of all that a camera's picture depends on. It takes microseconds, and may be rendered later."""

    positions: Floats
    rotations: Floats
    sizes: Floats
    light_positions: Floats
    light_directions: Floats
    mount: Floats

    @classmethod
    def of(cls, scene: SceneState, geometry: CameraGeometry) -> "ScenePose":
        model = scene.arm.model
        data = scene.data
        mount = mount_pose(geometry.on, scene)
        positions = data.geom_xpos.copy()
        if scene.arm.floating:
            bring_planes_near(model, positions, data.geom_xmat, mount[:3, 3])
        return cls(positions, data.geom_xmat.copy(), model.geom_size[:, 0].copy(), *light_poses(scene), mount)


class Renderer:
    """Any thread may use it. OpenGL runs on a thread of its own, where it meets no other context."""

    def __init__(self, mjcf: str) -> None:
        arm = SceneState.of(mjcf).arm
        self._surfaces = surfaces = Surfaces.of(arm.model)
        self._lights = Lights(arm.model)
        self._sizes = arm.model.geom_size[surfaces.geoms, 0].copy()
        self._paint = lru_cache(8)(partial(paint_table, arm, surfaces))
        used = sorted(set(surfaces.texture.tolist()) - {-1})
        places = [used.index(each) if each >= 0 else -1 for each in surfaces.texture.tolist()]
        self._kinds = list(zip((surfaces.colour[:, 3] < 1).tolist(), places, surfaces.faceted.tolist(), strict=True))
        textures = [texture_pixels(arm.model, index) if index < arm.model.ntex else chessboard() for index in used]
        self._thread = ThreadPoolExecutor(1, "renderer")
        self._rasteriser = self._thread.submit(
            Rasteriser, surfaces.vertices, surfaces.faces, textures, pattern()
        ).result()
        weakref.finalize(self, self._thread.submit, self._rasteriser.gl.release).atexit = False

    @staticmethod
    @lru_cache(4)
    def of(mjcf: str) -> "Renderer":
        return Renderer(mjcf)

    @property
    def device(self) -> str:
        return self._thread.submit(lambda: self._rasteriser.gl.device).result()

    def picture(
        self,
        scene: SceneState | ScenePose,
        geometry: CameraGeometry,
        look: Look = _AS_MODELLED,
        size: Size | None = None,
        random: np.random.Generator | None = None,
        *,
        samples: int = 2,
    ) -> Pixels:
        """(height, width, 3). Each pixel is the mean of ``samples`` squared. There is noise only with ``random``."""
        import cv2

        width, height = size = size or geometry.size
        samples = max(min(samples, LARGEST_SIDE // max(*size, 1)), 1)
        fine = self._draw(scene, geometry, look, (width * samples, height * samples), samples, layers=False)
        return as_sensed(np.asarray(cv2.cvtColor(resized(fine, size), cv2.COLOR_RGBA2RGB)), geometry, look, random)

    def layers(
        self, scene: SceneState | ScenePose, geometry: CameraGeometry, size: Size | None = None
    ) -> tuple[NDArray[np.float32], Indices]:
        """Each pixel's depth along z (m), and its body in ``SceneState.of``'s model. Infinity and -1 for nothing."""
        layers = self._draw(scene, geometry, _AS_MODELLED, size or geometry.size, 1, layers=True)
        return layers[..., 0].copy(), layers[..., 1].astype(np.intp)

    def _draw(
        self,
        scene: SceneState | ScenePose,
        geometry: CameraGeometry,
        look: Look,
        size: Size,
        samples: int,
        *,
        layers: bool,
    ) -> NDArray[Any]:
        import cv2

        if not 1 <= min(size) <= max(size) <= LARGEST_SIDE:
            raise InputError(f"a rendered picture has from 1 to {LARGEST_SIDE} pixels a side")
        pose = scene if isinstance(scene, ScenePose) else ScenePose.of(scene, geometry)
        eye = pose.mount @ mounted_pose(look.placed(geometry))
        intrinsics = geometry.resized(size).intrinsics
        places = None
        if any(geometry.distortion):
            size, intrinsics, places = undistorted(size, intrinsics, geometry.distortion)
        fx, fy, cx, cy = intrinsics
        lens = np.array([2 * fx, 2 * fy, 2 * cx + 1 - size[0], 2 * cy + 1 - size[1]]) / (size * 2)
        table, scales = self._table(pose, eye, look, with_sky=not layers)
        drawing = Drawing(
            size,
            lens,
            table,
            self._lights.seen_from(eye, pose.light_positions, pose.light_directions, look),
            self._lights.distant,
            _NOTHING if layers else np.append(_BACKGROUND * look.light_gains, 1),
            self._batches(table[:, :3, 3], scales, lens, _STRAY * samples / max(fx, fy)),
            bool(look.textures),
            layers,
        )
        drawn = self._thread.submit(self._rasteriser.draw, drawing).result()
        if places is None:
            return drawn
        return np.asarray(cv2.remap(drawn, places, None, cv2.INTER_NEAREST if layers else cv2.INTER_LINEAR))

    def _table(self, pose: ScenePose, eye: Floats, look: Look, *, with_sky: bool) -> tuple[NDArray[np.float32], Floats]:
        """With each row's scale, which is zero for what is not there."""
        surfaces = self._surfaces
        geoms = surfaces.geoms
        table = self._paint(look.textures).copy()
        poses = np.zeros((len(table), 3, 4))
        poses[:NEW_OBJECT, :, :3] = pose.rotations[geoms].reshape(-1, 3, 3)
        poses[:NEW_OBJECT, :, 3] = pose.positions[geoms]
        poses[NEW_OBJECT:, :, :3] = np.eye(3)
        poses[SKY, :, 3] = eye[:3, 3]
        scales = np.ones(len(table))
        np.divide(pose.sizes[geoms], self._sizes, out=scales[:NEW_OBJECT], where=self._sizes > 0)
        scales[NEW_OBJECT:] = 0, 0, with_sky and surfaces.texture[SKY] >= 0
        if (new := look.new_object) is not None and new.position is not None:
            scales[NEW_OBJECT] = new.size
            poses[NEW_OBJECT, :, 3] = new.position
            table[NEW_OBJECT, 3, :3] = colorsys.hsv_to_rgb(new.seed * _GOLDEN % 1, 0.7, 0.8)
        if (board := look.chessboard) is not None and board.pose:
            scales[BOARD] = board.square
            poses[BOARD] = np.reshape(board.pose, (3, 4))
        poses[:, :, 3] -= eye[:3, 3]
        table[:, :3] = eye[:3, :3].T @ poses
        table[:, :3, :3] *= scales[:, None, None]
        return table, scales

    def _batches(self, centres: NDArray[np.float32], scales: Floats, lens: Floats, stray: float) -> list[TriangleRuns]:
        """Of what may be in view, each as coarse as its distance allows. ``stray`` is an angle."""
        surfaces = self._surfaces
        radius = surfaces.radius * scales
        slopes = (1 + np.abs(lens[2:])) / lens[:2]
        outside = (np.abs(centres[:, :2]) - slopes * centres[:, 2:]) / np.hypot(1, slopes)
        shown = (outside.max(axis=1) < radius) & (scales > 0)
        levels = np.searchsorted(TOLERANCES[1:], stray * (centres[:, 2] - radius))
        rows = np.flatnonzero(shown)
        rows = rows[np.argsort(centres[rows, 2], kind="stable")]
        members: dict[tuple[bool, int, bool], list[int]] = {}
        for row in rows.tolist():
            members.setdefault(self._kinds[row], []).append(row)
        every = np.arange(len(levels))
        first = surfaces.first[every, levels]
        count = surfaces.count[every, levels]
        batches = []
        # What is near goes first, which spares shading what it hides. What shows through goes last, from the back.
        for (clear, texture, faceted), own in sorted(members.items()):
            order = np.array(own[::-1] if clear else own)
            batches.append(TriangleRuns(texture, clear, faceted, first[order], count[order]))
        return batches
