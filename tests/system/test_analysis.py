import numpy as np
import polars as pl
import pytest
from made_up_dataset import write_dataset
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QInputDialog

from twindeck.console.dialogs.shortcut_sheet import ShortcutSheet
from twindeck.console.model.episode_review import EpisodeColumn
from twindeck.console.model.session import Session
from twindeck.console.teleop.keyboard import CONTROLS

LEFT, SHIFT = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier


def choose(menu, text):
    menu.aboutToShow.emit()
    found = [each for each in menu.actions() if text in each.text() and each.isEnabled()]
    assert found, [each.text() for each in menu.actions()]
    found[0].trigger()


def place(chart, share):
    area = chart.canvas.area
    return chart.canvas.mapTo(chart, QPoint(round(area.left() + share * area.width()), round(area.center().y())))


def test_an_engineer_ranks_marks_measures_derives_and_exports(console, tmp_path, twindeck):
    replay = console(write_dataset(tmp_path / "set", spoiled=2), at=0.0)
    window, session, signals, table = replay.window, replay.session, replay.window.signals, replay.window.episodes.table
    replay.loaded()
    window.tabs.setCurrentWidget(window.episodes)
    replay.until(lambda: table.rows and table.rows[0][1][EpisodeColumn.STRAYS].startswith("#1"))
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(table.item(0, EpisodeColumn.WORST)).center())
    assert session.playback.time == pytest.approx(10.5, abs=0.15)
    replay.key("x")
    replay.until(lambda: table.rows[0][1][EpisodeColumn.OUTCOME] == "× failure (marked)")

    window.tabs.setCurrentWidget(signals)
    replay.until(lambda: signals.charts and signals.charts[0].highest > 0)
    chart = signals.charts[0]
    QTest.mousePress(chart, LEFT, SHIFT, place(chart, 0.25))
    QTest.mouseMove(chart, place(chart, 0.75))
    QTest.mouseRelease(chart, LEFT, SHIFT, place(chart, 0.75))
    assert session.playback.loop == pytest.approx((4, 12), abs=0.1)
    replay.key("u")
    signals.tree.reveal(["elbow_flex.position", "elbow_flex.command"])
    choose(signals.derive_menu, "XY plot: command against")
    choose(signals.derive_menu, "Difference: position −")
    replay.until(lambda: len(signals.measurements.rows) == 6 and "…" not in signals.measurements.rows[-1][1])

    choose(signals.export.menu(), "plotted signals as CSV")
    replay.answer(QFileDialog, tmp_path / "plotted.csv")
    choose(signals.export.menu(), "range as MCAP")
    replay.answer(QFileDialog, tmp_path / "range.mcap")
    choose(signals.export.menu(), "PNG")
    replay.answer(QFileDialog, tmp_path / "plots.png")
    replay.until(lambda: (tmp_path / "plotted.csv").exists() and (tmp_path / "range.mcap").exists())
    written = pl.read_csv(tmp_path / "plotted.csv")
    error = written["elbow_flex.position (deg)"] - written["elbow_flex.command (deg)"]
    assert written[:, -1].to_numpy() == pytest.approx(error.to_numpy(), abs=1e-3) and error.max() > 15
    shown = [float(each) for each in signals.measurements.rows[-1][1][4:7]]
    assert shown == pytest.approx([error.min(), error.max(), error.mean()], rel=1e-3)
    assert twindeck("info", tmp_path / "range.mcap", "--json").json["samples"] == len(written)
    assert QImage(tmp_path / "plots.png").height() > signals.grid.area.height()

    choose(signals.layouts.menu(), "Save")
    replay.answer(QInputDialog, "Elbow & tool")
    replay.click(signals.clear)
    replay.until(lambda: not signals.charts)
    choose(signals.layouts.menu(), "Elbow && tool")
    assert [each.plot.xy for each in signals.charts] == [False, True, False]
    keys = [key for _, (keys, _), _ in ShortcutSheet(window).table.rows for key in keys.split(", ")]
    assert {"V", "U", "Z", "Y", "X", "[", "]"} <= set(keys) and not {ord(key) for key in keys if len(key) == 1} & set(
        CONTROLS
    )


def test_a_nearly_constant_signal_keeps_its_labels_and_logs_open_at_one_size(console, tmp_path):
    rows = np.column_stack([np.arange(200) / 100, -1.5707 + 1e-6 * np.sin(np.arange(200))])
    np.savetxt(path := tmp_path / "still.csv", rows, delimiter=",", header="time,a.position (rad)", comments="")
    replay = console(path, drawn=False, at=0.0)
    replay.until(lambda: replay.window.signals.charts and replay.window.signals.charts[0].highest < 0)
    replay.wait(0.1)
    canvas, image = replay.window.signals.charts[0].canvas, QImage(9, 9, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        drawn = [text for _, _, text in canvas.values.generateDrawSpecs(painter)[2]]
    assert len(set(drawn)) == len(drawn) >= 2 and all(abs(float(each) + 1.5707) < 3e-6 for each in drawn)
    second = replay.window.open_beside(Session.replay(path))
    third = second.open_beside(Session.replay(path))
    sizes = second.size(), third.size()
    second.close()
    third.close()
    assert sizes[0] == sizes[1]


@pytest.mark.slow
def test_live_a_derived_signal_follows_and_a_range_is_exported_while_stop_works(sim, console, tmp_path, twindeck):
    live = console(sim()[0])
    session, signals = live.session, live.window.signals
    live.window.tabs.setCurrentWidget(signals)
    live.until(lambda: signals.charts)
    signals.tree.reveal(["elbow_joint.position"])
    choose(signals.derive_menu, "Derivative")
    begun, (column,) = session.store.end, session.board.derivations
    live.until(lambda: column in session.store.signals and session.store.signals[column].end > begun + 3)
    live.key("v")
    start, end = session.playback.loop
    choose(signals.export.menu(), "range as CSV")
    live.answer(QFileDialog, tmp_path / "range.csv")
    choose(signals.export.menu(), "plotted signals as CSV")
    live.answer(QFileDialog, tmp_path / "plotted.csv")
    live.key(Qt.Key.Key_F12)
    live.banner_says("STOPPED")
    live.until(lambda: (tmp_path / "plotted.csv").exists() and not live.window.jobs.job)
    logged, plotted = (pl.read_csv(tmp_path / name) for name in ("range.csv", "plotted.csv"))
    assert logged["time"][-1] - logged["time"][0] == pytest.approx(end - start, abs=0.01)
    assert np.median(np.abs(plotted[:, -1] - logged["elbow_joint.velocity"])) < 0.05
