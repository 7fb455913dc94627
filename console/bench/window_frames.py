"""How often a live window draws, and how long a sample takes to reach it."""

import time
from collections.abc import Iterator

import numpy as np

from twindeck.console.bench.figure import Figure
from twindeck.console.windows.main_window import MainWindow
from twindeck.twin.arrays import Floats


class DrawnFrames:
    """From when it is made. A frame counts once it has been sent to the display."""

    def __init__(self, window: MainWindow) -> None:
        self._store = window.session.store
        self._frames: list[tuple[float, float]] = []
        window.viewport.drawn.connect(self._note)

    def figures(self, load: str, robot_times: Floats, clock_times: Floats) -> Iterator[Figure]:
        """The robot took the samples of its ``robot_times`` at those ``clock_times``, on the monotonic clock."""
        painted, newest = np.array(self._frames).T
        yield Figure(f"Frames a second {load}", (len(painted) - 1) / np.ptp(painted), at_least=30)
        yield Figure("  from one frame to the next, p99", 1000 * np.percentile(np.diff(painted), 99), "ms", at_most=60)
        yield Figure("  messages lost", self._store.health.lost, at_most=0)
        samples = np.arange(max(newest[0], robot_times[0]), min(newest[-1], robot_times[-1]), 0.001)
        waits = 1000 * (painted[np.searchsorted(newest, samples - 1e-9)] - np.interp(samples, robot_times, clock_times))
        note = f"median {np.median(waits):.0f}"
        yield Figure(
            "  any sample to the first frame that covers it, p99", np.percentile(waits, 99), "ms", 60, note=note
        )

    def _note(self) -> None:
        self._frames.append((time.monotonic(), self._store.frames.end))
