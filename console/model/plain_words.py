"""The twin's measures as the operator's layout words them. The engineer's keeps their own names and units."""

from collections.abc import Mapping
from dataclasses import replace

from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.fidelity.metrics import LAYER_NAMES, METRICS, Layer, Metric
from twindeck.twin.fidelity.score import AT_THE_LIMIT, JUDGED

PLAIN_LAYER_NAMES: dict[str, Phrase] = {
    "physical": phrase("motion"),
    "behavioural": phrase("decisions"),
    "task": phrase("results"),
}
_TITLES = {
    "tool_error": phrase("Position error"),
    "base_error": phrase("Body error"),
    "torque_residual": phrase("Motor strain"),
    "joint_error": phrase("Joint error"),
    "external_force": phrase("Outside force"),
    "kl": phrase("Unlike the twin"),
    "action_distance": phrase("Unlike the twin"),
    "path_distance": phrase("Route error"),
    "success_rate": phrase("Good parts"),
    "cycle_time": phrase("Cycle time"),
    "interventions": phrase("Takeovers"),
}
_SELDOM_TITLES = {
    "acceleration_error": phrase("Jerkiness"),
    "tilt_error": phrase("Tilt error"),
    "force_error": phrase("Sensor error"),
    "chunk_disagreement": phrase("Changes of mind"),
}
_WITHOUT_EVERYDAY_UNIT = ("kl", "action_distance", "chunk_disagreement")


def score_text(score: float, verdicts: Mapping[Layer, float], *, plain: bool) -> Phrase:
    """One that rests on a single layer says so."""
    names = PLAIN_LAYER_NAMES if plain else LAYER_NAMES
    judged = [names[layer] for layer, each in verdicts.items() if each in JUDGED]
    number = phrase("%1, %2 only", f"{score:.0f}", judged[0]) if len(judged) == 1 else f"{score:.0f}"
    return phrase("▲ Fidelity %1", number) if score <= AT_THE_LIMIT else phrase("Fidelity %1", number)


def plain_metric(metric: Metric, limit: float | None, *, always: bool = False) -> Metric | None:
    """None for one that is left to the engineer, unless it must ``always`` show and an alarm could be about it.

    One that has no everyday unit reads as a share of its limit.
    """
    title = _TITLES.get(metric.key) or (_SELDOM_TITLES.get(metric.key) if always else None)
    if title is None:
        return None
    if metric.key not in _WITHOUT_EVERYDAY_UNIT:
        return replace(metric, title=title)
    if not limit:
        return replace(metric, title=title, unit="")
    return replace(metric, title=title, unit="%", scale=100 / limit, digits=0)


def plain_alarm(alarm: Alarm) -> Alarm:
    """One that has no cause is worded by the measure that passed its limit."""
    if alarm.cause != "unknown" or alarm.phrases is None or alarm.metric not in METRICS:
        return alarm
    if METRICS[alarm.metric].layer == "physical":
        return alarm.saying(phrase("The robot moves differently from its twin"), alarm.phrases.advice)
    if METRICS[alarm.metric].layer == "behavioural":
        return alarm.saying(phrase("The policy acts differently here than in the twin"), alarm.phrases.advice)
    return alarm
