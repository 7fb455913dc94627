"""Metrics and limits in; verdicts, scores and symptoms out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from twindeck.twin.alarms.debounce import Debounce
from twindeck.twin.fidelity import task
from twindeck.twin.fidelity.metrics import WEIGHTS, Layer, Verdict, metrics_of
from twindeck.twin.fidelity.score import layer_score, overall

_KEYS = {layer: [metric.key for metric in metrics_of(layer)] for layer in WEIGHTS}
_SCORE_SECONDS = 1.0


@dataclass(frozen=True)
class Symptom:
    """A layer is past its limit. ``metric`` is the one that was furthest past it when that began."""

    layer: Layer
    metric: str
    onset: float
    value: float
    limit: float
    joint: str | None


class Thresholds:
    def __init__(self) -> None:
        self._latches = {"physical": Debounce(0.6, 3.0), "behavioural": Debounce(1.0, 3.0)}
        self.symptoms: dict[Layer, Symptom] = {}
        self._shares: dict[Layer, float] = dict.fromkeys(WEIGHTS, 0.0)
        self._time = -math.inf

    def judge(
        self,
        time: float,
        values: Mapping[str, float],
        limits: Mapping[str, float],
        joints: Mapping[str, str],
        *,
        faulty: bool,
        troubled: bool = False,
    ) -> dict[str, float]:
        """``joints`` names the worst joint of each metric that has one. Returns the verdicts and the overall score.

        With a physical fault diagnosed the arm is ``faulty``, and that layer in alarm, however small the fault is.
        It is ``troubled`` while any other fault is diagnosed or holds it, and then scores as if a layer were in alarm.
        """
        blend = 1 - math.exp((self._time - time) / _SCORE_SECONDS)
        self._time = time
        verdicts: dict[Layer, Verdict] = {}
        scores: dict[Layer, float] = {}
        for layer in WEIGHTS:
            measured = False
            share = math.nan
            worst = ""
            for key in _KEYS[layer]:
                value = values.get(key, math.nan)
                if not math.isnan(value):
                    measured = True
                    if key in limits:
                        own = _share(key, value, limits[key])
                        if not own <= share:
                            share = own
                            worst = key
            if layer == "task":
                count = round(values.get("episodes", 0))
                verdict = task.verdict(round(values.get("success_rate", 0) * count), count, limits.get("success_rate"))
                onset = time
            else:
                latch = self._latches[layer]
                share = 0.0 if layer == "behavioural" and not measured else share  # no policy is driving
                if latch.update(time, share):
                    verdict = Verdict.ALARM
                elif worst:
                    verdict = Verdict.OK
                else:
                    verdict = Verdict.UNCALIBRATED if measured else Verdict.NOT_MEASURABLE
                onset = latch.onset
            if worst:
                self._shares[layer] += blend * (share - self._shares[layer])
            if verdict != Verdict.ALARM:
                self.symptoms.pop(layer, None)
            elif layer not in self.symptoms:
                self.symptoms[layer] = Symptom(layer, worst, onset, values[worst], limits[worst], joints.get(worst))
            verdicts[layer] = Verdict.ALARM if faulty and layer == "physical" else verdict
            scores[layer] = layer_score(self._shares[layer], verdicts[layer])
        score = overall(scores, verdicts, troubled=troubled)
        return {f"{layer}.verdict": float(verdicts[layer]) for layer in WEIGHTS} | {"score": score}


def _share(key: str, value: float, limit: float) -> float:
    return (1 - value) / (1 - limit) if key == "success_rate" else value / limit
