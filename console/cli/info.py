"""``twindeck info``: what a log holds."""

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
