import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from twindeck.comms.messages import PolicyInfo
from twindeck.console.actions.training_dialog import TrainingDialog
from twindeck.console.dialogs.questions import Confirmation
from twindeck.twin.gate.reward_check import RewardGaming
from twindeck.twin.training_runs import CurvePoint, MeasuredSuccess, new_run, training_runs


def opened(driver, version):
    panel = driver.window.policies
    driver.select(panel, 0)
    driver.until(lambda: any(cells[0] == version for _, cells, _ in panel.table.rows))
    driver.select(panel, [cells[0] for _, cells, _ in panel.table.rows].index(version))
    menu = panel.more.menu()
    menu.popup(panel.more.mapToGlobal(panel.more.rect().topLeft()))
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(panel.reinforce).center())
    return driver.dialog(TrainingDialog)


def test_a_run_shows_its_curve_its_measurements_and_a_gamed_reward_and_can_be_discarded(console, recording):
    run = new_run("sac", "<b>Cell", PolicyInfo("v2", "a" * 64), ("latency 1",), "", 0, 15)
    run.steps = 30_000
    run.curve = [CurvePoint(10_000, -3, 0.2), CurvePoint(30_000, -1, 0.5)]
    run.measurements = [MeasuredSuccess(0, 1, 0.05, None), MeasuredSuccess(30_000, 0.95, 0.6, None)]
    run.gaming = RewardGaming("<i>hover", "failing", (2, 1), (0.5, 0.5), (3, 3))
    replay = console(recording, drawn=False)
    with run.held():
        run.save()
        dialog = opened(replay, "v2")
        assert dialog.parent_name.text == "Improve v2" and dialog.table.rows[0][1][-1].startswith("running")
        assert not (dialog.resume.isEnabled() or dialog.discard.isEnabled() or dialog.cancel.isEnabled())
    assert [list(line.yData) for line in dialog.curve.success.lines] == [[20, 50], [100, 95], [5, 60]]
    assert dialog.y() > replay.window.banner.mapToGlobal(replay.window.banner.rect().bottomLeft()).y()
    assert list(dialog.curve.reward.lines[0].yData) == [-3, -1]
    assert "nominal 95% (100%)" in dialog.measured.text() and "the incidents 60% (5%)" in dialog.measured.text()
    assert dialog.trouble.isVisible() and "the term <i>hover pays" in dialog.trouble.text()
    dialog.refresh()
    assert dialog.resume.isEnabled()
    replay.click(dialog.discard)
    replay.click(replay.dialog(Confirmation).yes)
    assert training_runs() == dialog.table.rows == dialog.curve.reward.lines == []


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_run_is_started_cancelled_and_resumed_and_its_version_is_listed(console, twindeck, tmp_path):
    log = tmp_path / "late.mcap"
    assert twindeck("sim", "--cell=push", "--record", log, "--seconds=25", "--fault=latency=250@5").status == 0
    assert twindeck("reproduce", log, "--add").status == 0
    replay = console(log)

    def shot(name, size):
        replay.window.resize(*size)
        replay.wait(1.2)
        replay.window.screen().grabWindow(0, 0, 0, *size).save(str(tmp_path / f"{name}.png"))

    dialog = opened(replay, "push-v2")
    shot("empty", (1366, 768))
    dialog.minutes.setValue(2)
    replay.click(dialog.start)
    replay.until(lambda: dialog.curve.reward.lines and len(dialog.curve.reward.lines[0].yData) > 2, seconds=400)
    shot("running", (1366, 768))
    replay.click(dialog.cancel)
    replay.until(lambda: "can be resumed" in dialog.table.rows[0][1][-1])
    (before,) = training_runs()
    replay.click(dialog.resume)
    dialog.close()
    replay.until(lambda: "Trained push-v3" in str(replay.session.announcement), seconds=400)
    (after,) = training_runs()
    assert after.id == before.id and after.curve[: len(before.curve)] == before.curve
    assert "made push-v3" in opened(replay, "push-v3").table.rows[0][1]
    shot("ended", (1920, 1080))
