import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.comms.messages import Break, Description, Percept, Sample, Status
from twindeck.twin.logs.stamps import StampMender

ARM = Description("first", "arm", ("a",), 0.0)
UNIX, YEAR = 1.8e9, 365 * 86400.0


def mended(stamps, period=0.01, batch=10, arrivals=None):
    """Each sample is followed by a message that has its stamp, as on the plain stream."""
    mender, out = StampMender(), []
    out += mender.mend([ARM], 0.0)
    for first in range(0, len(stamps), batch):
        rows = range(first, min(first + batch, len(stamps)))
        messages = [
            each
            for row in rows
            for each in (Sample(stamps[row], [row]), Percept(stamps[row], stamps[row] - 0.1, (0, 0, 0), 0))
            if isinstance(each, Sample) or math.isfinite(each.time)
        ]
        out += mender.mend(messages, arrivals[rows[-1]] if arrivals else rows[-1] * period)
    out += mender.flush()
    samples = [each for each in out if isinstance(each, Sample)]
    assert [each.position[0] for each in samples] == list(range(len(stamps)))
    return np.array([each.time for each in samples]), out, mender.mended


WRONG = st.sampled_from([0.0, math.nan, math.inf, UNIX + YEAR, UNIX + 3600, UNIX + 20, UNIX - 5, 17.0])


@given(st.dictionaries(st.integers(0, 299), WRONG, max_size=40), st.sampled_from([1, 7, 20]))
def test_wrong_stamps_cost_no_sample_and_add_no_time(wrong, batch):
    time, out, _ = mended([wrong.get(row, UNIX + row / 100) for row in range(300)], batch=batch)
    assert np.ptp(time) == pytest.approx(2.99, abs=0.25) and np.diff(time).min() > -0.25
    near = math.nan
    for message in out:
        near = message.time if isinstance(message, Sample) else near
        if isinstance(message, Percept):
            assert message.time == pytest.approx(near, abs=0.5)
            assert message.time - message.captured == pytest.approx(0.1, abs=1e-5)


def test_a_wrong_stamp_is_put_between_its_neighbours_and_the_rest_are_untouched():
    true = UNIX + np.arange(200) / 100
    time, _, count = mended([0.0 if row % 50 == 25 else float(each) for row, each in enumerate(true)])
    np.testing.assert_allclose(time, true, rtol=0, atol=1e-6)
    assert count == 4


@pytest.mark.parametrize("jump", [YEAR, 60, -1, -UNIX + 5])
def test_a_clock_that_is_set_is_joined_up_with_a_break(jump):
    time, out, count = mended([UNIX + row / 100 + jump * (row >= 105) for row in range(300)])
    np.testing.assert_allclose(np.diff(time), 0.01, atol=1e-5)
    assert count == 1 and sum(isinstance(each, Break) for each in out) == 1


@pytest.mark.parametrize("stamp", [0.0, math.nan])
def test_a_stream_without_stamps_goes_by_its_arrival(stamp):
    time, _, _ = mended([stamp] * 300)
    assert np.ptp(time) == pytest.approx(3, abs=0.2) and (np.diff(time) > 0).all()


@pytest.mark.parametrize(
    ("stamps", "arrivals"),
    [
        ([*np.arange(100) / 100, *np.arange(100) / 100 + 600], None),  # an outage
        ([*np.arange(100) / 100, *np.arange(100) / 100 + 600], [600.0] * 100 + [601.0] * 100),
        (list(np.arange(50) * 2.0), None),  # a slow stream
        (list(np.arange(200) * 1.0), list(np.arange(200) / 50)),  # one that is played fast
        ([1.0, 1.02, 1.01, 1.03, 1.03, 1.04], None),  # two senders
    ],
)
def test_a_sound_stream_is_not_changed(stamps, arrivals):
    if arrivals and arrivals[0] == 600:  # this computer was held up, and then got both stretches together
        arrivals[:10] = stamps[:10]
    time, _, count = mended(stamps, batch=1, arrivals=arrivals or list(np.maximum.accumulate(stamps)))
    assert (time.tolist(), count) == (stamps, 0)


def test_a_robot_that_restarts_begins_on_its_own_clock_and_its_status_is_never_delayed():
    mender, status = StampMender(), Status(500.0, 0, "hold")
    before = [ARM, Sample(400.0, [0]), status]
    after = [Description("second", "arm", ("a",), 0.0), Sample(0.0, [0]), Sample(0.01, [0])]
    assert mender.mend(before, 0.0) == before and mender.mend(after, 0.1) == after
