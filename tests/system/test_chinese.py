"""Whatever the Chinese window and report show is gathered, and may hold no English but names, keys and units."""

import html
import re

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QAction, QHelpEvent, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QGraphicsView,
    QLabel,
    QLineEdit,
    QMenu,
    QMenuBar,
    QTabBar,
    QTableWidget,
    QToolTip,
    QWidget,
)

from twindeck.comms.address import Address
from twindeck.comms.phrases import Phrase
from twindeck.comms.requests import HandBack, Inject, Reset
from twindeck.console import preferences
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.model.tour import STEPS
from twindeck.console.windows.fleet_window import FleetWindow
from twindeck.console.windows.start_page import StartPage
from twindeck.resources import BUILT_IN
from twindeck.twin.settings import Settings

CONTROL = Qt.KeyboardModifier.ControlModifier
PRODUCTS = "twindeck agent|twindeck|English|ONNX|LeRobot|PyBullet|MCAP|MJCF|URDF|ROS bag|UR5e|Wilson|KL|CSV|PNG|XY|HDF5"
KEYS = r"(?:(?:Ctrl|Shift)\+)+\w*|Shift|Ctrl|End|Del|Tab"
UNITS = "mm|ms|px|Nm|kg|rad|nat|Hz|GB|exp|r[xyz]"
ADDRESSES = r"tcp://\S+|(?<![\w/])/tmp/\S+|\b[0-9a-f]{6,}\b"


class Shown:
    def __init__(self, monkeypatch):
        self.texts, self.painted = set(), set()
        draw = QPainter.drawText

        def draw_text(painter, *arguments):
            self.painted.update(each for each in arguments if isinstance(each, str))
            return draw(painter, *arguments)

        monkeypatch.setattr(QPainter, "drawText", draw_text)
        monkeypatch.setattr(QToolTip, "showText", lambda _, text, *__: self.texts.add(text))

    def read(self, window):
        """Every widget of the window and of its dialogs, hidden ones too."""
        window.repaint()
        for widget in (window, *window.findChildren(QWidget)):
            self.texts.update((widget.windowTitle(), widget.toolTip(), widget.accessibleName()), texts_of(widget))

    def read_tabs(self, window):
        for index in range(window.tabs.count()):
            window.tabs.setCurrentIndex(index)
            window.refresh_text()
            self.read(window)

    def read_page(self, page):
        body = re.sub(r"<style>.*?</style>", "", page, flags=re.DOTALL)
        self.texts.update(re.findall(r'aria-label="([^"]*)"', body), re.split(r"<[^>]*>", body))

    def english(self, names):
        own = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
        allowed = re.compile(f"{ADDRESSES}|(?<![A-Za-z])(?:{own}|{PRODUCTS}|{KEYS}|{UNITS})(?![A-Za-z])", re.ASCII)
        plain = (html.unescape(re.sub("</?qt>", "", text)) for text in self.texts | self.painted)
        return {text for text in plain if re.search("[A-Za-z]{2}", allowed.sub("", text))}


def texts_of(widget):
    if isinstance(widget, QAbstractButton | QLabel):
        yield widget.text()
    elif isinstance(widget, QLineEdit):
        yield widget.placeholderText()
    elif isinstance(widget, QTabBar):
        yield from map(widget.tabText, range(widget.count()))
    elif isinstance(widget, QComboBox):
        yield from map(widget.itemText, range(widget.count()))
    elif isinstance(widget, QMenu | QMenuBar):
        if isinstance(widget, QMenu):
            widget.aboutToShow.emit()
        yield from (each.text() for each in widget.actions())
    elif isinstance(widget, QGraphicsView):
        yield from (each.toPlainText() for each in widget.items() if hasattr(each, "toPlainText"))
    elif isinstance(widget, QAbstractItemView) and widget.model() is not None:
        yield from cells_of(widget.model(), widget.rootIndex())
        if isinstance(widget, QTableWidget):
            yield from (widget.horizontalHeaderItem(column).text() for column in range(widget.columnCount()))


def cells_of(model, parent):
    for row in range(model.rowCount(parent)):
        index = model.index(row, 0, parent)
        if model.inherits("QAbstractTableModel") or model.inherits("QTreeModel"):
            cells = [index.siblingAtColumn(column) for column in range(10)]
            for role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
                yield from (cell.data(role) or "" for cell in cells)
        if model.inherits("QTreeModel"):
            yield from cells_of(model, index)


def names_in(session):
    """What the cell, its files and its users have named. A signal is named by its column, such as ``part_x``."""
    store = session.store
    description = store.layout.description
    columns = {column.rpartition(".")[2] for column in (*store.signals, *store.frames.columns)}
    return {
        description.name,
        *description.joints,
        *(each.note for each in description.policies),
        *(each.name for each in (*store.cell.cameras, *store.cell.safety.keep_out)),
        *(each for each in columns if "_" in each or each.startswith("q")),
        *BUILT_IN,
        session.file.name,
        session.person,
    }


@pytest.fixture
def shown(qapp, monkeypatch):
    preferences.change(language="zh_CN")
    yield Shown(monkeypatch)
    preferences.apply(Settings())


def test_nothing_stays_in_english_through_the_tour_its_faults_the_report_and_the_fleet(shown, sim, console, tmp_path):
    address, _ = sim("--fresh")
    driver = console(address)
    window, session, tour = driver.window, driver.session, driver.window.tour

    def at_step(index):
        driver.until(lambda: tour.isVisible() and tour.words.text == tr(STEPS[index].text))
        shown.read(window)

    def notice_has(text):
        driver.until(lambda: text in window.banner.notice.text + window.banner.second_notice.text)
        shown.read(window)

    def choose(title):
        next(each for each in window.findChildren(QAction) if each.text() == tr(Phrase(title))).trigger()

    tour.offer()
    for index in (0, 1):
        at_step(index)
        driver.click(tour.next)
    at_step(3)
    driver.key(Qt.Key.Key_F2)
    at_step(4)
    driver.key("t")
    at_step(5)
    driver.hold("r", lambda: tour.tour.index > 5)
    at_step(6)
    driver.key("r", CONTROL)
    at_step(7)
    driver.roll_back(shown.read)
    at_step(8)
    driver.key(Qt.Key.Key_F12)
    at_step(9)
    session.operator.request(Inject("door", 1.0))
    notice_has("无法复位")
    session.operator.request(Reset())
    driver.until(lambda: session.operator.last.reply)
    session.operator.request(Inject("clear", 0.0))
    driver.until(lambda: not session.status.blocked)
    driver.click(window.banner.reset)
    driver.banner_says("保持")
    session.operator.request(HandBack())
    notice_has("被拒绝")
    driver.click(window.banner.run)
    at_step(10)
    driver.click(tour.next)
    driver.until(lambda: session.store.episodes)
    session.operator.request(Inject("push", 80.0))
    driver.until(lambda: any(each.cause == "collision" for each in session.store.alarms.values()))
    session.note("Stop")  # a user's word, which the catalogue happens to have
    driver.key(Qt.Key.Key_F9)
    driver.until(lambda: session.store.notes and session.store.incidents)

    shown.read_tabs(window)
    driver.click(window.alarms.history)
    window.tabs.setCurrentWidget(window.alarms)
    driver.click(window.alarms.show_button)
    shown.read_tabs(window)
    track = window.timeline.track
    for x in range(0, track.width(), 5):
        QApplication.sendEvent(track, QHelpEvent(QEvent.Type.ToolTip, QPoint(x, 5), QPoint(x, 5)))
    for title in ("Keys", "Add a note…", "Disk budget…", "Sign in…", "Hand over…"):
        choose(title)
    window.incidents.review.click()
    window.job_actions.deploy(session.store.layout.description.policies[2])
    StartPage(print, window).show()
    driver.wait(0.05)
    shown.read(window)
    for each in (*window.findChildren(QDialog), *window.findChildren(StartPage)):
        each.close()

    driver.wait(0.5)  # for the recording to be flushed
    choose("Shift report…")
    driver.answer(QFileDialog, tmp_path / "shift.html")
    driver.until(lambda: "已写入" in tr(session.announcement[1].text))
    page = (tmp_path / "shift.html").read_text(encoding="utf-8")
    note = '<td class="text">Stop</td>'
    shown.read_page(page.replace(note, ""))
    names = names_in(session)
    driver.close()

    fleet = FleetWindow([Session.connect(address), Session.connect(Address.unused())])
    try:
        fleet.show()
        driver.until(lambda: any(each.tile.name == "Demo cell" for each in fleet.buttons.values()))
        shown.read(fleet)
        QTest.keyClick(fleet.windowHandle(), Qt.Key.Key_F12)
        driver.until(lambda: "1 台确认停止" in fleet.notice.text())
        fleet.roll_back.click()
        shown.read(fleet)
    finally:
        fleet.close()

    assert "的碰撞" in page and note in page
    assert {"孪生体", "遥操作"} <= shown.painted and any("事件：" in text for text in shown.texts)  # noqa: RUF001
    assert shown.english(names | {"“Stop”"}) == set()
