import pytest
from scipy import stats
from two_arm_cell import monitored

from twindeck.comms.messages import EpisodeEnded, Sample, Status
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


@pytest.mark.parametrize(
    ("modes", "count"), [(["teleop"] * 3, 1), (["teleop", "policy", "teleop"], 2), (["policy"] * 3, 0)]
)
def test_a_takeover_counts_once_however_many_episodes_it_lasts(demo, modes, count):
    messages = [Status(0.0, 0.0, "policy", policy="v2")]
    for second, mode in enumerate(modes):
        messages.append(Status(second + 0.01, 0.0, mode, policy="v2"))
        messages += [Sample(second + step / 50, demo.arm.rest.tolist()) for step in range(1, 50)]
        messages.append(EpisodeEnded(second + 0.98, second, "v2", 1.0, {"in_goal": True}, True, taken_over=True))
    messages += [Sample(3 + step / 50, demo.arm.rest.tolist()) for step in range(1, 20)]
    store = monitored(demo, messages)
    assert store.value("interventions", store.end) == count
