"""The window: its parts, and the two timers that drive them."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QColor, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from twindeck.console import theme
from twindeck.console.actions.job_actions import JobActions
from twindeck.console.actions.jobs_bar import Corner, JobsBar
from twindeck.console.actions.log_actions import LogActions
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.panels.alarms import AlarmsPanel
from twindeck.console.panels.audit_log import AuditLogPanel
from twindeck.console.panels.banner import Banner
from twindeck.console.panels.calibration import CalibrationPanel
from twindeck.console.panels.episodes import EpisodesPanel
from twindeck.console.panels.fidelity import FidelityPanel
from twindeck.console.panels.incidents import IncidentsPanel
from twindeck.console.panels.policies import PoliciesPanel
from twindeck.console.panels.signals import SignalsPanel
from twindeck.console.panels.teleop import TeleopPanel
from twindeck.console.panels.timeline import TimelinePanel
from twindeck.console.panels.tour import TourBar
from twindeck.console.teleop.keyboard import Keyboard
from twindeck.console.viewport.view import Viewport
from twindeck.console.widgets import button, line
from twindeck.console.windows.docks import Docks
from twindeck.console.windows.error_handler import each_of
from twindeck.console.windows.menus import Menus
from twindeck.twin.alarms.alarm import Alarm

_POLL_MS, _LINK_MS = 4, 20
_FRAME_SECONDS, _GPU_FRAME_SECONDS, _BETWEEN_FRAMES = 0.03, 0.014, 0.002
_TEXT_SECONDS = 0.2
_Part = TypeVar("_Part")
open_windows: set["Window"] = set()


class Panel(Protocol):
    def refresh(self) -> None: ...

    def isVisible(self) -> bool: ...


class Window(QMainWindow):
    """Owns its session, and closes it."""

    def __init__(self, session: Session, *, asks: bool = True, leave: Callable[[bool], None] | None = None) -> None:
        """One that ``asks`` opens a dialog when its log needs a map.

        One of a line has ``leave``, which it calls as it closes, with whether the whole console should too.
        """
        super().__init__()
        self.session, self._text_at, self._had_control, self._modelled = session, 0.0, False, True
        self.in_line = leave is not None
        self._again = partial(Window, session, asks=asks, leave=leave)
        self._closed: Callable[[], object] = partial(leave, True) if leave else session.close
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # Qt's would offer to hide the Stop button
        self.logs = LogActions(self, session, self.open_beside, asks=asks)
        self.jobs = JobsBar(session)
        self.tour = TourBar(session)
        self.job_actions = JobActions(self, session, self.jobs, self.logs.open)
        self.banner, self.viewport, self.timeline = (
            Banner(session),
            Viewport(session),
            _then_yield(TimelinePanel(session)),
        )
        self.fidelity = _then_yield(FidelityPanel(session))
        self.alarms = _then_yield(AlarmsPanel(session, self.show_alarm))
        self.incidents = _then_yield(IncidentsPanel(session, self.jobs, self.job_actions, self.logs.open))
        self.policies, self.episodes = PoliciesPanel(session, self.job_actions), _then_yield(EpisodesPanel(session))
        self.signals = _then_yield(SignalsPanel(session))
        self.record, self.calibration = AuditLogPanel(session), _then_yield(CalibrationPanel(session))
        self.teleop = TeleopPanel(session) if session.operator is not None else None
        self._arrange()
        QApplication.processEvents()
        self.menus = _then_yield(Menus(self))
        tip = "Return to all the cells (Ctrl+0). It gives up control of this one."
        self.back = button("◀ Line", tip, lambda: self._close_then(partial(leave, False)) if leave else None)
        self.menuBar().setCornerWidget(Corner(self, self.jobs, self.back))
        self.back.setVisible(self.in_line)
        self._keyboard = Keyboard(self, session, self.banner.stop_robot, self.banner.take_control)
        if application := QApplication.instance():
            application.installEventFilter(self._keyboard)
        self._began = self._ended = -math.inf
        self._timers = [
            QTimer(self, interval=each, timerType=Qt.TimerType.PreciseTimer) for each in (_POLL_MS, _LINK_MS)
        ]
        for timer, action in zip(self._timers, (self._refresh_if_due, self._communicate), strict=True):
            timer.timeout.connect(action)
            timer.start()
        open_windows.add(self)

    def fill_screen(self) -> None:
        """Sized by hand as well, for a display that has no window manager to do it."""
        self.setGeometry(self.screen().availableGeometry())
        self.showMaximized()
        self.fit_docks()

    def fit_docks(self) -> None:
        self.docks.refresh()
        self.docks.fit()
        self.viewport.setFocus()

    def refresh(self) -> None:
        each_of(self.session.update, self.alarms.sound)
        if self.isMinimized() or not self.isVisible():
            return
        each_of(self.viewport.refresh, self.banner.refresh, self.fidelity.refresh_plots, self.signals.refresh_plots)
        # Numbers that change thirty times a second cannot be read.
        if time.monotonic() - self._text_at > _TEXT_SECONDS:
            self.refresh_text()

    def refresh_text(self) -> None:
        self._text_at = time.monotonic()
        each_of(self._refresh_frame, *(panel.refresh for panel in self._slow if panel.isVisible()))
        each_of(self.docks.refresh, self.menus.refresh, self.jobs.refresh, self.tour.refresh, self.logs.refresh)
        self.incidents.tell_of_new()

    def show_alarm(self, alarm: Alarm) -> None:
        """Just after it was raised, so that the plots hold its onset and what followed."""
        self.session.go_to(min(alarm.raised + 0.5, alarm.cleared or math.inf))
        self.fidelity.show_plots_of(alarm)
        if alarm.joint is not None:
            in_torque = alarm.cause in ("collision", "friction")
            self.signals.show_joint(alarm.joint, "effort" if in_torque else "position")

    def show_line(self, others: str) -> None:
        if self.back.text() != (text := f"{tr('◀ Line')}  {tr(others)}".strip()):
            self.back.setText(text)
            self.back.setStyleSheet(f"color: {theme.now.alarm}" if others else "")

    def find_signal(self) -> None:
        self.tabs.setCurrentWidget(self.signals)
        self.signals.search.setFocus()
        self.signals.search.selectAll()

    def toggle_large_plots(self) -> None:
        self.docks.side.setVisible(not self.docks.side.isVisible())
        self.tabs.setCurrentWidget(self.signals)
        self.fit_docks()

    def open_beside(self, session: Session) -> "Window":
        """In a window of its own, smaller and lower, which leaves this one's banner in view."""
        window = Window(session)
        window.setGeometry(self.geometry().adjusted(30, self.banner.height() + 60, -30, -10))
        window.show()
        window.fit_docks()
        return window

    def reopen_all(self) -> None:
        """On the same sessions, in the present theme and language. One that has a job running stays as it is."""
        for window in list(open_windows):
            if window.jobs.job or window.calibration.job:
                window.session.announce("The new look waits for the running job: choose it again afterwards.")
            else:
                window._reopen()

    def _reopen(self) -> None:
        self.session.jogger.release_all()
        self.docks.remember()
        window = self._again()
        window.restoreGeometry(self.saveGeometry())
        window.tour.tour = self.tour.tour
        window.show()
        window.fit_docks()
        self._close_then(lambda: None)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.logs.dropped([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self not in open_windows:
            return
        open_windows.remove(self)
        for timer in self._timers:
            timer.stop()
        if application := QApplication.instance():
            application.removeEventFilter(self._keyboard)
        each_of(self.docks.remember, self._closed, self.viewport.release, self.calibration.end_job)
        each_of(self.jobs.cancel_all, self.job_actions.close, self.deleteLater)

    def _close_then(self, then: Callable[[], object]) -> None:
        self._closed = then
        self.close()

    def _refresh_if_due(self) -> None:
        """A live frame is drawn as soon as it has come. Keys and clicks get their turn between any two."""
        now, period = time.monotonic(), _GPU_FRAME_SECONDS if self.viewport.accelerated else _FRAME_SECONDS
        fresh = self.session.playback.following and self.session.monitor.frames_waiting
        if now - self._ended > _BETWEEN_FRAMES and (fresh or now - self._began > period):
            self._began = now
            self.refresh()
            self._ended = time.monotonic()

    def _communicate(self) -> None:
        if self.teleop is not None:
            self.teleop.read_gamepad()
        self.session.communicate()

    def _refresh_frame(self) -> None:
        session, operator, alarm_list = self.session, self.session.operator, self.session.alarm_list
        name = session.store.layout.description.name if session.live and session.store.layout else session.title
        self.setWindowTitle(f"twindeck: {name if session.live else tr('replay of %1').replace('%1', name)}")
        if self.teleop is not None:
            in_control = operator is not None and operator.in_control
            if in_control and not self._had_control:
                self.tabs.setCurrentWidget(self.teleop)
            elif self._had_control and not in_control and self.tabs.currentWidget() is self.teleop:
                self.tabs.setCurrentWidget(self.alarms)
            self._had_control = in_control
            if self.tabs.isTabVisible(tab := self.tabs.indexOf(self.teleop)) != (operator is not None):
                self.tabs.setTabVisible(tab, operator is not None)
        if not session.live and len(session.store) and self._modelled != (modelled := session.arm is not None):
            self._modelled = modelled  # without a model there is no fidelity, and the plots get its room
            self.docks.side.setVisible(modelled)
            self.fit_docks()
        count = (
            sum(line.shelved_until is None for line in alarm_list.lines) if session.live else len(alarm_list.history)
        )
        if (title := tr(f"▲ Alarms ({count})" if count else "Alarms")) != self.tabs.tabText(0):
            self.tabs.setTabText(0, title)
            self.tabs.tabBar().setTabTextColor(0, QColor(theme.now.alarm) if count else QColor())

    def _arrange(self) -> None:
        named = {
            "Alarms": self.alarms,
            "Teleop": self.teleop,
            "Policies": self.policies,
            "Incidents": self.incidents,
            "Episodes": self.episodes,
            "Signals": self.signals,
            "Calibration": self.calibration,
            "Record": self.record,
        }
        panels = {title: panel for title, panel in named.items() if panel is not None}
        self._slow: list[Panel] = [self.fidelity, self.timeline, *panels.values()]
        self.setCentralWidget(self.viewport)
        self.docks = docks = Docks(self, self.session, self.fidelity, panels)
        docks.for_engineers += [self.calibration, self.incidents.reproduce, *self.policies.for_engineers]
        self.tabs = docks.tabs
        self.tabs.setCurrentWidget(self.alarms if self.session.live else self.signals)
        bottom = QWidget()
        bottom.setLayout(line(self.tour, self.timeline, vertical=True, spacing=0))
        docks.add_bar(self.banner, Qt.ToolBarArea.TopToolBarArea)
        docks.add_bar(bottom, Qt.ToolBarArea.BottomToolBarArea)


def _then_yield(part: _Part) -> _Part:
    """A window takes a third of a second to build, and another one's Stop and frames must go on meanwhile."""
    QApplication.processEvents()
    return part
