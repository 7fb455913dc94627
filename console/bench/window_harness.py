"""Puts a window up for a benchmark, and lets it run."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QEventLoop, Qt, QTimer

from twindeck.console import app
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow, open_windows
from twindeck.twin.errors import InputError

_CURVES = ("position", "command", "twin", "velocity", "effort", "twin_effort")


@contextmanager
def shown(session: Session) -> Iterator[MainWindow]:
    app.application()
    window = MainWindow(session, asks=False)
    try:
        if window.viewport.problem or window.screen().size().width() < 1920:
            raise InputError(window.viewport.problem or "this needs a 1920x1080 screen: see docs/performance.md")
        window.setGeometry(0, 0, 1920, 1080)
        window.show()
        window.fit_docks()
        gc.freeze()
        yield window
    finally:
        for each in [each for each in open_windows if each.session is session]:  # a new look makes a new window
            each.close()


def spin(seconds: float, done: Callable[[], object] = lambda: False, every: int = 20) -> None:
    loop = QEventLoop()
    timer = QTimer(interval=every)
    deadline = time.monotonic() + seconds

    def quit_if_done() -> None:
        if done() or time.monotonic() > deadline:
            loop.quit()

    timer.timeout.connect(quit_if_done)
    timer.start()
    loop.exec()
    timer.stop()


def plot_joints(window: MainWindow) -> None:
    """Six curves for each of six joints."""
    panel = window.signals
    layout = window.session.store.layout
    window.tabs.setCurrentWidget(panel)
    window.resizeDocks([window.docks.below], [420], Qt.Orientation.Vertical)
    panel.refresh()
    panel.clear.click()
    panel.refresh()
    if layout is None:
        return
    for joint in layout.joints[:6]:
        columns = (f"{joint}.{name}" for name in _CURVES)
        panel.plot([panel.tree.signals[each] for each in columns if each in panel.tree.signals])
