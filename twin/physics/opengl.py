"""An OpenGL context without a window. Its functions are called through ctypes, so that none of them holds the GIL."""

import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from twindeck.twin.errors import InputError

_VERSION = 330
_MOST_DEVICES = 16
_SOFTWARE_THREADS = "LP_NUM_THREADS"
_VERTEX_SHADER = 0x8B31
_FRAGMENT_SHADER = 0x8B30
_LINK_STATUS = 0x8B82
_RENDERER = 0x1F01


class OpenGl:
    """Current on the thread that makes it. Calling it calls the function of that name, with arrays as pointers."""

    def __init__(self) -> None:
        self._context = _context()
        self._functions: dict[str, Callable[..., int]] = {}

    def __call__(self, name: str, *arguments: Any) -> int:
        if name not in self._functions:
            self._functions[name] = ctypes.CFUNCTYPE(ctypes.c_int)(self._context.load(name))
        return self._functions[name](*(each.ctypes if isinstance(each, np.ndarray) else each for each in arguments))

    @property
    def device(self) -> str:
        text: bytes = ctypes.CFUNCTYPE(ctypes.c_char_p)(self._context.load("glGetString"))(_RENDERER)
        return text.decode(errors="replace")

    def new(self, kind: str) -> int:
        """One of ``Buffers``, ``Textures`` and so on."""
        name = np.zeros(1, np.uint32)
        self(f"glGen{kind}", 1, name)
        return int(name[0])

    def program(self, vertex: str, fragment: str) -> int:
        program = self("glCreateProgram")
        for kind, source in (_VERTEX_SHADER, vertex), (_FRAGMENT_SHADER, fragment):
            shader = self("glCreateShader", kind)
            text = ctypes.c_char_p(f"#version {_VERSION} core\n{source}".encode())
            self("glShaderSource", shader, 1, ctypes.byref(text), None)
            self("glCompileShader", shader)
            self("glAttachShader", program, shader)
        self("glLinkProgram", program)
        linked = np.zeros(1, np.int32)
        self("glGetProgramiv", program, _LINK_STATUS, linked)
        if not linked[0]:
            log = ctypes.create_string_buffer(300)
            self("glGetProgramInfoLog", program, len(log), None, log)
            raise InputError(f"{self.device} cannot render cameras: {log.value.decode(errors='replace')}")
        return program

    def release(self) -> None:
        """With everything that was made in it."""
        self._context.release()


def _context() -> Any:
    import glcontext

    # Mesa's software renderer is faster on the calling thread at a camera's sizes, and leaves the other cores alone.
    chosen = _SOFTWARE_THREADS in os.environ
    os.environ.setdefault(_SOFTWARE_THREADS, "0")
    try:
        if sys.platform != "linux":
            return glcontext.default_backend()(mode="standalone", glversion=_VERSION)
        create = glcontext.get_backend_by_name("egl")
        for device in range(_MOST_DEVICES):  # EGL lists GPUs first, also those that this user may not open
            with suppress(Exception):  # glcontext raises nothing more particular
                return create(
                    mode="standalone", glversion=_VERSION, device_index=device, libgl="libGL.so.1", libegl="libEGL.so.1"
                )
        raise InputError("rendering a camera needs OpenGL 3.3 through EGL: install libegl1, libgl1 and libgl1-mesa-dri")
    finally:
        if not chosen:
            os.environ.pop(_SOFTWARE_THREADS, None)
