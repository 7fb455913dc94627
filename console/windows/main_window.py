"""The window: its parts, and the two timers that drive them."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol
from weakref import WeakKeyDictionary

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QColor, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from twindeck.comms.phrases import WIDE_SPACES, Phrase, joined, phrase
from twindeck.console import theme
from twindeck.console.actions.export_actions import ExportActions
from twindeck.console.actions.job_actions import JobActions
from twindeck.console.actions.jobs_bar import Corner, JobsBar
from twindeck.console.actions.log_actions import LogActions
from twindeck.console.actions.release_actions import ReleaseActions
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
from twindeck.console.panels.shift import ShiftPanel
from twindeck.console.panels.shift_bar import ShiftBar
from twindeck.console.panels.signals import SignalsPanel
from twindeck.console.panels.teleop import TeleopPanel
from twindeck.console.panels.timeline import TimelinePanel
from twindeck.console.panels.tour import TourBar
from twindeck.console.teleop.keyboard import Keyboard
from twindeck.console.viewport.view import Viewport
from twindeck.console.widgets import button, vbox
from twindeck.console.windows.docks import Docks
from twindeck.console.windows.error_handler import run_each
from twindeck.console.windows.menus import fill_menu_bar
from twindeck.console.windows.refresh_timer import RefreshTimer, Step
from twindeck.console.windows.window_parts import WindowParts
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.history.shift_records import Handover

_LINK_MS = 20
_TEXT_SECONDS = 0.2
open_windows: set["MainWindow"] = set()
_shown_handovers: WeakKeyDictionary[Session, Handover] = WeakKeyDictionary()
"""A cell of a line gets a new window each time that it is entered."""


class Panel(Protocol):
    def refresh(self) -> None: ...

    def isVisible(self) -> bool: ...


class MainWindow(QMainWindow):
    """Owns its session, and closes it."""

    def __init__(self, session: Session, *, asks: bool = True, leave: Callable[[bool], None] | None = None) -> None:
        """One that ``asks`` opens a dialog when its log needs a map.

        One of a fleet has ``leave``, which it calls as it closes, with whether the whole console should too.
        """
        super().__init__()
        self.session = session
        self._text_at = 0.0
        self._had_control = False
        self._modelled = True
        self._leave = leave
        self._make_anew = partial(MainWindow, session, asks=asks, leave=leave)
        self._on_close: Callable[[], object] | None = partial(leave, True) if leave else session.close
        theme.style(self)
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # Qt's would offer to hide the Stop button
        self.logs = LogActions(self, session, self.open_beside, asks=asks)
        self.jobs = JobsBar(session)
        self.tour = TourBar(session)
        self.job_actions = JobActions(self, session, self.jobs, self.logs.open)
        self.exports = ExportActions(self, session, self.jobs)
        self._build_panels()
        self._arrange()
        QApplication.processEvents()
        self._refresh_menus = fill_menu_bar(self, self._parts())
        QApplication.processEvents()
        tip = phrase("Return to all the cells (Ctrl+0). It gives up control of this one.")
        self.back = button(phrase("◀ Line"), tip, self._back_to_fleet)
        self.menuBar().setCornerWidget(Corner(self, self.jobs, self.back))
        self.back.setVisible(leave is not None)
        self._keyboard = Keyboard(self, session, self.banner.stop_robot, self.banner.take_control)
        if application := QApplication.instance():
            application.installEventFilter(self._keyboard)
        link = QTimer(self, interval=_LINK_MS, timerType=Qt.TimerType.PreciseTimer)
        link.timeout.connect(self._communicate)
        self._timers = RefreshTimer(self, session, self._frame_steps, gpu=self.viewport.accelerated), link
        for timer in self._timers:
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
        run_each(self.session.update, *self._frame_steps())

    def refresh_text(self) -> None:
        run_each(*self._text_steps())

    def show_alarm(self, alarm: Alarm) -> None:
        """Just after it was raised, so that the plots hold its onset and what followed."""
        self.session.go_to(min(alarm.raised + 0.5, alarm.cleared or math.inf))
        self.fidelity.show_plots_of(alarm)
        if alarm.joint is not None:
            in_torque = alarm.cause in ("collision", "friction", "weak_motor")
            self.signals.show_joint(alarm.joint, "effort" if in_torque else "position")

    def show_fleet_status(self, others: Phrase) -> None:
        """How many other cells need the operator, if any do."""
        text = tr(joined((phrase("◀ Line"), others), WIDE_SPACES))
        if self.back.text() != text:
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

    def open_beside(self, session: Session) -> "MainWindow":
        """In a window of its own, which leaves a live one's banner in view. Replays all get the same size."""
        window = MainWindow(session)
        area = self.geometry() if self.session.live else self.screen().availableGeometry()
        window.setGeometry(area.adjusted(30, self.banner.height() + 60, -30, -10))
        window.show()
        window.fit_docks()
        return window

    def reopen_all(self) -> None:
        """On the same sessions, in the present theme and language. One that has a job running stays as it is."""
        for window in list(open_windows):
            if window.jobs.job or window.job_actions.training or window.calibration.busy or window.exports.gathering:
                window.session.announce(phrase("The new look waits for the running job: choose it again afterwards."))
            else:
                window._reopen()

    def _reopen(self) -> None:
        self.session.jogger.release_all()
        self.docks.remember()
        window = self._make_anew()
        window.restoreGeometry(self.saveGeometry())
        window.tour.tour = self.tour.tour
        window.show()
        window.fit_docks()
        self._close_then(None)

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
        run_each(self.docks.remember, self._finish_closing, self.viewport.release, self.calibration.end_job)
        run_each(self.jobs.cancel_all, self.job_actions.close, self.exports.close, self.deleteLater)

    def _close_then(self, then: Callable[[], object] | None) -> None:
        """In place of closing the session."""
        self._on_close = then
        self.close()

    def _finish_closing(self) -> None:
        if self._on_close is not None:
            self._on_close()

    def _back_to_fleet(self) -> None:
        if self._leave is not None:
            self._close_then(partial(self._leave, False))

    def _frame_steps(self) -> list[Step]:
        steps: list[Step] = [self.alarms.sound]
        if self.isMinimized() or not self.isVisible():
            return steps
        steps += [*self.viewport.steps, self.banner.refresh, self.fidelity.refresh_plots, self.signals.refresh_plots]
        # Numbers that change thirty times a second cannot be read.
        return steps + self._text_steps() if time.monotonic() - self._text_at > _TEXT_SECONDS else steps

    def _text_steps(self) -> list[Step]:
        self._text_at = time.monotonic()
        for worded in (self.banner, self.fidelity, self.alarms, self.incidents):
            worded.plain = self.docks.layout == "operator"
        return [
            self._refresh_title_and_tabs,
            *(panel.refresh for panel in self._text_panels if panel.isVisible()),
            *(self.docks.refresh, self._refresh_menus, self.jobs.refresh, self.tour.refresh, self.logs.refresh),
            *(self.incidents.tell_of_new, self._show_handover),
        ]

    def _communicate(self) -> None:
        if self.teleop is not None:
            self.teleop.read_gamepad()
        self.session.communicate()

    def _show_handover(self) -> None:
        """To whoever it is for, once, and not over an alarm or the jog buttons."""
        session = self.session
        handover = session.shift.handover if session.shift else None
        if handover is None or handover.to != session.person or handover == _shown_handovers.get(session):
            return
        if not self._had_control and not any(row.calling for row in session.alarm_list.rows):
            _shown_handovers[session] = handover
            self.tabs.setCurrentWidget(self.shift)

    def _refresh_title_and_tabs(self) -> None:
        session = self.session
        operator = self.session.operator
        alarm_list = self.session.alarm_list
        title = session.name if session.live else tr(phrase("replay of %1", session.title))
        self.setWindowTitle(f"twindeck: {title}")
        if self.teleop is not None:
            in_control = operator is not None and operator.in_control
            if in_control and not self._had_control:
                self.tabs.setCurrentWidget(self.teleop)
            elif self._had_control and not in_control and self.tabs.currentWidget() is self.teleop:
                self.tabs.setCurrentWidget(self.alarms)
            self._had_control = in_control
            tab = self.tabs.indexOf(self.teleop)
            if self.tabs.isTabVisible(tab) != (operator is not None):
                self.tabs.setTabVisible(tab, operator is not None)
        modelled = session.arm is not None
        if not session.live and len(session.store) and self._modelled != modelled:
            self._modelled = modelled  # without a model there is no fidelity, and the plots get its room
            self.docks.side.setVisible(modelled)
            self.fit_docks()
        count = sum(row.shelf is None for row in alarm_list.rows) if session.live else len(alarm_list.history)
        title = tr(phrase("▲ Alarms (%1)", count) if count else phrase("Alarms"))
        if title != self.tabs.tabText(0):
            self.tabs.setTabText(0, title)
            self.tabs.tabBar().setTabTextColor(0, QColor(theme.now.alarm) if count else QColor())

    def _build_panels(self) -> None:
        """That takes a fifth of a second, and another window's Stop and frames must go on meanwhile."""
        session = self.session
        self.banner = Banner(session)
        self.shift_bar = ShiftBar(session)
        self.viewport = Viewport(session)
        self.timeline = TimelinePanel(session)
        QApplication.processEvents()
        self.fidelity = FidelityPanel(session)
        QApplication.processEvents()
        self.alarms = AlarmsPanel(session, self.show_alarm)
        QApplication.processEvents()
        self.incidents = IncidentsPanel(session, self.jobs, self.job_actions, self.logs.open)
        self.shift = ShiftPanel(session, self.incidents.report)
        self.policies = PoliciesPanel(session, self.job_actions, ReleaseActions(self, session, self.jobs))
        self.episodes = EpisodesPanel(session)
        QApplication.processEvents()
        self.signals = SignalsPanel(session)
        self.signals.tree.show_signals(session.board.signals)
        QApplication.processEvents()
        self.signals.grid.arrange()
        QApplication.processEvents()
        self.audit_log = AuditLogPanel(session)
        self.calibration = CalibrationPanel(session)
        QApplication.processEvents()
        self.teleop = TeleopPanel(session) if session.operator is not None else None

    def _parts(self) -> WindowParts:
        return WindowParts(
            session=self.session,
            banner=self.banner,
            shift_bar=self.shift_bar,
            viewport=self.viewport,
            timeline=self.timeline,
            alarms=self.alarms,
            incidents=self.incidents,
            episodes=self.episodes,
            signals=self.signals,
            exports=self.exports,
            teleop=self.teleop,
            tour=self.tour,
            docks=self.docks,
            logs=self.logs,
            job_actions=self.job_actions,
            open_beside=self.open_beside,
            find_signal=self.find_signal,
            toggle_large_plots=self.toggle_large_plots,
            reopen_all=self.reopen_all,
            back_to_fleet=self._back_to_fleet if self._leave else None,
        )

    def _arrange(self) -> None:
        named = {
            phrase("Alarms"): self.alarms,
            phrase("Teleop"): self.teleop,
            phrase("Shift"): self.shift if self.session.live else None,
            phrase("Policies"): self.policies,
            phrase("Incidents"): self.incidents,
            phrase("Episodes"): self.episodes,
            phrase("Signals"): self.signals,
            phrase("Calibration"): self.calibration,
            phrase("Record"): self.audit_log,
        }
        panels = {title: panel for title, panel in named.items() if panel is not None}
        self._text_panels: list[Panel] = [self.shift_bar, self.fidelity, self.timeline, *panels.values()]
        self.setCentralWidget(self.viewport)
        self.docks = docks = Docks(self, self.session, self.fidelity)
        for title, panel in panels.items():
            docks.tabs.addTab(panel, tr(title))
            QApplication.processEvents()
        docks.for_engineers += [
            self.calibration,
            self.incidents.reproduce,
            self.incidents.add,
            *self.policies.for_engineers,
        ]
        self.policies.wants_height.connect(docks.lend_height, Qt.ConnectionType.QueuedConnection)
        self.tabs = docks.tabs
        self.tabs.setCurrentWidget(self.alarms if self.session.live else self.signals)
        bottom = QWidget()
        bottom.setLayout(vbox(self.tour, self.timeline, spacing=0))
        top = QWidget()
        top.setLayout(vbox(self.banner, self.shift_bar, spacing=0))
        self.shift_bar.setVisible(self.session.live)
        docks.add_bar(top, Qt.ToolBarArea.TopToolBarArea)
        docks.add_bar(bottom, Qt.ToolBarArea.BottomToolBarArea)
