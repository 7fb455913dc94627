"""The open alarms of one cell or of a line, and acknowledging and shelving them."""

from collections.abc import Sequence

from twindeck.comms.phrases import Phrase, Words, phrase
from twindeck.console import theme
from twindeck.console.dialogs.questions import announcing
from twindeck.console.language import tr
from twindeck.console.model.alarm_entries import PRIORITY_NAMES, AlarmEntry, empty_list_text, open_entries
from twindeck.console.model.session import Session
from twindeck.console.widgets import Row, Table, button, relabel
from twindeck.twin.alarms.alarm_list import SHELF_SECONDS

_SHOWN_CONSEQUENCES = 4


class AlarmTable(Table):
    """Whoever shows it also places its buttons."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        super().__init__((phrase("Cell"), phrase("Priority"), phrase("State"), phrase("Alarm")), "", lines=20)
        self._sessions = sessions
        self._entries: dict[object, AlarmEntry] = {}
        self.setColumnHidden(0, len(sessions) == 1)
        self.acknowledge = button(
            phrase("Acknowledge"), phrase("Say that you have seen this alarm (F2)"), self.acknowledge_one
        )
        tip = phrase(
            "Silence this alarm for %1 minutes. One of high priority cannot be shelved.", f"{SHELF_SECONDS / 60:.0f}"
        )
        self.shelve = button(phrase("Shelve"), tip, self._shelve)

    @property
    def entry(self) -> AlarmEntry | None:
        """The selected one, or else the first."""
        return self._entries.get(self.chosen) or next(iter(self._entries.values()), None)

    def refresh(self, all_quiet: Phrase, *, plain: bool) -> None:
        """Only the selected alarm lists its consequences, or one that is alone, so that they push no other out."""
        entries = open_entries(self._sessions, plain=plain)
        selected = self._entries.get(self.chosen)
        self._entries = {}
        rows: list[Row] = []
        for entry in entries:
            session = entry.session
            alarm = entry.row.worst
            ink = theme.now.notices[entry.level] if entry.level else theme.now.dim
            lines: list[tuple[tuple[Words, ...], str]] = [
                ((session.name, PRIORITY_NAMES[entry.row.newest.priority], entry.state, entry.words), ink)
            ]
            if entry.latest:
                lines.append((("", "", "", f"    ↳ {tr(phrase('Latest: %1', entry.latest))}"), theme.now.dim))
            if not plain and (len(entries) == 1 or (selected is not None and selected.key == entry.key)):
                lines += [
                    (("", "", "", f"    ↳ {session.clock_text(each.time)}  {tr(each.words)}"), theme.now.dim)
                    for index, each in enumerate(alarm.consequences)
                    if index < _SHOWN_CONSEQUENCES or each.term
                ]
            for index, line in enumerate(lines):
                self._entries[entry.key, index] = entry
                rows.append(((entry.key, index), *line))
        self.show_empty(empty_list_text(self._sessions, all_quiet))
        self.show_rows(rows)
        chosen = self.entry
        self.acknowledge.setEnabled(any(each.row.calling for each in entries))
        shelved = chosen is not None and chosen.row.shelf is not None
        may_shelve = chosen is not None and chosen.row.may_shelve
        relabel(self.shelve, phrase("Unshelve") if shelved else phrase("Shelve"), may_shelve)

    def acknowledge_one(self) -> None:
        """The selected one if it is in view and waits for that, or else the most urgent, which the banner shows."""
        calling = [each for each in open_entries(self._sessions, plain=True) if each.row.calling]
        selected = self._entries.get(self.chosen) if self.isVisible() else None
        entry = next((each for each in calling if selected and each.key == selected.key), next(iter(calling), None))
        if entry is None:
            self._sessions[0].announce(phrase("No alarm waits to be acknowledged."))
        elif entry.session.shift is not None:
            with announcing(entry.session, phrase("It was not acknowledged")):
                entry.session.shift.acknowledge(entry.row)

    def _shelve(self) -> None:
        entry = self.entry
        if entry is not None and (shift := entry.session.shift) is not None:
            with announcing(entry.session, phrase("It was not changed")):
                (shift.unshelve if entry.row.shelf else shift.shelve)(entry.row)
