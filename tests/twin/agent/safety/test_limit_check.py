import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.twin.agent.safety.limit_check import LimitCheck

STEP = 10 * 0.01**2


def check(at=0.0):
    made = LimitCheck([-1, -1], [1, 1], speed=0.5, acceleration=10, period=0.01)
    made.anchor([at, 0.0])
    return made


@pytest.mark.parametrize(
    ("at", "target", "may_move", "breach"),
    [
        (0, STEP, True, ""),
        (0, 0, False, ""),
        (1.2, 1.2 - STEP, True, ""),
        (-1.2, -1.2 + STEP, True, ""),
        (1.2, 1.2, False, ""),
        (-1.2, -1.2, False, ""),
        (0, 0.9, True, "too far"),
        (0, math.nan, True, "too far"),
        (0, 2 * STEP, True, "acceleration"),
        (1, 1 + STEP, True, "joint limit"),
        (-1, -1 - STEP, True, "joint limit"),
        (0, STEP, False, "must not"),
    ],
)
def test_a_wrong_first_command_is_refused_and_named(at, target, may_move, breach):
    sent, said = check(at).check([target, 0.0], may_move)
    assert breach in str(said) and bool(said) == bool(breach)
    assert sent == [at if breach else target, 0.0]


def test_a_refused_command_brakes_within_the_acceleration_limit():
    limits = check()
    for target in (STEP, 3 * STEP, 6 * STEP):
        assert limits.check([target, 0.0], True)[1] is None
    assert [limits.check([math.inf, 0.0], True)[0][0] / STEP for _ in range(4)] == pytest.approx([8, 9, 9, 9])


def test_keeping_up_speed_counts_as_moving_when_motion_is_forbidden():
    limits = check()
    limits.check([STEP, 0.0], True)
    assert "must not" in str(limits.check([2 * STEP, 0.0], False)[1])


@given(st.lists(st.tuples(st.one_of(st.floats(-2, 2), st.just(0.99), st.floats()), st.booleans()), max_size=200))
def test_whatever_comes_in_what_goes_out_keeps_to_speed_and_acceleration(changes):
    limits, position, step = check(), 0.0, 0.0
    for change, may_move in changes:
        sent = limits.check([position + step + change * STEP, 0.0], may_move)[0][0]
        assert abs(sent - position) <= 0.00501 and abs(sent - position - step) <= 1.002 * STEP
        assert may_move or abs(sent - position) <= abs(step) + 1e-12
        position, step = sent, sent - position


def test_a_refused_command_halts_an_arm_that_only_creeps():
    limits = check()
    limits.check([STEP / 2, 0.0], True)
    assert limits.check([math.inf, 0.0], True)[0] == [STEP / 2, 0.0]


def test_a_simulation_that_begins_in_motion_may_go_on_but_not_halt_at_once():
    for step, breach in ((4 * STEP, False), (0.0, True)):
        limits = check()
        limits.carry_on([4 * STEP, 0.0])
        assert bool(limits.check([step, 0.0], True)[1]) == breach
