"""``twindeck info``: what a log holds."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from twindeck.comms.messages import EpisodeEnded
from twindeck.console.cli.options import (
    CalibrationFile,
    Json,
    Log,
    MapFile,
    Robot,
    show,
    warning_lines,
)
from twindeck.console.cli.progress import progress
from twindeck.twin.sources.options import SourceOptions

if TYPE_CHECKING:
    from twindeck.twin.logs.joint_log import JointLog
    from twindeck.twin.sources.opening import LogSource


def info(
    log: Log, robot: Robot = None, calibration: CalibrationFile = None, map_file: MapFile = None, as_json: Json = False
) -> None:
    """Describe a log."""

    from twindeck.twin.sources.opening import LogSource

    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    ranges = dict[str, list[float]]()
    units = dict[str, str]()
    samples = 0
    episodes = 0
    joints: dict[str, None] = {}
    with progress("Reading") as advance:
        for piece in _pieces(source):
            joints |= dict.fromkeys(piece.joints)
            samples += len(piece.time)
            episodes += sum(isinstance(each, EpisodeEnded) for each in piece.events)
            units |= piece.open_units()
            for name, (low, high) in piece.ranges().items():
                least, greatest = ranges.get(name, (low, high))
                ranges[name] = [min(low, least), max(high, greatest)]
            advance(source.progress)
    first, last = ranges.pop("time")
    duration = round(last - first, 9)
    warnings = (*source.warnings, *_on_the_base(source, ranges))
    content = {
        "joints": list(joints),
        "samples": samples,
        "duration": duration,
        "episodes": episodes,
        "warnings": warnings,
        "signals": {name: {"min": low, "max": high} for name, (low, high) in ranges.items()},
        "open_units": {name: unit for name, unit in units.items() if name in ranges or name == "time"},
    }
    heading = f"{len(joints)} joints, {samples} samples, " if joints else "No joints, "
    if "time" in units:
        heading += f"over {duration:g} of the file's own time"
    else:
        heading += f"{duration:.2f} s" + (f" ({(samples - 1) / duration:.0f} Hz)" if duration and joints else "")
    if episodes:
        heading += f", {episodes} episodes"
    width = max(map(len, ranges), default=0)
    lines = [heading]
    for name, (low, high) in ranges.items():
        unit = f" ({units[name]})" if name in units else ""
        lines.append(f"  {name:<{width}} {low:11.5g} to {high:.5g}{unit}")
    show(content, lines + warning_lines(warnings), as_json=as_json)


def _on_the_base(source: "LogSource", ranges: dict[str, list[float]]) -> list[str]:
    from twindeck.twin.history.base_columns import BASE_ESTIMATED, BASE_POSE, base_remark
    from twindeck.twin.logs.base_signals import imu_frame

    is_estimate = ranges.get(BASE_ESTIMATED, [0.0])[0] > 0
    has_imu = imu_frame(list(ranges)) is not None
    has_pose = BASE_POSE[0] in ranges and (BASE_POSE[3] in ranges or has_imu)
    remark = base_remark(measured=has_pose and not is_estimate, estimated=has_pose or has_imu)
    return [str(remark)] if remark and source.has_moving_base else []


def _pieces(source: "LogSource") -> Iterator["JointLog"]:
    """With the other signals only if there are no joints, since a bag's take long to read."""
    pieces = source.pieces()
    first = next(pieces)
    return itertools.chain([first], pieces) if first.joints else source.pieces(others=True)
