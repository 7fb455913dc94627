import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog

from twindeck.console.dialogs.map_dialog import MapDialog
from twindeck.console.panels.incidents import ReviewDialog
from twindeck.console.windows.main_window import MainWindow
from twindeck.twin.settings import Settings

LEFT, CONTROL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier


def drop(widget, data, place):
    widget.dropEvent(QDropEvent(QPointF(place), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier))


def purple(pixels):
    return ((pixels[..., 0] - pixels[..., 1] > 15) & (pixels[..., 2] - pixels[..., 1] > 20)).sum()


@pytest.mark.slow
def test_an_engineer_finds_plots_compares_annotates_and_exports(console, recording, tmp_path, twindeck):
    replay, original = console(recording, size=(1920, 1080), at=1.0), recording.read_bytes()
    window, session, signals, playback = replay.window, replay.session, replay.window.signals, replay.session.playback
    replay.loaded()
    replay.key("n")
    assert playback.time == session.store.alarms[1].raised

    replay.key("f", CONTROL)
    QTest.keyClicks(signals.search, "elbow velocity\r")
    chart = signals.charts[1]
    assert [each.column for each in chart.signals] == ["elbow_joint.velocity"]
    signals.search.setText("confidence")
    replay.wait(0.3)
    drop(signals, signals.tree.mimeData([]), chart.mapTo(signals, chart.rect().center()))
    QTest.mouseClick(chart, LEFT, pos=QPoint(72 + (chart.width() - 88) // 4, chart.height() // 2))
    assert playback.time == pytest.approx(4, abs=0.1)
    replay.until(
        lambda: chart.legend.values[1:] == [f"{session.store.reading('camera.confidence', playback.time):.5g}"]
    )

    replay.select(window.episodes, 2)
    assert purple(replay.pixels()) < 200
    replay.click(window.episodes.overlay)
    assert session.other.offset == pytest.approx(
        session.store.episodes[2].start - session.store.episode_at(playback.time).start
    )
    replay.until(lambda: purple(replay.pixels()) > 2000)
    replay.click(window.episodes.loop)
    assert playback.loop == (session.store.episodes[2].start, session.store.episodes[2].time)
    session.go_to(5.0)

    window.viewport.setFocus()
    replay.key("n", CONTROL)
    replay.answer(QInputDialog, "<b>it slips")
    replay.select(window.incidents, 0)
    replay.click(window.incidents.review)
    replay.dialog(ReviewDialog).cause.setCurrentText("friction")
    replay.answer(ReviewDialog, "a snagged cable")
    replay.until(lambda: window.incidents.table.rows[0][1][3] == "friction (corrected from payload)")
    replay.click(window.incidents.export)
    replay.answer(QFileDialog, tmp_path / "evidence.mcap")
    replay.until(lambda: window.banner.notice.text.startswith("Wrote"))
    assert twindeck("report", tmp_path / "evidence.mcap", tmp_path / "a.html").status == 0
    assert all(text in (tmp_path / "a.html").read_text() for text in ("&lt;b&gt;it slips", "a snagged cable"))
    assert recording.read_bytes() == original and Settings.read().recent[0].path == str(recording)

    window.logs.choose_overlay()
    replay.answer(QFileDialog, tmp_path / "evidence.mcap")
    replay.until(lambda: session.other.monitor and session.other.covers(5.0))
    assert session.other.values(["elbow_joint.position"], 5.0) == pytest.approx(
        session.value("elbow_joint.position"), abs=0.05
    )


def test_a_table_is_mapped_in_a_dialog_and_offered_a_robot(console, tmp_path, twindeck):
    rows = np.column_stack([np.arange(100) * 20, np.tile(np.linspace(10, 90, 100), (6, 1)).T])
    np.savetxt(path := tmp_path / "mine.csv", rows, delimiter=";", header="Run 7\nZeit;A;B;C;D;E;F", comments="")
    replay = console(path, drawn=False)
    map_dialog = replay.dialog(MapDialog)
    map_dialog.columns["position"][0].setCurrentText("A")
    map_dialog.units["time"].setCurrentText("ms")
    assert not map_dialog.save.isEnabled() and map_dialog.outcome.text == "Choose the unit of position"
    map_dialog.units["position"].setCurrentText("deg")
    map_dialog.reversed[1].setChecked(True)
    assert map_dialog.outcome.text == "✓ The first rows read as 50 Hz, with angles of up to 90°."
    replay.click(map_dialog.save)
    replay.until(
        lambda: replay.window.signals.charts and replay.window.viewport.model_chooser.buttons["ur5e"].isVisible()
    )
    ranges = twindeck("info", path, "--map", replay.session.source_options.map, "--json").json["signals"]
    assert ranges["joint_2.position"]["min"] == pytest.approx(-np.pi / 2) == -ranges["joint_6.position"]["max"]
    replay.click(replay.window.viewport.model_chooser.buttons["ur5e"])
    replay.until(lambda: not replay.window.viewport.picture.isNull())
    assert replay.session.value("shoulder_lift_joint.position") < 0


def test_a_job_shows_within_the_window_and_moves_nothing(console, recording):
    replay = console(recording, at=1.0)
    window = replay.window
    replay.until(lambda: not window.jobs.isVisible())
    replay.wait(0.1)
    before = window.viewport.geometry()
    window.jobs.start("Gating", ["gate", "v3", "--against", "v2"])
    replay.wait(0.1)
    assert window.viewport.geometry() == before
    assert window.jobs.cancel.visibleRegion().boundingRect() == window.jobs.cancel.rect()


def test_a_drop_opens_a_folder_and_neither_a_bad_file_nor_a_cancel_spoils_the_window(console, recording, tmp_path):
    replay, dropped = console(recording, at=0.0), QMimeData()
    replay.click(replay.window.jobs.cancel)
    assert (
        "cancelled" in replay.session.store.health.warnings[0]
        and replay.session.store.frames.end < replay.session.store.end
    )
    (tmp_path / "bad.mcap").write_bytes(b"\x89MCAP0\r\n")
    dropped.setUrls([QUrl.fromLocalFile(str(each)) for each in (tmp_path / "bad.mcap", recording.parent)])
    drop(replay.window, dropped, QPoint(9, 9))
    opened = {
        each.session.log: each
        for each in QApplication.topLevelWidgets()
        if isinstance(each, MainWindow) and each.isVisible()
    }
    replay.until(
        lambda: (
            "cut off" in opened[tmp_path / "bad.mcap"].session.store.failure
            and len(opened[recording.parent].session.store)
        )
    )
    for path in (tmp_path / "bad.mcap", recording.parent):
        opened[path].close()


def test_one_key_saves_an_incident_and_looking_back_leaves_the_controls_live(sim, console, twindeck):
    live = console(sim()[0])
    live.until(lambda: live.session.store.end - live.session.store.start > 2)
    live.key(Qt.Key.Key_F9)
    live.until(lambda: live.window.banner.notice.text.startswith("Incident saved"))
    live.take_over()
    QTest.mouseClick(live.window.timeline.track, LEFT, pos=QPoint(10, 10))
    live.until(lambda: live.window.banner.notice.text == "Return to live to jog")
    assert live.window.banner.mode.text == "TELEOP" and live.window.banner.stop.isVisible()
    live.close()
    (incident,) = twindeck("incidents", "--json").json["incidents"]
    assert [each["kind"] for each in incident["triggers"]] == ["marked", "takeover"]
    assert twindeck("info", incident["path"], "--json").json["warnings"] == []
