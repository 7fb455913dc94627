import numpy as np
import pytest

from twindeck.twin.training.gain_search import searched_gains

WORLDS = np.random.default_rng(0).normal(0, 50, 32)


@pytest.mark.parametrize(
    ("best", "found"), [((-0.3, 0.15), (-0.3, 0.15)), ((0.05, 0), (0, 0)), ((3, -3), (0.75, -0.75))]
)
def test_it_finds_the_best_within_its_reach_however_much_the_worlds_differ(best, found):
    assert searched_gains(lambda gains: WORLDS - np.square(gains - best).sum(), lambda: True) == pytest.approx(found)


def test_it_stops_once_a_stride_gains_little():
    assert searched_gains(lambda gains: WORLDS - 10 ** (5 * gains[0]), lambda: True) == pytest.approx((-0.15, 0))


def test_it_stays_for_a_gain_in_one_world_alone_or_when_time_is_up():
    assert not searched_gains(lambda gains: WORLDS + np.eye(32)[0] * gains.sum(), lambda: True).any()
    assert not searched_gains(lambda gains: WORLDS + gains.sum(), lambda: False).any()
