"""A gamepad, through SDL. Nothing counts unless the left shoulder button is held, and unplugging lets go."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")  # SDL has no window of its own to be in focus
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")

import pygame
from pygame._sdl2 import controller

from twindeck.comms.phrases import phrase
from twindeck.console.model.jogging import Control

MAP = phrase("hold LB, then: left stick x y, right stick z and turn, pad tilt, A close, B open, Y home; RB next group")
STEERING_MAP = phrase("hold LB, then: left stick to drive, right stick to turn")
_DEAD_ZONE = 0.15
_STICKS = {
    0: pygame.CONTROLLER_AXIS_LEFTY,
    1: pygame.CONTROLLER_AXIS_LEFTX,
    2: pygame.CONTROLLER_AXIS_RIGHTY,
    5: pygame.CONTROLLER_AXIS_RIGHTX,
}
_BUTTONS: dict[int, tuple[Control, float]] = {
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: (3, 1.0),
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: (3, -1.0),
    pygame.CONTROLLER_BUTTON_DPAD_UP: (4, 1.0),
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: (4, -1.0),
    pygame.CONTROLLER_BUTTON_A: ("close", 1.0),
    pygame.CONTROLLER_BUTTON_B: ("open", 1.0),
    pygame.CONTROLLER_BUTTON_Y: ("home", 1.0),
}


class Gamepad:
    def __init__(self) -> None:
        if not pygame.display.get_init():
            # pygame pumps events only with its video system up. The dummy one leaves the display to Qt.
            os.environ["SDL_VIDEODRIVER"] = "dummy"
            pygame.display.init()
        controller.init()
        self._device: controller.Controller | None = None
        self._let_go = self._switch_down = False
        self.asks_for_next_group = False
        """Whether the last ``read`` found the right shoulder button newly pressed."""

    def release(self) -> None:
        """The left shoulder button needs a new press."""
        self._let_go = False

    @property
    def name(self) -> str:
        return "" if self._device is None else str(self._device.name)

    def read(self, allowed: bool) -> dict[Control, float]:
        """What is held now. After a time when it was not ``allowed``, the shoulder button needs a new press."""
        pygame.event.clear()
        self.asks_for_next_group = False
        if self._device is not None and not self._device.attached():
            self._device.quit()
            self._device = None
        if self._device is None:
            self._let_go = False
            index = next((index for index in range(controller.get_count()) if controller.is_controller(index)), None)
            self._device = None if index is None else controller.Controller(index)
            return {}
        switch_down = bool(self._device.get_button(pygame.CONTROLLER_BUTTON_RIGHTSHOULDER))
        self.asks_for_next_group = allowed and switch_down and not self._switch_down
        self._switch_down = switch_down
        enabling = bool(self._device.get_button(pygame.CONTROLLER_BUTTON_LEFTSHOULDER))
        self._let_go = not enabling or (allowed and self._let_go)
        if not (enabling and self._let_go):
            return {}
        held = dict(entry for button, entry in _BUTTONS.items() if self._device.get_button(button))
        for axis, stick in _STICKS.items():
            lean = -self._device.get_axis(stick) / 32768
            if abs(lean) > _DEAD_ZONE:  # squared, for fine control near the centre
                held[axis] = lean / abs(lean) * ((abs(lean) - _DEAD_ZONE) / (1 - _DEAD_ZONE)) ** 2
        return held
