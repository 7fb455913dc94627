"""Draws a model's triangles with OpenGL. All of its calls must come from one thread."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twindeck.resources import SHADERS
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics.opengl import OpenGl
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import Size

_TRIANGLES, _BLEND, _CULL_FACE, _DEPTH_TEST, _CLOCKWISE = 0x0004, 0x0BE2, 0x0B44, 0x0B71, 0x0900
_SOURCE_ALPHA, _ONE_MINUS_SOURCE_ALPHA = 0x0302, 0x0303
_BYTE, _INTEGER, _FLOAT = 0x1401, 0x1405, 0x1406
_RGBA, _RGBA8, _RGBA32F, _DEPTH24 = 0x1908, 0x8058, 0x8814, 0x81A6
_VERTICES, _CORNERS, _STATIC = 0x8892, 0x8893, 0x88E4
_FLAT, _CUBE, _FIRST_FACE, _FIRST_UNIT = 0x0DE1, 0x8513, 0x8515, 0x84C0
_MAGNIFY, _MINIFY, _NEAREST, _LINEAR, _NEAREST_LEVEL = 0x2800, 0x2801, 0x2600, 0x2601, 0x2701
_WRAP_S, _WRAP_T, _CLAMP = 0x2802, 0x2803, 0x812F
_FRAMEBUFFER, _RENDERBUFFER, _COLOUR_SLOT, _DEPTH_SLOT, _COLOUR, _DEPTH_BIT = (
    0x8D40,
    0x8D41,
    0x8CE0,
    0x8D00,
    0x1800,
    0x100,
)
_UNITS = (b"u_table", b"u_pattern", b"u_texture")
_ATTRIBUTES = (3, 3, 3, 1)
_KEPT_TARGETS = 8


@dataclass(frozen=True)
class Batch:
    """Runs of triangles that share a texture, which is -1 for none."""

    texture: int
    clear: bool  # whether what is behind shows through
    first: Indices
    count: Indices


@dataclass(frozen=True)
class Drawing:
    """The arrays are as the shaders take them."""

    size: Size
    lens: Floats
    table: NDArray[np.float32]
    lights: Floats
    distant: int
    background: Floats
    batches: Sequence[Batch]
    patterned: bool
    layers: bool


class Rasteriser:
    def __init__(self, vertices: Floats, faces: Indices, textures: Sequence[Pixels], pattern: Pixels) -> None:
        """A texture is (1 or 6 faces, height, width, 3)."""
        self.gl = gl = OpenGl()
        self._programs: dict[str, tuple[int, int, int]] = {}
        self._targets: dict[tuple[Size, bool], tuple[int, list[int]]] = {}
        gl("glBindVertexArray", gl.new("VertexArrays"))
        for kind, data in (_VERTICES, vertices.astype(np.float32)), (_CORNERS, faces.astype(np.uint32)):
            gl("glBindBuffer", kind, gl.new("Buffers"))
            gl("glBufferData", kind, ctypes.c_ssize_t(data.nbytes), np.ascontiguousarray(data), _STATIC)
        for index, width in enumerate(_ATTRIBUTES):
            offset = ctypes.c_void_p(4 * sum(_ATTRIBUTES[:index]))
            gl("glVertexAttribPointer", index, width, _FLOAT, 0, 4 * sum(_ATTRIBUTES), offset)
            gl("glEnableVertexAttribArray", index)
        gl("glEnable", _DEPTH_TEST)
        gl("glEnable", _CULL_FACE)
        gl("glFrontFace", _CLOCKWISE)  # rows are drawn from the top, which mirrors the picture for OpenGL
        gl("glBlendFunc", _SOURCE_ALPHA, _ONE_MINUS_SOURCE_ALPHA)
        gl("glBindTexture", _FLAT, gl.new("Textures"))
        gl("glTexParameteri", _FLAT, _MINIFY, _NEAREST)
        gl("glTexParameteri", _FLAT, _MAGNIFY, _NEAREST)
        gl("glActiveTexture", _FIRST_UNIT + 1)
        self._upload(pattern)
        gl("glActiveTexture", _FIRST_UNIT + 2)
        self._textures = [self._upload(each) for each in textures]

    def draw(self, drawing: Drawing) -> NDArray[Any]:
        """(height, width, 4): bytes of colour, or floats of depth and body."""
        gl = self.gl
        width, height = drawing.size
        gl("glBindFramebuffer", _FRAMEBUFFER, self._target(drawing.size, drawing.layers))
        gl("glViewport", 0, 0, width, height)
        gl("glClearBufferfv", _COLOUR, 0, drawing.background.astype(np.float32))
        gl("glClear", _DEPTH_BIT)
        self._fill_table(drawing.table)
        lens = drawing.lens.astype(np.float32)
        lights = drawing.lights.astype(np.float32)
        for batch in drawing.batches:
            kind = 0
            if batch.texture >= 0 and not drawing.layers:
                target, name = self._textures[batch.texture]
                gl("glBindTexture", target, name)
                kind = 1 if target == _FLAT else 2
            program, lens_slot, lights_slot = self._program(drawing, kind)
            gl("glUseProgram", program)
            gl("glUniform4fv", lens_slot, 1, lens)
            gl("glUniform4fv", lights_slot, len(lights), lights)
            gl("glEnable" if batch.clear and not drawing.layers else "glDisable", _BLEND)
            counts = (3 * batch.count).astype(np.int32)
            gl("glMultiDrawElements", _TRIANGLES, counts, _INTEGER, 12 * batch.first, len(counts))
        picture = np.empty((height, width, 4), np.float32 if drawing.layers else np.uint8)
        gl("glReadPixels", 0, 0, width, height, _RGBA, _FLOAT if drawing.layers else _BYTE, picture)
        return picture

    def _fill_table(self, table: NDArray[np.float32]) -> None:
        gl = self.gl
        rows, columns, _ = table.shape
        gl("glActiveTexture", _FIRST_UNIT)
        gl("glTexImage2D", _FLAT, 0, _RGBA32F, columns, rows, 0, _RGBA, _FLOAT, table)
        gl("glActiveTexture", _FIRST_UNIT + 2)

    def _upload(self, faces: Pixels) -> tuple[int, int]:
        gl = self.gl
        target = _FLAT if len(faces) == 1 else _CUBE
        name = gl.new("Textures")
        gl("glBindTexture", target, name)
        for index, face in enumerate(faces):
            height, width, _ = face.shape
            opaque = np.ascontiguousarray(np.pad(face, ((0, 0), (0, 0), (0, 1)), constant_values=255))
            side = _FLAT if target == _FLAT else _FIRST_FACE + index
            gl("glTexImage2D", side, 0, _RGBA8, width, height, 0, _RGBA, _BYTE, opaque)
        gl("glGenerateMipmap", target)
        gl("glTexParameteri", target, _MINIFY, _NEAREST_LEVEL)
        gl("glTexParameteri", target, _MAGNIFY, _LINEAR)
        if target == _CUBE:
            gl("glTexParameteri", target, _WRAP_S, _CLAMP)
            gl("glTexParameteri", target, _WRAP_T, _CLAMP)
        return target, name

    def _program(self, drawing: Drawing, texture: int) -> tuple[int, int, int]:
        gl = self.gl
        needs = (
            f"#define TEXTURE {texture}\n#define PATTERN {drawing.patterned:d}\n#define LAYERS {drawing.layers:d}\n"
            f"#define LIGHTS {len(drawing.lights) // 4}\n#define DISTANT {drawing.distant}\n"
        )
        if needs not in self._programs:
            vertex, fragment = ((SHADERS / f"camera.{part}").read_text() for part in ("vert", "frag"))
            program = gl.program(vertex, needs + fragment)
            gl("glUseProgram", program)
            for unit, name in enumerate(_UNITS):
                gl("glUniform1i", gl("glGetUniformLocation", program, name), unit)
            lens, lights = (gl("glGetUniformLocation", program, name) for name in (b"u_lens", b"u_lights"))
            self._programs[needs] = program, lens, lights
        return self._programs[needs]

    def _target(self, size: Size, layers: bool) -> int:
        gl = self.gl
        if (size, layers) not in self._targets:
            if len(self._targets) == _KEPT_TARGETS:
                oldest, buffers = self._targets.pop(next(iter(self._targets)))
                gl("glDeleteFramebuffers", 1, np.array([oldest], np.uint32))
                gl("glDeleteRenderbuffers", len(buffers), np.array(buffers, np.uint32))
            frame = gl.new("Framebuffers")
            gl("glBindFramebuffer", _FRAMEBUFFER, frame)
            buffers = []
            for slot, storage in (_COLOUR_SLOT, _RGBA32F if layers else _RGBA8), (_DEPTH_SLOT, _DEPTH24):
                buffers.append(gl.new("Renderbuffers"))
                gl("glBindRenderbuffer", _RENDERBUFFER, buffers[-1])
                gl("glRenderbufferStorage", _RENDERBUFFER, storage, *size)
                gl("glFramebufferRenderbuffer", _FRAMEBUFFER, slot, _RENDERBUFFER, buffers[-1])
            self._targets[size, layers] = frame, buffers
        return self._targets[size, layers][0]
