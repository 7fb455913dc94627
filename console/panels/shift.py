"""The last handover, and this shift's downtime by reason."""

from collections.abc import Callable

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from twindeck.comms.phrases import phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.model.shift_texts import counts_text, handover_lines
from twindeck.console.widgets import Table, Text, button, hbox, vbox
from twindeck.twin.history.durations import length


class ShiftPanel(QWidget):
    def __init__(self, session: Session, report: Callable[[float | None], object]) -> None:
        """``report`` writes up the shift that a moment belongs to, or else the present one."""
        super().__init__()
        self._session = session
        self._report = report
        self.handover = QPlainTextEdit(readOnly=True, placeholderText=tr(phrase("Nobody has handed over yet")))
        self.handover.setAccessibleName(tr(phrase("The last handover")))
        self.handover.setTabChangesFocus(True)
        self.handover.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self.heading = Text(bold=True)
        self.table = Table((phrase("Down for"), phrase("Times"), phrase("Reason")), "", lines=3)
        self.report = button(phrase("Shift report…"), phrase("Write this shift up as one page"), lambda: report(None))
        self.last_report = button(
            phrase("Its report…"), phrase("Write the last shift up as one page"), self._report_last
        )
        last = vbox(hbox(Text(phrase("The last shift"), bold=True), self.last_report), self.handover, spacing=3)
        row = hbox(last, vbox(hbox(self.heading, self.report), self.table, spacing=3), margin=6, spacing=10)
        row.setStretch(0, 4)
        row.setStretch(1, 3)
        self.setLayout(row)

    def refresh(self) -> None:
        session = self._session
        handover = session.shift.handover if session.shift else None
        self.last_report.setEnabled(handover is not None)
        text = "\n".join(tr(line) for line in handover_lines(session, handover) if line) if handover else ""
        if text != self.handover.accessibleDescription():
            self.handover.setAccessibleDescription(text)
            self.handover.setPlainText(text)
        counts = session.shift.counts if session.shift else None
        if counts is None:
            self.heading.show_text("")
        else:
            self.heading.show_text(
                phrase("Since %1 · takeovers: %2", session.clock_text(counts.start), counts.takeovers)
            )
        self.table.show_empty(phrase("No downtime") if counts else counts_text(None))
        self.table.show_rows(
            [
                (each.reason, (length(each.seconds), str(each.times), each.reason), theme.now.text)
                for each in (counts.downtime if counts else ())
            ]
        )

    def _report_last(self) -> None:
        shift = self._session.shift
        if shift is not None and shift.handover is not None:
            self._report(shift.handover.time - 1)
