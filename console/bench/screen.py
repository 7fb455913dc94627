"""The whole window under load: its frames, the way from a sample to a pixel, the monitor's share, and the start."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.traffic import Robots, picking, waving
from twindeck.console.bench.window_frames import DrawnFrames
from twindeck.console.bench.window_harness import plot_joints, shown, spin
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow
from twindeck.twin.storage import home

_RATE = 1000
_SECONDS = 30


def run(data: Path) -> Iterator[Figure]:
    meshed = waving(data / "models" / "so101" / "so101_new_calib.xml", _RATE)
    with closing(Robots(meshed)) as robot, shown(Session.connect(robot.addresses[0])) as window:
        spin(30, lambda: window.session.store.end > 1)
        plot_joints(window)
        spin(30, lambda: window.session.store.end > 16)
        yield from _frames(window, robot)
        window.hide()
        spin(0.2)
        drawn = window.viewport.frames_drawn
        spin(2)
        yield Figure("Frames drawn while hidden", window.viewport.frames_drawn - drawn, at_most=0)
    yield from _monitor()
    starts = [_start() for _ in range(5)]
    yield Figure(
        "Start to the demo's first live frame", median(starts), "s", at_most=2, note=f"worst {max(starts):.2f}"
    )


def _frames(window: MainWindow, robot: Robots) -> Iterator[Figure]:
    frames = DrawnFrames(window)
    spin(_SECONDS)
    curves = sum(len(each.signals) for each in window.signals.charts)
    span = np.array([0.0, window.session.store.end])
    yield from frames.figures(f"with meshes and {curves} curves at 1 kHz", span, robot.began.value + span)


def _monitor() -> Iterator[Figure]:
    with closing(Robots(picking(_RATE))) as robot, shown(Session.connect(robot.addresses[0])) as window:
        spin(30, lambda: window.session.store.end > 20)
        for title, in_view, target in (("behind a window", True, 12), ("headless, or out of view", False, 15)):
            window.session.watch(in_view)
            window.setVisible(in_view)
            monitor = psutil.Process(window.session.monitor.pid)
            began = time.monotonic()
            before = sum(monitor.cpu_times()[:2])
            spin(_SECONDS)
            share = 100 * (sum(monitor.cpu_times()[:2]) - before) / (time.monotonic() - began)
            yield Figure(f"Monitor of the demo cell at 1 kHz, {title}", share, "%", at_most=target, note="of one core")


def _start() -> float:
    """To the first screenshot that has a robot in it."""
    shot = home() / "start.png"
    began = time.time()
    command = child_processes.command(["demo", "--screenshot", str(shot), "--seconds", "0.001"])
    subprocess.run(command, check=True)
    return shot.stat().st_mtime - began
