import errno

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twindeck.twin.history.timeseries import CHUNK, TimeSeries

TIMES = np.arange(12 * CHUNK + 77) / 1000
VALUES = np.stack([np.arange(len(TIMES)), np.zeros(len(TIMES))]).astype("f4")
VALUES[1, [5, 30_001, len(TIMES) - 3]] = 9, -7, 4


def filled(step=1000, **options):
    series = TimeSeries(["count", "spikes"], **options)
    for start in range(0, len(TIMES), step):
        series.append(TIMES[start : start + step], VALUES[:, start : start + step])
    return series


@given(st.sampled_from([333, CHUNK, 30_000]), st.integers(0, len(TIMES) - 1), st.integers(0, 20_000))
def test_it_gives_back_what_a_plain_array_would(step, first, count):
    series, last = filled(step), min(first + count, len(TIMES) - 1)
    assert series.between(["count"], TIMES[first], TIMES[last])[1][0].tolist() == list(range(first, last + 1))
    assert series.row(TIMES[first] + 0.0004)[1][0] == first
    assert series.neighbour(TIMES[first], -1) == TIMES[max(first - 1, 0)]


@pytest.mark.parametrize("width", [0.001, 0.05, 1.0])
def test_no_spike_is_hidden_at_any_zoom(width):
    times, values = filled().outline("spikes", 0, TIMES[-1], width)
    assert set(values) == {0, 9, -7, 4} and times[values == -7] == pytest.approx(30.0, abs=max(width, 0.002))


def test_a_live_tape_keeps_the_newest():
    series = filled(most=6 * CHUNK)
    assert 6 * CHUNK <= len(series) <= 7 * CHUNK and series.start == TIMES[-len(series)]
    assert series.between(["count"])[1][0].tolist() == VALUES[0, -len(series) :].tolist()
    assert set(series.outline("spikes", 0, TIMES[-1], 1.0)[1]) == {0, -7, 4}


def test_a_full_disk_costs_detail_and_shows_nothing_false(monkeypatch):
    def refuse(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    series = filled()
    assert np.isnan(series.row(1.0)[1]).all() and series.row(TIMES[-1])[1][0] == len(TIMES) - 1
    assert series.outline("spikes", 0, TIMES[-1], 1.0)[1].max() == 9


@pytest.mark.parametrize("most", [10**9, 5 * CHUNK])
def test_statistics_are_those_of_the_samples_themselves(most):
    rng = np.random.default_rng(1)
    times = np.cumsum(rng.choice([0, 0.001, 0.002], 12 * CHUNK))
    values = rng.normal(1000, 1, (2, len(times))).astype(np.float32)
    values[1, rng.random(len(times)) < 0.3] = values[1, 8 * CHUNK - 9 : 10 * CHUNK] = np.nan
    series = TimeSeries(["a", "b"], most)
    series.append(times, values)
    for start, end in np.sort(rng.choice(times[times > series.start], (40, 2))):
        inside = values[1, (times >= start) & (times <= end)].astype(float)
        inside = inside[~np.isnan(inside)]
        expected = (inside.min(), inside.max(), inside.mean()) if len(inside) else (np.nan,) * 3
        assert series.statistics("b", start, end) == pytest.approx(expected, rel=1e-12, nan_ok=True)


def test_a_sample_is_read_past_blanks_but_not_in_a_gap_and_a_slow_or_padded_column_is_one_line():
    times = np.concatenate([np.arange(0, 2, 0.01), np.arange(5, 6, 0.01)])
    series = TimeSeries(["padded"])
    series.append(times, np.where(np.arange(300) % 10, np.nan, times).astype(np.float32)[None])
    assert series.sample("padded", 1.055) == (1, 1)
    assert np.isnan([series.sample("padded", time)[1] for time in (-1, 3.5, 9)]).all()
    assert series.outline("padded", 0, 1, 0.001)[1] == pytest.approx(np.arange(11) / 10)
    slow = TimeSeries(["x"])
    slow.append(np.arange(0, 100, 10.0), np.ones((1, 10), np.float32))
    assert slow.sample("x", 19) == (10, 1) and slow.outline("x", 0, 100, 0.1)[1].tolist() == [1] * 10
