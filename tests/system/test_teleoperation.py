import math
import os
import signal
from contextlib import closing, suppress

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget
from two_arm_cell import two_arm_cell

from twindeck.console.bench.relay import Relay
from twindeck.twin.history.poses import pose_columns
from twindeck.twin.physics.rotations import matrix_of, quarter_turn, yaw_of


def steer(live, axis, goal):
    """By the heading marker, as an operator does: fast while far, slowly when near."""
    keys = ("ws", "ad", "rf")[axis]
    for _ in range(12):
        gap = goal - live.session.heading()[axis]
        if abs(gap) < 0.004:
            return
        speed, early = ("3", 0.008) if abs(gap) > 0.03 else ("2", 0.003) if abs(gap) > 0.01 else ("1", 0.001)
        live.key(speed)
        live.hold(keys[int(gap < 0)], lambda: (goal - live.session.heading()[axis]) * np.sign(gap) < early)  # noqa: B023
        live.wait(0.3)
        live.at_rest()
    pytest.fail(f"it is still {gap} m away")


def misalignment(live):
    part = matrix_of(live.session.values(pose_columns("part"))[3:])
    return quarter_turn(yaw_of(part) - yaw_of(live.session.jogged_tool()[1]))


@pytest.mark.parametrize("round_trip", [pytest.param(0.0, marks=pytest.mark.slow), 0.2])
def test_an_operator_completes_a_pick_with_the_keyboard(sim, console, twindeck, round_trip):
    address, _ = sim("--seed", 5)
    for command in ("stop", "reset"):
        twindeck(command, address)
    with closing(Relay(address, round_trip / 2)) as relay:
        live = console(relay.address)
        live.take_over()
        assert live.session.operator.commander.clock.round_trip >= round_trip
        live.hold("o", lambda: live.session.joints("position")[-1] > 0.03)
        steer(live, 2, 0.14)
        live.wait(2.0)
        part, known = live.point("objects.part"), len(live.session.store.episodes)
        live.key("2")
        side = math.copysign(1, misalignment(live))
        live.hold("q" if side > 0 else "e", lambda: side * misalignment(live) < 0.05)
        for axis, goal in ((0, part[0]), (1, part[1]), (2, 0.02)):
            steer(live, axis, goal)
        live.hold("c", lambda: live.session.joints("position")[-1] < 0.023)
        for axis, goal in ((2, 0.11), (0, 0.45), (1, 0.28)):
            steer(live, axis, goal)
        live.hold("o", lambda: len(live.session.store.episodes) > known)
        episode = live.session.store.episodes[known].episode
        live.close()
    assert episode.success and episode.taken_over
    assert twindeck("status", address, "--json").json["mode"] == "hold", "closing the window gives up control"


def test_every_way_of_jogging_is_hold_to_run(sim, console):
    live = console(sim()[0])
    live.take_over()
    window, view, left = live.window, live.window.viewport, Qt.MouseButton.LeftButton

    def moves_until(begin, end):
        start = live.point("tool")
        begin()
        live.until(lambda: np.linalg.norm(live.point("tool") - start) > 0.01)
        end()
        assert not live.session.jogger.holding
        live.at_rest()
        return live.point("tool") - start

    up = window.teleop.jog_buttons[2, 1.0]
    live.until(up.isEnabled)
    assert moves_until(lambda: QTest.mousePress(up, left), lambda: QTest.mouseRelease(up, left))[2] > 0.01

    ring = QPoint(
        *view.camera.pixels(live.point("tool")[None], view.width(), view.height())[0].round().astype(int).tolist()
    )

    def drag():
        QTest.mousePress(view, left, pos=ring)
        QTest.mouseMove(view, ring - QPoint(0, 60))

    assert moves_until(drag, lambda: QTest.mouseRelease(view, left, pos=ring))[2] > 0.005

    other = QWidget()

    def alt_tab():
        other.show()
        other.activateWindow()
        live.until(lambda: not window.isActiveWindow())

    moves_until(lambda: live.down("r"), alt_tab)
    other.close()
    window.activateWindow()
    live.until(window.isActiveWindow)
    live.wait(0.3)
    assert live.session.status.at_rest, "the key needs a new press"

    def look_back():
        live.click(window.timeline.back)
        live.until(lambda: not live.session.jogger.holding)
        live.click(window.timeline.live)

    moves_until(lambda: live.down("h"), look_back)


def test_the_operator_chooses_the_arm_and_a_held_key_does_not_carry_over(sim, console, tmp_path):
    two_arm_cell(tmp_path)
    live = console(sim("--cell", tmp_path / "cell.toml")[0])
    live.take_over()

    def pans():
        return live.session.joints("command")[[0, 3]]

    assert live.session.jogger.frame == "joint", "three hinges cannot keep the tool level"
    live.hold("w", lambda: pans()[0] > 0.02)
    live.down("w")
    live.key("g")
    live.until(lambda: live.session.status.at_rest and live.window.teleop.groups.currentText() == "right")
    live.wait(0.3)
    left, right = pans()
    assert abs(right) < 1e-3
    live.up("w")
    live.hold("s", lambda: pans()[1] < -0.02)
    assert pans()[0] == pytest.approx(left, abs=1e-4)
    live.until(lambda: np.linalg.norm(live.session.heading() - live.point("tool.right")) < 1e-3)


def test_stop_works_from_a_modal_dialog_and_with_the_monitor_frozen(sim, console):
    live = console(sim()[0])
    live.banner_says("POLICY v2")
    monitor = live.session.monitor.pid
    os.kill(monitor, signal.SIGSTOP)
    try:
        live.until(lambda: live.window.fidelity.cards["physical"].verdict.text == "– no data")
        dialog = QDialog(live.window, modal=True)
        field = QLineEdit(dialog)
        dialog.show()
        QTest.keyClicks(field, "two")
        QTest.keyClick(field, Qt.Key.Key_F12)
        live.banner_says("STOPPED")
        assert field.text() == "two"
        dialog.close()
    finally:
        with suppress(ProcessLookupError):  # one that stays frozen is replaced
            os.kill(monitor, signal.SIGCONT)


def test_a_stop_that_gets_no_answer_says_so_and_arrives_when_the_link_returns(sim, console):
    with closing(Relay(sim()[0])) as relay:
        live = console(relay.address)
        live.banner_says("POLICY v2")
        relay.cut = True
        live.banner_says("NO LINK")
        live.click(live.window.banner.stop)
        live.until(lambda: live.window.banner.notice.text.startswith("STOP UNCONFIRMED"))
        relay.cut = False
        live.banner_says("STOPPED")
        live.until(lambda: live.session.store.audit[-1].entry.mode == "stopped")
        live.close()
