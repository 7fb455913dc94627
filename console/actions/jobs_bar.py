"""A bar that shows only while a log loads or a job runs, with its progress and a way to cancel it."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QProgressBar, QWidget

from twindeck.comms.phrases import NOTHING, SEMICOLONS, Phrase, joined, phrase, verbatim
from twindeck.console.model.jobs import Job
from twindeck.console.model.session import Session
from twindeck.console.widgets import Text, button, hbox

_MENUS_WIDTH = 510


class Corner(QWidget):
    """Of the menu bar, which places it by its hint. That ignores its content, so a job that comes moves nothing."""

    def __init__(self, parent: QWidget, *widgets: QWidget) -> None:
        super().__init__(parent)
        self.setLayout(hbox(None, *widgets))

    def sizeHint(self) -> QSize:
        return QSize(min(self.window().width() - _MENUS_WIDTH, 600), 26)


@dataclass(frozen=True)
class _QueuedJob:
    title: Phrase
    arguments: Sequence[str]
    then: Callable[[Job], object] | None
    success: Phrase


class JobsBar(QWidget):
    """Jobs run one at a time, in the order in which they were asked for."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.job: Job | None = None
        self._queue: deque[_QueuedJob] = deque()
        self.title = Text(size=12, width=220)
        self.progress = QProgressBar()
        self.progress.setFixedSize(130, 16)
        self.cancel = button(phrase("Cancel"), phrase("Stop this. Nothing is changed."), self._cancel)
        self.setLayout(hbox(None, self.title, self.progress, self.cancel))
        self.hide()

    def start(
        self,
        title: Phrase,
        arguments: Sequence[str],
        then: Callable[[Job], object] | None = None,
        success: Phrase = NOTHING,
    ) -> None:
        """``then`` is called if it ends well. Without it, the banner shows ``success``, or the command's last line."""
        self._queue.append(_QueuedJob(title, arguments, then, success))
        self.refresh()

    def cancel_all(self) -> None:
        self._queue.clear()
        if self.job is not None:
            self.job.cancel()

    def refresh(self) -> None:
        session = self._session
        job = self.job
        if job is not None and not job.running and self._queue:
            self.job = None
            self._finish(self._queue.popleft(), job)
        if self.job is None and self._queue:
            self.job = Job(self._queue[0].arguments)
        loading = not session.live and session.store.health.progress < 1 and not session.store.failure
        self.setVisible(bool(self._queue) or loading)
        if self.job is not None and self._queue:
            self.title.show_text(phrase("%1…", self._queue[0].title))
            self.progress.setValue(self.job.percent)
        elif loading:
            self.title.show_text(
                phrase("Running the twin over the log…") if len(session.store) else phrase("Reading %1…", session.title)
            )
            self.progress.setValue(int(100 * session.store.health.progress))

    def _finish(self, queued: _QueuedJob, job: Job) -> None:
        announce = self._session.announce
        answer = queued.success or verbatim(job.answer)
        if job.problem or job.cancelled:
            announce(phrase("%1: %2.", queued.title, job.problem or phrase("cancelled")), "warning")
        elif queued.then is not None:
            queued.then(job)
        elif job.warnings:
            announce(phrase("%1, but %2.", answer, joined(job.warnings, SEMICOLONS)), "warning")
        else:
            announce(answer)

    def _cancel(self) -> None:
        if self.job is not None:
            self.job.cancel()
        elif not self._session.live:
            self._session.cancel_loading()
        self.refresh()
