"""The whole window on the running demo: frames, lost samples, and how soon Stop and takeover are confirmed."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication

from twindeck.comms.address import Address
from twindeck.comms.commander import Ticket
from twindeck.comms.messages import Decision, EpisodeEnded
from twindeck.comms.requests import Deploy, HandBack, Reset, Run, Stop, TakeOver
from twindeck.comms.subscription import Subscription
from twindeck.console import child_processes
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.window_harness import shown, spin
from twindeck.console.dialogs.questions import Confirmation
from twindeck.console.model.session import Session
from twindeck.console.windows.main_window import MainWindow
from twindeck.twin.storage import key_ring


def run(repeats: int = 300) -> Iterator[Figure]:
    with ExitStack() as stack:
        address = stack.enter_context(child_processes.simulation([]))
        window = stack.enter_context(shown(Session.connect(address)))
        window.tabs.setCurrentWidget(window.signals)
        # Long enough for the plots to be full.
        spin(60, lambda: window.session.store.end - window.session.store.start > min(30, repeats / 10))
        yield from _frames(window, repeats / 10)
        yield from _orders(window, repeats)
        yield from _rollbacks(window, address, max(repeats // 5, 1))
        yield Figure("Messages lost over the whole run", window.session.store.health.lost, at_most=0)


def _frames(window: MainWindow, seconds: float) -> Iterator[Figure]:
    store = window.session.store
    began = time.monotonic()
    frames = window.viewport.frames_drawn
    robot_time = store.end
    spin(seconds)
    elapsed = time.monotonic() - began
    yield Figure("Frames a second at 1920x1080", (window.viewport.frames_drawn - frames) / elapsed, at_least=20)
    yield Figure("Simulated seconds per second", (store.end - robot_time) / elapsed, at_least=0.99)


def _orders(window: MainWindow, repeats: int) -> Iterator[Figure]:
    operator = window.session.operator
    assert operator is not None
    times: dict[str, list[tuple[float, float]]] = {"Stop": [], "Takeover": []}
    began = time.monotonic()
    frames = window.viewport.frames_drawn
    for _ in range(repeats):
        times["Stop"].append(_press(window, Qt.Key.Key_F12, Stop))
        for order in (Reset(), Run()):
            operator.commander.wait(operator.request(order), 1.0)
        times["Takeover"].append(_press(window, Qt.Key.Key_T, TakeOver))
        operator.commander.wait(operator.request(HandBack()), 1.0)
        window.tabs.setCurrentWidget(window.signals)
    rate = (window.viewport.frames_drawn - frames) / (time.monotonic() - began)
    load = f"{repeats} presses at {rate:.0f} frames a second"
    for (name, pairs), target in zip(times.items(), (10.0, 50.0), strict=True):
        (sent, pressed), (sent_p99, pressed_p99) = np.percentile(1000 * np.array(pairs), (50, 99), axis=0).tolist()
        yield Figure(f"{name}: request to confirmation, p99", sent_p99, "ms", target, note=f"median {sent:.1f}; {load}")
        yield Figure(f"{name}: key to confirmation, p99", pressed_p99, "ms", note=f"median {pressed:.1f}")


def _rollbacks(window: MainWindow, address: Address, repeats: int) -> Iterator[Figure]:
    """From a click in mid-episode, until a second console hears of the old policy's first action.

    If the episode ends under the click, the arm goes home and no policy acts, so there is nothing to time.
    """
    operator = window.session.operator
    times: list[float] = []
    done = threading.Event()
    actions: list[tuple[float, str]] = []
    endings: list[float] = []
    assert operator is not None

    def listen() -> None:
        with closing(Subscription(address, key_ring().credentials(address))) as stream:
            while not done.is_set():
                for message in stream.receive(0.01):
                    if isinstance(message, Decision):
                        actions.append((time.monotonic(), message.policy_hash))
                    elif isinstance(message, EpisodeEnded):
                        endings.append(time.monotonic())

    listener = threading.Thread(target=listen)
    listener.start()
    try:
        for _ in range(repeats):
            for order in (Stop(), Reset(), Deploy("v2", "benchmark"), Run()):
                operator.commander.wait(operator.request(order), 1.0)
                spin(0.03)
            spin(1.0)
            spin(15, lambda: time.monotonic() - actions[-1][0] < 0.05 and window.banner.roll_back.isEnabled())
            old = operator.hashes["v1"]
            before = actions[-1][0]
            clicked = time.monotonic()
            window.banner.roll_back.click()
            for question in window.findChildren(Confirmation):  # only a version that is doing well is asked about
                clicked = time.monotonic()
                question.yes.click()
            spin(2, lambda: actions[-1][1] == old)  # noqa: B023
            acted = next((at for at, policy in actions if at > clicked and policy == old), np.inf)
            if not any(before <= at < min(acted, clicked + 0.1) for at in endings):
                times.append(acted - clicked)
    finally:
        done.set()
        listener.join()
    note = f"median {1000 * np.median(times):.0f}; {len(times)} clicks, and {repeats - len(times)} as an episode ended"
    yield Figure("Rollback: click to the old policy's first action, worst", 1000 * max(times), "ms", 100, note=note)


def _press(window: MainWindow, key: Qt.Key, kind: type) -> tuple[float, float]:
    """The key comes from another thread at a random moment, so it waits for the frame being drawn like a real one."""
    operator = window.session.operator
    pressed = []
    assert operator is not None
    before = operator.last

    def post() -> None:
        pressed.append(time.monotonic())
        QApplication.postEvent(window.viewport, QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier))

    def answered() -> Ticket | None:
        last = operator.last
        return last if last and last is not before and isinstance(last.body, kind) and last.reply else None

    threading.Timer(random.uniform(0.08, 0.16), post).start()
    spin(5, lambda: answered() is not None)
    ticket = answered()
    if ticket is None or (ticket.reply and ticket.reply.refusal):
        return np.inf, np.inf
    return ticket.answered - ticket.sent, ticket.answered - pressed[0]
