import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from twindeck.console.dialogs.questions import Confirmation


@pytest.mark.slow
def test_a_bad_version_goes_through_shadow_and_is_withdrawn_at_reduced_speed(console, sim):
    live = console(sim("--fresh")[0])
    panel, session = live.window.policies, live.session
    bar = panel.stages
    live.select(panel, 2)
    live.click(panel.release)
    live.answer(QInputDialog, "a trial")
    live.until(bar.moments.isVisible)
    assert not bar.drive.isEnabled() and "Would have acted otherwise" in bar.cards[0].evidence.text()

    menu = bar.moments.menu()
    menu.popup(bar.moments.mapToGlobal(bar.moments.rect().bottomLeft()))
    live.wait(0.2)
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[0]).center())
    assert not session.playback.following and session.playback.time < session.store.end
    session.playback.follow()

    live.until(bar.drive.isEnabled, seconds=120)
    live.click(bar.drive)
    live.click(live.dialog(Confirmation).yes)
    live.until(lambda: (session.status.policy, session.status.speed) == ("v3", 0.5))
    live.click(bar.withdraw)
    live.until(lambda: bar.headline.text == "The release of v3 was withdrawn")
    assert (session.status.policy, session.status.speed) == ("v2", 1)
