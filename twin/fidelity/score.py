"""One number for all three layers."""

import math
from collections.abc import Mapping

from twindeck.comms.events import Code, Effect
from twindeck.comms.messages import Status
from twindeck.twin.fidelity.metrics import WEIGHTS, Layer, Verdict

JUDGED = (Verdict.OK, Verdict.ALARM)
AT_THE_LIMIT = 50.0
_BY_CHOICE = (
    Code.STOPPED_BY,
    Code.JUST_STARTED,
    Code.GAVE_UP_CONTROL,
    Code.AWAITING_RESET,
    Code.CYCLE_ENDED,
    Code.NO_CONSOLE,
    Code.NO_POLICY,
)


def layer_score(share_of_limit: float, verdict: Verdict) -> float:
    """100 at perfect agreement, 94 at half the limit and 50 at it. A layer in alarm scores at most 50."""
    if verdict not in JUDGED:
        return math.nan
    score = 100 / (1 + min(share_of_limit, 100.0) ** 4)
    return min(score, AT_THE_LIMIT) if verdict == Verdict.ALARM else score


def is_held_by_a_fault(status: Status) -> bool:
    reason = status.events.reason
    if status.mode not in ("hold", "stopped") or reason is None:
        return False
    return reason.effect in (Effect.STOP, Effect.HOLD, Effect.ROLL_BACK) and reason.code not in _BY_CHOICE


def overall(scores: Mapping[Layer, float], verdicts: Mapping[Layer, Verdict], *, troubled: bool = False) -> float:
    """The weighted mean of the layers that have a verdict, and never more than one in alarm."""
    judged = [layer for layer in WEIGHTS if verdicts[layer] in JUDGED]
    if not judged:
        return math.nan
    mean = sum(WEIGHTS[layer] * scores[layer] for layer in judged) / sum(WEIGHTS[layer] for layer in judged)
    return min(
        [
            min(mean, AT_THE_LIMIT) if troubled else mean,
            *(scores[layer] for layer in judged if verdicts[layer] == Verdict.ALARM),
        ]
    )
