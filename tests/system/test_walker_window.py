from PySide6.QtCore import Qt
from small_walker import write_cell

from twindeck.console.dialogs.questions import Confirmation


def test_an_operator_steers_a_walker_stops_it_and_lets_it_sink(sim, console, twindeck, tmp_path):
    address, _ = sim("--cell", write_cell(tmp_path))
    live = console(address)
    banner, session = live.window.banner, live.session
    live.until(lambda: "stands still" in banner.stop.text() and banner.take_over.isEnabled())
    assert banner.limp.isVisible() and not banner.limp.isEnabled()
    live.key("t")
    live.banner_says("TELEOP")
    live.hold("a", lambda: session.status.velocity_command[1] > 0.2)
    live.until(lambda: session.status.velocity_command == (0, 0, 0))
    live.key(Qt.Key.Key_F12)
    live.until(lambda: banner.detail.text == "standing · balanced by brisk")
    assert "on a Stop it stands still" in twindeck("status", address).out
    live.click(banner.limp)
    live.click(live.dialog(Confirmation).yes)
    live.until(lambda: banner.detail.text == "limp · policy brisk")
