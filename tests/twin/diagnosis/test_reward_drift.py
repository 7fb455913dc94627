import math
import random

import pytest
from scipy import stats

from twindeck.twin.diagnosis.reward_drift import TermDrift, normal_deviate
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.fidelity.reward_inputs import Need
from twindeck.twin.fidelity.reward_meter import TermValues

TWIN = TermValues(-1.0, 1.0)
FALSE_ALARM = 0.001  # as the manual promises
"""Its wide tolerance is 0.5, and its narrow one 0.1."""


def after(gaps, twin=TWIN, drift=None, *, calibrated=True):
    drift = drift or TermDrift("effort", calibrated=calibrated)
    for number, gap in enumerate(gaps):
        robot = TermValues(twin.mean + gap, twin.spread)
        drift.screen(robot)
        drift.compare(10.0 * number, robot, twin)
    return drift


@pytest.mark.parametrize(
    ("gaps", "onset"),
    [
        ([0.3] * 30, None),  # an imperfect twin
        ([-1.5] * 2, None),
        ([-1.5] * 3, 0),
        ([0.0] * 5 + [0.45] * 4, 50),
        ([0.0] * 10 + [0.08] * 10, None),
        ([0.45] * 10 + [0.0] * 10, None),  # they have come together
        ([0.0] * 10 + [9, 9] + [0.0] * 5, None),
        ([0.005 * step for step in range(80)], None),  # gears that warm up
        ([0.005 * step for step in range(130)], pytest.approx(1000, abs=100)),
    ],
)
def test_what_is_a_drift(gaps, onset):
    drift = TermDrift("effort", calibrated=True)
    onsets = set()
    for number, gap in enumerate(gaps):
        drift.compare(10.0 * number, TermValues(gap - 1, 1.0), TWIN)
        onsets.add(drift.finding and drift.finding.onset)
    assert list(onsets - {None}) == ([] if onset is None else [onset])


def test_a_drift_says_both_levels_and_clears_for_good_once_the_term_is_back():
    drift = after([0.0] * 5 + [-1.0] * 25)
    assert (drift.finding.subject, drift.finding.estimate, drift.finding.expected) == ("effort", -1, -1)
    assert (drift.verdict, drift.levels, drift.finding.last_shown) == (Verdict.ALARM, (-2, -1), 290)
    assert after([0.0], drift=drift).finding and drift.is_suspect
    assert after([0.0] * 2, drift=drift).verdict == Verdict.OK
    assert after([0.0] * 10, drift=drift).finding is None


def test_an_uncalibrated_twin_and_a_term_that_sensors_blur_are_given_more():
    assert after([0.7] * 10).finding
    assert not after([0.7] * 10, calibrated=False).finding
    assert after([1e-3] * 10, TermValues(0.0, 0.0)).finding
    assert not after([1e-3] * 10, TermValues(0.0, 0.0, resolution=2e-3)).finding
    assert not after([0.0] * 10 + [0.4] * 10, TermValues(-1.0, 1.0, resolution=0.5)).finding
    assert not after([0.0] * 5 + [1e-15] * 10, TermValues(1.0, 0.0)).finding


def test_the_usual_gap_is_learned_anew_after_a_pause():
    drift = after([0.0] * 10)
    drift.pause()
    assert not after([0.4] * 10, drift=drift).finding


def test_the_twin_is_asked_for_only_after_something_odd():
    drift = after([0.0] * 6)
    assert not drift.is_suspect
    drift.screen(TermValues(-1.5, 1.0))
    assert drift.is_suspect
    assert not after([0.0] * 2, drift=drift).is_suspect
    drift.compare(0.0, TermValues(-1.4, 1.0), TWIN)
    assert drift.is_suspect


def test_unknown_is_not_fine():
    drift = TermDrift("effort", calibrated=True)
    assert (drift.verdict, drift.need) == (Verdict.NOT_MEASURABLE, Need.EPISODE)
    drift.screen(TWIN)
    assert (drift.need, drift.levels[0]) == (Need.TWIN, -1) and math.isnan(drift.levels[1])
    assert after([0.0], drift=drift).verdict == Verdict.COLLECTING
    after([0.0] * 3, drift=drift).screen(Need.TORQUES)
    assert (drift.verdict, drift.need) == (Verdict.NOT_MEASURABLE, Need.TORQUES) and math.isnan(drift.levels[0])


@pytest.mark.parametrize("scatter", [0.15, 0.6])
def test_false_alarms_are_as_rare_as_is_stated_at_half_the_tolerance(scatter):
    rng = random.Random(0)
    runs, length = 100, 25
    alarms = 0
    for _ in range(runs):
        drift = TermDrift("effort", calibrated=True)
        for number in range(length):
            drift.compare(number, *(TermValues(rng.gauss(mean, scatter), 1.0) for mean in (1.25, 1.0)))
            if drift.finding:
                alarms += 1
                break
    assert alarms <= stats.poisson.ppf(0.9, FALSE_ALARM * runs * length)


@pytest.mark.parametrize("freedom", [4, 6, 12, 22])
def test_the_deviate_has_students_tail(freedom):
    t = stats.t.isf(stats.norm.sf(4), freedom)
    assert 3.85 < normal_deviate(t, freedom) < 4.01
