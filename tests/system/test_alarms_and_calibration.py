import pygame
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from twindeck.comms.requests import Inject


def test_an_alarm_sounds_leads_to_its_moment_and_stays_until_cleared_and_acknowledged(sim, console, monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    live = console(sim("--fault", "friction:elbow_joint=3@3")[0])
    panel, session = live.window.alarms, live.session
    live.banner_says("POLICY v2")
    live.until(pygame.mixer.get_busy)
    live.until(lambda: panel.table.rows and "Friction in elbow_joint" in panel.table.rows[0][1][3])
    live.click(panel.show_button)
    assert not session.playback.following and 0 < session.playback.time - session.store.alarms[1].time < 3
    assert live.window.signals.charts[0].signals[0].column == "elbow_joint.effort"
    assert live.window.fidelity.cards["physical"].tiles["torque_residual"].isChecked()
    live.click(panel.shelve)
    live.until(lambda: panel.table.rows[0][1][2] == f"shelved 30 min by {session.person}")
    live.click(panel.shelve)
    live.until(lambda: session.store.end > session.store.alarms[1].time + 4)  # a briefer drag would count as a touch
    session.operator.request(Inject("clear", 0))
    live.until(lambda: panel.table.rows[0][1][2] == "NEW, has ended")
    live.click(panel.acknowledge)
    live.until(lambda: panel.table.rows == [])
    live.click(panel.history)
    assert "Friction" in panel.past.table.rows[0][1][4]
    QTest.keyClicks(panel.past.search, "payload")
    live.until(lambda: panel.past.table.rows == [])


@pytest.mark.slow
def test_a_log_is_calibrated_from_the_panel_which_can_cancel_use_and_revert(console, shared, home):
    replay = console(shared / "logs/ur5e/mapping_urinterface_with_rmqfmu.csv", at=5.0)
    panel, verdict = replay.window.calibration, replay.window.fidelity.cards["physical"].verdict
    replay.window.tabs.setCurrentWidget(panel)
    replay.until(lambda: verdict.text == "○ uncalibrated")
    replay.click(panel.fit)
    replay.click(panel.cancel)
    replay.until(lambda: "cancelled" in panel.state.text)
    assert not list(home.glob("calibrations/*"))
    panel.start([shared / "logs/README.md"])
    replay.until(lambda: "needs a --map" in panel.state.text)
    replay.click(panel.learn_residual)
    replay.click(panel.fit)
    replay.until(panel.use.isEnabled, seconds=90)
    assert "No residual is kept" in " ".join(row[1][2] for row in panel.table.rows)
    assert any(row[1][0] == "mounting tilt" for row in panel.table.rows)
    replay.click(panel.use)
    replay.until(lambda: verdict.text == "✓ OK")
    replay.click(panel.revert)
    replay.until(lambda: verdict.text == "○ uncalibrated")


def test_a_new_calibration_reaches_the_robot_the_window_and_the_recording(sim, console, twindeck, demo, tmp_path):
    from msgspec.structs import replace

    other = replace(demo.calibration, limits=replace(demo.calibration.limits, tool_error=0.5))
    (tmp_path / "other.json").write_bytes(other.to_bytes())
    live = console(address := sim()[0])
    assert twindeck("calibration", address, tmp_path / "other.json").failed_with("held or stopped", status=1)
    live.key(Qt.Key.Key_F12)
    live.until(lambda: live.session.status.mode == "stopped" and live.session.status.at_rest)
    live.wait(0.3)
    assert twindeck("calibration", address, tmp_path / "other.json", "--json").json == {"calibration": other.hash}
    live.until(lambda: live.session.store.limits["tool_error"] == 0.5)
    recording = live.session.store.health.recording  # which the cell's monitor is still writing
    live.until(lambda: twindeck("check", recording, "--json").json["calibration"] == other.hash)
