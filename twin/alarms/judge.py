"""Metrics and limits in; verdicts, scores and alarms out."""

import math
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.latch import Latch
from twindeck.twin.fidelity import task
from twindeck.twin.fidelity.metrics import METRICS, WEIGHTS, Layer, Verdict, metrics_of
from twindeck.twin.fidelity.score import layer_score, overall

_ADVICE: dict[Layer, str] = {
    "physical": "Check the gripper's load, and look for contact.",
    "behavioural": "Watch the next pick, and roll back if the policy is new.",
    "task": "Roll back if the policy is new; otherwise check the parts and the camera.",
}
_KEYS = {layer: [metric.key for metric in metrics_of(layer)] for layer in WEIGHTS}
_SCORE_SECONDS = 1.0


class Judge:
    """A layer has at most one alarm at a time, about whichever of its metrics was furthest past its limit."""

    def __init__(self, emit: Callable[[Alarm], None]) -> None:
        self._emit = emit
        self._latches = {"physical": Latch(0.2, 3.0), "behavioural": Latch(1.0, 3.0)}
        self._alarms: dict[Layer, Alarm] = {}
        self._shares: dict[Layer, float] = dict.fromkeys(WEIGHTS, 0.0)
        self._count = 0
        self._time = -math.inf

    def judge(
        self, time: float, values: Mapping[str, float], limits: Mapping[str, float], joints: Mapping[str, str]
    ) -> dict[str, float]:
        """``joints`` names the worst joint of each metric that has one. Returns the verdicts and the overall score."""
        blend, self._time = 1 - math.exp((self._time - time) / _SCORE_SECONDS), time
        verdicts: dict[Layer, Verdict] = {}
        scores: dict[Layer, float] = {}
        for layer in WEIGHTS:
            measured = [key for key in _KEYS[layer] if not math.isnan(values.get(key, math.nan))]
            share, worst = max(
                ((_share(key, values, limits), key) for key in measured if key in limits), default=(math.nan, "")
            )
            if layer == "task":
                count = round(values.get("episodes", 0))
                verdict = task.verdict(round(values.get("success_rate", 0) * count), count, limits.get("success_rate"))
                onset = time
            else:
                latch = self._latches[layer]
                calm = Verdict.OK if worst else Verdict.UNCALIBRATED if measured else Verdict.NOT_MEASURABLE
                verdict, onset = Verdict.ALARM if latch.update(time, share) else calm, latch.onset
            if worst:
                self._shares[layer] += blend * (share - self._shares[layer])
            verdicts[layer], scores[layer] = verdict, layer_score(self._shares[layer], verdict)
            if verdict == Verdict.ALARM and layer not in self._alarms:
                self._raise(layer, worst, onset, values[worst], limits[worst], joints.get(worst))
            elif verdict != Verdict.ALARM and layer in self._alarms:
                self._emit(replace(self._alarms.pop(layer), cleared=time))
        return {f"{layer}.verdict": float(verdicts[layer]) for layer in WEIGHTS} | {"score": overall(scores, verdicts)}

    def _raise(self, layer: Layer, key: str, onset: float, value: float, limit: float, joint: str | None) -> None:
        metric, self._count = METRICS[key], self._count + 1
        where = f" at {joint}" if joint else ""
        text = (
            f"{metric.title}{where} is {metric.text(value)}, past its limit of {metric.text(limit)}. {_ADVICE[layer]}"
        )
        alarm = Alarm(
            self._count, layer, key, onset, self._time, text, "unknown", joint, value * metric.scale, metric.unit
        )
        self._alarms[layer] = alarm
        self._emit(alarm)


def _share(key: str, values: Mapping[str, float], limits: Mapping[str, float]) -> float:
    if key == "success_rate":
        return (1 - values[key]) / (1 - limits[key])
    return values[key] / limits[key]
