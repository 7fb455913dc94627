"""The whole window under load: its frames, the way from a sample to a pixel, the monitor's share, and the start."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QMenu

from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.traffic import Robots, picking, waving
from twindeck.console.bench.window_harness import shown, spin
from twindeck.console.language import NAMES
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow
from twindeck.twin.storage import home

_NOT_TRIED = ("", "Close", "Dark theme", "Light theme", *NAMES.values())  # these make a new window
_RATE = 1000
_SECONDS = 30
_CURVES = ("position", "command", "twin", "velocity", "effort", "twin_effort")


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
    yield from _actions()
    starts = [_start() for _ in range(5)]
    yield Figure(
        "Start to the demo's first live frame", median(starts), "s", at_most=2, note=f"worst {max(starts):.2f}"
    )


def plot_joints(window: MainWindow) -> None:
    """Six curves for each of six joints."""
    panel = window.signals
    layout = window.session.store.layout
    window.tabs.setCurrentWidget(panel)
    window.resizeDocks([window.docks.below], [420], Qt.Orientation.Vertical)
    panel.refresh()
    panel.clear.click()
    panel.refresh()
    if layout is None:
        return
    for joint in layout.joints[:6]:
        panel.plot([panel.tree.signals[f"{joint}.{name}"] for name in _CURVES])


def _frames(window: MainWindow, robot: Robots) -> Iterator[Figure]:
    """A frame counts once it has been sent to the display."""
    frames: list[tuple[float, float]] = []
    window.viewport.drawn.connect(lambda: frames.append((time.monotonic(), window.session.store.frames.end)))
    spin(_SECONDS)
    painted, newest = np.array(frames).T
    curves = sum(len(each.signals) for each in window.signals.charts)
    painted -= robot.began.value
    yield Figure(f"Frames a second with meshes and {curves} curves at 1 kHz", len(painted) / _SECONDS, at_least=30)
    yield Figure("  from one frame to the next, p99", 1000 * np.percentile(np.diff(painted), 99), "ms", at_most=60)
    yield Figure("  messages lost", window.session.store.health.lost, at_most=0)
    yield Figure("  age of the newest sample on screen, p99", 1000 * np.percentile(painted - newest, 99), "ms")
    samples = np.arange(newest[0], newest[-1], 1 / _RATE)
    waits = 1000 * (painted[np.searchsorted(newest, samples - 1e-9)] - samples)
    note = f"median {np.median(waits):.0f}"
    yield Figure("  any sample to the first frame that covers it, p99", np.percentile(waits, 99), "ms", 60, note=note)


def _monitor() -> Iterator[Figure]:
    with closing(Robots(picking(_RATE))) as robot, shown(Session.connect(robot.addresses[0])) as window:
        spin(30, lambda: window.session.store.end > 20)
        for title, in_view in (("behind a window", True), ("headless, or out of view", False)):
            window.session.watch(in_view)
            window.setVisible(in_view)
            monitor = psutil.Process(window.session.monitor.pid)
            began = time.monotonic()
            before = sum(monitor.cpu_times()[:2])
            spin(_SECONDS)
            share = 100 * (sum(monitor.cpu_times()[:2]) - before) / (time.monotonic() - began)
            yield Figure(f"Monitor of the demo cell at 1 kHz, {title}", share, "%", at_most=15, note="of one core")


def _actions() -> Iterator[Figure]:
    """Every tab and menu entry, and the longest that events then go unanswered."""
    with shown(Session.demo()) as window:
        spin(30, lambda: window.session.store.end > 10)
        tabs = window.tabs
        times = {}
        ticks: list[float] = []
        timer = QTimer(window, interval=5)
        timer.timeout.connect(lambda: ticks.append(time.monotonic()))
        timer.start()
        actions = {tabs.tabText(index): partial(tabs.setCurrentIndex, index) for index in range(tabs.count())}
        entries = (each for menu in window.menuBar().findChildren(QMenu) for each in menu.actions())
        actions |= {
            each.text(): partial(each.trigger) for each in entries if each.isVisible() and each.text() not in _NOT_TRIED
        }
        for title, action in actions.items():
            ticks[:] = [time.monotonic()]
            action()
            spin(1.0 if "Replay" in title else 0.3)
            times[title] = 1000 * float(np.diff(ticks).max())
            for other in QApplication.topLevelWidgets():
                if other is not window and other.isVisible():
                    other.close()
            window.jobs.cancel_all()
    slowest = max(times, key=times.__getitem__)
    yield Figure(f"Longest that one of {len(times)} actions blocks the window", times[slowest], "ms", 100, note=slowest)


def _start() -> float:
    """To the first screenshot that has a robot in it."""
    shot = home() / "start.png"
    began = time.time()
    command = child_processes.command(["demo", "--screenshot", str(shot), "--seconds", "0.001"])
    subprocess.run(command, check=True)
    return shot.stat().st_mtime - began
