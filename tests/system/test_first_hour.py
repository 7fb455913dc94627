import json
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QMenu, QPushButton, QScrollBar, QTabBar, QWidget

from twindeck.comms.phrases import Phrase
from twindeck.console import preferences
from twindeck.console.dialogs.shortcut_sheet import ShortcutSheet
from twindeck.console.language import tr
from twindeck.console.model.tour import STEPS
from twindeck.console.windows.error_handler import ErrorHandler
from twindeck.console.windows.main_window import open_windows
from twindeck.console.windows.start_page import StartPage
from twindeck.twin.settings import Settings

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture(autouse=True)
def usual_preferences(qapp):
    yield
    preferences.apply(Settings())


def choose(window, title):
    actions = (each for menu in window.menuBar().findChildren(QMenu) for each in menu.actions())
    next(each for each in actions if each.text() == tr(Phrase(title))).trigger()


def each_panel(driver):
    """Gives the widgets that are in view, on one tab after another."""
    tabs = driver.window.tabs
    for index in filter(tabs.isTabVisible, range(tabs.count())):
        tabs.setCurrentIndex(index)
        driver.window.refresh_text()
        driver.wait(0.05)
        yield from (each for each in driver.window.findChildren(QWidget) if each.isVisible())


def clipped(driver):
    def too_wide(widget):
        lines = widget.text().replace("&&", "&").splitlines() or [""]
        return max(map(widget.fontMetrics().horizontalAdvance, lines)) > widget.width() - 4

    return {each.text() for each in each_panel(driver) if isinstance(each, QPushButton) and too_wide(each)}


def test_from_the_start_page_through_the_tour_by_keyboard(qtbot, console):
    sessions = []
    page = StartPage(sessions.append)
    page.show()
    page.address.setText("my robot")
    QTest.keyClick(page.address, Qt.Key.Key_Return)
    assert "is not an address" in page.problem.text() and not sessions
    QTest.keyClick(page.demo, Qt.Key.Key_Space)
    driver = console(sessions[0])
    bar = driver.window.tour

    def at(words):
        driver.until(lambda: words in bar.words.text and bar.isVisible())

    bar.offer()
    for words in ("New here", "solid arm"):
        at(words)
        driver.click(bar.next)
    at("Acknowledge")
    driver.key(Qt.Key.Key_F2)
    at("Press T")
    driver.key("t")
    at("Hold R")
    driver.hold("r", lambda: "Ctrl+R" in bar.words.text)
    driver.key("r", CONTROL)
    at("Roll back")
    driver.roll_back()
    at("F12")
    driver.key(Qt.Key.Key_F12)
    at("Reset")
    driver.key("r", CONTROL | Qt.KeyboardModifier.ShiftModifier)
    driver.banner_says("HOLD")
    driver.key("r", CONTROL)
    at("That is all")
    assert all(bar.words.fontMetrics().horizontalAdvance(tr(each.text)) < bar.words.width() for each in STEPS)
    driver.click(bar.next)
    driver.until(lambda: Settings.read().toured and not bar.isVisible())
    driver.key(Qt.Key.Key_F1)
    keys = [row[0][0] for row in driver.dialog(ShortcutSheet).table.rows]
    assert keys[:2] == ["F12", "T"] and "Ctrl+B" in keys and len(keys) == len(set(keys))


def test_layouts_themes_and_languages(sim, console, home):
    address = sim("--fresh")[0]
    driver = console(address, size=(1366, 728))
    assert driver.window.size().toTuple() == (1366, 728) and not clipped(driver)
    keyed = (
        each for each in each_panel(driver) if each.focusPolicy() & Qt.FocusPolicy.TabFocus and not each.focusProxy()
    )
    assert not {
        type(each)
        for each in keyed
        if not (each.accessibleName() or isinstance(each, QAbstractButton | QTabBar | QScrollBar))
    }

    choose(driver.window, "Operator layout")
    shown = {each.text() for each in each_panel(driver) if isinstance(each, QPushButton)}
    assert "Acknowledge" in shown and not shown & {"Gate", "Deploy", "More", "Reproduce", "Fit to this recording"}
    driver.window.resizeDocks([driver.window.docks.below], [330], Qt.Orientation.Vertical)
    driver.take_over()
    session = driver.session
    for title in ("Light theme", "简体中文"):
        choose(driver.window, title)
        (driver.window,) = open_windows
    driver.until(lambda: driver.window.viewport.frames_drawn)
    assert (
        driver.window.session is session
        and driver.window.fidelity.grab().toImage().pixelColor(2, 2).lightness() > 200
        and not clipped(driver)
    )
    assert driver.window.docks.below.height() == pytest.approx(330, abs=3)
    assert driver.window.banner.mode.text == "遥操作"
    choose(driver.window, "Reset the layout")
    assert driver.window.docks.below.height() < 300
    saved = json.loads((home / "settings.json").read_text())
    assert (saved["layout"], saved["theme"], saved["language"], saved["sizes"]) == ("operator", "light", "zh_CN", {})

    small = console(address, size=(960, 520))  # 1920x1080 at 200%
    assert small.window.size().toTuple() == (960, 520) and not clipped(small)


def test_a_broken_panel_is_reported_ends_jogging_and_leaves_stop_working(sim, console, home, monkeypatch, twindeck):
    driver = console(address := sim("--fresh")[0])
    driver.take_over()
    monkeypatch.setattr(sys, "excepthook", ErrorHandler(lambda: [driver.session]))
    monkeypatch.setattr(driver.window.viewport, "refresh", lambda: 1 / 0)
    driver.until(lambda: "Unexpected error (ZeroDivisionError)" in driver.window.banner.notice.text)
    assert "has an error" in str(driver.session.jog_obstacle)
    driver.key(Qt.Key.Key_F12)
    driver.banner_says("STOPPED")
    driver.close()
    assert (home / "errors.log").read_text().count("Traceback") == 1
    assert twindeck("status", address, "--json").json["mode"] == "stopped"


def test_the_doctor_passes_here_and_names_what_is_wrong(twindeck, home, monkeypatch):
    found = twindeck("doctor", "--json")
    assert found.status == 0 and "draws a robot" in found.json["opengl"]["text"]
    (home / "keys" / "identity.json").chmod(0o644)
    monkeypatch.setenv("DISPLAY", ":9999")
    found = twindeck("doctor", "nowhere")
    assert found.failed_with("opengl, keys, link") and "chmod 600" in found.out and "cannot be opened" in found.out
