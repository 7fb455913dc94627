"""One number for all three layers."""

import math
from collections.abc import Mapping

from twindeck.twin.fidelity.metrics import WEIGHTS, Layer, Verdict

JUDGED = (Verdict.OK, Verdict.ALARM)


def layer_score(share_of_limit: float, verdict: Verdict) -> float:
    """100 at perfect agreement, 94 at half the limit and 50 at it. A layer in alarm scores at most 50."""
    if verdict not in JUDGED:
        return math.nan
    score = 100 / (1 + min(share_of_limit, 100.0) ** 4)
    return min(score, 50.0) if verdict == Verdict.ALARM else score


def overall(scores: Mapping[Layer, float], verdicts: Mapping[Layer, Verdict]) -> float:
    """The weighted mean of the layers that have a verdict, and never more than one in alarm."""
    judged = [layer for layer in WEIGHTS if verdicts[layer] in JUDGED]
    if not judged:
        return math.nan
    mean = sum(WEIGHTS[layer] * scores[layer] for layer in judged) / sum(WEIGHTS[layer] for layer in judged)
    return min([mean, *(scores[layer] for layer in judged if verdicts[layer] == Verdict.ALARM)])
