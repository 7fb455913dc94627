"""Starts Qt, shows the windows, and takes the screenshot if one was asked for."""

import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path

from PySide6.QtCore import QBuffer, QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from twindeck.console import preferences, theme
from twindeck.console.model.session import Session
from twindeck.console.windows.error_handler import ErrorHandler
from twindeck.console.windows.fleet_window import FleetWindow
from twindeck.console.windows.main_window import MainWindow, open_windows
from twindeck.console.windows.start_page import StartPage
from twindeck.twin.errors import InputError
from twindeck.twin.settings import Settings
from twindeck.twin.storage import replacing

_SCREENSHOT_PATIENCE = 20.0
_ENOUGH_DATA = 1.0


def application() -> QApplication:
    existing = QApplication.instance()
    if isinstance(existing, QApplication):
        return existing
    settings = Settings.read()
    sys.setswitchinterval(0.0005)  # or the video's thread waits 5 ms for the window after every packet
    qInstallMessageHandler(_no_display)
    made = QApplication(["twindeck"])
    qInstallMessageHandler(None)
    made.setDesktopFileName("twindeck")
    theme.set_up(made)
    preferences.apply(settings)
    return made


def run_start_page() -> None:
    def show(session: Session) -> None:
        window = MainWindow(session)
        window.fill_screen()
        window.tour.offer()

    application()
    page = StartPage(show)
    page.show()
    timer = QTimer(page, interval=200)
    timer.timeout.connect(lambda: None)  # so that Python gets to see Ctrl-C
    timer.start()
    _until_closed()


def run(sessions: list[Session], screenshot: Path | None, seconds: float | None, *, tour: bool = False) -> None:
    application()
    window = MainWindow(sessions[0], asks=screenshot is None) if len(sessions) == 1 else FleetWindow(sessions)
    window.setGeometry(window.screen().availableGeometry())
    if isinstance(window, FleetWindow):
        window.showMaximized()
    else:
        window.fill_screen()
        if tour and screenshot is None:
            window.tour.offer()
    screenshot_taker = _ScreenshotTaker(window, sessions[0], screenshot, seconds) if screenshot else None
    _until_closed()
    if screenshot_taker is not None:
        problem = screenshot_taker.problem
    else:
        problem = "" if len(sessions[0].store) else sessions[0].store.failure
    if problem:
        raise InputError(problem)


def _until_closed() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, QApplication.closeAllWindows))
    hooks = sys.excepthook, threading.excepthook
    sys.excepthook = error_handler = ErrorHandler(lambda: [window.session for window in list(open_windows)])
    threading.excepthook = error_handler.of_thread
    gc.freeze()  # or each full collection walks all of Qt's and numpy's objects, and drops a frame
    try:
        QApplication.exec()
    finally:
        sys.excepthook, threading.excepthook = hooks


class _ScreenshotTaker:
    def __init__(self, window: MainWindow | FleetWindow, session: Session, path: Path, seconds: float | None) -> None:
        self._window = window
        self._path = path
        self._seconds = seconds
        self._session = session
        self._began = time.monotonic()
        self.problem = "the window was closed before the screenshot was taken"
        self._timer = QTimer(window, interval=50)
        self._timer.timeout.connect(self._take_if_ready)
        self._timer.start()

    def _take_if_ready(self) -> None:
        window = self._window
        waited = time.monotonic() - self._began
        session = self._session
        store = self._session.store
        problem = store.failure or (str(window.viewport.problem) if isinstance(window, MainWindow) else "")
        if self._seconds is not None:
            begun = len(store) or waited > _SCREENSHOT_PATIENCE or self._seconds >= _ENOUGH_DATA
            ready = waited >= self._seconds and bool(begun) and (session.live or session.playback.wanted is None)
        elif session.live:
            ready = self._has_live_data()
            if not ready and waited > _SCREENSHOT_PATIENCE:
                problem = store.health.problem or "the robot sent no data"
        else:
            ready = session.playback.wanted is None and (store.health.progress >= 1 or waited > _SCREENSHOT_PATIENCE)
        if not (ready or problem):
            return
        self._timer.stop()
        if not problem:
            window.refresh()
            if isinstance(window, MainWindow):
                window.refresh_text()
            problem = self._save()
        self.problem = problem
        QApplication.closeAllWindows()

    def _has_live_data(self) -> bool:
        """A tile is sent no frames. A cell that stays silent does not keep the rest of its line waiting for ever."""
        if isinstance(self._window, MainWindow):
            return self._session.store.end - self._session.store.start >= _ENOUGH_DATA
        heard = [bool(each.summary and each.summary.position) for each in self._window.fleet.sessions]
        return all(heard) or (any(heard) and time.monotonic() - self._began > _SCREENSHOT_PATIENCE)

    def _save(self) -> str:
        """Returns the problem, if any."""
        encoded = QBuffer()
        self._window.grab().save(encoded, "PNG")
        try:
            with replacing(self._path) as draft:
                draft.write_bytes(encoded.data().data())
        except OSError as error:
            return f"{self._path} cannot be written: {error.strerror}"
        return ""


def _no_display(kind: QtMsgType, _context: QMessageLogContext, _text: str) -> None:
    """Qt aborts the process when it cannot open the display, so this is the only place to say why."""
    if kind == QtMsgType.QtFatalMsg:
        display = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY", "")
        advice = "check that it is running, and that the libraries in packaging/apt-packages.txt are installed"
        print(f"twindeck: the display {display!r} cannot be opened: {advice}", file=sys.stderr, flush=True)
        os._exit(2)
