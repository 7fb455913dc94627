"""Every tab, button and menu entry, on each cell, with a usual past and with ten times that.

What is timed is the longest that the window's thread then works without answering events, such as the Stop key.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QPushButton, QTableWidget, QWidget
from shiboken6 import isValid

from twindeck.comms.phrases import Words, phrase
from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.window_harness import plot_joints, shown, spin
from twindeck.console.bench.window_history import add_past, add_versions
from twindeck.console.bench.window_humanoid import filmed_humanoid
from twindeck.console.language import NAMES, tr
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow, open_windows
from twindeck.resources import CELLS
from twindeck.twin.storage import home

_Action = tuple[str, Callable[[], object]]
_Blocks = dict[str, tuple[float, float]]
"""By action, in milliseconds: of the thread's CPU time, and on the clock."""
_LOOKS: tuple[Words, ...] = (phrase("Light theme"), phrase("Dark theme"), NAMES["zh_CN"], NAMES["en"])
_SCALES = (1, 10)
_TARGET_MS = 100
_NOTICEABLE_MS = 30
_PATIENCE = 120.0


def run(data: Path) -> Iterator[Figure]:
    folder = home()
    for name in (*CELLS, "g1"):
        os.environ["TWINDECK_HOME"] = str(folder / name)
        cell = name if name in CELLS else filmed_humanoid(data)
        with child_processes.simulation([f"--cell={cell}"]) as address:
            usual, large = (blocks_of(Session.connect(address), scale) for scale in _SCALES)
        yield from _figures(f"{name}, live", usual, large)
    recording = max((home() / "recordings").glob("*.mcap"), key=lambda each: each.stat().st_size)
    os.environ["TWINDECK_HOME"] = str(folder / "replay")
    usual, large = (blocks_of(Session.replay(recording), scale) for scale in _SCALES)
    yield from _figures("g1, replayed", usual, large)


def blocks_of(session: Session, scale: int) -> _Blocks:
    add_versions(scale)
    with shown(session) as window:
        spin(_PATIENCE, lambda: _has_data(session))
        add_past(session.store, scale)
        return {title: _longest_block(session, action) for title, action in _actions(window)}


def _figures(case: str, usual: _Blocks, large: _Blocks) -> Iterator[Figure]:
    for title, blocks in (
        (f"Longest block of {len(usual)} actions: {case}", usual),
        ("  at ten times the size", large),
    ):
        worst = sorted(blocks, key=blocks.__getitem__, reverse=True)[:3]
        note = ", ".join(f"{each} {blocks[each][0]:.0f}" for each in worst)
        yield Figure(title, blocks[worst[0]][0], "ms", _TARGET_MS, note=f"of CPU: {note}")
    slowest = max(large, key=lambda each: large[each][1])
    yield Figure("    the same on the clock", large[slowest][1], "ms", _TARGET_MS, note=slowest)
    growth = {each: large[each][0] / max(usual[each][0], _NOTICEABLE_MS) for each in usual if each in large}
    steepest = max(growth, key=growth.__getitem__)
    yield Figure(f"  most growth, from at least {_NOTICEABLE_MS} ms", growth[steepest], "×", 10, note=steepest)


def _has_data(session: Session) -> bool:
    store = session.store
    if session.live:
        return len(store.frames) > 50 and bool(store.parts and store.pictures)
    return store.health.progress == 1


def _actions(window: MainWindow) -> Iterator[_Action]:
    """Each is looked for only when its turn comes, since the one before may have changed what there is."""
    session = window.session
    yield "taking in the past", QApplication.processEvents
    yield "plotting 36 curves", partial(plot_joints, window)
    start, end = session.store.start, session.store.end
    for share in (0.0, 0.5, 0.95):
        yield f"seeking to {share:.0%}", partial(session.go_to, start + share * (end - start))
    yield "back to live", session.playback.follow
    tabs = window.tabs
    for index in filter(tabs.isTabVisible, range(tabs.count())):
        panel = tabs.widget(index)
        name = type(panel).__name__.removesuffix("Panel")
        yield f"the {name} tab", partial(tabs.setCurrentIndex, index)
        for table in panel.findChildren(QTableWidget) if panel else ():
            yield f"{name}: choosing a row", partial(table.selectRow, table.rowCount() - 1)
        yield from _buttons(name, panel)
    for name, part in (("Fidelity", window.fidelity), ("3D view", window.viewport), ("Timeline", window.timeline)):
        yield from _buttons(name, part)
    plot_joints(window)
    left_out = {"", tr(phrase("Close")), *map(tr, _LOOKS)}
    for menu in window.findChildren(QMenu):
        if isValid(menu):
            yield f"opening {menu.title() or type(menu).__name__}", menu.aboutToShow.emit
            entries = [each for each in menu.actions() if each.text() not in left_out and _is_offered(each)]
            of_joints = session.arm is not None and any(each.text() in session.arm.joints for each in entries)
            yield from ((each.text(), partial(_trigger, each)) for each in (entries[:1] if of_joints else entries))
    for look in _LOOKS:
        entries = _window_of(session).menuBar().findChildren(QAction)
        yield str(look), next(each for each in entries if each.text() == tr(look)).trigger


def _buttons(name: str, part: QWidget | None) -> Iterator[_Action]:
    for each in part.findChildren(QPushButton) if part else ():
        if each.isVisible() and each.isEnabled() and each.menu() is None:
            yield f"{name}: {each.text()}", each.click


def _is_offered(entry: QAction) -> bool:
    return entry.isVisible() and entry.isEnabled() and entry.menu() is None


def _trigger(entry: QAction) -> None:
    if isValid(entry):
        entry.trigger()


def _window_of(session: Session) -> MainWindow:
    return next(each for each in open_windows if each.session is session)


def _longest_block(session: Session, action: Callable[[], object]) -> tuple[float, float]:
    """Through whatever it opens, until that is closed again. A job is cancelled once it has begun."""
    ticks: list[tuple[float, float]] = []
    timer = QTimer(interval=0)

    def tick() -> None:
        ticks.append((time.thread_time(), time.monotonic()))
        timer.start(1)

    timer.timeout.connect(tick)
    timer.start()
    for step in (action, *_follow_through(session)):
        tick()
        step()
        tick()
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    tick()
    timer.stop()
    cpu, clock = 1000 * np.diff(ticks, axis=0).max(axis=0)
    return float(cpu), float(clock)


def _follow_through(session: Session) -> list[Callable[[], object]]:
    def others() -> list[QWidget]:
        return [each for each in QApplication.topLevelWidgets() if each.isVisible() and each is not _window_of(session)]

    def answer() -> None:
        for each in others():
            if isinstance(each, QFileDialog) and each.acceptMode() is QFileDialog.AcceptMode.AcceptSave:
                each.selectFile(str(home() / f"{time.monotonic_ns()}.{each.defaultSuffix()}"))
                each.accept()

    def is_settled() -> bool:
        drawn = all(each.viewport.frames_drawn or each.session.store.failure for each in open_windows)
        reading = any(each.name.startswith("rereading") for each in threading.enumerate())
        return drawn and not reading and not _window_of(session).exports.gathering

    def wait() -> None:
        if not is_settled():
            spin(_PATIENCE, is_settled)

    def clear_up() -> None:
        window = _window_of(session)
        window.jobs.cancel_all()
        window.calibration.end_job()
        for each in others():
            each.close()

    return [answer, lambda: _window_of(session).refresh_text(), wait, lambda: _window_of(session).refresh(), clear_up]
