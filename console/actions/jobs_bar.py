"""A bar that shows only while a log loads or a job runs, with its progress and a way to cancel it."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import cast

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QProgressBar, QWidget

from twindeck.console.model.jobs import Job
from twindeck.console.model.session import Session
from twindeck.console.widgets import Text, button, line


class Corner(QWidget):
    """Of the menu bar, which places it by its hint. That never changes, so a job that comes and goes moves nothing."""

    def __init__(self, parent: QWidget, *widgets: QWidget) -> None:
        super().__init__(parent)
        self.setLayout(line(None, *widgets))

    def sizeHint(self) -> QSize:
        return QSize(600, 26)


class JobsBar(QWidget):
    """Jobs run one at a time, in the order in which they were asked for."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.job = session, cast(Job | None, None)
        self._queue: deque[tuple[str, Sequence[str], Callable[[Job], object] | None]] = deque()
        self.title, self.progress = Text(size=12, width=250), QProgressBar()
        self.progress.setFixedSize(130, 16)
        self.cancel = button("Cancel", "Stop this. Nothing is changed.", self._cancel)
        self.setLayout(line(None, self.title, self.progress, self.cancel))
        self.hide()

    def start(self, title: str, arguments: Sequence[str], then: Callable[[Job], object] | None = None) -> None:
        """``then`` is called if it ends well. Without it, the command's last line is shown in the banner."""
        self._queue.append((title, arguments, then))
        self.refresh()

    def cancel_all(self) -> None:
        self._queue.clear()
        if self.job is not None:
            self.job.cancel()

    def refresh(self) -> None:
        session, job = self._session, self.job
        if job is not None and not job.running and self._queue:
            self.job, (title, _, then) = None, self._queue.popleft()
            if job.problem or job.cancelled:
                session.announce(f"{title}: {job.problem or 'cancelled'}.", "warning")
            elif then is None and job.warnings:
                session.announce(f"{job.answer}, but {'; '.join(job.warnings)}.", "warning")
            elif then is None:
                session.announce(job.answer)
            else:
                then(job)
        if self.job is None and self._queue:
            self.job = Job(self._queue[0][1])
        loading = not session.live and session.store.health.progress < 1 and not session.store.failure
        self.setVisible(bool(self._queue) or loading)
        if self.job is not None and self._queue:
            self.title.show_text(f"{self._queue[0][0]}…")
            self.progress.setValue(self.job.percent)
        elif loading:
            self.title.show_text(
                "Running the twin over the log…" if len(session.store) else f"Reading {session.title}…"
            )
            self.progress.setValue(int(100 * session.store.health.progress))

    def _cancel(self) -> None:
        if self.job is not None:
            self.job.cancel()
        elif not self._session.live:
            self._session.monitor.cancel()
        self.refresh()
