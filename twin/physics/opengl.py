"""An OpenGL context without a window. Its functions are called through ctypes, so that none of them holds the GIL."""

import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from typing import Any

import numpy as np

from twindeck.twin.errors import InputError

_VERSION = 330
_MOST_DEVICES = 16
_SOFTWARE_THREADS = "LP_NUM_THREADS"


class Gl(IntEnum):
    """OpenGL's constants, without their prefix."""

    ARRAY_BUFFER = 0x8892
    BLEND = 0x0BE2
    CLAMP_TO_EDGE = 0x812F
    COLOR = 0x1800
    COLOR_ATTACHMENT0 = 0x8CE0
    CULL_FACE = 0x0B44
    CW = 0x0900
    DEPTH_ATTACHMENT = 0x8D00
    DEPTH_BUFFER_BIT = 0x0100
    DEPTH_COMPONENT24 = 0x81A6
    DEPTH_TEST = 0x0B71
    ELEMENT_ARRAY_BUFFER = 0x8893
    FLOAT = 0x1406
    FRAGMENT_SHADER = 0x8B30
    FRAMEBUFFER = 0x8D40
    LINEAR = 0x2601
    LINEAR_MIPMAP_NEAREST = 0x2701
    LINK_STATUS = 0x8B82
    NEAREST = 0x2600
    ONE_MINUS_SRC_ALPHA = 0x0303
    RENDERBUFFER = 0x8D41
    RENDERER = 0x1F01
    RGBA = 0x1908
    RGBA32F = 0x8814
    RGBA8 = 0x8058
    SRC_ALPHA = 0x0302
    STATIC_DRAW = 0x88E4
    TEXTURE0 = 0x84C0
    TEXTURE_2D = 0x0DE1
    TEXTURE_CUBE_MAP = 0x8513
    TEXTURE_CUBE_MAP_POSITIVE_X = 0x8515
    TEXTURE_MAG_FILTER = 0x2800
    TEXTURE_MIN_FILTER = 0x2801
    TEXTURE_WRAP_S = 0x2802
    TEXTURE_WRAP_T = 0x2803
    TRIANGLES = 0x0004
    UNSIGNED_BYTE = 0x1401
    UNSIGNED_INT = 0x1405
    VERTEX_SHADER = 0x8B31


class OpenGl:
    """Current on the thread that makes it. Calling it calls the function of that name, with arrays as pointers."""

    def __init__(self, version: int = _VERSION) -> None:
        self._context = _context(version)
        self._functions: dict[str, Callable[..., int]] = {}

    def __call__(self, name: str, *arguments: Any) -> int:
        if name not in self._functions:
            self._functions[name] = ctypes.CFUNCTYPE(ctypes.c_int)(self._context.load(name))
        return self._functions[name](*(each.ctypes if isinstance(each, np.ndarray) else each for each in arguments))

    @property
    def device(self) -> str:
        text: bytes = ctypes.CFUNCTYPE(ctypes.c_char_p)(self._context.load("glGetString"))(Gl.RENDERER)
        return text.decode(errors="replace")

    def new(self, kind: str) -> int:
        """One of ``Buffers``, ``Textures`` and so on."""
        name = np.zeros(1, np.uint32)
        self(f"glGen{kind}", 1, name)
        return int(name[0])

    def program(self, vertex: str, fragment: str) -> int:
        program = self("glCreateProgram")
        for kind, source in (Gl.VERTEX_SHADER, vertex), (Gl.FRAGMENT_SHADER, fragment):
            shader = self("glCreateShader", kind)
            text = ctypes.c_char_p(f"#version {_VERSION} core\n{source}".encode())
            self("glShaderSource", shader, 1, ctypes.byref(text), None)
            self("glCompileShader", shader)
            self("glAttachShader", program, shader)
        self("glLinkProgram", program)
        linked = np.zeros(1, np.int32)
        self("glGetProgramiv", program, Gl.LINK_STATUS, linked)
        if not linked[0]:
            log = ctypes.create_string_buffer(300)
            self("glGetProgramInfoLog", program, len(log), None, log)
            raise InputError(f"{self.device} cannot render cameras: {log.value.decode(errors='replace')}")
        return program

    def release(self) -> None:
        """With everything that was made in it."""
        self._context.release()


def _context(version: int) -> Any:
    import glcontext

    # Mesa's software renderer is faster on the calling thread at a camera's sizes, and leaves the other cores alone.
    chosen = _SOFTWARE_THREADS in os.environ
    os.environ.setdefault(_SOFTWARE_THREADS, "0")
    try:
        if sys.platform != "linux":
            return glcontext.default_backend()(mode="standalone", glversion=version)
        create = glcontext.get_backend_by_name("egl")
        for device in range(_MOST_DEVICES):  # EGL lists GPUs first, also those that this user may not open
            with suppress(Exception):  # glcontext raises nothing more particular
                return create(
                    mode="standalone", glversion=version, device_index=device, libgl="libGL.so.1", libegl="libEGL.so.1"
                )
        raise InputError("rendering a camera needs OpenGL 3.3 through EGL: install libegl1, libgl1 and libgl1-mesa-dri")
    finally:
        if not chosen:
            os.environ.pop(_SOFTWARE_THREADS, None)
