"""``twindeck record``: the monitor without a window."""

import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from twindeck.comms.address import LOOPBACK, Address, LinkError
from twindeck.console.cli.options import (
    AddressText,
    CalibrationFile,
    Json,
    Overwrite,
    Robot,
    positive,
    show,
)
from twindeck.twin.errors import InputError
from twindeck.twin.monitor.children import closing_event
from twindeck.twin.monitor.choices import Choices
from twindeck.twin.storage import check_output

_PATIENCE_SECONDS = 10.0


def record(
    address: AddressText,
    output: Annotated[
        Path | None, typer.Argument(metavar="[OUT.mcap]", help="By default, parts within the budget.")
    ] = None,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    seconds: Annotated[float | None, typer.Option(callback=positive, help="From the first sample. Or Ctrl-C.")] = None,
    overwrite: Overwrite = False,
    metrics: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics there.")] = "",
    as_json: Json = False,
) -> None:
    """Record a running robot to MCAP, and print its alarms."""
    from twindeck.twin.alarms.alarm import Alarm
    from twindeck.twin.monitor.following import LiveMonitor
    from twindeck.twin.monitor.prometheus import Exporter
    from twindeck.twin.monitor.sources import LiveSource

    parsed, interrupted = Address.parse(address), closing_event()
    if output is not None:
        check_output(output, overwrite=overwrite)
    told: set[int] = set()
    served = Address.parse(f"tcp://{metrics if ':' in metrics else f'{LOOPBACK}:{metrics}'}") if metrics else None
    with (
        ExitStack() as stack,
        closing(LiveMonitor(LiveSource(parsed, Choices(robot, calibration)), output, overwrite=overwrite)) as monitor,
    ):
        monitor.in_view = monitor.plotted = False
        exporter = stack.enter_context(closing(Exporter(served))) if served else None
        deadline, began = time.monotonic() + _PATIENCE_SECONDS, False
        while (
            time.monotonic() < deadline
            and not interrupted.is_set()
            and not (output and monitor.health.recording_problem)
        ):
            for update in monitor.step():
                if exporter is not None:
                    exporter.follow(update)
                if isinstance(update, Alarm) and update.number not in told and not as_json:
                    told.add(update.number)
                    onset = time.localtime(time.time() - update.raised + update.time)
                    show(None, [update.text(time.strftime("%H:%M:%S", onset))], as_json=False)
            if not began and monitor.health.samples:
                deadline, began = time.monotonic() + (seconds or float("inf")), True
    health = monitor.health
    if health.recording_problem:
        raise InputError(f"the recording failed: {health.recording_problem}")
    if not began:
        raise LinkError(health.problem or f"no samples from {parsed}")
    summary = {"path": health.recording, "samples": health.samples, "lost": health.lost, "malformed": health.malformed}
    show(
        summary,
        [f"Recorded {health.samples} samples to {health.recording}; {health.lost} messages were lost"],
        as_json=as_json,
    )
