import numpy as np

from twindeck.twin.history.envelope import envelope


def test_no_spike_is_hidden_and_no_gap_is_bridged():
    times = np.concatenate([np.arange(10_000), 20_000 + np.arange(10_000)]) / 100
    values = np.zeros(20_000)
    values[[1234, 15_678]] = 9, -7
    shown_times, shown = envelope(times, values, 0.5)
    assert len(shown) < 1000 and (np.nanmax(shown), np.nanmin(shown)) == (9, -7)
    assert shown_times[np.isnan(shown)].tolist() == [99.5]
