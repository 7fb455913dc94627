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
