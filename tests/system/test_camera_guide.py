import numpy as np
import pytest
from board_inputs import Views, recorded_jog, write_recording
from PySide6.QtCore import Qt

from twindeck.twin.calibration.camera.poses import angle_between

# Each key is held for a turn of about so many degrees, or a move of so many centimetres.
JOGS = [("R", 6), ("L", 9), ("I", 10), ("J", 18), ("Q", 25), ("K", 20)]


def jog(live, key, amount):
    point, rotation = live.session.jogged_tool()

    def far_enough():
        now, turned = live.session.jogged_tool()
        return max(100 * np.linalg.norm(now - point), np.degrees(angle_between(turned, rotation))) > amount - 3

    live.hold(getattr(Qt.Key, f"Key_{key}"), far_enough)
    live.at_rest()


@pytest.mark.slow
def test_the_wrist_camera_is_calibrated_by_jogging_and_the_robot_takes_the_result(sim, console, demo):
    live = console(sim("--fault", "chessboard=20@0")[0])
    live.take_over()
    home = np.array(demo.cell.task.home)
    live.hold(Qt.Key.Key_H, lambda: np.abs(live.session.joints("position")[:6] - home).max() < 0.01)
    panel = live.window.calibration
    live.window.tabs.setCurrentWidget(panel)
    live.click(panel.camera)
    live.until(lambda: panel.guide)
    guide = panel.guide
    guide.camera.setCurrentText("wrist")
    assert guide.mount.currentText() == "On the tool"
    guide.board.setText("chess:9x6:20")
    live.click(guide.begin)
    live.until(lambda: "in metres" in guide.advice.text())
    guide.board.setText("chess:9x6:20mm")
    live.click(guide.begin)
    live.until(lambda: guide.capture.views)
    assert not guide.solve.isEnabled()
    for key, amount in JOGS:
        jog(live, key, amount)
        live.wait(0.7)
        live.until(lambda: "stop the arm" not in str(guide.capture.state))
    live.window.tabs.setCurrentWidget(panel)
    live.click(guide.solve)
    live.until(lambda: panel.use.isVisible() and panel.use.isEnabled(), seconds=90)
    assert any(row[1][0] == "Camera wrist, on tool" for row in panel.table.rows)
    live.key(Qt.Key.Key_F12)
    live.until(lambda: live.session.status.mode == "stopped" and live.session.status.at_rest)
    live.click(panel.use)
    live.until(lambda: live.session.store.layout.calibration.cameras)
    used = live.session.store.layout.calibration
    assert used.efforts == demo.calibration.efforts
    assert used.cameras[0].position == pytest.approx(demo.camera("wrist").position, abs=0.01)


@pytest.mark.slow
def test_a_replay_is_solved_from_its_own_pictures_once_the_board_is_named_rightly(console, tmp_path):
    views = Views(tmp_path)
    write_recording(tmp_path / "jog.mcap", views.model, recorded_jog(views))
    replay = console(tmp_path / "jog.mcap")
    replay.loaded()
    panel = replay.window.calibration
    replay.window.tabs.setCurrentWidget(panel)
    replay.click(panel.camera)
    replay.until(lambda: panel.guide)
    panel.guide.mount.setCurrentText("On the tool")
    replay.click(panel.guide.solve)
    replay.until(lambda: "mm, not 20" in panel.guide.advice.text(), seconds=90)
    panel.guide.board.setText("chess:9x6:0.025")
    replay.click(panel.guide.solve)
    replay.until(lambda: panel.use.isVisible() and panel.use.isEnabled(), seconds=90)
    replay.click(panel.use)
    replay.until(lambda: replay.session.store.layout and replay.session.store.layout.calibration)
    assert replay.session.store.layout.calibration.is_geometry_only
