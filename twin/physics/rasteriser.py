"""Draws a model's triangles with OpenGL. All of its calls must come from one thread."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twindeck.resources import SHADERS
from twindeck.twin.arrays import Floats, Indices
from twindeck.twin.physics.opengl import Gl, OpenGl
from twindeck.twin.physics.textures import Pixels
from twindeck.twin.spec.camera_geometry import Size

_SOURCES = ("camera_light.frag", "camera.vert", "camera.frag")
_UNITS = (b"u_table", b"u_pattern", b"u_texture")
_ATTRIBUTES = (3, 3, 3, 1)
_KEPT_TARGETS = 8


@dataclass(frozen=True)
class TriangleRuns:
    """Runs of triangles that share a texture, which is -1 for none."""

    texture: int
    clear: bool  # whether what is behind shows through
    faceted: bool  # whether it has no normals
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
    batches: Sequence[TriangleRuns]
    patterned: bool
    layers: bool


class Rasteriser:
    def __init__(self, vertices: Floats, faces: Indices, textures: Sequence[Pixels], pattern: Pixels) -> None:
        """A texture is (1 or 6 faces, height, width, 3)."""
        self.gl = gl = OpenGl()
        self._programs: dict[str, tuple[int, int, int]] = {}
        self._targets: dict[tuple[Size, bool], tuple[int, list[int]]] = {}
        gl("glBindVertexArray", gl.new("VertexArrays"))
        for kind, data in (
            (Gl.ARRAY_BUFFER, vertices.astype(np.float32)),
            (Gl.ELEMENT_ARRAY_BUFFER, faces.astype(np.uint32)),
        ):
            gl("glBindBuffer", kind, gl.new("Buffers"))
            gl("glBufferData", kind, ctypes.c_ssize_t(data.nbytes), np.ascontiguousarray(data), Gl.STATIC_DRAW)
        for index, width in enumerate(_ATTRIBUTES):
            offset = ctypes.c_void_p(4 * sum(_ATTRIBUTES[:index]))
            gl("glVertexAttribPointer", index, width, Gl.FLOAT, 0, 4 * sum(_ATTRIBUTES), offset)
            gl("glEnableVertexAttribArray", index)
        gl("glEnable", Gl.DEPTH_TEST)
        gl("glEnable", Gl.CULL_FACE)
        gl("glFrontFace", Gl.CW)  # rows are drawn from the top, which mirrors the picture for OpenGL
        gl("glBlendFunc", Gl.SRC_ALPHA, Gl.ONE_MINUS_SRC_ALPHA)
        gl("glBindTexture", Gl.TEXTURE_2D, gl.new("Textures"))
        gl("glTexParameteri", Gl.TEXTURE_2D, Gl.TEXTURE_MIN_FILTER, Gl.NEAREST)
        gl("glTexParameteri", Gl.TEXTURE_2D, Gl.TEXTURE_MAG_FILTER, Gl.NEAREST)
        gl("glActiveTexture", Gl.TEXTURE0 + 1)
        self._upload(pattern)
        gl("glActiveTexture", Gl.TEXTURE0 + 2)
        self._textures = [self._upload(each) for each in textures]

    def draw(self, drawing: Drawing) -> NDArray[Any]:
        """(height, width, 4): bytes of colour, or floats of depth and body."""
        gl = self.gl
        width, height = drawing.size
        gl("glBindFramebuffer", Gl.FRAMEBUFFER, self._target(drawing.size, drawing.layers))
        gl("glViewport", 0, 0, width, height)
        gl("glClearBufferfv", Gl.COLOR, 0, drawing.background.astype(np.float32))
        gl("glClear", Gl.DEPTH_BUFFER_BIT)
        self._fill_table(drawing.table)
        lens = drawing.lens.astype(np.float32)
        lights = drawing.lights.astype(np.float32)
        for batch in drawing.batches:
            kind = 0
            if batch.texture >= 0 and not drawing.layers:
                target, name = self._textures[batch.texture]
                gl("glBindTexture", target, name)
                kind = 1 if target == Gl.TEXTURE_2D else 2
            program, lens_slot, lights_slot = self._program(drawing, kind, batch.faceted)
            gl("glUseProgram", program)
            gl("glUniform4fv", lens_slot, 1, lens)
            gl("glUniform4fv", lights_slot, len(lights), lights)
            gl("glEnable" if batch.clear and not drawing.layers else "glDisable", Gl.BLEND)
            counts = (3 * batch.count).astype(np.int32)
            gl("glMultiDrawElements", Gl.TRIANGLES, counts, Gl.UNSIGNED_INT, 12 * batch.first, len(counts))
        picture = np.empty((height, width, 4), np.float32 if drawing.layers else np.uint8)
        gl("glReadPixels", 0, 0, width, height, Gl.RGBA, Gl.FLOAT if drawing.layers else Gl.UNSIGNED_BYTE, picture)
        return picture

    def _fill_table(self, table: NDArray[np.float32]) -> None:
        gl = self.gl
        rows, columns, _ = table.shape
        gl("glActiveTexture", Gl.TEXTURE0)
        gl("glTexImage2D", Gl.TEXTURE_2D, 0, Gl.RGBA32F, columns, rows, 0, Gl.RGBA, Gl.FLOAT, table)
        gl("glActiveTexture", Gl.TEXTURE0 + 2)

    def _upload(self, faces: Pixels) -> tuple[int, int]:
        gl = self.gl
        target = Gl.TEXTURE_2D if len(faces) == 1 else Gl.TEXTURE_CUBE_MAP
        name = gl.new("Textures")
        gl("glBindTexture", target, name)
        for index, face in enumerate(faces):
            height, width, _ = face.shape
            opaque = np.ascontiguousarray(np.pad(face, ((0, 0), (0, 0), (0, 1)), constant_values=255))
            side = Gl.TEXTURE_2D if target == Gl.TEXTURE_2D else Gl.TEXTURE_CUBE_MAP_POSITIVE_X + index
            gl("glTexImage2D", side, 0, Gl.RGBA8, width, height, 0, Gl.RGBA, Gl.UNSIGNED_BYTE, opaque)
        gl("glGenerateMipmap", target)
        gl("glTexParameteri", target, Gl.TEXTURE_MIN_FILTER, Gl.LINEAR_MIPMAP_NEAREST)
        gl("glTexParameteri", target, Gl.TEXTURE_MAG_FILTER, Gl.LINEAR)
        if target == Gl.TEXTURE_CUBE_MAP:
            gl("glTexParameteri", target, Gl.TEXTURE_WRAP_S, Gl.CLAMP_TO_EDGE)
            gl("glTexParameteri", target, Gl.TEXTURE_WRAP_T, Gl.CLAMP_TO_EDGE)
        return target, name

    def _program(self, drawing: Drawing, texture: int, faceted: bool) -> tuple[int, int, int]:
        gl = self.gl
        lights = len(drawing.lights) // 4
        by_pixel = faceted or lights > drawing.distant
        needs = (
            f"#define TEXTURE {texture}\n#define PATTERN {drawing.patterned:d}\n#define LAYERS {drawing.layers:d}\n"
            f"#define LIGHTS {lights}\n#define DISTANT {drawing.distant}\n#define BY_PIXEL {by_pixel:d}\n"
        )
        if needs not in self._programs:
            shared, vertex, fragment = ((SHADERS / name).read_text(encoding="utf-8") for name in _SOURCES)
            program = gl.program(needs + shared + vertex, needs + shared + fragment)
            gl("glUseProgram", program)
            for unit, name in enumerate(_UNITS):
                gl("glUniform1i", gl("glGetUniformLocation", program, name), unit)
            lens, lamps = (gl("glGetUniformLocation", program, name) for name in (b"u_lens", b"u_lights"))
            self._programs[needs] = program, lens, lamps
        return self._programs[needs]

    def _target(self, size: Size, layers: bool) -> int:
        gl = self.gl
        if (size, layers) not in self._targets:
            if len(self._targets) == _KEPT_TARGETS:
                oldest, buffers = self._targets.pop(next(iter(self._targets)))
                gl("glDeleteFramebuffers", 1, np.array([oldest], np.uint32))
                gl("glDeleteRenderbuffers", len(buffers), np.array(buffers, np.uint32))
            frame = gl.new("Framebuffers")
            gl("glBindFramebuffer", Gl.FRAMEBUFFER, frame)
            buffers = []
            for slot, storage in (
                (Gl.COLOR_ATTACHMENT0, Gl.RGBA32F if layers else Gl.RGBA8),
                (Gl.DEPTH_ATTACHMENT, Gl.DEPTH_COMPONENT24),
            ):
                buffers.append(gl.new("Renderbuffers"))
                gl("glBindRenderbuffer", Gl.RENDERBUFFER, buffers[-1])
                gl("glRenderbufferStorage", Gl.RENDERBUFFER, storage, *size)
                gl("glFramebufferRenderbuffer", Gl.FRAMEBUFFER, slot, Gl.RENDERBUFFER, buffers[-1])
            self._targets[size, layers] = frame, buffers
        return self._targets[size, layers][0]
