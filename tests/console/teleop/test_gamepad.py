import ctypes
import re
from pathlib import Path

import pytest

from twindeck.console.teleop.gamepad import Gamepad

SHOULDER, RIGHT_SHOULDER, A, LEFT_Y = 9, 10, 0, 1


class VirtualPad:
    """A device made by SDL itself, in the copy of SDL that pygame has loaded."""

    def __init__(self):
        self.sdl = ctypes.CDLL(re.search(r"/\S*libSDL2-2\S*", Path("/proc/self/maps").read_text())[0])
        self.sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self.index = self.sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)
        self.handle = ctypes.c_void_p(self.sdl.SDL_JoystickOpen(self.index))

    def button(self, which, down):
        self.sdl.SDL_JoystickSetVirtualButton(self.handle, which, down)

    def lean(self, axis, value):
        self.sdl.SDL_JoystickSetVirtualAxis(self.handle, axis, value)

    def unplug(self):
        self.sdl.SDL_JoystickDetachVirtual(self.index)


def test_a_gamepad_is_hold_to_run_and_unplugging_lets_go():
    gamepad, pad = Gamepad(), VirtualPad()
    gamepad.read(allowed=True)
    pad.lean(LEFT_Y, -32768)
    pad.button(A, True)
    assert gamepad.name and gamepad.read(allowed=True) == {}
    pad.button(SHOULDER, True)
    assert gamepad.read(allowed=True) == pytest.approx({0: 1.0, "close": 1.0})
    assert gamepad.read(allowed=False) == gamepad.read(allowed=True) == {}, "it needs a new press"
    pad.button(SHOULDER, False)
    gamepad.read(allowed=True)
    pad.button(SHOULDER, True)
    pad.lean(LEFT_Y, 3000)
    assert gamepad.read(allowed=True) == {"close": 1.0}, "a stick near its centre is no command"
    pad.button(RIGHT_SHOULDER, True)
    assert [(gamepad.read(allowed=True), gamepad.asks_for_next_group)[1] for _ in range(2)] == [True, False]
    gamepad.release()
    assert gamepad.read(allowed=True) == {}, "what is held was meant for the group before"
    pad.unplug()
    assert (gamepad.read(allowed=True), gamepad.name) == ({}, "")
