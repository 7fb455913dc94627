"""``twindeck export`` and ``predict``: a log, or what the twin expects of it, as another file."""

from typing import Annotated

import typer

from twindeck.console.cli.options import (
    CalibrationFile,
    Json,
    Log,
    MapFile,
    Output,
    Overwrite,
    Robot,
    show,
    warning_lines,
)
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import check_output, replacing


def export(
    log: Log,
    output: Output,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    start: Annotated[float | None, typer.Option("--from", metavar="S", help="Begin this many seconds in.")] = None,
    end: Annotated[float | None, typer.Option("--to", metavar="S", help="End this many seconds in.")] = None,
    signals: Annotated[
        list[str] | None, typer.Option("--signal", metavar="NAME", help="In a table, just this column. Repeat it.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a log, or a stretch of it, as .csv, .parquet or .mcap."""
    from twindeck.twin.sources.exporting import SUFFIXES, export_log, on_timeline
    from twindeck.twin.sources.opening import LogSource

    check_output(output, overwrite=overwrite, suffixes=SUFFIXES)
    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    _done(output, export_log(source, output, *on_timeline(source, start, end), signals or ()), as_json)


def predict(
    log: Log,
    output: Output,
    robot: Robot = None,
    calibration: CalibrationFile = None,
    map_file: MapFile = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write the positions that the twin expects from the commands, and the efforts from the measured motion."""
    from twindeck.twin.fidelity.prediction import predicted
    from twindeck.twin.importers import table
    from twindeck.twin.sources.opening import LogSource

    check_output(output, overwrite=overwrite, suffixes=(".csv", ".parquet"))
    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    model = source.model()
    expected = predicted(model, source.table_for(model))
    with replacing(output) as draft:
        table.write(expected.columns(), draft)
    _done(output, expected.warnings, as_json)


def _done(output: Output, warnings: tuple[str, ...], as_json: bool) -> None:
    lines = [f"Wrote {output}", *warning_lines(warnings)]
    show({"path": str(output), "warnings": warnings}, lines, as_json=as_json)
