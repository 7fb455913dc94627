import re
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog, QWidget

from twindeck.twin.sources.options import SourceOptions


def lit(pixels):
    return (pixels.min(axis=2) > 100).sum()


def amber(pixels):
    return ((pixels[..., 0] > 140) & (pixels[..., 0] - pixels[..., 2] > 65)).sum()


def bluish(pixels):
    return ((pixels[..., 2] > 110) & (pixels[..., 2] - pixels[..., 0] > 30)).sum()


def test_a_shift_from_first_pick_to_replay(sim, console):
    address, robot = sim("--seed", 2)
    live = console(address, size=(1920, 1080))
    window, store, physical = live.window, live.session.store, live.window.fidelity.cards["physical"]
    live.banner_says("POLICY v2")
    live.until(lambda: sum(each.episode.success for each in store.episodes) >= 2)
    scene = np.s_[:, window.viewport.videos.geometry().right() :]  # the cameras see an amber part
    healthy = live.pixels()[scene]
    assert lit(healthy) > 5000 and bluish(healthy) > 2000 and amber(healthy) < 1500
    assert physical.verdict.text == "✓ OK" and not store.alarms

    next(action for action in window.findChildren(QAction) if "payload: 1 kg" in action.text()).trigger()
    live.until(lambda: physical.verdict.text == "▲ ALARM")
    live.until(
        lambda: re.match(r"▲ Payload is (0\.9|1\.0)\d kg heavier than expected since", window.banner.notice.text)
    )
    live.until(lambda: amber(live.pixels()[scene]) > 5000)

    live.take_over()
    start, before = live.point("tool"), live.pixels()
    live.hold("r", lambda: live.point("tool")[2] > start[2] + 0.06)
    live.at_rest()
    raised, raised_at = live.point("tool"), store.end
    assert raised[:2] == pytest.approx(start[:2], abs=0.003)
    assert (np.abs(live.pixels() - before).max(axis=2) > 40).sum() > 3000
    live.hold("c", lambda: live.session.status.grip_closed)
    live.hold("o", lambda: not live.session.status.grip_closed)
    live.click(window.banner.run)
    live.banner_says("POLICY v2")

    live.select(window.policies, 2)
    live.click(window.policies.deploy)
    live.answer(QInputDialog, "a trial")
    live.banner_says("POLICY v3")
    live.wait(1)
    live.click(window.banner.roll_back)
    live.banner_says("POLICY v2")
    live.key(Qt.Key.Key_F12)
    live.banner_says("STOPPED")
    live.click(window.banner.reset)
    live.banner_says("HOLD")
    live.click(window.banner.run)
    live.banner_says("POLICY v2")
    live.wait(0.5)
    assert store.health.lost == 0
    live.close()
    robot.terminate()  # and its monitor, which closes the recording
    robot.wait()

    replay = console(Path(store.health.recording), size=(1920, 1080), at=0.0)
    again = replay.session.store
    replay.until(lambda: again.health.progress == 1, seconds=90)
    assert replay.window.banner.mode.text == "REPLAY" and not replay.window.banner.stop.isVisible()
    assert [each.entry.what for each in again.audit if each.entry.kind in ("mode", "policy", "intervention")] == [
        "Demo fault: payload",
        "Mode policy to teleop",
        "Mode teleop to policy",
        *(["Deployed v3"] if any(each.status.pending for each in store.statuses) else []),
        "Switched from v2 to v3",
        "Rolled back from v3 to v2",
        "Mode policy to stopped",
        "Mode stopped to hold",
        "Mode hold to policy",
    ]
    columns = store.layout.columns[1:]
    np.testing.assert_equal(again.frames.between(columns, end=store.frames.end), store.frames.between(columns))
    assert again.episodes[: len(store.episodes)] == store.episodes
    assert again.alarms[1].time == store.alarms[1].time

    replay.until(lambda: not replay.window.jobs.isVisible())
    track, playback, first = replay.window.timeline.track, replay.session.playback, replay.pixels()
    x = 6 + (raised_at - again.start) / (again.end - again.start) * (track.width() - 12)
    QTest.mouseClick(track, Qt.MouseButton.LeftButton, pos=QPoint(round(x) - 2, 10))
    replay.until(lambda: "TELEOP" in replay.window.banner.detail.text)
    assert replay.point("tool") == pytest.approx(raised, abs=0.003)
    assert lit(replay.pixels()) > 5000 and (np.abs(replay.pixels() - first).max(axis=2) > 40).sum() > 3000
    frame = again.frames.row(playback.time)[0]
    replay.click(replay.window.timeline.forward)
    (following,) = again.frames.between((), frame + 0.01, frame + 0.03)[0]  # the plant's time stamps jitter
    replay.until(lambda: playback.time == following)
    replay.window.timeline.speed.setCurrentText("10×")
    replay.click(replay.window.timeline.play)
    replay.until(lambda: playback.time == again.end)


def test_the_ghost_does_not_flicker_where_it_coincides_and_the_camera_moves(console, recording):
    replay = console(recording, at=0.04)
    view, still = replay.window.viewport, replay.pixels()
    view.camera.azimuth += 0.01
    assert bluish(still) > 1000
    assert (np.abs(replay.pixels() - still).max(axis=2) > 12).sum() < 0.03 * bluish(still)
    QTest.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(100, 100))
    QTest.mouseMove(view, QPoint(250, 120))
    QTest.mouseRelease(view, Qt.MouseButton.LeftButton, pos=QPoint(250, 120))
    assert (np.abs(replay.pixels() - still).max(axis=2) > 40).sum() > 5000
    drawn = view.frames_drawn
    replay.wait(0.3)
    assert view.frames_drawn == drawn, "it draws although nothing has changed"


def test_a_real_log_shows_the_makers_meshes_and_what_it_cannot_measure(console, shared):
    replay = console(
        shared / "logs/so101/pick_place", source_options=SourceOptions(str(shared / "models/so101/scene.xml")), at=8.0
    )
    cards = replay.window.fidelity.cards
    replay.until(lambda: replay.session.playback.wanted is None and cards["physical"].verdict.text == "○ uncalibrated")
    assert lit(replay.pixels()) > 2000 and replay.session.arm.model.nmesh == 13
    assert cards["behavioural"].missing.text == "Not measurable: needs policy decisions"
    assert cards["task"].verdict.text == "– not measurable"
    assert replay.session.value("tool_error") > 0


def test_nothing_is_clipped_on_a_small_screen_and_no_key_has_two_meanings(sim, console):
    from twindeck.console.teleop.keyboard import CONTROLS

    live = console(sim()[0])
    live.take_over()
    assert live.window.size().toTuple() == (1366, 768)
    for button in (*live.window.teleop.jog_buttons.values(), live.window.banner.stop, live.window.banner.run):
        assert not button.isVisible() or button.fontMetrics().horizontalAdvance(button.text()) < button.width()
    menus = live.window.menuBar().findChildren(QWidget)
    keys = [key.toString() for menu in menus for action in menu.actions() for key in action.shortcuts()]
    keys += [*map(chr, CONTROLS), "T", "F12"]
    assert len(keys) == len(set(keys)) > 30


def test_the_screenshot_option_saves_the_demo_and_leaves_no_process(display, spawn, tmp_path):
    demo = spawn("demo", "--screenshot", tmp_path / "demo.png")
    assert demo.wait(60) == 0
    assert QImage(str(tmp_path / "demo.png")).size().toTuple() == (1920, 1080)
    marker = str(tmp_path / "home").encode()
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            assert marker not in environment.read_bytes()
        except OSError:
            continue
