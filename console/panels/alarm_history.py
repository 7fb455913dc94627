"""Every occurrence of an alarm, with its times, and filters to find one."""

import math

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from twindeck.comms.phrases import Phrase, phrase
from twindeck.console import theme
from twindeck.console.language import tr
from twindeck.console.model.alarm_entries import empty_list_text, history, history_cells
from twindeck.console.model.alarm_texts import LEVELS
from twindeck.console.model.session import Session
from twindeck.console.widgets import Row, Table, Text, hbox, vbox
from twindeck.twin.alarms.alarm import Alarm

_SHOWN = 200
_PRIORITIES = {"low": phrase("Any priority"), "medium": phrase("Medium and high"), "high": phrase("High only")}
_PERIODS = {"all": phrase("Any time"), "shift": phrase("This shift"), "hour": phrase("The last hour")}


class AlarmHistory(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._alarms: dict[object, Alarm] = {}
        self._listed: object = None
        self.priority = QComboBox()
        self.period = QComboBox()
        for box, name, choices in (
            (self.priority, phrase("Priority filter"), _PRIORITIES),
            (self.period, phrase("Time filter"), _PERIODS),
        ):
            box.setAccessibleName(tr(name))
            for value, title in choices.items():
                box.addItem(tr(title), value)
        self.search = QLineEdit(placeholderText=tr(phrase("Find an alarm or a name")), clearButtonEnabled=True)
        self.search.setAccessibleName(self.search.placeholderText())
        self.count = Text(size=12, colour=theme.now.dim)
        headings = phrase("Began"), phrase("Lasted"), phrase("Priority"), phrase("Acknowledged"), phrase("Alarm")
        self.table = Table(headings, "", lines=20)
        self.setLayout(vbox(hbox(self.priority, self.period, self.search, self.count), self.table, spacing=3))
        self.period.setVisible(session.live)

    @property
    def alarm(self) -> Alarm | None:
        """The selected one, or else the first."""
        return self._alarms.get(self.table.chosen) or next(iter(self._alarms.values()), None)

    def refresh(self, all_quiet: Phrase, *, plain: bool) -> None:
        session = self._session
        found = history(session, self.priority.currentData(), self._since())
        wanted = self.search.text().strip().casefold()
        every = len(session.alarm_list.history)
        self.table.show_empty(phrase("No alarm fits the filters") if every else empty_list_text([session], all_quiet))
        if (found, wanted, plain) == self._listed:
            return
        self._listed = found, wanted, plain
        rows: list[Row] = []
        self._alarms = {}
        for alarm in found:
            cells = history_cells(session, alarm, plain=plain)
            if not wanted or any(wanted in tr(each).casefold() for each in cells):
                self._alarms[alarm.number, alarm.raised] = alarm
                rows.append(((alarm.number, alarm.raised), cells, theme.now.notices[LEVELS[alarm.priority]]))
            if len(rows) == _SHOWN:
                break
        self.table.show_rows(rows)
        self.count.show_text(phrase("%1 of %2", len(rows), every))

    def _since(self) -> float:
        shift = self._session.shift
        if shift is None or self.period.currentData() == "all":
            return -math.inf
        if self.period.currentData() == "hour":
            return shift.now - 3600
        return shift.counts.start if shift.counts else -math.inf
