"""A whole shift of the demo cell, with its camera, through monitor and window as fast as they can take it."""

import math
import time
from collections.abc import Iterator
from contextlib import closing

import psutil

from twindeck.console.bench.figure import Figure
from twindeck.console.bench.screen import plot_joints
from twindeck.console.bench.traffic import Robots, picking
from twindeck.console.bench.window_harness import shown, spin
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow

_RATE = 100
_AHEAD = 3.0
_PACED_SECONDS = 20


def run(hours: int = 8) -> Iterator[Figure]:
    with closing(Robots(picking(_RATE, pictures=True), speed=math.inf)) as robot:
        robot.allowed.value = 1.0
        with shown(Session.connect(robot.addresses[0])) as window:
            spin(30, lambda: window.session.store.end > 0.9 and window.session.store.signals)
            plot_joints(window)
            marks = [_fast_forward(window, robot, 3600 * hours * eighth / 8) for eighth in range(1, 9)]
            store = window.session.store
    memory, frames = zip(*marks, strict=True)
    each_hour = ", ".join(f"{each:.0f}" for each in memory)
    note = f"{len(store.episodes)} episodes, {store.health.lost} messages lost; by eighths {each_hour}"
    yield Figure(f"Memory of window and monitor after {hours} h", memory[-1], "MB", at_most=1000, note=note)
    yield Figure("  against that after the first quarter", memory[-1] / memory[1], at_most=1.1)
    note = "by eighths " + ", ".join(f"{each:.0f}" for each in frames) + " ms"
    yield Figure(
        "  CPU time of a frame, last half against first", sum(frames[4:]) / sum(frames[:4]), at_most=1.1, note=note
    )


def _fast_forward(window: MainWindow, robot: Robots, until: float) -> tuple[float, float]:
    """Megabytes, and milliseconds a frame at the usual pace."""
    store = window.session.store

    def allow(moment: float) -> None:
        robot.allowed.value = moment

    def arrived() -> bool:
        if store.end >= until:
            return True
        allow(store.end + _AHEAD)
        return False

    spin(math.inf, arrived)
    began = time.monotonic()
    spent = time.process_time()
    drawn = window.viewport.frames_drawn
    paced = robot.allowed.value
    spin(_PACED_SECONDS, lambda: allow(paced + time.monotonic() - began), every=5)
    frame = 1000 * (time.process_time() - spent) / (window.viewport.frames_drawn - drawn)
    return sum(psutil.Process(pid).memory_info().rss for pid in (None, window.session.monitor.pid)) / 1e6, frame
