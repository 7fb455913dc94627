"""The exports that a window runs as jobs. They are not in the help, and their times are the timeline's."""

import math
from pathlib import Path
from typing import Annotated

import typer

from twindeck.console.cli.options import (
    CalibrationFile,
    Log,
    MapFile,
    Output,
    Overwrite,
    Robot,
    Tied,
    say,
    warning_lines,
)
from twindeck.console.cli.progress import progress
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import check_output


def export_range(
    log: Log,
    output: Output,
    start: float = -math.inf,
    end: float = math.inf,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    overwrite: Overwrite = False,
    tied: Tied = False,
) -> None:
    """Write a stretch of a log."""
    with progress("Exporting", tied=tied):
        from twindeck.twin.sources.exporting import SUFFIXES, export_log
        from twindeck.twin.sources.opening import LogSource

        check_output(output, overwrite=overwrite, suffixes=SUFFIXES)
        warnings = export_log(LogSource(log, SourceOptions(robot, calibration, map_file)), output, start, end)
    say(*warning_lines(warnings), f"Wrote {output}")


def export_plotted(
    folder: Path,
    output: Output,
    shown: Annotated[list[Path] | None, typer.Option(help="A file that is open, and must not be replaced.")] = None,
    overwrite: Overwrite = False,
    tied: Tied = False,
) -> None:
    """Write the samples that a window has put in a folder."""
    with progress("Exporting", tied=tied) as advance:
        from twindeck.twin.sources.exporting import SUFFIXES
        from twindeck.twin.sources.plotted_signals import write_spooled

        check_output(output, overwrite=overwrite, suffixes=SUFFIXES)
        write_spooled(folder, output, advance)
    say(f"Wrote {output}")
