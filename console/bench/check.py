"""``twindeck check`` as a whole command, start-up included: on the demo, on other cells, and on a real log."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from twindeck.comms.messages import Asset
from twindeck.console import child_processes
from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.traffic import Cycle, picking
from twindeck.twin.logs.recorder import Recorder
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import home

_DEMO_SECONDS = 180
_OTHER_SECONDS = 45
_LONGER = 10


def run(data: Path) -> Iterator[Figure]:
    demo = _recorded("pick", _DEMO_SECONDS)
    yield _speed("check on three minutes of the demo: times real time", _DEMO_SECONDS, demo, at_least=60)
    yield _speed("  the same without its two cameras' pictures", _DEMO_SECONDS, _without_pictures(demo))
    for title, cell in (("push", "push"), ("station", "station"), ("Go1", str(example_cell(data, "go1")))):
        log = _recorded(cell, _OTHER_SECONDS, "--no-pictures")
        yield _speed(f"  {_OTHER_SECONDS} s of the {title}, without pictures", _OTHER_SECONDS, log)
    log = data / "logs" / "so101" / "multisine"
    robot = data / "models" / "so101" / "so101_new_calib.xml"
    times = LogSource(log, SourceOptions(str(robot))).table().time
    yield _speed("  a real SO-101, with its maker's model", times[-1] - times[0], log, "--robot", robot)
    cycle = picking(500)
    short, long = (_seconds("check", _repeated(cycle, each * _OTHER_SECONDS)) for each in (1, _LONGER))
    note = f"{long:.1f} s against {short:.1f}"
    yield Figure("  ten times as long a log of picks: times as slow", long / short, at_most=_LONGER, note=note)


def _speed(title: str, length: float, *arguments: str | Path, at_least: float | None = None) -> Figure:
    seconds = _seconds("check", *arguments)
    return Figure(title, length / seconds, at_least=at_least, note=f"{seconds:.1f} s")


def _seconds(*arguments: str | Path) -> float:
    began = time.monotonic()
    subprocess.run(child_processes.command(list(map(str, arguments))), stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


def _recorded(cell: str, seconds: int, *options: str) -> Path:
    log = home() / "cell.mcap"
    _seconds("sim", f"--cell={cell}", f"--seconds={seconds}", "--overwrite", "--record", log, *options)
    return log


def _without_pictures(log: Path) -> Path:
    path = home() / "joints.mcap"
    recorder = Recorder(path)
    for message in LogSource(log, SourceOptions()):
        recorder.write(message)
    recorder.close()
    return path


def _repeated(cycle: Cycle, seconds: float) -> Path:
    path = home() / "repeated.mcap"
    recorder = Recorder(path, overwrite=True)
    for asset in cycle.assets.items():
        recorder.write(Asset(*asset))
    recorder.write(cycle.description)
    for message in cycle.first(seconds):
        recorder.write(message)
    recorder.close()
    return path
