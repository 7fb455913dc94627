import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.console.model.value_axis import axis_around


@given(
    st.floats(-1e15, 1e15),
    st.sampled_from([0, 1e-30, 1e-9, 1e-7, 1e-5, 1e-3, 1, 1e6]),
    st.floats(0, 30),
    st.booleans(),
)
def test_labels_are_distinct_true_and_short_however_little_a_signal_varies(low, spread, room, tight):
    high = low + spread * max(abs(low), 1)
    axis = axis_around(low, high, room, tight=tight)
    ticks = axis.ticks("rad")
    assert axis.bottom <= low + axis.step / 1e6 and high - axis.step / 1e6 <= axis.top
    assert 2 <= len({label for _, label in ticks}) == len(ticks) <= 9
    for value, label in ticks:
        assert float(label.removesuffix(" rad")) == pytest.approx(value, abs=axis.step / 100) and len(label) < 20
