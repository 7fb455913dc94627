"""Alarms with what to do about them, each above its consequences, and their history."""

import time
from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import NOTHING, Phrase, joined, phrase
from twindeck.console import theme
from twindeck.console.alarm_sound import AlarmSound
from twindeck.console.model.notices import risk_reading
from twindeck.console.model.session import Session
from twindeck.console.panels.alarm_history import AlarmHistory
from twindeck.console.panels.alarm_table import AlarmTable
from twindeck.console.panels.coverage_note import CoverageNote
from twindeck.console.widgets import Text, button, hbox, vbox
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.fidelity.metrics import LAYER_NAMES
from twindeck.twin.history.forecasts import EarlyWarning


class AlarmsPanel(QWidget):
    """``show`` takes the window to an alarm's moment and plots. A replay has only the history."""

    def __init__(self, session: Session, show: Callable[[Alarm], None]) -> None:
        super().__init__()
        self._session = session
        self._go_to = show
        self.plain = False
        """Whether it is in an operator's words."""
        self.alarm_sound = AlarmSound() if session.live else None
        self._sounded: EarlyWarning | None = None
        self.coverage = CoverageNote(session)
        self.table = AlarmTable([session])
        self.past = AlarmHistory(session)
        for table in (self.table, self.past.table):
            table.doubleClicked.connect(self._show)
        self.show_button = button(phrase("Show"), phrase("Go to the moment of this alarm, and its plots"), self._show)
        self.acknowledge = self.table.acknowledge
        self.shelve = self.table.shelve
        self.history = button(phrase("History"), phrase("List every occurrence"), self.refresh)
        self.history.setCheckable(True)
        self.history.setChecked(not session.live)
        self.order = Text(size=12, colour=theme.now.dim, lines=2)
        buttons = vbox(self.acknowledge, self.show_button, self.shelve, self.history, None, spacing=3)
        self.setLayout(hbox(vbox(self.table, self.past, self.coverage, self.order, spacing=2), buttons, margin=6))
        for each in (self.table, self.acknowledge, self.shelve, self.history):
            each.setVisible(session.live)
        self.past.setVisible(not session.live)

    def sound(self) -> None:
        """An early warning sounds once, since it leaves only seconds to look up."""
        if self.alarm_sound is None:
            return
        self.alarm_sound.sound(self._session.alarm_list.sound(time.monotonic()))
        warning = risk_reading(self._session).warning
        if warning is not None and warning != self._sounded:
            self._sounded = warning
            self.alarm_sound.sound("medium")

    def refresh(self) -> None:
        self.coverage.refresh()
        looking_back = self.history.isChecked()
        self.table.setVisible(not looking_back)
        self.past.setVisible(looking_back)
        self.table.refresh(self.coverage.all_quiet, plain=self.plain)
        self.coverage.watched.setVisible(not self.table.rows)  # the alarms need its room
        if looking_back:
            self.past.refresh(self.coverage.all_quiet, plain=self.plain)
            self.shelve.setEnabled(False)
        alarm = self._chosen()
        self.show_button.setEnabled(alarm is not None)
        if alarm is not None:
            self.order.show_text("" if self.plain else _order(alarm))
        elif self.alarm_sound and not self.alarm_sound.audible:
            self.order.show_text(phrase("Alarms make no sound: this computer has no sound output"))
        else:
            self.order.show_text("")

    def _chosen(self) -> Alarm | None:
        if self.history.isChecked():
            return self.past.alarm
        entry = self.table.entry
        return entry.row.worst if entry else None

    def _show(self) -> None:
        alarm = self._chosen()
        if alarm is not None:
            self._go_to(alarm)


def _order(alarm: Alarm) -> Phrase:
    if alarm.cause in ("storage", "console"):  # these are not the twin's, and have no layers
        return NOTHING
    (first, began), *rest = ((LAYER_NAMES.get(layer, layer), at) for layer, at in alarm.layers())
    later = (phrase("%1 %2 s later", layer, f"{at - began:.1f}") for layer, at in rest)
    return joined([phrase("The %1 layer moved first", first), *later])
