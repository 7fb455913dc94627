"""The window: its parts, and the two timers that drive them."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QColor, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDockWidget, QMainWindow, QTabWidget, QToolBar, QWidget

from twindeck.console import theme
from twindeck.console.logs import Logs
from twindeck.console.menus import Menus
from twindeck.console.panels.alarms import AlarmsPanel
from twindeck.console.panels.banner import Banner
from twindeck.console.panels.calibration import CalibrationPanel
from twindeck.console.panels.episodes import EpisodesPanel
from twindeck.console.panels.fidelity import FidelityPanel
from twindeck.console.panels.incidents import IncidentsPanel
from twindeck.console.panels.jobs import JobsBar
from twindeck.console.panels.policies import PoliciesPanel
from twindeck.console.panels.record import RecordPanel
from twindeck.console.panels.signals import SignalsPanel
from twindeck.console.panels.teleop import TeleopPanel
from twindeck.console.panels.timeline import TimelinePanel
from twindeck.console.teleop.keyboard import Keyboard
from twindeck.console.viewport.view import Viewport
from twindeck.console.widgets import button, line
from twindeck.console.workshop import Workshop
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.monitor.desk import Desk

FRAME_MS = 30
_LINK_MS = 20
_TEXT_SECONDS = 0.2
_open_windows: set["Window"] = set()


class Panel(Protocol):
    def refresh(self) -> None: ...

    def isVisible(self) -> bool: ...


class Window(QMainWindow):
    """Owns its desk, and closes it."""

    def __init__(self, desk: Desk, *, asks: bool = True, leave: Callable[[bool], None] | None = None) -> None:
        """One that ``asks`` opens a dialog when its log needs a map.

        One of a line has ``leave``, which it calls as it closes, with whether the whole console should too.
        """
        super().__init__()
        self._modelled, self._leave, self._for_good = True, leave, True
        self.setAcceptDrops(True)
        self.logs, self.jobs = Logs(self, desk, self.open_beside, asks=asks), JobsBar(desk)
        self.workshop = Workshop(self, desk, self.jobs, self.logs.open)
        self.incidents, self.episodes = (
            IncidentsPanel(desk, self.jobs, self.workshop, self.logs.open),
            EpisodesPanel(desk),
        )
        self.desk, self._text_at, self._had_control = desk, 0.0, False
        self.setWindowTitle(f"twindeck: {'' if desk.live else 'replay of '}{desk.title}")
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # Qt's would offer to hide the Stop button
        self.banner, self.viewport, self.timeline = Banner(desk), Viewport(desk), TimelinePanel(desk)
        self.fidelity, self.alarms, self.policies = (
            FidelityPanel(desk),
            AlarmsPanel(desk, self.show_alarm),
            PoliciesPanel(desk, self.workshop),
        )
        self.signals, self.record, self.calibration = SignalsPanel(desk), RecordPanel(desk), CalibrationPanel(desk)
        self.teleop = TeleopPanel(desk) if desk.operator is not None else None
        self.tabs = QTabWidget()
        tabs = {
            "Alarms": self.alarms,
            "Teleop": self.teleop,
            "Policies": self.policies,
            "Incidents": self.incidents,
            "Episodes": self.episodes,
            "Signals": self.signals,
            "Calibration": self.calibration,
            "Record": self.record,
        }
        for title, panel in tabs.items():
            if panel is not None:
                self.tabs.addTab(panel, title)
        self._slow: list[Panel] = [self.fidelity, self.timeline, *filter(None, tabs.values())]
        self._arrange()
        self.tabs.setCurrentWidget(self.alarms if desk.live else self.signals)
        self.menus = Menus(self)
        self.back = button(
            "◀ Line", "Return to all the cells (Ctrl+0). It gives up control of this one.", self._back_to_line
        )
        self.back.setShortcut("Ctrl+0")
        self.menuBar().setCornerWidget(self.back)
        self.back.setVisible(leave is not None)
        self._keyboard = Keyboard(self, desk, self.banner.stop_robot, self.banner.take_control)
        if application := QApplication.instance():
            application.installEventFilter(self._keyboard)
        self._timers = [
            QTimer(self, interval=interval, timerType=Qt.TimerType.PreciseTimer) for interval in (FRAME_MS, _LINK_MS)
        ]
        for timer, action in zip(self._timers, (self.refresh, self._communicate), strict=True):
            timer.timeout.connect(action)
            timer.start()
        _open_windows.add(self)

    def fill_screen(self) -> None:
        """Sized by hand as well, for a display that has no window manager to do it."""
        area = self.screen().availableGeometry()
        self.setGeometry(area)
        self.showMaximized()
        self.fit_docks()

    def fit_docks(self) -> None:
        self.resizeDocks([self._side], [max(540, self.width() // 3)], Qt.Orientation.Horizontal)
        share = 0.6 if self._side.isHidden() and not self.desk.store.extras.clips else 0.2 if self.desk.live else 0.36
        self.resizeDocks([self._below], [max(176, round(share * self.height()))], Qt.Orientation.Vertical)
        self.viewport.setFocus()

    def refresh(self) -> None:
        self.desk.update()
        self.alarms.sound()
        if self.isMinimized() or not self.isVisible():
            return
        self.banner.refresh()
        self.viewport.refresh()
        self.fidelity.refresh_plots()
        self.signals.refresh_plots()
        # Numbers that change thirty times a second cannot be read.
        if time.monotonic() - self._text_at > _TEXT_SECONDS:
            self.refresh_text()

    def refresh_text(self) -> None:
        self._text_at, operator = time.monotonic(), self.desk.operator
        if self.teleop is not None:
            in_control = operator is not None and operator.in_control
            if in_control and not self._had_control:
                self.tabs.setCurrentWidget(self.teleop)
            self._had_control = in_control
            self.tabs.setTabVisible(self.tabs.indexOf(self.teleop), operator is not None)
        for panel in self._slow:
            if panel.isVisible():
                panel.refresh()
        if not self.desk.live and len(self.desk.store) and self._modelled != (modelled := self.desk.arm is not None):
            self._modelled = modelled  # without a model there is no fidelity, and the plots get its room
            self._side.setVisible(modelled)
            self.fit_docks()
        self.menus.refresh()
        self.jobs.refresh()
        self.logs.refresh()
        self.incidents.tell_of_new()
        board = self.desk.board
        count = sum(line.shelved_until is None for line in board.lines) if self.desk.live else len(board.history)
        if (title := f"▲ Alarms ({count})" if count else "Alarms") != self.tabs.tabText(0):
            self.tabs.setTabText(0, title)
            self.tabs.tabBar().setTabTextColor(0, QColor(theme.ALARM) if count else QColor())

    def show_alarm(self, alarm: Alarm) -> None:
        """Just after it was raised, so that the plots hold its onset and what followed."""
        self.desk.go_to(min(alarm.raised + 0.5, alarm.cleared or math.inf))
        self.fidelity.show_plots_of(alarm)
        if alarm.joint is not None:
            in_torque = alarm.cause in ("collision", "friction")
            self.signals.show_joint(alarm.joint, "effort" if in_torque else "position")

    def show_line(self, others: str) -> None:
        if self.back.text() != (text := f"◀ Line  {others}".strip()):
            self.back.setText(text)
            self.back.setShortcut("Ctrl+0")
            self.back.setStyleSheet(f"color: {theme.ALARM}" if others else "")
            self.menuBar().adjustSize()

    def _back_to_line(self) -> None:
        self._for_good = False
        self.close()

    def find_signal(self) -> None:
        self.tabs.setCurrentWidget(self.signals)
        self.signals.search.setFocus()
        self.signals.search.selectAll()

    def toggle_large_plots(self) -> None:
        self._side.setVisible(not self._side.isVisible())
        self.tabs.setCurrentWidget(self.signals)
        self.fit_docks()

    def open_beside(self, desk: Desk) -> "Window":
        """In a window of its own, smaller and lower, which leaves this one's banner in view."""
        window = Window(desk)
        window.setGeometry(self.geometry().adjusted(30, self.banner.height() + 60, -30, -10))
        window.show()
        window.fit_docks()
        return window

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.logs.dropped([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self not in _open_windows:
            return
        _open_windows.remove(self)
        for timer in self._timers:
            timer.stop()
        if application := QApplication.instance():
            application.removeEventFilter(self._keyboard)
        self.viewport.release()
        self.calibration.end_job()
        self.jobs.cancel_all()
        self._leave(self._for_good) if self._leave else self.desk.close()
        self.workshop.close()
        self.deleteLater()

    def _communicate(self) -> None:
        if self.teleop is not None:
            self.teleop.read_gamepad()
        self.desk.communicate()

    def _arrange(self) -> None:
        self.setCentralWidget(self.viewport)
        bottom = QWidget()
        bottom.setLayout(line(self.jobs, self.timeline, vertical=True, spacing=0))
        for area, widget in (
            (Qt.ToolBarArea.TopToolBarArea, self.banner),
            (Qt.ToolBarArea.BottomToolBarArea, bottom),
        ):
            bar = QToolBar(movable=False)
            bar.addWidget(widget)
            self.addToolBar(area, bar)
        self.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
        self._side = self._dock(self.fidelity, Qt.DockWidgetArea.RightDockWidgetArea)
        self._below = self._dock(self.tabs, Qt.DockWidgetArea.BottomDockWidgetArea)

    def _dock(self, widget: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(self, features=QDockWidget.DockWidgetFeature.NoDockWidgetFeatures)
        dock.setTitleBarWidget(QWidget())
        dock.setWidget(widget)
        self.addDockWidget(area, dock)
        return dock
