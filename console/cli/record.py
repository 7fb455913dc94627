"""``twindeck record``: a recording of one's own, beside the cell's."""

import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twindeck.comms.address import Address, LinkError
from twindeck.console.child_processes import closing_event
from twindeck.console.cli.garbage_collection import collect_briefly
from twindeck.console.cli.metrics import MetricsOptions, Otlp, Prometheus
from twindeck.console.cli.options import (
    AddressText,
    CalibrationFile,
    Json,
    Overwrite,
    Refused,
    Robot,
    positive,
    show,
    warning_lines,
)
from twindeck.twin.errors import InputError
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import check_output

if TYPE_CHECKING:
    from twindeck.twin.monitor.live import LiveMonitor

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
    prometheus: Prometheus = "",
    otlp: Otlp = "",
    as_json: Json = False,
) -> None:
    """Record a running robot to MCAP, and print its alarms."""
    from twindeck.twin.alarms.alarm import Alarm
    from twindeck.twin.history.updates import Update
    from twindeck.twin.monitor.live import LiveMonitor
    from twindeck.twin.sources.live_source import LiveSource

    parsed = Address.parse(address)
    interrupted = closing_event()
    if output is not None:
        check_output(output, overwrite=overwrite)
    told: set[int] = set()
    metrics = MetricsOptions.parse(prometheus, otlp)
    source = LiveSource(parsed, SourceOptions(robot, calibration))
    with closing(LiveMonitor(source, output, overwrite=overwrite)) as monitor, metrics.exported(parsed) as exporter:
        collect_briefly()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        began = False

        def show_alarms(updates: list[Update]) -> None:
            for update in updates:
                if exporter is not None:
                    exporter.follow(update)
                if isinstance(update, Alarm) and update.number not in told and not as_json:
                    told.add(update.number)
                    onset = time.localtime(time.time() - update.raised + update.time)
                    with suppress(OSError):  # the output may be a file on the disk that is full
                        show(None, [update.text(time.strftime("%H:%M:%S", onset))], as_json=False)

        while time.monotonic() < deadline and not interrupted.is_set():
            show_alarms(monitor.step())
            if monitor.writer is not None and monitor.writer.ended:
                break
            if not began and monitor.health.samples:
                deadline = time.monotonic() + (seconds or float("inf"))
                began = True
        show_alarms(monitor.catch_up())
    _sum_up(monitor, parsed, as_json)


def _sum_up(monitor: "LiveMonitor", address: Address, as_json: bool) -> None:
    """From what reached the disk."""
    health = monitor.health
    writer = monitor.writer
    mended = monitor.stamps.mended
    if writer is not None and writer.problem and not writer.samples:
        raise InputError(f"the recording failed: {writer.problem}")
    if writer is None or not health.samples:
        raise LinkError(health.problem or f"no samples from {address}")
    warnings = list(health.warnings)
    if mended:
        warnings.append(f"{mended} time stamps did not fit the robot's clock, and were mended")
    if health.malformed:
        warnings.append(f"{health.malformed} messages could not be read, and were left out")
    summary = {
        "path": health.recording,
        "samples": writer.samples,
        "lost": health.lost,
        "malformed": health.malformed,
        "mended": mended,
        "warnings": warnings,
    }
    line = f"Recorded {writer.samples} samples to {health.recording}; {health.lost} messages were lost"
    show(summary, [line, *warning_lines(warnings)], as_json=as_json)
    if writer.problem:
        raise InputError(f"the recording failed: {writer.problem}")
    if health.lost or writer.incidents_cut:
        raise Refused(f"the recording is not whole: {writer.cause_of_loss or 'the link lost messages'}")
