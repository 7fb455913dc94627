"""One 3D frame of a meshed robot and its ghost, beside MuJoCo's own renderer with its effects off."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import mujoco
import numpy as np
from PySide6.QtCore import QSize

from twindeck.console import app
from twindeck.console.bench.figure import Figure
from twindeck.console.viewport.camera import OrbitCamera
from twindeck.console.viewport.renderer import ViewRenderer
from twindeck.console.viewport.scene import Scene
from twindeck.twin.arrays import Floats, Mask
from twindeck.twin.physics.model import Model

_WIDTH = 960
_HEIGHT = 720
_FRAMES = 40
_GHOST_OFFSET = 0.15


def run(data: Path) -> Iterator[Figure]:
    app.application()
    path = data / "models" / "so101" / "so101_new_calib.xml"
    model = Model.load(path)
    scene = Scene(model.arm, model.cell)
    renderer = ViewRenderer()
    rest = model.arm.rest
    camera = OrbitCamera.framing(scene.extent(rest), "Overview")
    renderer.load(scene.shapes, scene.moving, scene.bodies, np.zeros((0, 7)), np.zeros((0, 7)))

    def draw() -> Floats:
        ghost = scene.tinted(rest + _GHOST_OFFSET, np.ones(4))
        picture = renderer.draw(QSize(_WIDTH, _HEIGHT), camera, scene.tinted(rest, np.zeros(4)), [ghost])
        return np.array(picture.constBits()).reshape(_HEIGHT, _WIDTH, 4)[..., :3]

    ours, outline = _timed(draw)
    renderer.close()
    # MuJoCo's renderer cannot share a process with Qt.
    os.environ["MUJOCO_GL"] = "glfw"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
        theirs, reference = other.submit(_with_mujoco, path, camera.view(), camera.projection(_WIDTH, _HEIGHT)).result()
    note = f"{1000 * ours:.1f} ms against {1000 * theirs:.0f}"
    yield Figure("CPU time of a 3D frame, as a share of MuJoCo's", ours / theirs, at_most=0.2, note=note)
    yield Figure("  overlap of the two outlines", 100 * (outline & reference).sum() / (outline | reference).sum(), "%")


def _with_mujoco(path: Path, view: Floats, projection: Floats) -> tuple[float, Mask]:
    model = mujoco.MjModel.from_xml_path(str(path))
    turn = np.linalg.inv(view)
    model.vis.global_.offwidth = _WIDTH
    model.vis.global_.offheight = _HEIGHT
    model.vis.quality.offsamples = 0
    model.vis.global_.fovy = 2 * np.degrees(np.arctan(1 / abs(projection[1, 1])))
    solid = mujoco.MjData(model)
    ghost = mujoco.MjData(model)
    camera = mujoco.MjvCamera()
    x, y, z = -turn[:3, 2]
    camera.lookat = turn[:3, 3] + (x, y, z)
    camera.distance = 1.0
    camera.azimuth, camera.elevation = np.degrees([np.arctan2(y, x), np.arcsin(z)])
    ghost.qpos += _GHOST_OFFSET
    options = mujoco.MjvOption()
    options.flags[mujoco.mjtVisFlag.mjVIS_TRANSPARENT] = True
    options.sitegroup = 0
    with mujoco.ViewRenderer(model, _HEIGHT, _WIDTH) as renderer:

        def draw() -> Floats:
            for each in (solid, ghost):
                mujoco.mj_kinematics(model, each)
            renderer.update_scene(solid, camera)
            mujoco.mjv_addGeoms(
                model, ghost, options, mujoco.MjvPerturb(), mujoco.mjtCatBit.mjCAT_DYNAMIC, renderer.scene
            )
            for effect in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE", "FOG"):
                renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = False
            return np.asarray(renderer.render())

        return _timed(draw)


def _timed(draw: Callable[[], Floats]) -> tuple[float, Mask]:
    """CPU seconds a frame, and where the picture is not background."""
    picture = draw()
    began = time.process_time()
    for _ in range(_FRAMES):
        draw()
    return (time.process_time() - began) / _FRAMES, (picture != picture[0, 0]).any(axis=2)
