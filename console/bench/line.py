"""One console and sixteen monitors on one computer, and then beside one that has died and one that floods it."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import psutil

from twindeck.console import app
from twindeck.console.bench.figure import Figure
from twindeck.console.bench.traffic import Robots, picking
from twindeck.console.bench.window_harness import spin
from twindeck.console.model.session import Session
from twindeck.console.windows.fleet_window import FleetWindow
from twindeck.twin.logs.recording import Recording

_CELLS = 16
_RATE = 250


def run(seconds: int = 60) -> Iterator[Figure]:
    app.application()
    cycle = picking(_RATE)
    for troubled in (False, True):
        with ExitStack() as stack:
            groups = [(_CELLS - 2, 1.0), (1, 1.0), (1, math.inf)] if troubled else [(_CELLS, 1.0)]
            sound, *others = (stack.enter_context(closing(Robots(cycle, *each))) for each in groups)
            for each in others:
                each.allowed.value = 0.0
            sessions = [Session.connect(address) for each in (sound, *others) for address in each.addresses]
            window = FleetWindow(sessions)
            watched = sessions[: len(sound.addresses)]
            stack.callback(window.close)
            window.show()
            spin(120, lambda: all(_reached(session) > 5 for session in watched))  # noqa: B023
            if others:
                others[0].close()
                others[1].allowed.value = math.inf
            psutil.cpu_percent()
            behind = _follow(watched, sound, seconds)
            load = psutil.cpu_percent()
            sound.allowed.value = 0.0
            spin(2)
            sent = sound.samples.value
            flood = sessions[-1].store.health.samples / seconds
            framed = min(session.store.health.samples for session in watched)
        kept = [sum(len(piece.time) for piece in Recording(session.file).pieces()) for session in watched]
        title = f"{len(watched)} robots at {_RATE} Hz"
        note = f"of {sent * len(watched):.0f}; the twins took {framed / sent:.1%}; both cores {load:.0f}% busy"
        if troubled:
            title += ", one dead and one flooding"
            note += f"; {flood:.0f} a second came from the flood"
        yield Figure(f"{title}: samples not recorded", sent * len(kept) - sum(kept), at_most=0, note=note)
        yield Figure("  the furthest that a tile fell behind", behind, "s")


def _reached(session: Session) -> float:
    return session.summary.counts.end if session.summary and session.summary.counts else 0.0


def _follow(sessions: list[Session], robots: Robots, seconds: float) -> float:
    lags: list[float] = []
    spin(
        seconds,
        lambda: lags.append(time.monotonic() - robots.began.value - min(map(_reached, sessions))),
    )
    return max(lags)
