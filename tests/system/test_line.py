import shutil
import urllib.request
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from twindeck.comms.address import Address
from twindeck.console.model.session import Session
from twindeck.console.windows.fleet_window import FleetWindow
from twindeck.resources import DEMO_CELL


def test_the_line_keeps_its_tiles_in_place_and_is_entered_left_and_stopped(sim, qtbot, twindeck):
    def until(condition):
        qtbot.waitUntil(lambda: bool(condition()), timeout=40_000)

    def order():
        return [
            sessions.index(session)
            for session in sorted(sessions, key=lambda session: window.buttons[session].pos().toTuple()[::-1])
        ]

    cells = [sim("--fresh", f"--name=Cell {number}") for number in range(2)]
    sessions = [Session.connect(address) for address, _ in cells]
    window = FleetWindow(sessions)
    try:
        window.show()
        until(
            lambda: all(
                each.tile.mode == "policy" and each.tile.name.startswith("Cell") for each in window.buttons.values()
            )
        )
        until(lambda: not any(each.picture.isNull() for each in window.buttons.values()))
        QTest.mouseClick(window.buttons[sessions[1]], Qt.MouseButton.LeftButton)
        until(lambda: window.cell.banner.take_over.isEnabled() and window.cell.viewport.videos.views)
        QTest.mouseClick(window.cell.banner.take_over, Qt.MouseButton.LeftButton)
        until(lambda: sessions[1].status.mode == "teleop")
        QTest.mouseClick(window.cell.back, Qt.MouseButton.LeftButton)
        until(lambda: sessions[1].status.mode == "hold")
        until(lambda: "1 of 2" in window.summary.text)
        assert order() == [0, 1]
        assert sessions[0].status.mode == "policy"

        assert window.fleet.roll_all_back("v2") == 2
        until(lambda: {session.status.policy for session in sessions} == {"v1"})
        cells[0][1].kill()
        until(lambda: window.buttons[sessions[0]].tile.mode == "no link")
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_F12)
        until(lambda: "confirmed by 1 of 2. NOT STOPPED: Cell 0 (no answer)" in window.notice.text())
        assert twindeck("status", cells[1][0], "--json").json["mode"] == "stopped"
    finally:
        window.close()


def test_the_demo_picks_with_a_remote_policy_and_holds_when_its_server_is_killed(sim, spawn, console, tmp_path):
    server = spawn("serve", "v2", "--port", (served := Address.unused()).port)
    assert "Serving" in server.stdout.readline()
    cell = Path(shutil.copytree(DEMO_CELL.parent, tmp_path / "cell"), "cell.toml")
    text = cell.read_text().replace("[safety]", "[safety]\nremote_operator = true")
    cell.write_text(f'{text}\n[[policies.servers]]\nname = "far"\naddress = "{served}"\ninstruction = "Pick it"\n')
    driver = console(sim("--fresh", "--cell", cell, "--policy", "far")[0])
    session = driver.session
    driver.until(
        lambda: sum(each.episode.success and each.episode.policy == "far" for each in session.store.episodes) >= 2
    )
    assert session.status.instruction == "Pick it" and session.status.policy_hash
    server.kill()
    driver.until(
        lambda: session.status.mode == "hold" and "policy server" in session.status.reason and session.status.at_rest
    )

    driver.take_over()
    driver.until(lambda: not session.jog_obstacle and "old" in driver.window.viewport.videos.views[0].state)
    moment, taken = session.store.end - 3, session.store.pictures["front"].at(session.store.end - 3)
    with pytest.MonkeyPatch.context() as patch:  # the pictures stop, and the joints go on
        patch.setattr(session.store.pictures["front"], "append", lambda *_: None)
        driver.until(
            lambda: (
                "fresh picture" in str(session.jog_obstacle) and "STALE" in driver.window.viewport.videos.views[0].state
            )
        )
    driver.close()
    replay = console(session.file)
    replay.loaded()
    replay.session.go_to(moment)
    assert replay.session.picture("front")[:2] == (pytest.approx(taken[0]), taken[1])


@pytest.mark.slow
def test_a_headless_monitor_serves_metrics_when_asked(sim, spawn, until):
    def scraped():
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/metrics"
            ) as answer:
                return answer.read().decode()
        except OSError:
            return ""

    port = Address.unused().port
    spawn("record", sim("--fresh", "--fault", "payload=1@1")[0], "--metrics", port)
    until(lambda: 'twindeck_alarms{cause="payload"} 1.0' in scraped())
    assert 'twindeck_mode{mode="policy",policy="v2"} 1.0' in scraped()
