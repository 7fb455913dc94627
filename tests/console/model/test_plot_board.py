import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from twindeck.comms.messages import Description, EpisodeEnded
from twindeck.console.model.measurement import RangeDrag, measure
from twindeck.console.model.playback import Playback
from twindeck.console.model.plot_board import PlotBoard
from twindeck.console.model.plot_layouts import layout_file, save_layout, saved_layouts
from twindeck.twin.history.derived import Derivation
from twindeck.twin.history.store import Store
from twindeck.twin.history.updates import EpisodeAt, Health, Layout, Series
from twindeck.twin.logs.joint_log import Signals

TIMES = np.arange(1000) / 100
ERROR = Derivation("difference", ("elbow_joint.position", "elbow_joint.command"))
RATE = Derivation("derivative", (ERROR.column,))


def stored(columns, joints=("elbow_joint",), loaded=True):
    store = Store()
    store.apply(Layout(Description("s", "arm", joints), "", joints, ("time",), None))
    store.apply(Series.of(Signals(TIMES, columns), joints=True))
    store.apply(Health(progress=1 if loaded else 0.5))
    return store


def settled(board, store, arm):
    board.follow(store, arm)
    while not all(board.reaches(store, column, store.end) for column in board.derivations):
        board.advance(store)
    return board.signals


def test_degrees_apply_only_to_what_is_known_to_be_an_angle(demo):
    finger = demo.arm.joints[demo.arm.gripper]
    names = [f"{joint}.{name}" for joint in ("elbow_joint", finger, "stranger") for name in ("position", "velocity")]
    store, board = stored(dict.fromkeys([*names, "elbow_joint.effort", "=angle"], TIMES)), PlotBoard()
    board.degrees = True
    signals = settled(board, store, demo.arm)
    assert [signals[name].unit for name in store.signals] == ["°", "°/s", "m", "m/s", "", "", "Nm", ""]
    assert [signals[name].scale for name in store.signals] == [math.degrees(1)] * 2 + [1] * 6
    assert {(each.unit, each.scale) for each in settled(board, store, None).values()} == {("", 1)}


def test_derived_signals_compose_keep_their_units_and_go_with_their_inputs(demo):
    store = stored({"elbow_joint.position": 0.3 * TIMES, "elbow_joint.command": 0.1 * TIMES, "tool.x": TIMES})
    board, mixed = PlotBoard(), Derivation("norm", (RATE.column, "tool.x"))
    board.degrees = True
    board.derive([ERROR, RATE, mixed])
    board.plot([RATE.column])
    signals = settled(board, store, demo.arm)
    rate = signals[RATE.column]
    assert (str(rate.name), rate.unit, signals[mixed.column].unit) == (
        "elbow_joint d/dt (position − command)",
        "°/s",
        "",
    )
    assert measure(store, rate, 1, 9).mean == pytest.approx(math.degrees(0.2), rel=1e-4)
    assert measure(store, signals["tool.x"], 1.004, 3) == pytest.approx((1, 3, 2, 1.01, 3, 2.005))
    board.underive(ERROR.column)
    board.advance(store)
    assert (board.derivations, board.plots, len(store.signals), len(settled(board, store, demo.arm))) == ({}, [], 3, 3)


def test_a_derivative_has_no_spike_where_a_datasets_next_episode_begins():
    store, board, rate = stored({"x": 9.0 * (TIMES >= 5)}, loaded=False), PlotBoard(), Derivation("derivative", ("x",))
    board.derive([rate])
    board.follow(store, None)
    board.advance(store)
    for number, end in enumerate((4.99, 9.99)):
        store.apply(EpisodeAt(end, EpisodeEnded(end, number, "", 4.99, {}), {}))
    store.apply(Health())
    assert measure(store, settled(board, store, None)[rate.column], 0, 10).greatest == 0


def test_a_layout_comes_back_whole_and_names_what_another_log_lacks(home):
    board = PlotBoard()
    board.derive([ERROR, RATE])
    board.plot([RATE.column, "tool.x"])
    board.plot_xy("tool.x", "tool.y")
    for name in ("../a b", "A/B", "../a b"):
        save_layout(board.layout(name))
    layouts, problems = saved_layouts()
    assert [each.name for each in layouts.values()] == ["../a b", "A/B"] and not problems
    assert {path.parent for path in layouts} == {home / "plots"}
    other, layout = PlotBoard(), layouts[layout_file("A/B")]
    other.follow(stored({"tool.y": TIMES}), None)
    assert not other.can_show(layout)
    other.arrange(layout)
    other.follow(stored({"elbow_joint.position": TIMES, "tool.x": TIMES}), None)
    assert other.can_show(layout) and other.missing == ["tool.y", "elbow_joint.command"]
    assert [each.column for each in other.plotted] == ["tool.x"]
    assert [(each.columns, each.xy) for each in other.layout("again").plots] == [
        (each.columns, each.xy) for each in board.plots
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 2, "plots": 7}', "from a newer twindeck"),
        ('{"name": "a", "plots": [{"columns": ["x"], "xy": true}]}', "two signals"),
        ('{"name": "a", "plots": [], "derived": [{"operation": "difference", "inputs": []}]}', "0 inputs"),
        ('{"name": "a", "plo', "damaged"),
        pytest.param("[" * 100_000, "damaged", id="deep"),
    ],
)
def test_a_bad_layout_is_named_and_spoils_no_other(home, text, cause):
    shutil.copytree(Path(__file__).parents[2] / "formats/plots-1", home / "plots")
    (home / "plots/bad.json").write_text(text)
    layouts, (problem,) = saved_layouts()
    (layout,) = layouts.values()
    assert cause in str(problem) and "bad.json" in str(problem)
    assert (
        layout.derived[1].cutoff == 5 and layout.plots[0].columns == [layout.derived[1].column] and layout.plots[1].xy
    )


def test_a_range_is_selected_in_either_direction_and_a_short_one_does_not_hold_up_playing():
    store, playback = stored({"x": TIMES}), Playback(live=False)
    drag = RangeDrag(playback)
    drag.press(store, 6, 0.1, selecting=True)
    drag.move(store, 2)
    drag.press(store, 2.05, 0.1, selecting=False)
    drag.move(store, 6.001)
    assert playback.loop == (6, 6.001)
    drag.press(store, 7, 0.1, selecting=False)
    playback.advance(store, 1)
    assert (playback.loop, playback.time) == ((6, 6.001), 8)
