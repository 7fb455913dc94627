"""The mode and policy that the robot reports, and the controls that ask for a change."""

import math
import time

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from twindeck.comms.messages import Status
from twindeck.comms.requests import (
    AskForControl,
    HandBack,
    Instruct,
    Order,
    Release,
    Reset,
    RollBack,
    Run,
    Stop,
    TakeOver,
)
from twindeck.console import theme
from twindeck.console.dialogs.questions import ask_text
from twindeck.console.model.notices import most_pressing
from twindeck.console.model.session import Session
from twindeck.console.widgets import Text, button, line, relabel, tooltip
from twindeck.twin.fidelity.metrics import WEIGHTS, Verdict
from twindeck.twin.fidelity.score import JUDGED

_ROLLBACK_PAUSE = 1.0
_NARROW = 1200


class Banner(QWidget):
    """No button turns into one that starts motion, so a double click cannot start it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._rolled_back = session, -math.inf
        self.mode, self.detail = Text(size=30, bold=True), Text()
        self._plate = QWidget()
        self._plate.setObjectName("plate")
        self._plate.setMinimumWidth(200)
        self._plate.setMaximumWidth(330)
        self._plate.setLayout(line(self.mode, self.detail, vertical=True, spacing=0))
        self._plate.layout().setContentsMargins(14, 4, 8, 6)  # type: ignore[union-attr]
        self.name, self.score = Text(size=15, bold=True), Text(size=15, bold=True)
        self.link, self.left_out = Text(size=12, colour=theme.now.dim), Text(size=12, colour=theme.now.dim)
        self.notice = Text(size=14)
        self.score.setToolTip(
            tooltip("Physical, behavioural and task fidelity, weighted 0.3, 0.4 and 0.3. 50 is the limit.")
        )

        self.take_over = button("Take over", "Drive the arm yourself (T)", self.toggle_control)
        self.run = button("Run", "Let the policy drive (Ctrl+R)", self.run_policy)
        self.roll_back = button("Roll back", "Return to the previous policy at once (Ctrl+B)", self.roll_policy_back)
        self.reset = button("Reset", "Clear the stop. The arm stays where it is.", lambda: self._request(Reset()))
        self.stop = button("STOP  F12", "Brake the arm and latch. This is not an emergency stop.", lambda: None)
        self.stop.pressed.connect(self.stop_robot)
        self.stop.setObjectName("stop")
        self._buttons = {self.take_over: 112, self.run: 92, self.roll_back: 92, self.reset: 64, self.stop: 140}
        for each, width in self._buttons.items():
            each.setObjectName(each.objectName() or "control")
            each.setFixedSize(width, 56 if each is self.stop else 44)
        self._watch_only = Text("Watch only: use the robot's own stop", size=15, bold=True, width=340)
        self._facts = facts = line(
            line(self.name, self.link, vertical=True, spacing=1),
            line(self.score, self.left_out, vertical=True, spacing=1),
        )
        facts.setStretch(0, 1)
        facts.setStretch(1, 1)
        controls = line(facts, self._watch_only, *self._buttons)
        controls.setContentsMargins(8, 4, 8, 0)
        below = line(self.notice)
        below.setContentsMargins(8, 0, 8, 3)
        self.setLayout(whole := line(self._plate, line(controls, below, vertical=True, spacing=1)))
        whole.setStretch(0, 1)
        whole.setStretch(1, 3)
        self._show_buttons()  # or the window would open wide enough for all of them and the note that replaces them

    def resizeEvent(self, event: QResizeEvent) -> None:
        narrow, ways = self.width() < _NARROW, QBoxLayout.Direction
        self._facts.setDirection(ways.TopToBottom if narrow else ways.LeftToRight)
        for each in (self.link, self.left_out):
            each.setHidden(narrow)

    def stop_robot(self) -> None:
        self._request(Stop())
        self._session.jogger.release_all()

    def toggle_control(self) -> None:
        operator, status = self._session.operator, self._session.status
        if operator is not None and status is not None and self.take_over.isEnabled():
            self._request(Release() if operator.in_control else AskForControl() if status.holder else TakeOver())

    def take_control(self) -> None:
        """The key only ever takes control: pressed twice in a hurry, it must not give it up."""
        if self._session.operator is not None and not self._session.operator.in_control:
            self.toggle_control()

    def seize_control(self) -> None:
        """An engineer takes control from another console, with a reason for the record."""
        label = "Why are you taking control? This goes in the robot's record."
        ask_text(self, "Take control", label, lambda reason: self._request(TakeOver(reason)), longest=500)

    def ask_for_instruction(self) -> None:
        dialog = ask_text(self, "Instruction", "What should the policy do?", lambda text: self._request(Instruct(text)))
        dialog.setTextValue((self._session.status and self._session.status.instruction) or "")

    def run_policy(self) -> None:
        if self._session.operator is not None and self.run.isEnabled():
            self._request(HandBack() if self._session.operator.in_control else Run())

    def roll_policy_back(self) -> None:
        if self._session.status is not None and self.roll_back.isEnabled():
            self._rolled_back = time.monotonic()
            self._request(RollBack(self._session.status.previous))

    def refresh(self) -> None:
        session, layout = self._session, self._session.store.layout
        self._show_mode()
        told = f" · “{session.status.instruction}”" if session.status and session.status.instruction else ""
        self.name.show_text((layout.description.name if layout else session.title) + told)
        self._show_link()
        self._show_score()
        self._show_buttons()
        notice = most_pressing(session)
        self.notice.show_text(notice.text, theme.now.notices[notice.level])

    def _request(self, order: Order) -> None:
        if self._session.operator is not None:
            self._session.operator.request(order)
            self._session.playback.follow()
            self.refresh()

    def _show_mode(self) -> None:
        session, status, operator = self._session, self._session.status, self._session.operator
        reported = f"{status.mode.upper()} {status.policy if status.mode == 'policy' else ''}".strip() if status else ""
        if not session.live:
            title = "REPLAY"
            detail = f"then: {reported} · {_detail(status)}" if status else session.title
            colours = theme.REPLAY, "white"
        elif not (operator.linked if operator else not session.stale):
            age = time.monotonic() - operator.commander.heard if operator else session.age
            title, detail, colours = "CONNECTING", "no answer yet", (theme.now.background, theme.now.dim)
            if math.isfinite(age):
                was = f"was {reported} " if reported and operator else "last heard "
                title, detail, colours = "NO LINK", f"{was}{age:.0f} s ago", (theme.now.background, theme.now.warning)
        elif operator is None or status is None:
            title, detail, colours = "WATCHING", "live", theme.now.modes["policy"]
        else:
            title, colours = reported, theme.now.modes[status.mode]
            detail = (
                "you have control" + (" · at rest" if status.at_rest else "")
                if operator.in_control
                else _detail(status)
            )
        self.mode.show_text(title, colours[1])
        self.detail.show_text(detail, colours[1])
        if self._plate.styleSheet() != (sheet := f"#plate {{ background: {colours[0]}; }}"):
            self._plate.setStyleSheet(sheet)

    def _show_link(self) -> None:
        session, health, operator = self._session, self._session.store.health, self._session.operator
        if not session.live:
            self.link.show_text(f"{health.samples} samples" if health.samples else "")
            return
        recording = bool(health.recording) and not health.recording_problem and not session.stale
        parts = [f"link {operator.commander.clock.round_trip * 1000:.0f} ms"] if operator and operator.linked else []
        parts += ["● recording" if recording else "○ not recording", *([f"{health.lost} lost"] if health.lost else [])]
        self.link.show_text(
            " · ".join(parts), theme.now.warning if health.recording_problem or health.lost else theme.now.dim
        )
        self.link.setToolTip(tooltip(health.recording))

    def _show_score(self) -> None:
        session, score = self._session, self._session.value("score")
        verdicts = {layer: session.value(f"{layer}.verdict") for layer in WEIGHTS}
        if math.isnan(score) or session.stale:
            self.score.show_text("Fidelity –", theme.now.dim)
            self.left_out.show_text("no data" if session.stale else "no layer has a verdict")
            return
        alarmed = Verdict.ALARM in verdicts.values()
        missing = [name for name, each in verdicts.items() if each not in JUDGED]
        self.score.show_text(
            f"{'▲ ' if alarmed else ''}Fidelity {score:.0f}", theme.now.alarm if alarmed else theme.now.text
        )
        self.left_out.show_text(f"without {', '.join(missing)}" if missing else "all three layers")

    def _show_buttons(self) -> None:
        operator, status = self._session.operator, self._session.status
        self._watch_only.setVisible(self._session.live and operator is None)
        for each in self._buttons:
            each.setVisible(operator is not None)
        if operator is None:
            return
        mode, mine = status.mode if status and operator.may(Run()) else "", operator.in_control
        held = "Give up\ncontrol" if mine else "Ask for\ncontrol" if status and status.holder else "Take over"
        relabel(self.take_over, held, mode not in ("", "stopped"))
        relabel(self.run, "Hand back" if mine else "Run", mine or mode == "hold")
        previous = status.previous if status else ""
        settled = time.monotonic() - self._rolled_back > _ROLLBACK_PAUSE
        target = f"\ncancel {status.pending}" if status and status.pending else f"\nto {previous}" if previous else ""
        relabel(self.roll_back, f"Roll back{target}", bool(mode and previous) and settled)
        self.reset.setEnabled(mode == "stopped")


def _detail(status: Status) -> str:
    if status.mode == "policy":
        return (
            f"on probation: {status.probation}"
            if status.probation
            else "the policy is driving" + " · unverified" * (not status.policy_hash)
        )
    if status.holder:
        return f"{status.holder} has control"
    return f"{'arm at rest' if status.at_rest else 'arm still moving'} · policy {status.policy}"
