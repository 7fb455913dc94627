"""Delay and hysteresis, so that a value near its limit raises one alarm and not fifty."""

import math

CLEARS_BELOW = 0.8


class Debounce:
    """Sets once the limit has been passed for ``on_delay``, and clears after ``off_delay`` well under it."""

    def __init__(self, on_delay: float, off_delay: float) -> None:
        self._on_delay = on_delay
        self._off_delay = off_delay
        self.active = False
        self.onset = math.nan
        self._calm_since = math.nan

    def update(self, time: float, share_of_limit: float) -> bool:
        """An unknown share neither sets nor clears."""
        if not self.active:
            if not share_of_limit > 1:
                self.onset = math.nan
            elif math.isnan(self.onset):
                self.onset = time
            self.active = time - self.onset >= self._on_delay
            self._calm_since = math.nan
        elif not share_of_limit < CLEARS_BELOW:
            self._calm_since = math.nan
        elif math.isnan(self._calm_since):
            self._calm_since = time
        elif time - self._calm_since >= self._off_delay:
            self.active = False
            self.onset = math.nan
        return self.active
