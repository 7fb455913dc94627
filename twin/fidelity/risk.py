"""One figure for how likely an episode is to fail, and its limit, which successful episodes alone set.

Each sign gives a share p from 0 to 1, and the risk is 1 − ∏(1 − p). The limit is a conformal quantile: of n successes'
highest risks, the ⌈(n + 1)(1 − r)⌉-th from below. The next success passes it with a chance of at most r.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from msgspec.structs import replace

from twindeck.comms.messages import RiskReference

LOWEST_LIMIT = 0.5
"""Below this, a failure is not called likely, however calm the successes were."""
PEAK = "risk"
DURATION = "duration"
_USEFUL_LEAD = 1.0  # s
_MOST = 0.98
"""That any one sign gives, so that the others still count."""
_KEPT_PER_FALSE_ALARM = 5
_AT_THE_BRINK = 0.7
_UNUSUAL = 2.0  # times a behavioural signal's usual peak


def conformal_limit(scores: Sequence[float], false_alarm_rate: float) -> float:
    """Infinite while there are too few."""
    rank = math.ceil((len(scores) + 1) * (1 - false_alarm_rate) - 1e-9)
    return sorted(scores)[rank - 1] if rank <= len(scores) else math.inf


class SuccessHistory:
    """What one policy's last successful episodes looked like."""

    def __init__(self, reference: RiskReference, false_alarm_rate: float) -> None:
        self.reference = reference
        self._rate = false_alarm_rate
        risks = reference.peaks.get(PEAK, ())
        self.needs = max(math.ceil(1 / false_alarm_rate - 1e-9) - 1 - len(risks), 0)
        """How many more it takes until there is a limit."""
        floor = max(LOWEST_LIMIT, reference.floor if reference.floor_lasts > 0 else 0.0)
        self.limit = math.nan if self.needs else max(conformal_limit(risks, false_alarm_rate), floor)
        self.usual = {name: median(values) for name, values in reference.peaks.items() if values}

    @property
    def _kept(self) -> int:
        return math.ceil(_KEPT_PER_FALSE_ALARM / self._rate)

    def with_success(self, peaks: Mapping[str, float]) -> RiskReference:
        known = self.reference.peaks
        longer = {name: (*known.get(name, ()), _stored(peak))[-self._kept :] for name, peak in peaks.items()}
        return replace(self.reference, peaks=known | longer, floor_lasts=max(self.reference.floor_lasts - 1, 0))

    def with_warning_acted_on(self) -> RiskReference:
        """That episode might have succeeded. The successes without it are calmer than all would have been, and
        would lower the limit with each such warning. So it stands until they have all been replaced."""
        return replace(self.reference, floor=self.limit, floor_lasts=self._kept)

    def with_peaks_lowered(self, lower: Mapping[float, float]) -> RiskReference:
        peaks = self.reference.peaks
        risks = tuple(lower.get(each, each) for each in peaks.get(PEAK, ()))
        return replace(self.reference, peaks=peaks | {PEAK: risks})


def combined(shares: Iterable[float]) -> float:
    """Rounded as a peak is stored, so that an equal one is not taken for a higher."""
    return _stored(1 - math.prod(1 - min(each, _MOST) for each in shares))


def lateness(elapsed: float, expected: float, budget: float) -> float:
    """From the moment at which the episode should have succeeded to the last at which a warning is of use."""
    spare = budget - _USEFUL_LEAD - expected
    return _ramp((elapsed - expected) / spare) if spare > _USEFUL_LEAD / 2 else 0.0


def nearness(margin: float, usual: float) -> float:
    """To what must never happen, from the least ``usual`` margin of a success down to none."""
    return _ramp(1 - margin / usual) if usual > 0 else 0.0


def strangeness(value: float, usual: float) -> float:
    """Of a behavioural signal, against its ``usual`` peak in a success."""
    return max(1 - _UNUSUAL * usual / value, 0.0) if value > 0 and usual > 0 else 0.0


def _ramp(part: float) -> float:
    """It stays short of certainty, so that a narrow success does not lift the limit above every other sign."""
    return _AT_THE_BRINK * min(max(part, 0.0), 1.0) ** 2


def _stored(value: float) -> float:
    return float(f"{min(max(value, -1e6), 1e6):.4g}")
