"""The robot's record of who did what, newest first."""

from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.widgets import Table, Text, line
from twindeck.twin.agent.audit import first_break
from twindeck.twin.monitor.desk import Desk

_SHOWN = 150


class RecordPanel(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._shown: object = None
        self.table = Table(("Time", "Who", "What", "Policy", "Why"), "The robot has sent no record")
        self.table.doubleClicked.connect(lambda index: self._go_to(index.row()))
        self.verdict = Text(size=12)
        self.setLayout(line(self.table, self.verdict, vertical=True, margin=6, spacing=3))

    def refresh(self) -> None:
        colours = {"refusal": theme.now.warning, "clip": theme.now.dim, "start": theme.now.dim}
        desk, audit = self._desk, self._desk.store.audit
        if (state := (len(audit), audit[-1:], len(desk.store) > 0)) == self._shown:
            return
        self._shown, self._entries = state, audit[: -_SHOWN - 1 : -1]
        self.table.show_rows([
            (
                each.entry.hash,
                (desk.clock_text(each.time), each.entry.who, each.entry.what, each.entry.policy, each.entry.why),
                colours.get(each.entry.kind, theme.now.text),
            )
            for each in self._entries
        ])  # fmt: skip
        entries = [each.entry for each in reversed(self._entries)]
        begins = max((index for index, entry in enumerate(entries) if entry.number == 0), default=0)
        if fault := first_break(entries[begins:], whole=False):
            self.verdict.show_text(f"▲ The hash chain is broken: {fault}", theme.now.alarm)
        elif entries:
            self.verdict.show_text(
                f"✓ The hash chain is whole from entry {entries[begins].number} to {entries[-1].number}", theme.now.dim
            )

    def _go_to(self, row: int) -> None:
        self._desk.go_to(self._entries[row].time)
