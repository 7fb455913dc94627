"""What the twin made of a whole log."""

import math
from functools import partial
from typing import Any

import numpy as np

from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.fidelity.metrics import MASSES, METRICS, WEIGHTS, Metric, Verdict, metrics_of, what_is_needed
from twindeck.twin.fidelity.physical import FROM_TORQUES
from twindeck.twin.fidelity.score import JUDGED
from twindeck.twin.history.base_columns import base_warnings
from twindeck.twin.history.coverage import coverage, has_values, lacks_masses
from twindeck.twin.history.forecasts import RISK, RISK_LIMIT, RISK_NEEDS, RISK_VERDICT, EarlyWarning
from twindeck.twin.history.reward_columns import TermRow, reward_column, term_rows
from twindeck.twin.history.risk_reading import NO_EPISODE, episode_warned_of, successes_needed
from twindeck.twin.history.store import Store


def report(store: Store) -> dict[str, Any]:
    """Plain data for JSON. A layer's verdict is the worst that it reached, and values are in the units given."""
    layers: dict[str, Any] = {}
    floating = store.layout is not None and store.layout.floating
    for layer in WEIGHTS:
        verdicts = np.nan_to_num(store.series(f"{layer}.verdict"))
        wanted = [each for each in metrics_of(layer, floating) if not each.in_place_of or has_values(store, each.key)]
        metrics = {metric.key: _summary(store, metric) for metric in wanted}
        layers[layer] = {"verdict": str(Verdict(int(verdicts.max(initial=0)))), "metrics": metrics}
    if store.episodes and store.episodes[-1].criteria:
        shares = store.episodes[-1].criteria.items()
        layers["task"]["criteria"] = {name: {"robot": robot, "twin": twin} for name, (robot, twin) in shares}
    score = store.series("score")
    alarms = [alarm_facts(each, store.origin) for each in sorted(store.alarms.values(), key=lambda each: each.time)]
    watched = coverage(store.layout, partial(has_values, store))
    return {
        "robot": store.cell.name if store.cell else None,
        "horizon": store.cell.fidelity.horizon if store.cell else None,
        "calibration": (store.layout.description.calibration or None) if store.layout else None,
        "layers": layers,
        "rewards": {
            row.name: _term_facts(store, row)
            for row in term_rows(store.frames.columns, lambda column: store.value(column, store.frames.end))
        },
        "timing": {metric.key: _summary(store, metric) for metric in METRICS.values() if metric.layer == "timing"},
        "score": None if np.isnan(score).all() else float(np.nanmean(score)),
        "score_layers": [layer for layer, each in layers.items() if each["verdict"] in map(str, JUDGED)],
        "alarms": alarms,
        "risk": _risk_facts(store),
        "early_warnings": [_warning_facts(store, each) for each in store.early_warnings],
        "watched": list(map(str, watched.watched)),
        "not_watched": list(map(str, watched.unwatched)),
        "warnings": [*store.health.warnings, *(store.layout.warnings if store.layout else ()), *base_warnings(store)],
    }


def alarm_facts(alarm: Alarm, origin: float) -> dict[str, Any]:
    """Times are in seconds from ``origin``."""
    return {
        "time": round(max(alarm.time - origin, 0), 3),
        "end": None if alarm.cleared is None else round(alarm.cleared - origin, 3),
        "cause": alarm.cause,
        "joint": alarm.joint,
        **({"group": alarm.group} if alarm.group else {}),
        **({"camera": alarm.camera, "degrees": alarm.degrees, "changes": alarm.changes} if alarm.camera else {}),
        **({"term": alarm.term} if alarm.term else {}),
        **({"after": alarm.after.cause} if alarm.after else {}),
        "estimate": alarm.estimate,
        "unit": alarm.unit,
        "layer": alarm.layer,
        "priority": alarm.priority,
        "or": alarm.rival,
        "raised": round(alarm.raised - origin, 3),
        "text": alarm.text(f"{max(alarm.time - origin, 0):.1f} s"),
        "first_layer": alarm.layers()[0][0],
        "consequences": [
            {"time": round(each.time - origin, 3), "layer": each.layer, "text": each.text}
            | ({"term": each.term} if each.term else {})
            for each in alarm.consequences
        ],
    }


def _term_facts(store: Store, row: TermRow) -> dict[str, Any]:
    """What a step paid at the log's end. The verdict is the worst that it reached, as a layer's is."""
    verdict = Verdict(int(np.nan_to_num(store.series(reward_column(row.name, "verdict"))).max(initial=0)))
    levels = {side: None if math.isnan(value) else value for side, value in (("robot", row.robot), ("twin", row.twin))}
    return {"verdict": str(verdict), **levels, **({"not_measurable": f"needs {row.needs}"} if row.needs else {})}


def _risk_facts(store: Store) -> dict[str, Any]:
    risks = store.series(RISK)
    if (measured := ~np.isnan(risks)).any():
        limit = store.series(RISK_LIMIT)[measured][-1]
        return {"max": round(float(risks[measured].max()), 3), "limit": round(float(limit), 3)}
    lacking = store.series(RISK_NEEDS)[store.series(RISK_VERDICT) == Verdict.COLLECTING]
    return {"not_measurable": f"needs {successes_needed(lacking[-1]) if len(lacking) else NO_EPISODE}"}


def _warning_facts(store: Store, warning: EarlyWarning) -> dict[str, Any]:
    """``lead`` is from the warning to the episode's end. That and the outcome are None if the log ends first."""
    ended = episode_warned_of(store, warning)
    outcome = None
    if ended is not None:
        outcome = ("succeeded" if ended.episode.success else "failed") if ended.episode.counts else "interrupted"
    return {
        "time": round(warning.time - store.origin, 3),
        "episode": warning.episode,
        "policy": warning.policy,
        "risk": warning.risk,
        "limit": warning.limit,
        "why": str(warning.why),
        "outcome": outcome,
        "lead": None if ended is None else round(ended.time - warning.time, 3),
    }


def _summary(store: Store, metric: Metric) -> dict[str, Any]:
    values = store.series(metric.key)
    values = values[~np.isnan(values)] * metric.scale
    if not len(values):
        floating = store.layout is not None and store.layout.floating
        if store.cell and metric.key in FROM_TORQUES and lacks_masses(store.layout, partial(has_values, store)):
            needs = str(MASSES)
        elif store.cell:
            needs = str(what_is_needed(metric, partial(has_values, store), floating=floating))
        else:
            needs = "a model"
        return {"not_measurable": f"needs {needs}"}
    rms = math.sqrt(np.mean(values**2))
    return {
        "mean": float(values.mean()),
        "rms": rms,
        "max": float(values.max()),
        "last": float(values[-1]),
        "unit": metric.unit,
    }
