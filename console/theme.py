"""The look: greys while all is well, and strong colour only for what is not, always beside a word or a shape."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from twindeck.twin.fidelity.metrics import Verdict

BACKGROUND, PANEL, RAISED, LINE = "#181a1e", "#212429", "#31353c", "#41464f"
TEXT, DIM, FAINT = "#e3e5e8", "#a0a6af", "#6b717b"
ALARM, WARNING, OPERATOR, REPLAY, TWIN = "#ff6259", "#f2b134", "#2f74c9", "#7650b8", "#6cc4e8"
STOP, OVERLAY = "#c62b25", "#d9a3e8"
CURVES = (TEXT, TWIN, "#e6a550", "#6fc99c", "#8f9cf0", "#e0d868", "#e88a78", DIM)

MODES = {
    "policy": (RAISED, TEXT),
    "teleop": (OPERATOR, "white"),
    "hold": (WARNING, "black"),
    "stopped": (STOP, "white"),
}
NOTICES = {"info": TEXT, "warning": WARNING, "alarm": ALARM}
VERDICTS = {
    Verdict.NOT_MEASURABLE: ("–", DIM),
    Verdict.UNCALIBRATED: ("○", DIM),
    Verdict.COLLECTING: ("◔", DIM),
    Verdict.OK: ("✓", TEXT),
    Verdict.ALARM: ("▲", ALARM),
}

_SHEET = f"""
QMainWindow::separator {{ background: {BACKGROUND}; width: 4px; height: 4px; }}
QToolBar {{ border: 0; padding: 0; spacing: 0; }}
QPushButton {{ background: {RAISED}; border: 1px solid {LINE}; border-radius: 4px; padding: 4px 10px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {DIM}; }}
QPushButton:pressed, QPushButton:checked {{ background: {OPERATOR}; color: white; }}
QPushButton:disabled {{ background: {PANEL}; color: {FAINT}; border-color: {RAISED}; }}
QPushButton#stop {{ background: {STOP}; color: white; border: 2px solid #f0a09c; font-size: 20px; font-weight: bold; }}
QPushButton#metric {{ background: none; border-color: transparent; padding: 1px 4px; }}
QPushButton#metric {{ text-align: left; font-size: 12px; }}
QPushButton#metric:checked {{ background: {RAISED}; color: {TEXT}; }}
QPushButton#metric:hover, QPushButton#metric:focus {{ border-color: {LINE}; }}
QPushButton#jog {{ padding: 3px 4px; }}
QTabWidget::pane {{ border: 0; border-top: 1px solid {LINE}; }}
QTabBar::tab {{ background: none; color: {DIM}; padding: 5px 16px; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {TEXT}; border-color: {TEXT}; }}
QHeaderView::section {{ background: {PANEL}; color: {DIM}; border: 0; padding: 2px 4px; }}
QTableView, QTreeView {{ border: 0; }}
QCheckBox::indicator {{ width: 12px; height: 12px; border: 1px solid {DIM}; border-radius: 2px; }}
QCheckBox::indicator:checked {{ background: {TEXT}; }}
QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {LINE}; }}
"""


def apply(application: QApplication) -> None:
    application.setStyle("Fusion")
    role, palette = QPalette.ColorRole, QPalette(QColor(RAISED), QColor(PANEL))
    for part, colour in (
        *((each, TEXT) for each in (role.WindowText, role.Text, role.ButtonText, role.HighlightedText)),
        (role.Base, BACKGROUND),
        (role.Highlight, LINE),
        (role.PlaceholderText, FAINT),
    ):
        palette.setColor(part, QColor(colour))
    for part in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor(FAINT))
    application.setPalette(palette)
    font = application.font()
    font.setPixelSize(13)
    application.setFont(font)
    application.setStyleSheet(_SHEET)
