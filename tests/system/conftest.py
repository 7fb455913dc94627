from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from twindeck.console.dialogs.questions import Confirmation
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "console" in item.fixturenames and item.path.is_relative_to(Path(__file__).parent):
            item.add_marker("window")


class Driver:
    """Works a real window as a person does."""

    def __init__(self, qtbot, session, size, drawn):
        self.qtbot, self.session, self.window, self.closed = qtbot, session, MainWindow(session), False
        self.window.setGeometry(0, 0, *size)
        self.window.show()
        self.window.fit_docks()
        self.window.activateWindow()
        self.until(lambda: not drawn or (len(session.store.frames) and not self.window.viewport.picture.isNull()))

    def until(self, condition, seconds=40):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=seconds * 1000)

    def wait(self, seconds):
        self.qtbot.wait(round(seconds * 1000))

    def banner_says(self, text):
        self.until(lambda: self.window.banner.mode.text == text)

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.window.windowHandle(), key, modifier)

    def down(self, key):
        QTest.keyPress(self.window.windowHandle(), key)

    def up(self, key):
        QTest.keyRelease(self.window.windowHandle(), key)

    def hold(self, key, until):
        """If a busy machine trips the watchdog, it presses again, as the banner tells an operator to."""
        while not until():
            self.until(lambda: self.session.status.armed and not self.session.jog_obstacle)
            self.down(key)
            self.until(lambda: until() or not (self.session.status.armed and self.session.jogger.holding))
            self.up(key)

    def click(self, button):
        self.until(button.isEnabled)
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)

    def loaded(self):
        self.until(lambda: self.session.store.health.progress == 1, seconds=90)

    def select(self, panel, row):
        self.window.tabs.setCurrentWidget(panel)
        self.until(lambda: len(panel.table.rows) > row)
        cell = panel.table.visualItemRect(panel.table.item(row, 0))
        QTest.mouseClick(panel.table.viewport(), Qt.MouseButton.LeftButton, pos=cell.center())

    def dialog(self, kind):
        self.until(lambda: any(each.isVisible() for each in self.window.findChildren(kind)))
        return next(each for each in self.window.findChildren(kind) if each.isVisible())

    def answer(self, kind, text):
        """Fills in the dialog, and presses Enter."""
        field = self.dialog(kind).findChild(QLineEdit)
        field.setText(str(text))
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def take_over(self):
        self.until(self.window.banner.take_over.isEnabled)
        self.key("t")
        self.banner_says("TELEOP")
        self.at_rest()

    def roll_back(self, read=lambda dialog: None):
        """Whether it asks first depends on how the last episodes went."""
        self.key("b", Qt.KeyboardModifier.ControlModifier)
        for dialog in self.window.findChildren(Confirmation):
            read(dialog)
            self.click(dialog.yes)
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def at_rest(self):
        self.wait(0.1)
        self.until(
            lambda: (
                self.session.status.at_rest and np.linalg.norm(self.session.status.heading - self.point("tool")) < 1e-3
            )
        )

    def point(self, name):
        return np.array([self.session.value(f"{name}.{axis}") for axis in "xyz"])

    def pixels(self):
        """The 3D view as it is on the screen."""
        view = self.window.viewport
        corner = view.mapTo(self.window, view.rect().topLeft())
        self.wait(0.1)
        shot = self.window.screen().grabWindow(self.window.winId(), corner.x(), corner.y(), view.width(), view.height())
        image = shot.toImage().convertToFormat(QImage.Format.Format_RGBX8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[50:-70, :, :3].astype(int)

    def close(self):
        if not self.closed:
            self.closed = self.window.close()
            own = self.session.monitor.own if self.session.live else self.session.monitor
            assert own is None or own.child.poll() is not None, "the monitor was left behind"


@pytest.fixture
def console(qtbot):
    opened = []

    def open_window(source, size=(1366, 768), drawn=True, **options):
        make = Session.connect if hasattr(source, "port") else Session.replay
        session = source if isinstance(source, Session) else make(source, **options)
        opened.append(Driver(qtbot, session, size, drawn))
        return opened[-1]

    yield open_window
    for driver in opened:
        driver.close()
