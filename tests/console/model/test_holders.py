import math

import numpy as np
import pytest

from twindeck.comms.messages import Description
from twindeck.console.model.holders import is_loaded, shares
from twindeck.console.model.measurement import measure
from twindeck.console.model.plot_board import PlotBoard
from twindeck.twin.history.cell_store import CellStore
from twindeck.twin.history.derived import Derivation
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import Frames, Health, Layout, Series


def filled(store, *stretches):
    """Its joint's position is twice the time."""
    store.apply(Layout(Description("s", "cell", ("j",)), "", ("j",), ("time", "j.position"), None))
    for start, end in stretches:
        times = np.arange(50 * start, 50 * end + 1) / 50
        frames = Frames.of(times, 2 * times[None])
        store.apply(frames)
        store.apply(Series(("j.position",), frames, joints=True))
    store.apply(Health())
    return store


@pytest.fixture
def cell():
    """This console joined at 20 s, and lost its link from 30 to 40 s. The first 10 s are not loaded."""
    store = filled(CellStore(), (20, 30), (40, 50))
    store.past = [filled(Store(), (10, 45))]
    return store


def test_the_past_fills_what_the_consoles_own_frames_lack(cell):
    found = [(each.store is cell, each.start, each.end) for each in shares(cell, 0, 48)]
    assert found == [(False, 10, 20), (True, 20, 30), (False, 30, 40), (True, 40, 48)]
    assert is_loaded(cell, 12, 48) and not is_loaded(cell, 5, 15)


@pytest.mark.parametrize(("start", "end"), [(12, 18), (15, 25), (22, 48), (42, 48)])
def test_cursors_and_derived_signals_do_not_depend_on_which_store_has_the_time(cell, start, end):
    board = PlotBoard()
    board.degrees = False
    board.derive([slope := Derivation("derivative", ("j.position",))])
    board.follow(cell, None)
    for _ in range(5):
        board.advance(cell)
    expected = 2 * start, 2 * end, 2 * (end - start), 2 * start, 2 * end, start + end
    assert measure(cell, board.signals["j.position"], start, end) == pytest.approx(expected)
    assert board.is_complete(cell, slope.column, start, end)
    assert measure(cell, board.signals[slope.column], start, end) == pytest.approx((2, 2, 0, 2, 2, 2), abs=1e-3)


def test_where_a_console_has_only_frames_a_derived_signal_comes_from_the_past_or_is_not_summed_up(cell):
    times = np.arange(50 * 45, 50 * 50 + 1) / 50
    cell.signals.clear()
    cell.apply(Series(("j.position",), Frames.of(times, 2 * times[None])))
    board = PlotBoard()
    board.derive([slope := Derivation("derivative", ("j.position",))])
    board.follow(cell, None)
    for _ in range(5):
        board.advance(cell)
    signal = board.signals[slope.column]
    assert measure(cell, signal, 41, 48).mean == pytest.approx(2 * signal.scale, rel=1e-3)
    cell.past = []
    assert math.isnan(measure(cell, signal, 41, 48).mean)


def test_a_range_that_is_loaded_only_in_part_has_no_statistics(cell):
    board = PlotBoard()
    board.follow(cell, None)
    found = measure(cell, board.signals["j.position"], 5, 25)
    assert math.isnan(found.mean) and math.isnan(found.greatest) and not math.isnan(found.at_b)
