"""The sheet of keys. It is read from the menus, so it cannot fall behind them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QMainWindow, QMenu

from twindeck.comms.phrases import Words, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.teleop.keyboard import AXIS_KEYS, BUTTON_KEYS
from twindeck.console.widgets import Table, button, hbox, vbox

_HELD = (
    ("  ".join(map("/".join, AXIS_KEYS[:3])), phrase("Hold to move the tool")),
    ("  ".join(map("/".join, AXIS_KEYS[3:])), phrase("Hold to turn the tool")),
    ("W/S  A/D  Q/E", phrase("Hold to drive a base: forward, sideways, turning")),
    ("  ".join(BUTTON_KEYS.values()), phrase("Close the gripper, open it, go home")),
    (phrase("Tab, Space"), phrase("Go to a button, and press it")),
)


class ShortcutSheet(QDialog):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle(tr(phrase("Keys")))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menus = sorted(window.menuBar().findChildren(QMenu), key=lambda each: each.objectName() != "robot")
        rows: list[tuple[Words, Words]] = []
        for action in (each for menu in menus if menu.menuAction().isVisible() for each in menu.actions()):
            title, _, key = action.text().partition("\t")
            key = key or ", ".join(each.toString(QKeySequence.SequenceFormat.NativeText) for each in action.shortcuts())
            if key and action.isVisible():
                rows.append((key, title))
        self.table = Table((phrase("Key"), phrase("What it does")), "")
        self.table.show_rows([(row, row, theme.now.text) for row in (*rows[:2], *_HELD, *rows[2:])])
        self.setLayout(vbox(self.table, hbox(None, button(phrase("Close"), "", self.close)), margin=12))
        self.resize(520, min(720, window.height() - 140))
