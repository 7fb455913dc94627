from hobby_arm import follow, waves
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from twindeck.twin.importers import table
from twindeck.twin.physics.model import Model


def test_an_empty_list_of_alarms_says_what_was_not_watched(console, tmp_path):
    table.write(follow(Model.load("so101"), waves(3)).columns(), tmp_path / "log.csv")
    driver = console(tmp_path / "log.csv")
    driver.loaded()
    tabs, panel = driver.window.tabs, driver.window.alarms
    QTest.mouseClick(tabs.tabBar(), Qt.MouseButton.LeftButton, pos=tabs.tabBar().tabRect(tabs.indexOf(panel)).center())
    driver.until(panel.coverage.isVisible)
    assert panel.table.empty.startswith("Not calibrated") and "needs a calibration" in panel.coverage.unwatched.text
