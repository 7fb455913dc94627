"""Proves that this computer's OpenGL can draw the 3D view."""

import numpy as np
from PySide6.QtCore import QSize

from twindeck.console.viewport.camera import OrbitCamera
from twindeck.console.viewport.renderer import NoOpenGL, ViewRenderer
from twindeck.console.viewport.scene import Scene
from twindeck.twin.errors import InputError
from twindeck.twin.physics.model import Model


def draw_a_robot() -> str:
    """Returns what drew it."""
    model = Model.load("ur5e")
    nothing = np.zeros((0, 7))
    try:
        scene = Scene(model.arm, model.cell)
        renderer = ViewRenderer()
        renderer.load(scene.shapes, scene.moving, scene.bodies, nothing, nothing)
        camera = OrbitCamera.framing(scene.extent(model.arm.rest), "Overview")
        bodies = scene.tinted(model.arm.rest, np.zeros(4))
        picture = renderer.draw(QSize(160, 120), camera, bodies, [])
    except (NoOpenGL, RuntimeError) as error:
        raise InputError(str(error)) from error
    renderer.close()
    if len(np.unique(np.array(picture.constBits()))) < 20:
        raise InputError(f"{renderer.name} draws nothing: update its driver, or set LIBGL_ALWAYS_SOFTWARE=1")
    return f"{renderer.name} draws a robot, in software" if renderer.software else f"{renderer.name} draws a robot"
