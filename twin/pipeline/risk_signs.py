"""The signs that an episode will fail, each as a share from 0 to 1, under the words that tell it."""

import math
from collections.abc import Mapping

from twindeck.comms.messages import EpisodeEnded
from twindeck.comms.phrases import Phrase, phrase
from twindeck.twin.fidelity import risk
from twindeck.twin.history.forecasts import Forecast, is_endless
from twindeck.twin.history.wording import criteria_text, criterion_name
from twindeck.twin.spec.cell import Task

_BEHAVIOURAL = ("kl", "action_distance", "chunk_disagreement", "entropy")
_MARGIN = "margin of "
# How far each piece of evidence moves its sign towards what it says.
_FROM_THE_PRESENT = 0.6
_ASK_AGAIN = 0.4
"""For a failure that no known fault explains, and that leaves time for a second run. One sight may have been noisy."""
_FROM_A_DRAWN_START = 0.35
_UNFORESEEN_FAILURE = 0.45
_SUCCESS = 0.75
_TIME_TO_ASK_AGAIN = 3.0  # s
_NEXT_EPISODE = 0.5
"""What is left of the twin's verdict on one episode for the next, which has a start of its own."""
BESIDE_THE_TWIN = 0.3
"""The most that behaviour gives where the twin looks ahead, since many a fault changes it and does no harm."""
_UNFORESEEN = phrase("the last episodes failed")
_LATE = phrase("it should have succeeded by now")
_STRANGE = phrase("the policy acts unlike in its successes")


def signals_in(metrics: Mapping[str, float], margins: Mapping[str, float]) -> dict[str, float]:
    """Those that are measured, each such that more is worse."""
    signals = {name: metrics.get(name, math.nan) for name in _BEHAVIOURAL}
    signals["entropy"] = math.exp(min(signals["entropy"], 10.0))  # which is in proportion to the spread
    signals |= {_MARGIN + name: -margin for name, margin in margins.items()}
    return {name: value for name, value in signals.items() if math.isfinite(value)}


class RiskSigns:
    """Of one policy."""

    def __init__(self, task: Task | None) -> None:
        self._task = task
        self._foreseen = 0.0
        self._unforeseen = 0.0
        """From the robot's failures that the twin did not see coming, as under a fault that nothing has named."""
        self._verdict = phrase("the twin fails from here")
        self._first_fails: bool | None = None
        self._promised: float | None = None
        """The seconds, at full speed, that the twin first said the attempt would take."""

    def take_forecast(self, forecast: Forecast, seconds: float | None, *, faulty: bool) -> None:
        """``seconds`` are from the attempt's beginning to the forecast's end. None if it is of a drawn start."""
        task = self._task
        fails = forecast.success is False and task is not None and (bool(task.criteria) or task.lasts_its_time)
        if seconds is None:
            weight = _FROM_A_DRAWN_START
        elif fails and not faulty and forecast.end - forecast.time > _TIME_TO_ASK_AGAIN:
            weight = _ASK_AGAIN
        else:
            weight = _FROM_THE_PRESENT
        self._foreseen += weight * (fails - self._foreseen)
        if fails:
            self._verdict = phrase("the twin misses: %1", criteria_text(forecast.missed))
        if seconds is not None and self._first_fails is None:
            self._first_fails = fails
        if forecast.success and self._promised is None:
            self._promised = seconds

    def begin_attempt(self) -> None:
        """Also when the twin has been given other faults, so that its promise no longer holds."""
        self._promised = self._first_fails = None

    def clear_verdict(self) -> None:
        """The faults under which the twin failed are gone."""
        self._foreseen = 0.0

    def end_episode(self, ended: EpisodeEnded) -> None:
        if ended.counts and ended.success:
            self._unforeseen *= 1 - _SUCCESS
        elif ended.counts and not self._first_fails:
            self._unforeseen += _UNFORESEEN_FAILURE * (1 - self._unforeseen)
        if not is_endless(self._task):
            self._foreseen *= _NEXT_EPISODE
        self.begin_attempt()

    def shares(
        self, elapsed: float, signals: Mapping[str, float], usual: Mapping[str, float], behaviour: float
    ) -> dict[Phrase, float]:
        """``elapsed`` is at full speed, ``usual`` has the successes' peaks, and ``behaviour`` is what that may give."""
        task = self._task
        shares = {self._verdict: self._foreseen, _UNFORESEEN: self._unforeseen}
        if task is not None and not task.lasts_its_time and risk.DURATION in usual:
            shares[_LATE] = risk.lateness(elapsed, max(self._promised or 0.0, usual[risk.DURATION]), task.time_budget)
        strange = 0.0
        for name in filter(usual.__contains__, signals):
            if name in _BEHAVIOURAL:
                strange = max(strange, risk.strangeness(signals[name], usual[name]))
            elif near := risk.nearness(-signals[name], -usual[name]):
                shares[phrase("it is close to missing: %1", criterion_name(name.removeprefix(_MARGIN)))] = near
        return shares | {_STRANGE: behaviour * strange}
