"""The commands that read a log and need no robot."""

import sys
from typing import Any

from twindeck.console.cli.options import CalibrationFile, Json, Log, MapFile, Output, Overwrite, Robot, printable, show
from twindeck.twin.monitor.choices import Choices
from twindeck.twin.storage import check_output, replacing


def info(
    log: Log, robot: Robot = None, calibration: CalibrationFile = None, map_file: MapFile = None, as_json: Json = False
) -> None:
    """Describe a log."""
    import numpy as np

    from twindeck.twin.monitor.sources import LogSource

    table = LogSource(log, Choices(robot, calibration, map_file)).table()
    ranges = {name: (float(np.nanmin(each)), float(np.nanmax(each))) for name, each in table.columns().items()}
    duration = ranges.pop("time")[1]
    content = {
        "joints": table.joints,
        "samples": len(table.time),
        "duration": duration,
        "warnings": table.warnings,
        "signals": {name: {"min": low, "max": high} for name, (low, high) in ranges.items()},
    }
    rate, width = f" ({(len(table.time) - 1) / duration:.0f} Hz)" if duration else "", max(map(len, ranges), default=0)
    lines = [f"{len(table.joints)} joints, {len(table.time)} samples, {duration:.2f} s{rate}"]
    lines += [f"  {name:<{width}} {low:11.5g} to {high:.5g}" for name, (low, high) in ranges.items()]
    show(content, lines + [f"Warning: {warning}" for warning in table.warnings], as_json=as_json)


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
    from twindeck.twin.logs.recorder import Recorder
    from twindeck.twin.monitor.sources import LogSource

    check_output(output, overwrite=overwrite, suffixes=(".csv", ".parquet", ".mcap"))
    source = LogSource(log, Choices(robot, calibration, map_file))
    with replacing(output) as draft:
        if output.suffix.lower() == ".mcap":
            recorder = Recorder(draft)
            for message in source:
                recorder.write(message)
            recorder.close()
        else:
            table.write(source.table().columns(), draft)
    _done(output, source.warnings, as_json)


def check(
    log: Log, robot: Robot = None, calibration: CalibrationFile = None, map_file: MapFile = None, as_json: Json = False
) -> None:
    """Run the twin over a log, and say how well the two agree."""
    from twindeck.twin.monitor.report import report
    from twindeck.twin.monitor.running import work_through
    from twindeck.twin.monitor.sources import LogSource
    from twindeck.twin.monitor.store import Store

    source, store = LogSource(log, Choices(robot, calibration, map_file)), Store(capacity=sys.maxsize)
    source.model()
    for update in work_through(source):
        store.apply(update)
    found = report(store)
    lines = [f"{found['robot']}; the twin is put back on the measurement every {found['horizon']:g} s"]
    for layer, content in found["layers"].items():
        lines.append(f"{layer.capitalize()}: {content['verdict']}")
        lines += [f"  {name.replace('_', ' '):<22} {_metric_text(each)}" for name, each in content["metrics"].items()]
    for alarm in found["alarms"]:
        lines.append(f"Alarm, {alarm['priority']}: {alarm['text']}")
        lines += [f"  with it, at {each['time']:.1f} s: {each['text']}" for each in alarm["consequences"]]
    lines += [] if found["alarms"] else ["No alarms"]
    show(found, lines + [f"Warning: {warning}" for warning in found["warnings"]], as_json=as_json)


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
    from twindeck.twin.monitor.sources import LogSource

    check_output(output, overwrite=overwrite, suffixes=(".csv", ".parquet"))
    source = LogSource(log, Choices(robot, calibration, map_file))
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
    lines = [f"Wrote {output}", *(f"Warning: {printable(warning)}" for warning in warnings)]
    show({"path": str(output), "warnings": warnings}, lines, as_json=as_json)
