"""The commands that open a window. Child processes start first, and load while Qt does."""

import math
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.comms.address import Address
from twindeck.console import child_processes
from twindeck.console.cli.garbage_collection import collect_briefly
from twindeck.console.cli.options import CalibrationFile, Log, MapFile, Robot, Seed, positive
from twindeck.console.cli.sim import Faults, Policy, SimulatedCell, checked_plant_options
from twindeck.twin.errors import InputError
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import check_output

if TYPE_CHECKING:
    from twindeck.console.model.session import Session

_MOST_CELLS = 32
_TOURED = ("pick", "demo", "station")
Screenshot = Annotated[Path | None, typer.Option(metavar="PNG", help="Save the window once it shows data, and exit.")]
Seconds = Annotated[float | None, typer.Option(callback=positive, help="Take the screenshot after this long instead.")]


def demo(
    policy: Policy = None,
    seed: Seed = 0,
    fault: Faults = None,
    cell: SimulatedCell = "pick",
    cells: Annotated[int, typer.Option(min=1, max=16, help="How many. Any fault goes to the first.")] = 1,
    screenshot: Screenshot = None,
    seconds: Seconds = None,
) -> None:
    """Open the console on the simulated cell."""
    _check(screenshot, seconds)
    with ExitStack() as stack:
        addresses = Address.several(cells)
        for index, address in enumerate(addresses):
            faults = fault if fault and index == 0 else []
            options = checked_plant_options(policy, seed + index, faults, cell)
            if cells > 1:
                options.append(f"--name=Cell {index + 1}")
            stack.enter_context(child_processes.simulation(options, address))
        from twindeck.console.model.session import Session

        _show([Session.connect(address) for address in addresses], screenshot, seconds, tour=cell in _TOURED)


def start() -> None:
    """Open the start page."""
    _check(None, None)
    from twindeck.console import app

    collect_briefly()
    app.run_start_page()


def connect(
    addresses: Annotated[
        list[str], typer.Argument(metavar="ADDRESS...", help="tcp://HOST:PORT or plain+tcp://HOST:PORT.")
    ],
    robot: Robot = None,
    calibration: CalibrationFile = None,
    screenshot: Screenshot = None,
    seconds: Seconds = None,
) -> None:
    """Open the console on a running robot, or on a line of them."""
    parsed = list(dict.fromkeys(map(Address.parse, addresses)))
    if len(parsed) > _MOST_CELLS:
        raise InputError(f"one console takes at most {_MOST_CELLS} robots")
    _check(screenshot, seconds)
    from twindeck.console.model.session import Session

    _show([Session.connect(address, SourceOptions(robot, calibration)) for address in parsed], screenshot, seconds)


def replay(
    log: Log,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    at: Annotated[float | None, typer.Option(min=0, help="Open paused, this many seconds in.")] = None,
    screenshot: Screenshot = None,
    seconds: Seconds = None,
) -> None:
    """Open a log."""
    if not log.exists():
        raise InputError(f"{log} does not exist")
    if at is not None and not math.isfinite(at):
        raise InputError("--at must be a number of seconds")
    _check(screenshot, seconds)
    from twindeck.console.model.session import Session

    _show([Session.replay(log, SourceOptions(robot, calibration, map_file), at)], screenshot, seconds)


def _check(screenshot: Path | None, seconds: float | None) -> None:
    if screenshot is None and seconds is not None:
        raise InputError("--seconds goes with --screenshot")
    if screenshot is not None:
        if screenshot.suffix.lower() != ".png":
            raise InputError(f"{screenshot}: a screenshot's name must end in .png")
        check_output(screenshot, overwrite=True)
    require_display("twindeck demo --screenshot demo.png")


def require_display(instead: str) -> None:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        virtual = f"xvfb-run -a -s '-screen 0 1920x1080x24' {instead}"
        raise InputError(f"there is no display to open a window on: use a desktop or 'ssh -X', or else run: {virtual}")


def _show(sessions: list["Session"], screenshot: Path | None, seconds: float | None, *, tour: bool = False) -> None:
    with ExitStack() as stack:
        for session in sessions:
            stack.callback(session.close)
        from twindeck.console import app

        collect_briefly()
        for session in sessions:
            session.monitor.await_first_update()
        app.run(sessions, screenshot, seconds, tour=tour)
