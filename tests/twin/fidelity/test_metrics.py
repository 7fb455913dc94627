import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from twindeck.comms.messages import Sample
from twindeck.twin.alarms.debounce import Debounce
from twindeck.twin.fidelity.behavioural import gaussian_kl, kl_limit, warped_distance
from twindeck.twin.fidelity.blocks import Blocks
from twindeck.twin.fidelity.metrics import Verdict
from twindeck.twin.fidelity.score import layer_score, overall
from twindeck.twin.fidelity.task import verdict


def test_kl_agrees_with_the_integral():
    first, second = stats.norm(0.2, 0.3), stats.norm(-0.1, 0.5)
    integral = integrate.quad(lambda x: first.pdf(x) * (first.logpdf(x) - second.logpdf(x)), -5, 5)[0]
    assert gaussian_kl(*np.array([[0.2, 0], [0.3, 1], [-0.1, 0], [0.5, 1]])) == pytest.approx(integral / 2)


def test_the_kl_limit_tightens_as_a_policy_settles():
    assert [kl_limit("sparse", count) for count in (0, 10, 99)] == pytest.approx([0.15, 0.10, 0.05])
    assert [kl_limit("dense", count) for count in (0, 10, 99)] == pytest.approx([0.08, 0.04, 0.02])


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_time_warping_agrees_with_the_plain_recursion(rows, columns, seed):
    first, second = (np.random.default_rng(seed + size).normal(size=(size, 3)) for size in (rows, columns))
    total = np.full((rows + 1, columns + 1), np.inf)
    total[0, 0] = 0
    for i, j in np.ndindex(rows, columns):
        cost = math.dist(first[i], second[j])
        total[i + 1, j + 1] = min(total[i, j + 1] + cost, total[i + 1, j] + cost, total[i, j] + 2 * cost)
    assert warped_distance(first, second) == pytest.approx(total[-1, -1] / (rows + columns))


@pytest.mark.parametrize(
    ("successes", "count", "limit", "expected"),
    [
        (0, 0, 0.9, "not measurable"),
        (5, 5, None, "uncalibrated"),
        (0, 1, 0.9, "collecting"),
        (19, 19, 0.9, "collecting"),
        (0, 3, 0.9, "alarm"),
        (19, 20, 0.9, "ok"),
        (17, 20, 0.9, "alarm"),
    ],
)
def test_few_episodes_get_a_verdict_only_when_decisive(successes, count, limit, expected):
    assert str(verdict(successes, count, limit)) == expected


def test_the_score_leaves_out_what_has_no_verdict_and_never_beats_an_alarm():
    scores, fine = (
        {"physical": 100, "behavioural": 65, "task": 100},
        dict.fromkeys(("physical", "behavioural", "task"), Verdict.OK),
    )
    assert overall(scores, fine) == pytest.approx(86)
    assert overall(scores, fine | {"task": Verdict.COLLECTING}) == pytest.approx(80)
    assert overall(scores | {"task": layer_score(0.1, Verdict.ALARM)}, fine | {"task": Verdict.ALARM}) == 50
    assert math.isnan(overall(scores, dict.fromkeys(fine, Verdict.UNCALIBRATED)))


def test_a_value_that_chatters_at_its_limit_is_one_alarm():
    latch = Debounce(0.2, 1.0)
    shares = [1.5, 0.5] + [1.1] * 4 + [0.9, 1.1] * 20 + [math.nan] * 20 + [0.5] * 12
    states = [latch.update(index / 10, share) for index, share in enumerate(shares)]
    assert np.flatnonzero(np.diff(states)).tolist() == [3, 75]


def test_only_a_continuous_joint_takes_the_short_way_round():
    blocks = Blocks([0, 1], 2, 2, [True, False])
    blocks.add(0.0, Sample(0.0, [3.1, 3.1], command=[3.1, 3.1]))
    blocks.add(0.1, Sample(0.1, [-3.1, -3.1], command=[3.14, 3.14]))
    block = blocks.take()[-1]
    assert block.velocity[-1] == pytest.approx([(math.tau - 6.2) / 0.1, -62])
    assert block.command[-1] - block.position[-1] == pytest.approx([6.24 - math.tau, 6.24])
