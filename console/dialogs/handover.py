"""The end of a shift: who takes the cells, a note, and what is open."""

import math
from collections.abc import Sequence

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from twindeck.comms.people import LONGEST_NAME, tidy_name
from twindeck.comms.phrases import NOTHING, Phrase, joined, phrase, sentence
from twindeck.console import theme
from twindeck.console.dialogs.questions import too_long
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.widgets import Table, button, hbox, paragraph
from twindeck.twin.errors import InputError, explained

_REFRESH_MS = 200
_PATIENCE_MS = 4000


class HandoverDialog(QDialog):
    """It stays open, with the note, until every cell has confirmed. Another try goes only to those that have not."""

    def __init__(self, parent: QWidget, sessions: Sequence[Session]) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr(phrase("Hand over the shift")))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._shifts = {session: session.shift for session in sessions if session.shift is not None}
        self._awaited: dict[Session, tuple[str, float]] = {}
        self._sessions = sessions
        self._successor = ""
        self.to = QLineEdit(maxLength=LONGEST_NAME)
        self.note = QPlainTextEdit(tabChangesFocus=True)
        self.note.setFixedHeight(80)
        self.open_items = Table((phrase("Cell"), phrase("What is open")), phrase("Nothing is open"), lines=20)
        self.open_items.setColumnHidden(0, len(sessions) == 1)
        self.open_items.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.problem = paragraph("")
        self.problem.setStyleSheet(f"color: {theme.now.warning}")
        self.send = button(phrase("Hand over"), phrase("It also signs them in here (Ctrl+Enter)"), self._send)
        cancel = button(phrase("Cancel"), "", self.reject)
        for each in (self.send, cancel):
            each.setAutoDefault(False)
        self.to.returnPressed.connect(self.note.setFocus)
        QShortcut(QKeySequence("Ctrl+Return"), self, self.send.click)
        form = QFormLayout(self)
        form.addRow(tr(phrase("Leaving operator")), paragraph(sessions[0].person))
        form.addRow(tr(phrase("Next &operator")), self.to)
        form.addRow(tr(phrase("&Note")), self.note)
        form.addRow(self.open_items)
        form.addRow(self.problem)
        form.addRow(hbox(None, self.send, cancel))
        self.resize(640, 400)
        self._patience = QTimer(self, interval=_PATIENCE_MS, singleShot=True)
        self._patience.timeout.connect(self._give_up)
        timer = QTimer(self, interval=_REFRESH_MS)
        timer.timeout.connect(self._refresh)
        timer.start()
        self._refresh()

    def done(self, result: int) -> None:
        """One person is at the console, also for the cells that could not be told."""
        for session in self._sessions:
            if self._successor and session.person != self._successor:
                session.sign_in(self._successor)
        super().done(result)

    def _refresh(self) -> None:
        for session, (to, after) in list(self._awaited.items()):
            handover = self._shifts[session].handover
            if handover is not None and handover.to == to and handover.time > after:
                del self._shifts[session], self._awaited[session]
                self._successor = to
        if not self._shifts:
            self.accept()
        items = [
            (session.name, each)
            for session, shift in self._shifts.items()
            for each in ((session.monitor_problem,) if session.monitor_problem else shift.open_items())
        ]
        self.open_items.show_rows([(each, each, theme.now.text) for each in items])
        self.send.setEnabled(not self._patience.isActive())

    def _send(self) -> None:
        to = tidy_name(self.to.text())
        note = self.note.toPlainText().strip()
        if problem := too_long(note) if to else phrase("▲ Type the name of whoever takes over"):
            self._say(problem)
            return
        failures: list[Phrase] = []
        for session, shift in self._shifts.items():
            try:
                shift.hand_over(to, note)
            except InputError as error:
                failures.append(phrase("%1: %2", session.name, sentence(explained(error))))
            else:
                self._awaited[session] = to, shift.handover.time if shift.handover else -math.inf
        self._say(failures[0] if failures else NOTHING)
        if not failures:
            self._patience.start()
            self.send.setEnabled(False)

    def _give_up(self) -> None:
        self._say(phrase("▲ Not confirmed by %1. Try again.", joined(each.name for each in self._shifts)))

    def _say(self, problem: Phrase) -> None:
        self.problem.setText(tr(problem))
