import numpy as np

from twindeck.twin.history.cell_store import CellStore
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Frames, Series


def holding(store, start, end):
    times = np.arange(50 * start, 50 * end + 1) / 50
    store.apply(Series(("j.position",), Frames.of(times, times[None]), joints=True))
    return store


def test_the_past_is_drawn_up_to_a_signals_own_start_and_not_across_what_nobody_holds():
    store = holding(CellStore(), 30, 40)
    store.past = [holding(Store(), 0, 10), holding(Store(), 20, 35)]
    times, values = store.outline("j.position", 0, 40, 0.01)
    assert times[np.isnan(values)].tolist() == [10] and np.diff(times[times >= 20]).max() < 0.1
