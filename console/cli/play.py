"""``twindeck play``: a log as a live robot."""

from typing import Annotated

import typer

from twindeck.comms.address import DEFAULT_PORT, LOOPBACK, Address
from twindeck.console.child_processes import closing_event
from twindeck.console.cli.garbage_collection import collect_briefly
from twindeck.console.cli.options import Bind, CalibrationFile, Log, MapFile, Port, Robot, positive
from twindeck.twin.sources.options import SourceOptions


def play(
    log: Log,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    port: Port = DEFAULT_PORT,
    bind: Bind = LOOPBACK,
    speed: Annotated[float, typer.Option(callback=positive, max=50, help="Times real time.")] = 1.0,
) -> None:
    """Stream a log as a live, watch-only robot. It starts when a console connects."""
    from twindeck.twin.sources.opening import LogSource
    from twindeck.twin.sources.streaming import broadcast

    address = Address.parse(f"tcp://{bind}:{port}")
    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    collect_briefly()
    broadcast(source, address, speed, closing_event(), lambda: print(f"Waiting for a console at {address}", flush=True))
