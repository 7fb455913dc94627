import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.twin.history.derived import Derivation, DerivedSeries, Operand
from twindeck.twin.history.timeseries import TimeSeries
from twindeck.twin.history.xy_path import XyPath

NO_BREAKS = np.zeros(0)
IRREGULAR = np.cumsum(np.random.default_rng(0).uniform(0.001, 0.009, 20_000))


def operand(times, values, wraps=False):
    series = TimeSeries(["x"])
    if len(times):
        series.append(np.asarray(times, float), np.asarray(values, np.float32)[None])
    return Operand(series, "x", wraps)


def started(operation, operands, cutoff=1.0, breaks=NO_BREAKS):
    return DerivedSeries(Derivation(operation, ("x",) * len(operands), cutoff), operands, np.asarray(breaks))


def finished(derived):
    while derived.behind:
        derived.advance()
    times, values = derived.series.between(derived.series.columns)
    return times, values[0]


def derive(operation, *operands, **options):
    return finished(started(operation, operands, **options))


def test_a_derivative_is_right_however_the_samples_are_spaced():
    times, slopes = derive("derivative", operand(IRREGULAR, np.sin(5 * IRREGULAR)))
    assert len(times) == len(IRREGULAR) - 1 and math.isnan(slopes[0])
    assert slopes[1:] == pytest.approx(5 * np.cos(5 * times[1:]), abs=3e-3)


def test_a_filter_halves_the_power_at_its_cutoff_however_the_samples_are_spaced():
    times, values = derive("low_pass", operand(IRREGULAR, np.sin(math.tau * 2 * IRREGULAR)), cutoff=2.0)
    settled = times > 2
    assert values[settled] == pytest.approx(
        np.sin(math.tau * 2 * times[settled] - math.pi / 4) / math.sqrt(2), abs=2e-3
    )


def test_a_difference_is_taken_at_the_faster_signals_times_in_either_order():
    slow = np.arange(1, 50, 0.02)
    fast, other = operand(IRREGULAR, 3 * IRREGULAR), operand(slow, slow)
    times, values = derive("difference", other, fast)
    assert np.array_equal(times, IRREGULAR[slow[-1] >= IRREGULAR])
    assert np.isnan(values[times < 1]).all() and values[times >= 1] == pytest.approx(-2 * times[times >= 1], abs=1e-4)
    assert np.array_equal(derive("difference", fast, other)[1], -values, equal_nan=True)


def test_a_norm_of_a_derivative():
    speeds = [started("derivative", [operand(IRREGULAR, rate * IRREGULAR)]) for rate in (0.3, -0.4)]
    for each in speeds:
        finished(each)
    _, values = derive("norm", *(Operand(each.series, each.series.columns[0]) for each in speeds))
    assert values[1:] == pytest.approx(0.5, abs=5e-3)


def test_nothing_is_worked_out_across_a_gap_or_into_the_next_episode():
    times = np.concatenate([np.arange(0, 2, 0.01), np.arange(5, 9, 0.01)])
    stepped = operand(times, 10.0 * (times > 3) + 10.0 * (times > 6.995))
    _, slopes = derive("derivative", stepped, breaks=[7.0])
    assert np.nanmax(np.abs(slopes)) == 0 and np.isnan(slopes).sum() == 5
    assert set(derive("low_pass", stepped, breaks=[7.0])[1]) == {0, 10, 20}
    whole = np.arange(0, 8, 0.001)
    at, values = derive("difference", operand(whole, 0 * whole), stepped)
    assert np.array_equal(np.isnan(values), (at > 1.9905) & (at < 4.9995))


def test_blank_and_repeated_samples_are_skipped_and_a_slow_signal_has_no_gaps():
    times = np.repeat(np.arange(0, 1000, 10.0), 2)
    values = np.where(np.arange(200) // 2 % 2, np.nan, 2 * times)
    at, slopes = derive("derivative", operand(times, values))
    assert np.array_equal(at, np.arange(0, 990, 10.0)) and slopes[2:-1:2] == pytest.approx(2)


def test_an_angle_that_wraps_goes_the_short_way():
    turning = (4 * IRREGULAR + math.pi) % math.tau - math.pi
    ahead = (turning + 0.1 + math.pi) % math.tau - math.pi
    angle = operand(IRREGULAR, turning, wraps=True)
    assert derive("derivative", angle)[1][1:] == pytest.approx(4, abs=1e-2)
    assert derive("difference", operand(IRREGULAR, ahead, wraps=True), angle)[1] == pytest.approx(0.1, abs=1e-5)
    assert (derive("low_pass", angle, cutoff=10.0)[1] - turning)[100:] == pytest.approx(-4 / math.tau / 10, abs=1e-4)
    assert derive("derivative", operand(IRREGULAR, turning))[1][1:].min() < -500, "a joint with limits does not wrap"


@given(st.integers(0, 10**6), st.sampled_from(["difference", "derivative", "low_pass", "norm"]))
def test_following_live_data_gives_what_the_whole_log_gives(seed, operation):
    rng = np.random.default_rng(seed)
    steps = [rng.choice([period, 1.3 * period, 0, 2.0], 200, p=[0.6, 0.35, 0.04, 0.01]) for period in (0.01, 0.03)]
    signals = [(np.cumsum(each), rng.normal(size=200)) for each in steps][
        : 2 if operation in ("difference", "norm") else 1
    ]
    growing = [operand(times[:70], values[:70]) for times, values in signals]
    live = started(operation, growing)
    for start in range(70, 200, 13):
        for each, (times, values) in zip(growing, signals, strict=True):
            each.series.append(times[start : start + 13], values[None, start : start + 13].astype(np.float32))
            live.advance()
    for found, whole in zip(finished(live), derive(operation, *(operand(*each) for each in signals)), strict=True):
        assert found == pytest.approx(whole, rel=1e-5, abs=1e-6, nan_ok=True)


def test_an_xy_path_is_thinned_without_hiding_a_spike_and_breaks_at_a_gap():
    times = np.delete(np.arange(0, 40, 0.001), slice(20_000, 23_000))
    y = np.sin(times)
    y[12_345] = 7
    path = XyPath([operand(times, np.cos(times)), operand(times, y)], NO_BREAKS)
    while path.advance(0, 40):
        pass
    points = path.points
    assert 1000 < len(points.times) < 9000 and points.y.max() == 7
    assert points.x == pytest.approx(np.cos(points.times), abs=1e-6)
    assert points.times[~points.joined] == pytest.approx([19.999, 39.999], abs=0.04)
