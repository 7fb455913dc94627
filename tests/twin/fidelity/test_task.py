import pytest
from scipy import stats

from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.fidelity.task import ENOUGH_EPISODES, verdict, wilson


@pytest.mark.parametrize("count", [1, 2, 7, 20, 50, 320])
def test_the_wilson_interval_is_scipys(count):
    for successes in range(0, count + 1, count // 20 + 1):
        theirs = stats.binomtest(successes, count).proportion_ci(method="wilson")
        assert wilson(successes, count) == pytest.approx(theirs, abs=1e-8)


@pytest.mark.parametrize("limit", [0.3, 0.5, 0.9, 0.99])
def test_an_early_alarm_is_scipys_one_sided_binomial_test(limit):
    for count in range(1, ENOUGH_EPISODES):
        decisive = stats.binom.cdf(range(count + 1), count, limit) < 0.002
        assert [verdict(successes, count, limit) == Verdict.ALARM for successes in range(count + 1)] == list(decisive)
