"""Rendered cameras: their cost beside MuJoCo's renderer, and what they take from the control loop's thread."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from typing import Any

import mujoco
import numpy as np

from twindeck.console.bench.figure import Figure
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.opengl import OpenGl
from twindeck.twin.physics.optics import camera_pose
from twindeck.twin.physics.renderer import Renderer
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import CameraGeometry, Size
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import World

_SIZES = ((96, 72), (320, 240))
_SAMPLES = 2
_FIXED_FUNCTIONS = 210  # the version of OpenGL that MuJoCo draws with
_EFFECTS = [getattr(mujoco.mjtRndFlag, f"mjRND_{name}") for name in ("SHADOW", "REFLECTION", "HAZE")]


class MujocoRenderer:
    """MuJoCo's own, as fast as it can be made: no effects, highlights or multisampling, and coarse round shapes."""

    def __init__(self, scene: SceneState, camera: CameraGeometry, size: Size) -> None:
        self.gl = OpenGl(_FIXED_FUNCTIONS)
        self._state = scene
        self._size = size
        model = scene.arm.model
        model.vis.global_.offwidth, model.vis.global_.offheight = size
        model.vis.quality.offsamples = 0
        model.vis.quality.shadowsize = 0
        model.vis.quality.numslices = 12
        model.vis.quality.numstacks = 6
        model.vis.quality.numquads = 1
        model.mat_specular[:] = 0
        model.vis.headlight.specular = 0
        model.light_specular[:] = 0
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, 2 * model.ngeom + 100)
        for flag in _EFFECTS:
            self._scene.flags[flag] = False
        self._options = mujoco.MjvOption()
        self._options.sitegroup[:] = 0
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_USER
        eye = camera_pose(camera, scene)
        for view in self._scene.camera:
            view.pos, view.forward, view.up = eye[:3, 3], eye[:3, 2], -eye[:3, 1]
            view.frustum_near = 0.01
            view.frustum_far = 200
            view.frustum_top = view.frustum_near * camera.size[1] / 2 / camera.intrinsics[1]
            view.frustum_bottom = -view.frustum_top

    def picture(self) -> Pixels:
        state = self._state
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(state.arm.model, state.data, self._options, None, self._camera, everything, self._scene)
        area = mujoco.MjrRect(0, 0, *self._size)
        pixels = np.empty((self._size[1], self._size[0], 3), np.uint8)
        mujoco.mjr_render(area, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, area, self._context)
        return pixels[::-1]

    def close(self) -> None:
        self._context.free()
        self.gl.release()


def _milliseconds(work: Callable[[], Any], repeats: int, clock: Callable[[], float] = time.process_time) -> float:
    work()
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return 1000 * median(times)


def _mujoco_milliseconds(scene: SceneState, camera: CameraGeometry, size: Size, repeats: int) -> float:
    renderer = MujocoRenderer(scene, camera, size)
    try:
        return _milliseconds(renderer.picture, repeats)
    finally:
        renderer.close()


def run(repeats: int = 50) -> Iterator[Figure]:
    for cell in ("push", "pick"):
        model = Model.load(cell)
        world = World(model.stock.mjcf, model.cell, Conditions(), 0)
        scene = world.simulation.scene
        camera = model.cameras["front"]
        renderer = Renderer.of(model.stock.mjcf)
        for width, height in _SIZES:
            ours = _milliseconds(partial(renderer.picture, scene, camera, size=(width, height)), repeats)
            with ThreadPoolExecutor(1) as thread:
                fine = _SAMPLES * width, _SAMPLES * height
                theirs = thread.submit(_mujoco_milliseconds, scene, camera, fine, repeats).result()
            note = f"{ours:.2f} and {theirs:.2f} ms of CPU on {renderer.device}"
            yield Figure(
                f"MuJoCo's time over ours, {cell} at {width}x{height}", theirs / ours, "x", at_least=1, note=note
            )
        exposure = _milliseconds(partial(world.expose, "front"), repeats, time.perf_counter)
        yield Figure(f"Share of one tick that an exposure takes, {cell}", exposure / 10 / world.period, "%", at_most=10)
