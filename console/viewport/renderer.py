"""Draws the model with vispy into a picture, in a few calls.

The picture is made off screen and shown by a plain widget. An OpenGL widget would make every repaint anywhere in the
window pay for composition, which software OpenGL cannot afford.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QImage, QOffscreenSurface, QOpenGLContext
from PySide6.QtOpenGL import QOpenGLFramebufferObject, QOpenGLFramebufferObjectFormat
from vispy import gloo

from twindeck.comms.phrases import phrase
from twindeck.console import theme
from twindeck.console.viewport.floor_and_zones import rgba
from twindeck.resources import ROOT
from twindeck.twin.arrays import Floats
from twindeck.twin.physics.geometry import Shape

_GHOST_PULL = 0.002


class NoOpenGL(Exception):
    pass


class Viewpoint(Protocol):
    def view(self) -> Floats: ...

    def projection(self, width: int, height: int) -> Floats: ...


class ViewRenderer:
    def __init__(self) -> None:
        self._context = QOpenGLContext()
        self._surface = QOffscreenSurface()
        self._surface.create()
        if not (self._context.create() and self._context.makeCurrent(self._surface)):
            raise NoOpenGL(phrase("the 3D view needs OpenGL 2.1, which this display does not offer"))
        self._canvas = gloo.context.FakeCanvas()
        self._canvas.flush()
        self.name = str(gloo.gl.glGetParameter(gloo.gl.GL_RENDERER))
        name = self.name.lower()
        self.software = any(word in name for word in ("llvmpipe", "softpipe", "swiftshader", "software", "gdi generic"))
        self._target: QOpenGLFramebufferObject | None = None

    def load(self, solid: Sequence[Shape], ghost: Sequence[Shape], bodies: int, lines: Floats, faces: Floats) -> None:
        """``lines`` and ``faces`` are rows of position and colour."""
        self._activate()
        self._solid = _BodyPass(solid, bodies, ghost=False)
        self._ghost = _BodyPass(ghost, bodies, ghost=True)
        self._lines = _plain_program(lines)
        self._faces = _plain_program(faces)

    def replace_lines(self, lines: Floats) -> None:
        self._lines = _plain_program(lines, self._lines)

    def draw(self, size: QSize, camera: Viewpoint, bodies: Floats, ghosts: Sequence[Floats]) -> QImage:
        """``bodies`` and each ghost are (bodies, 4, 4): the three rows of each pose, then a tint and its strength."""
        self._activate()
        if self._target is None or self._target.size() != size:
            settings = QOpenGLFramebufferObjectFormat()
            settings.setAttachment(QOpenGLFramebufferObject.Attachment.CombinedDepthStencil)
            settings.setSamples(0 if self.software else 4)
            self._target = QOpenGLFramebufferObject(size, settings)
        self._target.bind()
        matrices = {"u_view": camera.view().T, "u_projection": camera.projection(size.width(), size.height()).T}
        gloo.set_viewport(0, 0, size.width(), size.height())
        gloo.set_state(depth_test=True, depth_mask=True, blend=False, cull_face=True, front_face="cw")
        gloo.clear(color=rgba(theme.SCENE.background), depth=True)
        self._solid.draw(bodies, matrices)
        gloo.set_state(depth_mask=False, blend=True, blend_func=("src_alpha", "one_minus_src_alpha", "zero", "one"))
        for program, mode in ((self._lines, "lines"), (self._faces, "triangles")):
            if program is not None:
                _draw(program, mode, None, matrices)
        for ghost in ghosts:
            self._ghost.draw(ghost, matrices)
        self._canvas.flush()
        picture = self._target.toImage(False)
        picture.reinterpretAsFormat(
            QImage.Format.Format_RGB32
            if picture.format().name.startswith("Format_ARGB")
            else QImage.Format.Format_RGBX8888
        )
        return picture

    def close(self) -> None:
        self._activate()
        self._target = None
        self._context.doneCurrent()

    def _activate(self) -> None:
        self._context.makeCurrent(self._surface)
        gloo.context.set_current_canvas(self._canvas)
        self._canvas.flush()  # which unbinds the framebuffer if another view was drawn last


class _BodyPass:
    def __init__(self, shapes: Sequence[Shape], bodies: int, *, ghost: bool) -> None:
        self._program = None
        if not shapes:
            return
        counts = [len(shape.vertices) for shape in shapes]
        self._program = program = _program("body")
        for name, values in (
            ("a_position", np.concatenate([shape.vertices for shape in shapes])),
            ("a_normal", np.concatenate([shape.normals for shape in shapes])),
            ("a_colour", np.repeat([shape.colour for shape in shapes], counts, axis=0)),
            ("a_body", np.repeat([shape.body for shape in shapes], counts)),
        ):
            program[name] = values.astype(np.float32)
        starts = np.cumsum([0, *counts[:-1]])
        faces = np.concatenate([shape.faces + start for shape, start in zip(shapes, starts, strict=True)])
        self._faces = gloo.IndexBuffer(faces.astype(np.uint32))
        self._poses = gloo.Texture2D(np.zeros((bodies, 4, 4), np.float32), internalformat="rgba32f")
        program["u_bodies"] = self._poses
        program["u_body_count"] = bodies
        program["u_ghost"] = float(ghost)
        program["u_pull"] = _GHOST_PULL if ghost else 0.0

    def draw(self, poses: Floats, matrices: dict[str, Floats]) -> None:
        if self._program is not None:
            self._poses.set_data(poses.astype(np.float32))
            _draw(self._program, "triangles", self._faces, matrices)


def _program(name: str) -> Any:
    return gloo.Program(
        *((ROOT / "shaders" / f"{name}.{stage}").read_text(encoding="utf-8") for stage in ("vert", "frag"))
    )


def _plain_program(rows: Floats, program: Any = None) -> Any:
    if not len(rows):
        return None
    program = _program("plain") if program is None else program
    program["a_position"] = rows[:, :3].astype(np.float32)
    program["a_colour"] = rows[:, 3:].astype(np.float32)
    return program


def _draw(program: Any, mode: str, indices: Any, matrices: dict[str, Floats]) -> None:
    for name, matrix in matrices.items():
        program[name] = matrix
    program.draw(mode, indices)
