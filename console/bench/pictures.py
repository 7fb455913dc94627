"""Rendered cameras: their cost beside MuJoCo's renderer, and what they take from the control loop's thread."""

import itertools
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import mujoco
import numpy as np
import tomli_w

from twindeck.console.bench.figure import Figure
from twindeck.twin.cameras.simulated_camera import SimulatedCameras
from twindeck.twin.physics.model import Model
from twindeck.twin.physics.opengl import OpenGl
from twindeck.twin.physics.optics import camera_pose
from twindeck.twin.physics.picture_effects import resized
from twindeck.twin.physics.renderer import Renderer
from twindeck.twin.physics.scene_state import SceneState
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import CameraGeometry, Size
from twindeck.twin.storage import home
from twindeck.twin.world.conditions import Conditions
from twindeck.twin.world.world import World

_SIZES = ((96, 72), (320, 240))
_SAMPLES = 2
_REPEATS = 50
_TICKS = 2000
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


def _milliseconds(work: Callable[[], Any]) -> float:
    work()
    times = []
    for _ in range(_REPEATS):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return 1000 * median(times)


def _mujoco_milliseconds(scene: SceneState, camera: CameraGeometry, size: Size) -> float:
    """With as many samples for a pixel as ours takes."""
    with closing(MujocoRenderer(scene, camera, (_SAMPLES * size[0], _SAMPLES * size[1]))) as renderer:
        return _milliseconds(lambda: resized(renderer.picture()[::-1], size))


def _meshed(data: Path) -> Model:
    """A Kinova Gen3 with its maker's meshes."""
    cell = home() / "gen3.toml"
    camera = {"name": "front", "kind": "simulated", "position": [1.4, 0.6, 0.9], "look_at": [0, 0, 0.55]}
    robot = {"model": str((data / "models" / "gen3" / "scene.xml").absolute())}
    cell.write_text(tomli_w.dumps({"format": 2, "name": "Gen3", "robot": robot, "cameras": [camera]}), encoding="utf-8")
    return Model.load(cell)


def _tick_lateness(world: World, cameras: SimulatedCameras | None) -> float:
    """The 99th percentile (ms) of a paced loop like the agent's, while another thread takes the pictures."""
    done = threading.Event()
    if cameras is not None:
        pictures = itertools.takewhile(lambda _: not done.is_set(), cameras.stream("front"))
        threading.Thread(target=deque, args=(pictures, 0), daemon=True).start()
    late = []
    due = time.monotonic()
    for _ in range(_TICKS):
        time.sleep(max(due - time.monotonic(), 0))
        late.append(time.monotonic() - due)
        world.read()
        world.write(world.home)
        if cameras is not None:
            cameras.expose()
        due = max(due + world.period, time.monotonic())
    done.set()
    return 1000 * float(np.percentile(late, 99))


def run(data: Path) -> Iterator[Figure]:
    ratios = []
    for model in (Model.load("push"), Model.load("pick"), _meshed(data)):
        scene = World(model.stock.mjcf, model.cell, Conditions(), 0).simulation.scene
        camera = model.cameras["front"]
        renderer = Renderer.of(model.stock.mjcf)
        for size in _SIZES:
            ours = _milliseconds(partial(renderer.picture, scene, camera, size=size))
            with ThreadPoolExecutor(1) as thread:
                theirs = thread.submit(_mujoco_milliseconds, scene, camera, size).result()
            ratios.append(theirs / ours)
            name = f"MuJoCo's time over ours, {model.cell.name} at {size[0]}x{size[1]}"
            yield Figure(name, ratios[-1], "x", note=f"{theirs:.2f} and {ours:.2f} ms of CPU")
    yield Figure("The geometric mean of those", geometric_mean(ratios), "x", at_least=1, note=renderer.device)
    push = Model.load("push")
    world = World(push.stock.mjcf, push.cell, Conditions(), 0)
    cameras = SimulatedCameras(world)
    dict(cameras.pictures)
    sys.setswitchinterval(0.0005)  # as the agent has it
    alone = _tick_lateness(world, None)
    beside = _tick_lateness(world, cameras)
    note = f"p99 of {beside:.2f} ms with it and {alone:.2f} without"
    added = 100 * (beside - alone) / (1000 * world.period)
    yield Figure("Share of a tick that a camera adds to its lateness", added, "%", at_most=25, note=note)
