"""``twindeck export`` and ``predict``: a log, or what the twin expects of it, as another file."""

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
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a log as .csv, .parquet or .mcap."""
    from twindeck.twin.importers import table
    from twindeck.twin.importers.other_columns import other_columns
    from twindeck.twin.sources.clips import write_excerpt
    from twindeck.twin.sources.opening import LogSource

    check_output(output, overwrite=overwrite, suffixes=(".csv", ".parquet", ".mcap"))
    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    if output.suffix.lower() == ".mcap":
        _done(output, write_excerpt(source, output), as_json)
        return
    whole = source.table(others=True)
    others, warnings = other_columns(whole)
    with replacing(output) as draft:
        table.write(whole.columns() | others, draft)
    _done(output, (*source.warnings, *warnings), as_json)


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
