"""The risk, the warning and the twin's forecast as they stood at one moment of a store."""

import bisect
import math
from dataclasses import dataclass
from operator import attrgetter

from twindeck.comms.phrases import NOTHING, Phrase, phrase
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.history.forecasts import RISK_COLUMNS, RISK_VERDICT, EarlyWarning, Forecast, is_endless
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt

NO_EPISODE = phrase("an episode that the policy drives")
_TIME = attrgetter("time")
_ROUNDING = 1e-6


@dataclass(frozen=True)
class RiskReading:
    risk: float
    limit: float
    needs: Phrase  # empty while it is measurable
    warning: EarlyWarning | None = None
    stands: bool = False  # whether a warning does. In an excerpt, its record may be from before the beginning

    @classmethod
    def at(cls, store: Store, time: float) -> "RiskReading":
        risk, limit, lacking, verdict = store.values(RISK_COLUMNS, time).tolist()
        if lacking > 0 and verdict == Verdict.COLLECTING:
            return cls(risk, limit, successes_needed(lacking))
        if math.isnan(risk):
            return cls(risk, limit, NO_EPISODE)
        if verdict != Verdict.ALARM:
            return cls(risk, limit, NOTHING)
        index = bisect.bisect(store.early_warnings, time + _ROUNDING, key=_TIME)
        return cls(risk, limit, NOTHING, store.early_warnings[index - 1] if index else None, stands=True)


def successes_needed(count: float) -> Phrase:
    return phrase("1 more success") if count == 1 else phrase("%1 more successes", f"{count:.0f}")


def forecast_at(store: Store, time: float) -> Forecast | None:
    """The newest that was ready, unless its time is over or the episode has ended since."""
    index = bisect.bisect(store.forecasts, time + _ROUNDING, key=_TIME)
    forecast = store.forecasts[index - 1] if index else None
    if forecast is None or time > forecast.end or store.value(RISK_VERDICT, time) == Verdict.NOT_MEASURABLE:
        return None
    ended = store.episode_before(time)
    if ended is None or ended.time < forecast.time:
        return forecast
    return forecast if ended.episode.success and is_endless(store.cell.task if store.cell else None) else None


def episode_warned_of(store: Store, warning: EarlyWarning) -> EpisodeAt | None:
    """None if it has not ended."""
    index = bisect.bisect_left(store.episodes, warning.time, key=_TIME)
    return next((each for each in store.episodes[index : index + 1] if each.episode.number == warning.episode), None)
