"""The alarm's sound, through SDL: more and higher beeps for a higher priority."""

import os

import numpy as np

from twindeck.twin.native_output import silenced

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

_RATE = 22_050
_BEEPS = {"high": (988, 4), "medium": (740, 2), "low": (523, 1)}


class AlarmSound:
    def __init__(self) -> None:
        self._sounds: dict[str, pygame.mixer.Sound] = {}
        try:
            with silenced():  # without a sound card, ALSA prints eight lines of its own
                pygame.mixer.init(_RATE, -16, 1, 4096, allowedchanges=0)
        except pygame.error:
            return
        time = np.arange(round(0.2 * _RATE)) / _RATE
        for priority, (hertz, count) in _BEEPS.items():
            beep = np.sin(2 * np.pi * hertz * time) * np.clip(np.minimum(time, 0.14 - time) / 0.01, 0, 1)
            self._sounds[priority] = pygame.mixer.Sound(buffer=(16_000 * np.tile(beep, count)).astype("i2").tobytes())

    @property
    def audible(self) -> bool:
        return bool(self._sounds)

    def sound(self, priority: str) -> None:
        if priority in self._sounds:
            self._sounds[priority].play()
