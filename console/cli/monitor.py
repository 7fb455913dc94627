"""``twindeck monitor``: a cell's monitor. An agent starts one too, and a window has a process like it read each log."""

import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.comms.address import LOOPBACK, Address, LinkError
from twindeck.console.child_processes import closing_event, when_parent_ends
from twindeck.console.cli.garbage_collection import collect_briefly
from twindeck.console.cli.metrics import MetricsOptions, Otlp, Prometheus
from twindeck.console.cli.options import AddressText, CalibrationFile, Log, MapFile, Refused, Robot, Tied, say, warn
from twindeck.console.cli.progress import progress
from twindeck.console.restarted_child import Pulse, RestartedChild
from twindeck.twin.errors import InputError, NeedsMap
from twindeck.twin.scratch import TemporaryFolder
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import file_name, home

if TYPE_CHECKING:
    from twindeck.twin.monitor.service import MonitorSetup

Monitored = Annotated[
    bool, typer.Option("--monitor/--no-monitor", help="Start the cell's monitor, unless another computer runs it.")
]
_STARTING_SECONDS = 15.0
_ORPHAN_SECONDS = 6.0  # less than the next monitor waits for the logbook
_NOT_IN_THE_AGENT_INSTALLATION = "mcap"


def monitor(
    address: AddressText,
    bind: Annotated[
        str, typer.Option(help="The local IP address to listen on. By default, that facing the robot.")
    ] = "",
    port: Annotated[int | None, typer.Option(help="By default, one that follows from the robot's.")] = None,
    logbook: Annotated[Path | None, typer.Option(metavar="FOLDER", help="By default, in the data folder.")] = None,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    prometheus: Prometheus = "",
    otlp: Otlp = "",
    private: Annotated[bool, typer.Option("--private", hidden=True)] = False,
    tied: Tied = False,
) -> None:
    """Be a cell's monitor: record it, raise its alarms and keep its logbook, for any number of consoles."""
    parsed = Address.parse(address)
    metrics = MetricsOptions.parse(prometheus, otlp)
    if parsed.plain and not private:
        raise InputError(f"{parsed} is a plain stream, which has no monitor: run twindeck agent with the zmq driver")
    if find_spec(_NOT_IN_THE_AGENT_INSTALLATION) is None:
        raise InputError("this installation has only the agent: install all of twindeck to run a monitor")
    host = Address.parse(f"tcp://{bind}:1").host if bind else ""
    folder = logbook or logbook_folder(f"{parsed.host} {parsed.port}")
    options = SourceOptions(robot, calibration)
    if tied:
        from twindeck.twin.monitor.service import MonitorSetup

        _serve(MonitorSetup(parsed, folder, host, port, private, options), metrics)
        return
    arguments = [f"--bind={host}", f"--logbook={folder}", *options.arguments(), *metrics.arguments()]
    _keep_running(["monitor", str(parsed), "--tied", *arguments, *([] if port is None else [f"--port={port}"])])


def _keep_running(arguments: list[str]) -> None:
    """A monitor that fails at once has said why, and would do no better the next time."""
    asked = closing_event()
    deadline = time.monotonic() + _STARTING_SECONDS
    with closing(RestartedChild(arguments, quiet=False)) as kept:
        first = kept.child
        while not asked.wait(0.1):
            if time.monotonic() < deadline and (status := first.returncode or 0) > 0:
                raise typer.Exit(status)


def _serve(setup: "MonitorSetup", metrics: MetricsOptions) -> None:
    """The next monitor raises an alarm unless this one was asked to end, or ends with a line that says why."""
    from twindeck.twin.monitor.robot_liaison import MonitorRefused
    from twindeck.twin.monitor.service import MonitorService

    asked = closing_event()
    orphaned = threading.Event()
    when_parent_ends(lambda: _end_orphan(orphaned))
    pulse = Pulse()
    service = MonitorService(setup)
    store = service.log.store
    impatient_at = time.monotonic() + _STARTING_SECONDS
    try:
        with metrics.exported(
            setup.robot, [*store.alarms.values(), *store.incidents.values()], needed=False
        ) as figures:
            say(f"The monitor of {setup.robot} is at {service.address}, and its logbook is in {setup.logbook}")
            collect_briefly()
            while not (asked.is_set() or orphaned.is_set()):
                pulse.beat()
                for update in service.step():
                    if figures is not None:
                        figures.follow(update)
                if time.monotonic() > impatient_at and service.waiting_for:
                    impatient_at = math.inf
                    warn(f"the monitor is still waiting: {service.waiting_for}")
    except MonitorRefused as refusal:
        asked.set()
        raise Refused(f"{setup.robot} refuses this monitor: {refusal}") from refusal
    except (InputError, LinkError):
        asked.set()
        raise
    finally:
        service.close(asked=asked.is_set())


def _end_orphan(orphaned: threading.Event) -> None:
    """Nobody is left to end one that hangs, and it would keep the cell's logbook from the next."""
    orphaned.set()
    time.sleep(_ORPHAN_SECONDS)
    os._exit(2)


def logbook_folder(name: str) -> Path:
    return home() / "logbooks" / file_name(name)


@contextmanager
def cell_monitor(robot: Address, logbook: Path | None, metrics: MetricsOptions) -> Iterator[RestartedChild | None]:
    """For an agent that is about to listen there. Without a ``logbook``, it remembers only while the agent runs."""
    if find_spec(_NOT_IN_THE_AGENT_INSTALLATION) is None:
        warn(
            "this installation has only the agent, so nothing is recorded and consoles show no twin "
            f"until another computer runs: twindeck monitor tcp://THIS-COMPUTER:{robot.port}"
        )
        yield None
        return
    robot.require_free()  # or another cell's doings would go in this one's logbook
    reached = Address("[::1]" if robot.is_ipv6 else LOOPBACK, robot.port) if robot.is_wildcard else robot
    with ExitStack() as stack:
        folder = logbook or stack.enter_context(TemporaryFolder())
        options = ["--tied", f"--bind={robot.host}", f"--logbook={folder}", *metrics.arguments()]
        yield stack.enter_context(closing(RestartedChild(["monitor", str(reached), *options])))


def read_log(
    log: Log, robot: Robot = None, calibration: CalibrationFile = None, map_file: MapFile = None, tied: Tied = False
) -> None:
    """Its standard output carries updates, not text."""
    from twindeck.twin.history.updates import Failure
    from twindeck.twin.monitor.console_feed import write_update
    from twindeck.twin.monitor.replay import for_viewer
    from twindeck.twin.sources.opening import LogSource

    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing a library prints gets among the updates
    collect_briefly()
    try:
        with progress("Reading", tied=tied):
            source = LogSource(log, SourceOptions(robot, calibration, map_file), viewing=True)
            for update in for_viewer(source):
                write_update(pipe, update)
            source.require_answers()
    except (InputError, LinkError, OSError) as error:
        with suppress(OSError):
            write_update(pipe, Failure(str(error), error.question if isinstance(error, NeedsMap) else None))
    finally:
        with suppress(OSError):
            pipe.close()
