"""The window on a meshed humanoid that walks with its policy, with its ghost, its monitor and two cameras."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from twindeck.console import child_processes
from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.window_frames import DrawnFrames
from twindeck.console.bench.window_harness import shown, spin
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow
from twindeck.twin.errors import InputError

_SECONDS = 15
_SETTLED_SECONDS = 3
_CAMERAS = """
[[cameras]]
name = "head"
kind = "simulated"
size = [320, 240]
on = "torso_link"
position = [0.1, 0.0, 0.42]
look_at = [1.0, 0.0, -0.3]
field_of_view = 60

[[cameras]]
name = "chase"
kind = "simulated"
size = [320, 240]
on = "pelvis"
position = [-1.6, -1.2, 0.5]
"""


def run(data: Path, seconds: float = _SECONDS) -> Iterator[Figure]:
    cell = filmed_humanoid(data)
    with child_processes.simulation([f"--cell={cell}"]) as address, shown(Session.connect(address)) as window:
        spin(120, lambda: len(window.session.store.pictures) == 2 and window.session.store.end > _SETTLED_SECONDS)
        store = window.session.store
        if len(store.pictures) < 2:
            raise InputError("the humanoid's cameras did not begin")
        yield from _measured(window, seconds)


def filmed_humanoid(data: Path) -> Path:
    """The G1's cell file, with two cameras that the robot's process renders."""
    cell = example_cell(data, "g1")
    cell.write_text(cell.read_text() + _CAMERAS)
    return cell


def _measured(window: MainWindow, seconds: float) -> Iterator[Figure]:
    session = window.session
    monitor = psutil.Process(session.monitor.pid)
    processes = {
        "window": psutil.Process(),
        "monitor": monitor,
        "robot, with its cameras": psutil.Process(monitor.ppid()),
    }
    before = {name: _cpu_seconds(each) for name, each in processes.items()}
    drawn = window.viewport.frames_drawn
    frames = DrawnFrames(window)
    clocks: dict[float, float] = {}
    pictures: set[tuple[str, float]] = set()

    def note() -> None:
        if status := session.store.latest_status:
            clocks[status.time] = status.clock
        pictures.update((each.name, each.taken) for each in window.viewport.videos.views if not each.stale)

    began = time.monotonic()
    spin(seconds, note)
    elapsed = time.monotonic() - began
    spent = {name: _cpu_seconds(each) - before[name] for name, each in processes.items()}
    robot_times, clock_times = np.array(list(clocks.items())).T
    pace = np.ptp(robot_times) / np.ptp(clock_times)
    yield from frames.figures("on a walking G1 with two cameras", robot_times, clock_times)
    yield Figure("  pictures shown a second, of each camera's 10", len(pictures) / elapsed / 2, at_least=9)
    yield Figure("  simulated seconds per second", pace, at_least=0.99)
    yield Figure("  CPU time of a frame", 1000 * spent["window"] / (window.viewport.frames_drawn - drawn), "ms")
    for name, cpu in spent.items():
        yield Figure(f"  share of a core: {name}", 100 * cpu / elapsed, "%")


def _cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))
