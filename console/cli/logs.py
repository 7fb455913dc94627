"""The commands that read a log and need no robot."""

from typing import Any

from twindeck.comms.messages import EpisodeEnded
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
from twindeck.console.cli.progress import progress
from twindeck.twin.sources.options import SourceOptions
from twindeck.twin.storage import check_output, replacing


def info(
    log: Log, robot: Robot = None, calibration: CalibrationFile = None, map_file: MapFile = None, as_json: Json = False
) -> None:
    """Describe a log."""

    from twindeck.twin.sources.opening import LogSource

    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    ranges = dict[str, list[float]]()
    samples = 0
    episodes = 0
    joints: dict[str, None] = {}
    with progress("Reading") as advance:
        for piece in source.pieces():
            joints |= dict.fromkeys(piece.joints)
            samples += len(piece.time)
            episodes += sum(isinstance(each, EpisodeEnded) for each in piece.events)
            for name, (low, high) in piece.ranges().items():
                least, greatest = ranges.get(name, (low, high))
                ranges[name] = [min(low, least), max(high, greatest)]
            advance(source.progress)
    first, last = ranges.pop("time")
    duration = round(last - first, 9)
    warnings = source.warnings
    content = {
        "joints": list(joints),
        "samples": samples,
        "duration": duration,
        "episodes": episodes,
        "warnings": warnings,
        "signals": {name: {"min": low, "max": high} for name, (low, high) in ranges.items()},
    }
    rate = f" ({(samples - 1) / duration:.0f} Hz)" if duration else ""
    width = max(map(len, ranges), default=0)
    heading = f"{len(joints)} joints, {samples} samples, {duration:.2f} s{rate}"
    if episodes:
        heading += f", {episodes} episodes"
    lines = [heading]
    lines += [f"  {name:<{width}} {low:11.5g} to {high:.5g}" for name, (low, high) in ranges.items()]
    show(content, lines + warning_lines(warnings), as_json=as_json)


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


def check(
    log: Log, robot: Robot = None, calibration: CalibrationFile = None, map_file: MapFile = None, as_json: Json = False
) -> None:
    """Run the twin over a log, and say how well the two agree."""
    from twindeck.twin.history.store import Store
    from twindeck.twin.pipeline.summary import report
    from twindeck.twin.sources.opening import LogSource
    from twindeck.twin.sources.results import work_through

    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    store = Store()
    source.model()
    with progress("Checking") as advance:
        for update in work_through(source):
            store.apply(update)
            advance(store.health.progress)
    found = report(store)
    lines = [f"{found['robot']}; the twin is put back on the measurement every {found['horizon']:g} s"]
    for layer, content in found["layers"].items():
        lines.append(f"{layer.capitalize()}: {content['verdict']}")
        lines += [f"  {name.replace('_', ' '):<22} {_metric_text(each)}" for name, each in content["metrics"].items()]
    for alarm in found["alarms"]:
        lines.append(f"Alarm, {alarm['priority']}: {alarm['text']}")
        lines += [f"  with it, at {each['time']:.1f} s: {each['text']}" for each in alarm["consequences"]]
    if not found["alarms"]:
        lines.append("No alarms")
    show(found, lines + warning_lines(found["warnings"]), as_json=as_json)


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


def _metric_text(summary: dict[str, Any]) -> str:
    if "not_measurable" in summary:
        return f"not measurable: {summary['not_measurable']}"
    return f"mean {summary['mean']:.3g}, max {summary['max']:.3g} {summary['unit']}"


def _done(output: Output, warnings: tuple[str, ...], as_json: bool) -> None:
    lines = [f"Wrote {output}", *warning_lines(warnings)]
    show({"path": str(output), "warnings": warnings}, lines, as_json=as_json)
