import math

import numpy as np
import pytest

from twindeck.comms.messages import RiskReference
from twindeck.twin.fidelity.risk import PEAK, SuccessHistory, combined, conformal_limit, lateness, nearness, strangeness


def history(peaks, rate=0.05):
    return SuccessHistory(RiskReference("p", {PEAK: tuple(peaks)}), rate)


@pytest.mark.parametrize(("count", "rate"), [(19, 0.05), (45, 0.05), (100, 0.2)])
def test_the_next_success_passes_the_limit_at_the_stated_rate_at_most(count, rate):
    draws = np.random.default_rng(0).lognormal(size=(4000, count + 1)).tolist()
    passed = np.mean([each[-1] > conformal_limit(each[:-1], rate) for each in draws])
    assert passed == pytest.approx(math.floor(rate * (count + 1) + 1e-9) / (count + 1), abs=0.012)


@pytest.mark.parametrize(("rate", "needed"), [(0.05, 19), (0.01, 99), (0.3, 3), (0.5, 1)])
def test_there_is_no_limit_until_the_successes_can_bear_out_the_rate(rate, needed):
    short, enough = history([0.7] * (needed - 1), rate), history([0.7] * needed, rate)
    assert (short.needs, math.isnan(short.limit), enough.needs, enough.limit) == (1, True, 0, 0.7)


def test_calm_successes_do_not_make_a_small_risk_a_likely_failure():
    assert history([0.01] * 30).limit == 0.5


def test_warnings_that_are_acted_on_do_not_wear_the_limit_down():
    """Each episode that passes the limit is held, and so is never seen to succeed."""
    random = np.random.default_rng(1)
    known = history(random.uniform(0.5, 1, 100).round(3).tolist())
    first = known.limit
    for peak in random.uniform(0.5, 1, 1500).tolist():
        held = peak > known.limit
        known = SuccessHistory(known.with_warning_acted_on() if held else known.with_success({PEAK: peak}), 0.05)
    assert known.limit > first - 0.02
    for _ in range(100):
        known = SuccessHistory(known.with_success({PEAK: 0.6}), 0.05)
    assert (known.limit, len(known.reference.peaks[PEAK])) == (0.6, 100)


def test_signs_add_up_and_none_hides_the_others():
    assert (combined([]), combined([0.5, 0.5])) == (0, 0.75)
    assert combined([1.0]) < combined([1.0, 0.3]) < 1


def test_each_sign_is_nothing_while_things_are_as_usual():
    assert lateness(2.5, 2.5, 6) == nearness(0.3, 0.3) == strangeness(1.5, 1.0) == lateness(6, 5.5, 6) == 0
    assert lateness(5, 2.5, 6) == lateness(6, 2.5, 6) > 0.5
    assert nearness(0, 0.3) > 0.5 < strangeness(10, 1.0)
