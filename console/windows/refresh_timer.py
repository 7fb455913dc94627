"""When a window draws. Keys and clicks get their turn between any two frames, and within one that takes long."""

import math
import time
from collections import deque
from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer

from twindeck.console.model.session import Session
from twindeck.console.windows.error_handler import run_each

Step = Callable[[], object]
_POLL_MS = 2
_FRAME_SECONDS = 0.03
_GPU_FRAME_SECONDS = 0.014
_BETWEEN_TURNS = 0.001
_TURN_SECONDS = 0.02


class RefreshTimer(QTimer):
    """A live frame is drawn as soon as it has come. ``frame`` gives the steps that draw one."""

    def __init__(self, parent: QObject, session: Session, frame: Callable[[], list[Step]], *, gpu: bool) -> None:
        super().__init__(parent, interval=_POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._session = session
        self._frame = frame
        self._period = _GPU_FRAME_SECONDS if gpu else _FRAME_SECONDS
        self._steps: deque[Step] = deque()
        self._fresh = False
        self._began = self._ended = -math.inf
        self.timeout.connect(self._take_turn)

    def _take_turn(self) -> None:
        session = self._session
        now = time.monotonic()
        if now - self._ended < _BETWEEN_TURNS:
            return
        self._fresh |= session.playback.following and session.monitor.frames_waiting
        if not self._steps:
            if not self._fresh and now - self._began < self._period:
                return
            self._fresh = False
            self._began = now
            self._steps.extend(self._frame())
        run_each(session.update)  # in each turn, since a click between two may have changed what is shown
        while self._steps and self.isActive():
            run_each(self._steps.popleft())
            if time.monotonic() - now > _TURN_SECONDS:
                break
        self._ended = time.monotonic()
