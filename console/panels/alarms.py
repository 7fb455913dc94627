"""Alarms, newest first. One stays highlighted until it has both cleared and been acknowledged."""

from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.widgets import Row, Table, button, line
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.monitor.desk import Desk

_SHOWN = 200


class AlarmsPanel(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.table = Table(("Time", "State", "Alarm"), "No alarms")
        self.table.doubleClicked.connect(self._show)
        self.show_button = button("Show", "Go back to the moment of this alarm", self._show)
        self.acknowledge = button("Acknowledge", "Say that you have seen this alarm", self._acknowledge)
        self.acknowledge.setVisible(desk.live)
        self.setLayout(line(self.table, line(self.show_button, self.acknowledge, None, vertical=True), margin=6))

    @property
    def waiting(self) -> list[Alarm]:
        """Those that still want attention, newest first."""
        alarms = reversed(self._desk.store.alarms.values())
        return [each for each in alarms if each.cleared is None or each.number not in self._desk.acknowledged]

    def refresh(self) -> None:
        self.table.show_rows([self._row(alarm) for alarm in list(self._desk.store.alarms.values())[: -_SHOWN - 1 : -1]])
        self.show_button.setEnabled(bool(self.table.rows))
        self.acknowledge.setEnabled(self._to_acknowledge() is not None)

    def _row(self, alarm: Alarm) -> Row:
        desk, seen = self._desk, alarm.number in self._desk.acknowledged
        if not desk.live:
            active = alarm.active_at(desk.playback.time)
            state, colour = (
                ("▲ active", theme.ALARM)
                if active
                else ("later" if alarm.raised > desk.playback.time else "over", theme.DIM)
            )
        elif alarm.cleared is None:
            state, colour = ("△ active, seen", theme.WARNING) if seen else ("▲ active", theme.ALARM)
        else:
            state, colour = ("over", theme.DIM) if seen else ("● over, not seen", theme.TEXT)
        return alarm.number, (desk.clock_text(alarm.time), state, alarm.text), colour

    def _to_acknowledge(self) -> int | None:
        unseen = [alarm.number for alarm in self.waiting if alarm.number not in self._desk.acknowledged]
        return next((number for number in unseen if number == self.table.chosen), unseen[0] if unseen else None)

    def _acknowledge(self) -> None:
        if (number := self._to_acknowledge()) is not None:
            self._desk.acknowledged.add(number)

    def _show(self) -> None:
        desk, alarms = self._desk, list(self._desk.store.alarms.values())
        alarm = next((each for each in alarms if each.number == self.table.chosen), alarms[-1])
        desk.playback.playing = False
        desk.playback.seek(desk.store, alarm.raised + 0.5)
