"""Who is at the console, how the shift is going, and the controls of the cell's pace."""

import time
from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from twindeck.comms.people import LONGEST_NAME, login_name
from twindeck.comms.phrases import DOTS, joined, phrase
from twindeck.comms.requests import SetSpeed, StopAfterCycle
from twindeck.console import theme
from twindeck.console.actions.robot_requests import WhenDisabled, request
from twindeck.console.dialogs.handover import HandoverDialog
from twindeck.console.dialogs.questions import announcing, ask_text
from twindeck.console.language import tr
from twindeck.console.model.controls import obstacle
from twindeck.console.model.session import Session
from twindeck.console.model.shift_texts import counts_text, inputs_notice
from twindeck.console.widgets import Text, button, hbox, relabel

_SPEEDS = (1.0, 0.75, 0.5, 0.25, 0.1)
_DOUBLE_CLICK_SECONDS = 1.0
_SHOWN_LETTERS = 18


class PersonButtons(QWidget):
    """For one cell, or for all of a line."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        super().__init__()
        self._sessions = sessions
        self.person = button(
            "", phrase("What you do is recorded under this name. Click to sign in (F4)."), self.sign_in
        )
        self.handover = button(
            phrase("Hand over…"), phrase("End the shift, with a note for the next operator (Ctrl+H)"), self.hand_over
        )
        self.setLayout(hbox(self.person, self.handover))

    def refresh(self) -> None:
        name = self._sessions[0].person
        short = name if len(name) <= _SHOWN_LETTERS else f"{name[: _SHOWN_LETTERS - 1]}…"
        signed_in = name != login_name()
        relabel(self.person, phrase("Signed in: %1", short) if signed_in else joined((short, phrase("Sign in…")), DOTS))

    def sign_in(self) -> None:
        def sign_in(name: str) -> None:
            for session in self._sessions:
                with announcing(session, phrase("Nobody was signed in")):
                    session.sign_in(name)

        ask_text(self, phrase("Sign in"), phrase("Your name"), sign_in, longest=LONGEST_NAME)

    def hand_over(self) -> None:
        dialog = self.findChild(HandoverDialog) or HandoverDialog(self, self._sessions)
        dialog.show()
        dialog.activateWindow()


class ShiftBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._asked_to_stop = -_DOUBLE_CLICK_SECONDS
        self.people = PersonButtons([session])
        self.counts = Text()
        self.inputs = Text()
        self.speed = button(
            "", phrase("Slow the policy down. Episodes at a lower speed do not count towards its record.")
        )
        self.speeds = QMenu(tr(phrase("Speed")), self)
        for share in _SPEEDS:
            self.speeds.addAction(f"{share:.0%}", partial(request, session, SetSpeed(share)))
        self.speed.setMenu(self.speeds)
        self.cycle = button("", phrase("Finish this part, go back to the start, and hold (F8)"), self._toggle_cycle)
        self.cycle.setMinimumWidth(130)
        WhenDisabled(self.cycle, self.stop_after_cycle)
        WhenDisabled(self.speed, partial(request, session, SetSpeed(1.0)))
        row = hbox(self.people, self.counts, self.inputs, self.speed, self.cycle, spacing=8)
        row.setContentsMargins(8, 2, 8, 4)
        row.setStretchFactor(self.counts, 5)
        row.setStretchFactor(self.inputs, 2)
        self.setLayout(row)

    def stop_after_cycle(self) -> None:
        """The key only ever asks for the stop: pressed twice, it must not withdraw it."""
        self._asked_to_stop = time.monotonic()
        request(self._session, StopAfterCycle())

    def refresh(self) -> None:
        session = self._session
        operator = session.operator
        status = session.status if (operator.linked if operator else not session.stale) else None
        self.people.refresh()
        counts = session.shift.counts if session.shift else None
        fits = self.counts.fontMetrics().horizontalAdvance(tr(counts_text(counts))) <= self.counts.width()
        self.counts.show_text(counts_text(counts, with_downtime=fits), theme.now.text if counts else theme.now.dim)
        inputs = inputs_notice(status)
        self.inputs.show_text(inputs.text, theme.now.dim if inputs.level == "info" else theme.now.warning)
        speed = f"{status.speed:.0%}" if status else "–"
        relabel(self.speed, phrase("Speed %1", speed), not obstacle(session, SetSpeed(1.0)))
        stopping = status is not None and status.stopping_after_cycle
        title = phrase("Keep running") if stopping else phrase("Stop after cycle")
        relabel(self.cycle, title, not obstacle(session, StopAfterCycle(not stopping)))
        for control, unusual in ((self.speed, status is not None and status.speed < 1), (self.cycle, stopping)):
            control.setVisible(operator is not None)
            sheet = f"QPushButton {{ background: {theme.CAUTION}; color: black; }}" if unusual else ""
            if control.styleSheet() != sheet:
                control.setStyleSheet(sheet)

    def _toggle_cycle(self) -> None:
        status = self._session.status
        if status is None or not status.stopping_after_cycle:
            self.stop_after_cycle()
        elif time.monotonic() - self._asked_to_stop > _DOUBLE_CLICK_SECONDS:
            request(self._session, StopAfterCycle(wanted=False))
