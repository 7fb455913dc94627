import numpy as np
import pytest

from twindeck.twin.agent.standstill import Standstill

STEP = 0.02


def stopped(bias, start=(0.5, 0, 0), seconds=2.0):
    """A walker whose velocity trails its command by 0.1 s, and is off by ``bias``."""
    standstill, velocity = Standstill(np.array([1.0, 0.5, 1.0])), np.array(start, float)
    for _ in range(round(seconds / STEP)):
        velocity += (standstill.trim + bias - velocity) * STEP / 0.1
        standstill.observe(velocity, STEP)
    return standstill, velocity


def test_a_walker_that_stands_by_itself_is_told_exactly_zero():
    standstill, _ = stopped(np.array([0.02, 0, 0]), start=(0.2, 0, 0))
    assert not standstill.trim.any() and standstill.still


@pytest.mark.parametrize("bias", [(0.2, 0, 0), (0, -0.12, 0), (0, 0, 0.3)], ids=str)
def test_one_that_creeps_is_brought_to_stand_within_two_seconds(bias):
    assert not stopped(np.array(bias), start=bias, seconds=0.3)[0].trim.any()
    standstill, velocity = stopped(np.array(bias), start=bias)
    assert np.abs(velocity).max() < 0.25 * np.abs(bias).max() and standstill.still
    standstill.release()
    standstill.observe(np.array(bias), STEP)
    assert not standstill.trim.any()


def test_the_trim_is_bounded_and_fades():
    standstill, _ = stopped(np.array([0.35, -0.2, 2.0]), start=(0, 0, 0), seconds=4.0)
    assert standstill.trim == pytest.approx([-0.3, 0.15, -0.3]) and not standstill.still
    for _ in range(round(20 / STEP)):
        standstill.observe(np.zeros(3), STEP)
    assert standstill.trim[0] == pytest.approx(-0.3 / np.e, rel=0.01)


def test_a_walker_that_stumbles_on_is_not_told_to_go_back():
    standstill, _ = stopped(np.array([0.2, 0, 0]))
    for _ in range(20):
        standstill.observe(np.array([0.6, 0.4, 0]), STEP)
    assert standstill.trim.tolist() == [0, 0, 0]


def test_a_trim_that_was_not_needed_is_dropped():
    assert stopped(np.zeros(3), start=(1.5, 0, 0), seconds=0.6)[0].trim.any()
    assert not stopped(np.zeros(3), start=(1.5, 0, 0), seconds=2.0)[0].trim.any()


def watched(*stretches):
    """Each is a steady velocity, and for how many steps."""
    standstill = Standstill(np.ones(3))
    for velocity, steps in stretches:
        for _ in range(steps):
            standstill.observe(np.array(velocity, float), STEP)
    return standstill


@pytest.mark.parametrize(("axis", "creep", "still", "gain"), [(0, 0.06, 0.1, 2), (1, 0.06, 0.1, 1), (2, 0.15, 0.2, 1)])
def test_each_direction_has_a_speed_that_is_creeping_one_that_is_rest_and_a_gain(axis, creep, still, gain):
    along = np.eye(3)[axis]
    assert not watched((0.95 * creep * along, 60)).trim.any()
    before, after = (watched((1.05 * creep * along, steps)).trim for steps in (59, 60))
    assert after - before == pytest.approx(-gain * 1.05 * creep * along * STEP, rel=0.03)
    reached_in_300_ms = 1 - 1 / np.e
    assert watched((0.98 * still / reached_in_300_ms * along, 15)).still
    assert not watched((1.02 * still / reached_in_300_ms * along, 15)).still


def test_it_has_to_creep_for_300_ms_on_end():
    creeping, standing = (0.1, 0, 0), (0, 0, 0)
    assert not watched((creeping, 18)).trim.any() and watched((creeping, 21)).trim.any()
    assert not watched((creeping, 12), (standing, 10), (creeping, 12)).trim.any()


def test_turning_fast_is_no_stumble():
    assert watched(((0, 0, 2.0), 30)).trim[2] < -0.2


def test_a_trim_is_dropped_once_it_has_been_small_for_a_whole_second():
    needed = ((0.1, 0, 0), 50)
    small = ((-0.1, 0, 0), 25)
    assert watched(needed, small, ((0, 0, 0), 30)).trim.any()
    assert not watched(needed, small, ((0, 0, 0), 50)).trim.any()
