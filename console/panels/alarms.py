"""Alarms with what to do about them, each above its consequences, and their history."""

import math
import time
from collections.abc import Callable, Iterator

from PySide6.QtWidgets import QWidget

from twindeck.comms.phrases import NOTHING, Phrase, Words, joined, phrase
from twindeck.console import theme
from twindeck.console.alarm_sound import AlarmSound
from twindeck.console.language import tr
from twindeck.console.model.session import Session
from twindeck.console.panels.coverage_note import CoverageNote
from twindeck.console.widgets import Row, Table, Text, button, hbox, relabel, vbox
from twindeck.twin.alarms.alarm import Alarm
from twindeck.twin.alarms.alarm_list import SHELF_SECONDS, AlarmRow
from twindeck.twin.fidelity.metrics import LAYER_NAMES

_SHOWN = 200
_SHOWN_CONSEQUENCES = 4
_PRIORITIES = {"high": phrase("▲▲ high"), "medium": phrase("▲ medium"), "low": phrase("△ low")}


class AlarmsPanel(QWidget):
    """``show`` takes the window to an alarm's moment and plots. A replay has only the history."""

    def __init__(self, session: Session, show: Callable[[Alarm], None]) -> None:
        super().__init__()
        self._session = session
        self._go_to = show
        self._subjects: dict[object, tuple[Alarm, AlarmRow | None]] = {}
        self.alarm_sound = AlarmSound() if session.live else None
        self.table = Table((phrase("Priority"), phrase("State"), phrase("Alarm")), NOTHING)
        self.coverage = CoverageNote(session)
        self.table.setWordWrap(True)
        self.table.doubleClicked.connect(self._show)
        self.show_button = button(phrase("Show"), phrase("Go to the moment of this alarm, and its plots"), self._show)
        self.acknowledge = button(
            phrase("Acknowledge"), phrase("Say that you have seen this alarm (F2)"), self.acknowledge_one
        )
        tip = phrase(
            "Silence this alarm for %1 minutes. One of high priority cannot be shelved.", f"{SHELF_SECONDS / 60:.0f}"
        )
        self.shelve = button(phrase("Shelve"), tip, self._shelve)
        self.history = button(phrase("History"), phrase("List every occurrence"), self.refresh)
        self.history.setCheckable(True)
        self.history.setChecked(not session.live)
        for each in (self.acknowledge, self.shelve, self.history):
            each.setVisible(session.live)
        self.order = Text(size=12, colour=theme.now.dim)
        buttons = vbox(self.show_button, self.acknowledge, self.shelve, self.history, None, spacing=3)
        self.setLayout(hbox(vbox(self.table, self.coverage, self.order, spacing=2), buttons, margin=6))

    def sound(self) -> None:
        if self.alarm_sound is not None:
            self.alarm_sound.sound(self._session.alarm_list.sound(time.monotonic()))

    def refresh(self) -> None:
        alarm_list = self._session.alarm_list
        self._subjects = {}
        self.coverage.refresh()
        if self.table.empty != (quiet := tr(self.coverage.all_quiet)):
            self.table.empty = quiet
            self.table.viewport().update()
        if self.history.isChecked():
            listed: list[tuple[Alarm, AlarmRow | None]] = [(alarm, None) for alarm in alarm_list.history[:_SHOWN]]
        else:
            listed = [(each.worst, each) for each in alarm_list.rows]
        self.table.show_rows([row for alarm, each in listed for row in self._rows(alarm, each)])
        alarm, chosen = self._chosen()
        self.show_button.setEnabled(alarm is not None)
        self.acknowledge.setEnabled(self._to_acknowledge() is not None)
        shelved = chosen is not None and chosen.shelved_until is not None
        relabel(
            self.shelve,
            phrase("Unshelve") if shelved else phrase("Shelve"),
            chosen is not None and alarm_list.may_shelve(chosen.key),
        )
        if alarm is not None:
            self.order.show_text(_order(alarm))
        elif self.alarm_sound and not self.alarm_sound.audible:
            self.order.show_text(phrase("Alarms make no sound: this computer has no sound output"))
        else:
            self.order.show_text("")

    def _rows(self, alarm: Alarm, own: AlarmRow | None) -> Iterator[Row]:
        session = self._session
        name = own.key if own else (alarm.number, alarm.raised)
        state, colour = self._state(alarm, own)
        if own and len(own.occurrences) > 1:
            state = phrase("%1 ×%2", state, len(own.occurrences))
        rows: list[tuple[tuple[Words, ...], str]] = [
            ((_PRIORITIES[alarm.priority], state, session.alarm_text(alarm)), colour)
        ]
        if own and own.newest is not alarm:
            rows.append((("", "", f"    ↳ {tr(phrase('Latest: %1', session.alarm_text(own.newest)))}"), theme.now.dim))
        rows += [
            (("", "", f"    ↳ {session.clock_text(each.time)}  {tr(each.words)}"), theme.now.dim)
            for each in alarm.consequences[:_SHOWN_CONSEQUENCES]
        ]
        for index, (cells, ink) in enumerate(rows):
            self._subjects[name, index] = alarm, own
            yield (name, index), cells, ink

    def _state(self, alarm: Alarm, own: AlarmRow | None) -> tuple[Phrase, str]:
        session = self._session
        strong = theme.now.warning if alarm.priority == "low" else theme.now.alarm
        if own is None:
            moment = session.store.end if session.live else session.playback.time
            if alarm.active_at(moment):
                return phrase("active"), strong
            return phrase("later") if alarm.raised > moment else phrase("over"), theme.now.dim
        if own.shelved_until is not None:
            return phrase("shelved %1 min", math.ceil((own.shelved_until - time.monotonic()) / 60)), theme.now.dim
        if own.active:
            return (phrase("active, seen"), theme.now.warning) if own.acknowledged else (phrase("NEW"), strong)
        return phrase("over, not seen"), theme.now.text

    def _chosen(self) -> tuple[Alarm | None, AlarmRow | None]:
        """The selected one, or else the first."""
        return self._subjects.get(self.table.chosen) or next(iter(self._subjects.values()), (None, None))

    def _to_acknowledge(self) -> AlarmRow | None:
        calling = [each for each in self._session.alarm_list.rows if each.calling]
        chosen = self._chosen()[1]
        if self.history.isChecked():
            return None
        return chosen if chosen in calling else next(iter(calling), None)

    def acknowledge_one(self) -> None:
        own = self._to_acknowledge()
        if own is not None:
            self._session.alarm_list.acknowledge(own.key)
        self.refresh()

    def _shelve(self) -> None:
        alarm_list = self._session.alarm_list
        own = self._chosen()[1]
        if own is not None and own in alarm_list.rows:
            if own.shelved_until is None:
                alarm_list.shelve(own.key, time.monotonic())
            else:
                alarm_list.unshelve(own.key)
        self.refresh()

    def _show(self) -> None:
        alarm, _ = self._chosen()
        if alarm is not None:
            self._go_to(alarm)


def _order(alarm: Alarm) -> Phrase:
    if alarm.cause in ("storage", "console"):  # these are not the twin's, and have no layers
        return NOTHING
    (first, began), *rest = ((LAYER_NAMES.get(layer, layer), at) for layer, at in alarm.layers())
    later = (phrase("%1 %2 s later", layer, f"{at - began:.1f}") for layer, at in rest)
    return joined([phrase("The %1 layer moved first", first), *later])
