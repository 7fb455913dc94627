"""``twindeck check``: the twin's verdict on a log."""

from functools import partial
from typing import Any

from twindeck.comms.phrases import phrase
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
from twindeck.twin.errors import listed
from twindeck.twin.sources.options import SourceOptions


def check(
    log: Log, robot: Robot = None, calibration: CalibrationFile = None, map_file: MapFile = None, as_json: Json = False
) -> None:
    """Run the twin over a log, and say how well the two agree."""
    from twindeck.console.cli.check_episodes import add_episodes
    from twindeck.twin.fidelity.task import stage_rates
    from twindeck.twin.history.coverage import coverage, has_values
    from twindeck.twin.history.store import Store
    from twindeck.twin.monitor.parallel_stages import work_through_in_parallel
    from twindeck.twin.pipeline.summary import report
    from twindeck.twin.sources.opening import LogSource

    source = LogSource(log, SourceOptions(robot, calibration, map_file))
    store = Store()
    model = source.model()
    with progress("Checking") as advance:
        for update in work_through_in_parallel(source):
            store.apply(update)
            advance(store.health.progress)
    found = report(store)
    lines = [f"{found['robot']}; the twin is put back on the measurement every {found['horizon']:g} s"]
    for layer, content in found["layers"].items():
        lines.append(f"{layer.capitalize()}: {content['verdict']}")
        lines += [f"  {name.replace('_', ' '):<22} {_metric_text(each)}" for name, each in content["metrics"].items()]
    if store.episodes:
        lines += [f"  stage {each}" for each in stage_rates(model.cell.task, store.episodes[-1].criteria)]
    if found["rewards"]:
        lines.append("Reward terms, a step")
        lines += [f"  {name:<22} {_term_text(each)}" for name, each in found["rewards"].items()]
    lines += add_episodes(found, store, model.arm, source.identity)
    lines += [_risk_text(found["risk"]), *map(_warning_text, found["early_warnings"])]
    watched = coverage(store.layout, partial(has_values, store))
    if cameras := source.unwatched_cameras:
        watched.miss(phrase("the pictures of %1", listed(cameras)), phrase("a twindeck recording with the model"))
        found["not_watched"] = list(map(str, watched.unwatched))
    lines += map(str, watched.lines)
    for alarm in found["alarms"]:
        lines.append(f"Alarm, {alarm['priority']}: {alarm['text']}")
        lines += [f"  with it, at {each['time']:.1f} s: {each['text']}" for each in alarm["consequences"]]
    if not found["alarms"]:
        lines.append(str(watched.all_quiet))
    show(found, lines + warning_lines(found["warnings"]), as_json=as_json)


def _term_text(term: dict[str, Any]) -> str:
    levels = [f"{side} {term[side]:.4g}" for side in ("robot", "twin") if term[side] is not None]
    standing = f"not measurable: {term['not_measurable']}" if "not_measurable" in term else term["verdict"]
    return ", ".join([*levels, standing])


def _risk_text(risk: dict[str, Any]) -> str:
    if "not_measurable" in risk:
        return f"Risk of failing: not measurable: {risk['not_measurable']}"
    return f"Risk of failing: at most {risk['max']:.0%}; it warns above {risk['limit']:.0%}"


def _warning_text(warning: dict[str, Any]) -> str:
    said = f"episode {warning['episode']} of {warning['policy']} is likely to fail: {warning['why']}"
    outcome = ""
    if warning["outcome"] == "interrupted":
        outcome = "; it was interrupted"
    elif warning["outcome"]:
        outcome = f"; it {warning['outcome']} {warning['lead']:.1f} s later"
    return f"  at {warning['time']:.1f} s, {said} (risk {warning['risk']:.0%}){outcome}"


def _metric_text(summary: dict[str, Any]) -> str:
    if "not_measurable" in summary:
        return f"not measurable: {summary['not_measurable']}"
    return f"mean {summary['mean']:.3g}, max {summary['max']:.3g} {summary['unit']}"
