"""Alarms with what to do about them, each above its consequences, and their history."""

import math
import time
from collections.abc import Callable, Iterator

from PySide6.QtWidgets import QWidget

from twindeck.console import theme
from twindeck.console.alarm_sound import AlarmSound
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.widgets import Row, Table, Text, button, line, relabel
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.alarm_list import SHELF_SECONDS, AlarmRow

_SHOWN = 200
_SHOWN_CONSEQUENCES = 4
_MARKS = {"high": "▲▲", "medium": "▲", "low": "△"}


class AlarmsPanel(QWidget):
    """``show`` takes the window to an alarm's moment and plots. A replay has only the history."""

    def __init__(self, session: Session, show: Callable[[Alarm], None]) -> None:
        super().__init__()
        self._session, self._go_to = session, show
        self._subjects: dict[object, tuple[Alarm, AlarmRow | None]] = {}
        self.alarm_sound = AlarmSound() if session.live else None
        self.table = Table(("Priority", "State", "Alarm"), "No alarms")
        self.table.setWordWrap(True)
        self.table.doubleClicked.connect(self._show)
        self.show_button = button("Show", "Go to the moment of this alarm, and its plots", self._show)
        self.acknowledge = button("Acknowledge", "Say that you have seen this alarm (F2)", self.acknowledge_one)
        tip = f"Silence this alarm for {SHELF_SECONDS / 60:.0f} minutes. One of high priority cannot be shelved."
        self.shelve = button("Shelve", tip, self._shelve)
        self.history = button("History", "List every occurrence", self.refresh)
        self.history.setCheckable(True)
        self.history.setChecked(not session.live)
        for each in (self.acknowledge, self.shelve, self.history):
            each.setVisible(session.live)
        self.order = Text(size=12, colour=theme.now.dim)
        buttons = line(self.show_button, self.acknowledge, self.shelve, self.history, None, vertical=True, spacing=3)
        self.setLayout(line(line(self.table, self.order, vertical=True, spacing=2), buttons, margin=6))

    def sound(self) -> None:
        if self.alarm_sound is not None:
            self.alarm_sound.sound(self._session.alarm_list.sound(time.monotonic()))

    def refresh(self) -> None:
        alarm_list, self._subjects = self._session.alarm_list, {}
        if self.history.isChecked():
            listed: list[tuple[Alarm, AlarmRow | None]] = [(alarm, None) for alarm in alarm_list.history[:_SHOWN]]
        else:
            listed = [(each.newest, each) for each in alarm_list.lines]
        self.table.show_rows([row for alarm, each in listed for row in self._rows(alarm, each)])
        alarm, chosen = self._chosen()
        self.show_button.setEnabled(alarm is not None)
        self.acknowledge.setEnabled(self._to_acknowledge() is not None)
        shelved = chosen is not None and chosen.shelved_until is not None
        relabel(
            self.shelve, "Unshelve" if shelved else "Shelve", chosen is not None and alarm_list.may_shelve(chosen.key)
        )
        silent = (
            "Alarms make no sound: this computer has no sound output"
            if self.alarm_sound and not self.alarm_sound.audible
            else ""
        )
        self.order.show_text(_order(alarm) if alarm else silent)

    def _rows(self, alarm: Alarm, own: AlarmRow | None) -> Iterator[Row]:
        session, name = self._session, own.key if own else (alarm.number, alarm.raised)
        state, colour = self._state(alarm, own)
        count = f" ×{len(own.occurrences)}" if own and len(own.occurrences) > 1 else ""
        rows = [((f"{_MARKS[alarm.priority]} {alarm.priority}", state + count, session.alarm_text(alarm)), colour)]
        rows += [
            (("", "", f"    ↳ {session.clock_text(each.time)}  {tr(each.text)}"), theme.now.dim)
            for each in alarm.consequences[:_SHOWN_CONSEQUENCES]
        ]
        for index, (cells, ink) in enumerate(rows):
            self._subjects[name, index] = alarm, own
            yield (name, index), cells, ink

    def _state(self, alarm: Alarm, own: AlarmRow | None) -> tuple[str, str]:
        session, strong = self._session, theme.now.warning if alarm.priority == "low" else theme.now.alarm
        if own is None:
            moment = session.store.end if session.live else session.playback.time
            return (
                ("active", strong)
                if alarm.active_at(moment)
                else ("later" if alarm.raised > moment else "over", theme.now.dim)
            )
        if own.shelved_until is not None:
            return f"shelved {math.ceil((own.shelved_until - time.monotonic()) / 60)} min", theme.now.dim
        if own.active:
            return ("active, seen", theme.now.warning) if own.acknowledged else ("NEW", strong)
        return "over, not seen", theme.now.text

    def _chosen(self) -> tuple[Alarm | None, AlarmRow | None]:
        """The selected one, or else the first."""
        return self._subjects.get(self.table.chosen) or next(iter(self._subjects.values()), (None, None))

    def _to_acknowledge(self) -> AlarmRow | None:
        calling, chosen = [each for each in self._session.alarm_list.lines if each.calling], self._chosen()[1]
        if self.history.isChecked():
            return None
        return chosen if chosen in calling else next(iter(calling), None)

    def acknowledge_one(self) -> None:
        if (own := self._to_acknowledge()) is not None:
            self._session.alarm_list.acknowledge(own.key)
        self.refresh()

    def _shelve(self) -> None:
        alarm_list, own = self._session.alarm_list, self._chosen()[1]
        if own is not None and own in alarm_list.lines:
            if own.shelved_until is None:
                alarm_list.shelve(own.key, time.monotonic())
            else:
                alarm_list.unshelve(own.key)
        self.refresh()

    def _show(self) -> None:
        if (alarm := self._chosen()[0]) is not None:
            self._go_to(alarm)


def _order(alarm: Alarm) -> str:
    if alarm.cause in ("storage", "console"):  # these are not the twin's, and have no layers
        return ""
    (first, began), *rest = alarm.layers()
    return ", ".join([f"The {first} layer moved first", *(f"{layer} {at - began:.1f} s later" for layer, at in rest)])
