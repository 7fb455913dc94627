"""The command's way to the servos."""

import math

import numpy as np

from twindeck.twin.arrays import Floats, interpolated

MAX_DELAY = 2.5
_JITTER_SECONDS = 0.1


class DelayLine:
    """Gives back each command, and its speed, after a delay that wanders. Commands never overtake each other."""

    def __init__(self, period: float, first: Floats, delay: float) -> None:
        self._period = period
        self._history = [(first.copy(), np.zeros_like(first))] * (round(MAX_DELAY / period) + 2)
        self._newest = 0
        self._mean = delay
        self._wander = self._gust = 0.0

    def recall(self, commands: Floats, spacing: float) -> Floats:
        """Those that went in before, newest first and ``spacing`` seconds apart. Gives the one that comes out now."""
        size = len(self._history)
        given = np.arange(len(commands), dtype=float) * spacing
        rows = interpolated(np.arange(size + 1, dtype=float) * self._period, given, commands)
        for age, speed in enumerate((rows[:-1] - rows[1:]) / self._period):
            self._history[self._newest - age] = rows[age], speed
        return interpolated(np.array(self._mean), given, commands)

    def pass_through(self, command: Floats, delay: float, jitter: float, noise: float) -> tuple[Floats, Floats]:
        """Position and speed. ``noise`` is a standard normal draw."""
        history = self._history
        period = self._period
        size = len(self._history)
        before = history[self._newest][0]
        self._newest = (self._newest + 1) % size
        history[self._newest] = command.copy(), (command - before) / period
        # Two filters in a row, so that the delay changes smoothly, as it does behind a controller's interpolator.
        blend = period / _JITTER_SECONDS
        self._gust += -blend * self._gust + 2 * math.sqrt(blend) * noise
        self._wander += blend * (self._gust - self._wander)
        if delay != self._mean:
            self._mean += min(max(delay - self._mean, -period / 2), period / 2)
        ticks, fraction = divmod(min(max(self._mean + jitter * self._wander, 0.0), MAX_DELAY) / period, 1.0)
        position, speed = history[self._newest - int(ticks)]
        if not fraction:
            return position, speed
        older = history[self._newest - int(ticks) - 1]
        return position - fraction * period * speed, speed + fraction * (older[1] - speed)
