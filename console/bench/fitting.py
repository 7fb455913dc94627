"""How long ``calibrate`` takes as a whole command: on the demo beside ``mujoco.sysid``, and on other robots."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from twindeck.console import child_processes
from twindeck.console.bench import command_inputs
from twindeck.console.bench.calibration import twin_tool_error
from twindeck.console.bench.example_cells import example_cell
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.loop import command
from twindeck.twin.sources.opening import LogSource
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import home

_DEMO_SECONDS = 200
_OTHER_SECONDS = 20
_LONG_SCALE = 60  # times 33 s


def run(data: Path) -> Iterator[Figure]:
    cells = {"push": "push", "station": "station"} | {name: example_cell(data, name) for name in ("go1", "g1", "leap")}
    with ThreadPoolExecutor(2) as threads:
        demo = threads.submit(_recorded, "demo", "pick", _DEMO_SECONDS)
        others = {name: threads.submit(_recorded, name, cell, _OTHER_SECONDS) for name, cell in cells.items()}
        unseen = threads.submit(_recorded, "unseen", "pick", _OTHER_SECONDS, seed=1)
    seconds = _calibrating(demo.result())
    yield Figure(f"calibrate on {_DEMO_SECONDS} s of the demo, with its pictures", seconds, "s", at_most=10)
    yield from beside_sysid(demo.result(), unseen.result())
    for name, log in others.items():
        yield Figure(f"calibrate on {_OTHER_SECONDS} s of {name}", _calibrating(log.result()), "s")
    command_inputs.shift("pick", data, _LONG_SCALE)
    long = _calibrating(home() / "log.mcap")
    yield Figure("calibrate on ten times as much of the demo", long / seconds, "×", at_most=10, note=f"{long:.1f} s")


def beside_sysid(log: Path, unseen: Path) -> Iterator[Figure]:
    """``log`` has its calibration beside it."""
    source = LogSource(log, SourceOptions(calibration=log.with_suffix(".json")))
    model = source.model()
    stock = model.using(None)
    judged = LogSource(unseen, SourceOptions()).table_for(model)
    note = f"model as given {twin_tool_error(stock, judged):.2f}"
    yield Figure("  its mean open-loop tool error on another day", twin_tool_error(model, judged), "mm", note=note)
    if find_spec("plotly") is None:
        yield Figure("  mujoco.sysid", np.nan, note="not run: install the bench extra")
        return
    from twindeck.console.bench import sysid

    peer, seconds = sysid.fit(stock, [source.table_for(model)], sysid.about_the_models(model.stock))
    note = f"its error is {twin_tool_error(peer, judged):.2f} mm, with no delay or gravity compensation to fit"
    yield Figure(f"  mujoco.sysid on its first {sysid.SECONDS:.0f} s, for the servos alone", seconds, "s", note=note)


def _recorded(name: str, cell: str | Path, seconds: int, seed: int = 0) -> Path:
    log = home() / f"{name}.mcap"
    simulation = ["sim", f"--cell={cell}", f"--record={log}", f"--seconds={seconds}", f"--seed={seed}"]
    child_processes.start(simulation).communicate()
    return log


def _calibrating(log: Path) -> float:
    began = time.monotonic()
    command("calibrate", log, "--out", log.with_suffix(".json"))
    return time.monotonic() - began
