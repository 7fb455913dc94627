"""The robot's record of who did what, newest first."""

from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.model.session import Session
from twindeck.console.widgets import Table, Text, line
from twindeck.twin.agent.audit import breaks

_SHOWN = 150


class AuditLogPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: object = None
        self.table = Table(("Time", "Who", "What", "Policy", "Why"), "The robot has sent no record")
        self.table.doubleClicked.connect(lambda index: self._go_to(index.row()))
        self.verdict = Text(size=12)
        self.setLayout(line(self.table, self.verdict, vertical=True, margin=6, spacing=3))

    def refresh(self) -> None:
        colours = {"refusal": theme.now.warning, "clip": theme.now.dim, "start": theme.now.dim}
        session, audit = self._session, self._session.store.audit
        if (state := (len(audit), audit[-1:], len(session.store) > 0, len(session.store.notes))) == self._shown:
            return
        self._shown, entries = state, [each.entry for each in audit[-_SHOWN:]]
        lines = [
            (each.time, (entry.who, entry.what, entry.policy, entry.why), colours.get(entry.kind, theme.now.text))
            for each, entry in zip(audit[-_SHOWN:], entries, strict=True)
        ]
        lines += [
            (each.time, ("", "▼ Note", "", f"“{each.text}”"), theme.now.twin)
            for each in session.store.notes
            if each.text
        ]
        lines = sorted(lines, key=lambda each: each[0])[::-1]
        self._times = [time for time, *_ in lines]
        self.table.show_rows([((time, cells), (session.clock_text(time), *cells), ink) for time, cells, ink in lines])
        begins = max((index for index, entry in enumerate(entries) if entry.number == 0), default=0)
        if fault := next(breaks(entries[begins:], whole=False), ""):
            self.verdict.show_text(f"▲ The hash chain is broken: {fault}", theme.now.alarm)
        elif entries:
            self.verdict.show_text(
                f"✓ The hash chain is whole from entry {entries[begins].number} to {entries[-1].number}", theme.now.dim
            )

    def _go_to(self, row: int) -> None:
        self._session.go_to(self._times[row])
