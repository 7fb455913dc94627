"""The window of a long run, in a process of its own, with an operator who keeps the line going."""

import itertools
import math
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from twindeck.comms.requests import Reset, Run
from twindeck.console.bench.endurance_cell import Line, is_orphan
from twindeck.console.bench.endurance_tally import WindowReport
from twindeck.console.bench.window_harness import plot_joints, shown, spin
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow
from twindeck.twin.errors import InputError

DRAW_SECONDS = 300.0
_LOOK_SECONDS = 15.0
_TURN_SECONDS = 0.03


def operate(line: Line, orders: Connection) -> None:
    """Until it is killed. Each order is answered with a ``WindowReport``, once the monitor has confirmed it."""
    with shown(Session.connect(line.address)) as window:
        session = window.session
        while not session.store.signals:
            _take_turn(session, line)
        plot_joints(window)
        tabs = itertools.cycle(range(window.tabs.count()))
        drawn = looked = -math.inf
        while True:
            _take_turn(session, line)
            now = session.store.end
            if now - looked > _LOOK_SECONDS:
                looked = now
                _keep_going(session)
            if now - drawn > DRAW_SECONDS:
                drawn = now
                _draw(window, next(tabs))
            if orders.poll():
                _obey(session, line, *orders.recv())
                orders.send(WindowReport.of(session.store))


def _take_turn(session: Session, line: Line) -> None:
    if is_orphan():
        raise SystemExit
    session.update()
    session.communicate()
    line.shown.value = session.store.end
    if not session.monitor.frames_waiting:
        time.sleep(_TURN_SECONDS)


def _keep_going(session: Session) -> None:
    status = session.store.latest_status
    if session.shift is None or session.operator is None or status is None:
        return
    with suppress(InputError):  # the monitor is away
        for row in session.alarm_list.rows:
            if row.calling:
                session.shift.acknowledge(row)
    if status.mode != "policy" and not status.blocked:
        session.operator.request(Reset() if status.mode == "stopped" else Run(), wait=False)


def _draw(window: MainWindow, tab: int) -> None:
    window.tabs.setCurrentIndex(tab)
    window.refresh_text()
    window.refresh()
    spin(0, every=0)


def _obey(session: Session, line: Line, verb: str, text: str) -> None:
    shift = session.shift
    assert shift is not None
    while not shift.may_act:
        _take_turn(session, line)
    if verb == "hand over":
        shift.hand_over(text, "")
    elif verb != "report":
        session.note(text, keep=verb == "mark")
    while shift.unconfirmed or not shift.may_act:
        _take_turn(session, line)
